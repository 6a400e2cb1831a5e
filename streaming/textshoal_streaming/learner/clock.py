"""The learner's clock, which follows event time and distrusts any one date."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from textshoal_core.arrays import Floats
from textshoal_core.state.learned import Clock

WITNESSES = 9
# In half-lives. A longer pause between two records is a holiday, and counts as this much.
LONGEST_PAUSE = 0.25


def advance(clock: Clock, event_times: Floats, half_life: float, now: float) -> Clock:
    """Each record moves the clock to the median of the latest few dates, if that is later."""
    times = np.concatenate([clock.latest_times, np.fmin(event_times, now)])
    latest = times[1 - WITNESSES :].tolist()
    if len(times) < WITNESSES:
        return Clock(clock.time, clock.age, latest)
    medians = np.sort(sliding_window_view(times, WITNESSES))[:, WITNESSES // 2]
    readings = np.maximum.accumulate(np.concatenate([[clock.time or medians[0]], medians]))
    passed = np.minimum(np.diff(readings) / half_life, LONGEST_PAUSE).sum()
    return Clock(float(readings[-1]), clock.age + float(passed), latest)

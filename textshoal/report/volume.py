"""Documents over time, and which clusters are growing."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.learned import LearnedState, final_ids
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

BUCKETS = 40
OUTLIER = -1
# The newest quarter of the documents is compared with the rest.
_RECENT_SHARE = 0.25
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Timeline:
    """The documents that have a time, oldest first. `total` and `outliers` count them all."""

    times: Floats
    ids: Ints
    total: int
    outliers: int

    @classmethod
    def of(cls, store: Store, state: LearnedState) -> "Timeline":
        if (table := open_table(store, "documents")) is None:
            return cls(np.zeros(0), np.zeros(0, dtype=int), 0, 0)
        rows = table.to_pyarrow_dataset().to_table(["cluster_id", "event_time", "kafka_offset"])
        dated = rows.filter(rows["event_time"].is_valid())
        dated = dated.sort_by([("event_time", "ascending"), ("kafka_offset", "ascending")])
        times = np.minimum(dated["event_time"].cast(pa.int64()).to_numpy() / 1e6, time.time())
        ids = dated["cluster_id"].fill_null(OUTLIER).to_numpy()
        # The table may know of a cluster that was born after this state.
        known = np.append(final_ids(state.profiles), OUTLIER)
        ids = known[np.where(ids < len(state.profiles), ids, OUTLIER)]
        return cls(times, ids, rows.num_rows, rows["cluster_id"].null_count)

    def volume(self) -> dict[str, Any] | None:
        """Counts for each id in equal spans of time. A few stray dates join the first span."""
        if not len(self.times):
            return None
        low, high = np.quantile(self.times, [0.02, 0.98])
        start = self.times[np.searchsorted(self.times, low - (high - low))]
        step = max(self.times[-1] - start, 1e-3) / BUCKETS
        buckets = ((self.times - start) / step).clip(0, BUCKETS - 1).astype(int)
        ids, places = np.unique(self.ids, return_inverse=True)
        counts = np.bincount(places * BUCKETS + buckets, minlength=len(ids) * BUCKETS)
        series = dict(zip(map(str, ids), counts.reshape(-1, BUCKETS).tolist(), strict=True))
        return {"start": float(start), "step": float(step), "counts": series}

    def trends(self, clusters: int) -> Floats:
        """For each id, its recent share over its earlier one; 1 where chance explains the gap."""
        earlier, recent = np.split(self.ids + 1, [int(len(self.ids) * (1 - _RECENT_SHARE))])
        if not len(earlier):
            return np.ones(clusters)
        before, now = (np.bincount(part, minlength=clusters + 1)[1:] for part in (earlier, recent))
        expected = (before + now) * len(recent) / len(self.ids)
        is_real = np.abs(now - expected) > _STANDARD_ERRORS * np.sqrt(
            expected * (1 - _RECENT_SHARE)
        )
        return np.where(is_real, (now / len(recent)) / (np.maximum(before, 1) / len(earlier)), 1)

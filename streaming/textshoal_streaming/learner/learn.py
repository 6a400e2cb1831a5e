"""One batch of learning."""

from dataclasses import replace

from textshoal_core.state.learned import LearnedState
from textshoal_core.text.words import Tokeniser
from textshoal_streaming.learner.batch import LearnerSettings, Lesson, Observations, Reassignment

__all__ = ["LearnerSettings", "Lesson", "Observations", "Reassignment", "learn"]


def learn(
    state: LearnedState,
    batch: Observations,
    settings: LearnerSettings,
    tokeniser: Tokeniser,
    now: float,
) -> Lesson:
    return Lesson(replace(state, records_seen=state.records_seen + len(batch.samples)), [], [])

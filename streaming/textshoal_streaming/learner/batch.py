"""What the learner is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from textshoal_core.arrays import Floats
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event, Sample

DAY = 86_400.0


@dataclass(frozen=True)
class LearnerSettings:
    """`half_life` is in seconds of event time."""

    half_life: float = 7 * DAY
    max_clusters: int = 500


@dataclass(frozen=True)
class Observations:
    """A micro-batch in arrival order. A zero feature row has no usable features."""

    features: Floats
    event_times: Floats
    samples: Sequence[Sample]
    record_keys: Sequence[str]


@dataclass(frozen=True)
class Reassignment:
    """An outlier of an earlier batch that has joined a cluster."""

    record_key: str
    doc_id: str
    cluster_id: int
    score: float


@dataclass(frozen=True)
class Lesson:
    state: LearnedState
    events: list[Event]
    reassignments: list[Reassignment]

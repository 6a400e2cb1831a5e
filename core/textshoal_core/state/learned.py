"""Everything that the learner carries from one batch to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from textshoal_core.arrays import Ints
from textshoal_core.clustering.centres import Centres
from textshoal_core.state.columns import Pool, Shapes, Tally
from textshoal_core.state.records import Profile
from textshoal_core.state.scale import Fringe, Scale


@dataclass(frozen=True)
class Clock:
    """`time` is in event time. `age` counts the half-lives that have passed, holidays left out."""

    time: float = 0
    age: float = 0
    latest_times: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class LearnedState:
    """Ids count up from zero, and `profiles[i]` describes id i for ever.

    `recent_documents` holds fingerprints of document ids, to tell an edit from a new document.
    """

    scale: Scale
    fringe: Fringe
    profiles: Sequence[Profile]
    tally: Tally
    shapes: Shapes
    pool: Pool
    recent_documents: Ints
    clock: Clock = field(default_factory=Clock)
    records_seen: int = 0
    pool_is_checked: bool = True

    @classmethod
    def empty(cls, width: int, spherical: bool) -> "LearnedState":
        scale, none, vectors = Scale(spherical), np.zeros(0, dtype=np.int64), np.zeros((0, width))
        shapes = Shapes.starting(none, vectors, np.zeros(0), none, scale)
        tally = Tally.starting([], at=0, record=0, age=0)
        return cls(scale, Fringe(scale.packed(vectors)), (), tally, shapes, Pool.empty(width), none)

    @cached_property
    def centres(self) -> Centres:
        """An id appears more than once if its cluster has several centres."""
        shapes = self.shapes
        ids = final_ids(self.profiles)[shapes.ids[shapes.open]]
        vectors = self.scale.directions(shapes.means[shapes.open])
        return Centres(ids, vectors, shapes.radii[shapes.open], self.scale.spherical)

    @property
    def labels(self) -> dict[int, str]:
        return {cluster_id: profile.label for cluster_id, profile in enumerate(self.profiles)}

    def survivors(self) -> dict[int, int]:
        """Each merged id, with the id that now stands for it."""
        return {old: new for old, new in enumerate(final_ids(self.profiles).tolist()) if old != new}

    def cluster_rows(self) -> list[dict[str, Any]]:
        """A row for every id ever used. `centre` is None for those merged or long faded."""
        vectors = self.scale.directions(self.shapes.means).tolist()
        owners = final_ids(self.profiles)[self.shapes.ids].tolist()
        centres = dict(zip(reversed(owners), reversed(vectors), strict=True))
        return [
            {
                "cluster_id": cluster_id,
                "label": profile.label,
                "keywords": list(profile.keywords),
                "examples": list(profile.examples),
                "status": profile.status,
                "merged_into": profile.merged_into,
                "born_at": profile.born_at,
                "last_seen_at": float(self.tally.last_seen_at[cluster_id]),
                "centre": centres.get(cluster_id),
                "seen": int(self.tally.seen[cluster_id]),
            }
            for cluster_id, profile in enumerate(self.profiles)
        ]


def final_ids(profiles: Sequence[Profile]) -> Ints:
    """For each id, itself or its survivor. Merging keeps `merged_into` free of chains."""
    ids = [own if p.merged_into is None else p.merged_into for own, p in enumerate(profiles)]
    return np.array(ids, dtype=np.int64)

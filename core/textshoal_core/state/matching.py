"""Which cluster of a new model is which cluster of the store.

Each side's exemplars are placed in the other side's space and assigned there, so the two models
need have nothing in common.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.clustering.centres import Centres, Verdicts
from textshoal_core.state.columns import Shapes
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample

Featuriser = Callable[[Sequence[Sample]], Floats]

# Two clusters are related if each holds this share of the other's exemplars, on average.
RELATED = 0.25
# A model covers a topic whose middle exemplar fits better than this share of the model's own.
WORST_FITTING = 0.15


def features_of(samples: Sequence[Sample], featurise: Featuriser, width: int) -> Floats:
    return featurise(samples).astype(np.float32) if samples else np.zeros((0, width), np.float32)


@dataclass(frozen=True)
class Side:
    """One state's shapes and their exemplars. `rows` gives each exemplar's shape."""

    shapes: Shapes
    centres: Centres
    samples: list[Sample]
    rows: Ints

    @classmethod
    def of(cls, state: LearnedState, shapes: Shapes) -> "Side":
        groups = [state.profiles[cluster_id].exemplars for cluster_id in shapes.ids]
        places = np.arange(len(shapes))
        vectors = state.scale.directions(shapes.means)
        return cls(
            shapes,
            Centres(places, vectors, shapes.radii, state.scale.spherical),
            [sample for group in groups for sample in group],
            np.repeat(places, [len(group) for group in groups]),
        )

    def shares(self, verdicts: Verdicts, other: "Side") -> Floats:
        """The share of each shape's exemplars that lie within each shape of the other side."""
        votes = np.zeros((len(self.shapes), len(other.shapes)))
        inside = ~verdicts.is_outlier
        np.add.at(votes, (self.rows[inside], verdicts.nearest[inside]), 1)
        return votes / np.maximum(np.bincount(self.rows, minlength=len(votes)), 1)[:, None]

    def traffic(self) -> Floats:
        return self.shapes.weights / self.shapes.weights.sum()


@dataclass(frozen=True)
class Matching:
    """By rows of shapes. `forward[o, n]` and `backward[o, n]` are shares of o and of n."""

    heirs: dict[int, int]
    forward: Floats
    backward: Floats
    covered: Bools
    old_exemplars: Floats


def match(old: Side, new: Side, featurise: Featuriser, featurise_old: Featuriser) -> Matching:
    width, old_width = new.shapes.means.shape[1], old.shapes.means.shape[1]
    moved = features_of(old.samples, featurise, width)
    in_new = new.centres.assign(moved)
    in_old = old.centres.assign(features_of(new.samples, featurise_old, old_width))
    forward, backward = old.shares(in_new, new), new.shares(in_old, old).T
    overlap = old.traffic()[:, None] * forward + new.traffic() * backward
    related = ((forward + backward) / 2 >= RELATED) & (forward > 0) & (backward > 0)
    heirs = _best_pairs(overlap * related)
    own_scores = new.centres.assign(features_of(new.samples, featurise, width)).score
    bar = np.quantile(own_scores, WORST_FITTING) if len(own_scores) else 1
    scores = (in_new.score[old.rows == row] for row in range(len(old.shapes)))
    covered = np.array([len(s) > 0 and np.median(s) >= max(bar, 0.5) for s in scores], dtype=bool)
    return Matching(heirs, forward, backward, covered, moved)


def _best_pairs(overlap: Floats) -> dict[int, int]:
    """The pairing under which most documents keep their id."""
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    return {int(old): int(new) for old, new in pairs if overlap[old, new] > 0}

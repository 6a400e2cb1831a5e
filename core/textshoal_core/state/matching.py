"""Which topic of a new model is which topic of the store.

Each side's exemplars are placed in the other side's space and assigned there, so the two models
need have nothing in common.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.clustering.centres import Centres, Verdicts
from textshoal_core.state.columns import Shapes
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample

Featuriser = Callable[[Sequence[Sample]], Floats]

# Two topics are related if each holds this share of the other's exemplars, on average.
RELATED = 0.25
# A model covers a topic whose middle exemplar fits better than this share of the model's own.
WORST_FITTING = 0.15


@dataclass(frozen=True)
class Side:
    """One state's topics, by their place in `ids`. `places` gives each exemplar's topic."""

    ids: Ints
    centres: Centres
    traffic: Floats
    samples: list[Sample]
    places: Ints
    featurise: Featuriser

    @classmethod
    def of(cls, state: LearnedState, shapes: Shapes, featurise: Featuriser) -> "Side":
        ids, places = np.unique(shapes.ids, return_inverse=True)
        groups = [state.profiles[cluster_id].exemplars for cluster_id in ids]
        vectors = state.scale.directions(shapes.means)
        return cls(
            ids=ids,
            centres=Centres(places, vectors, shapes.radii, state.scale.spherical),
            traffic=np.bincount(places, shapes.weights) / (shapes.weights.sum() or 1),
            samples=[sample for group in groups for sample in group],
            places=np.repeat(np.arange(len(ids)), [len(group) for group in groups]),
            featurise=featurise,
        )

    def features_of(self, samples: Sequence[Sample]) -> Floats:
        if not samples:
            return np.zeros((0, self.centres.vectors.shape[1]), dtype=np.float32)
        return self.featurise(samples).astype(np.float32)

    def shares(self, verdicts: Verdicts, other: "Side") -> Floats:
        """The share of each topic's exemplars that lie within each topic of the other side."""
        votes = np.zeros((len(self.ids), len(other.ids)))
        inside = ~verdicts.is_outlier
        np.add.at(votes, (self.places[inside], verdicts.nearest[inside]), 1)
        return votes / np.maximum(np.bincount(self.places, minlength=len(votes)), 1)[:, None]


@dataclass(frozen=True)
class Matching:
    """By places. `forward[o, n]` is the share of o that n takes, `backward[o, n]` that of n in o.

    `heirs` gives the new topic that keeps each old one's id.
    """

    heirs: dict[int, int]
    forward: Floats
    backward: Floats
    covered: Bools
    old_exemplars: Floats


def match(old: Side, new: Side) -> Matching:
    moved = new.features_of(old.samples)
    in_new = new.centres.assign(moved)
    in_old = old.centres.assign(old.features_of(new.samples))
    forward, backward = old.shares(in_new, new), new.shares(in_old, old).T
    overlap = old.traffic[:, None] * forward + new.traffic * backward
    related = ((forward + backward) / 2 >= RELATED) & (forward > 0) & (backward > 0)
    is_part = ((forward >= 0.5) & (backward >= RELATED)).any(axis=1)
    covered = is_part | _covered(old, new, in_new)
    return Matching(_best_pairs(overlap * related), forward, backward, covered, moved)


def _best_pairs(overlap: Floats) -> dict[int, int]:
    """The pairing under which most documents keep their id."""
    # Slow to import, and needed only when one model follows another.
    from scipy.optimize import linear_sum_assignment

    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    return {int(old): int(new) for old, new in pairs if overlap[old, new] > 0}


def _covered(old: Side, new: Side, in_new: Verdicts) -> Bools:
    """Not being an outlier is too weak a test: a wide radius takes in half of a strange topic."""
    own_scores = new.centres.assign(new.features_of(new.samples)).score
    bar = max(np.quantile(own_scores, WORST_FITTING), 0.5) if len(own_scores) else 1
    groups = (in_new.score[old.places == place] for place in range(len(old.ids)))
    return np.array([len(scores) > 0 and np.median(scores) >= bar for scores in groups], bool)

"""Choose k: the clusters should be compact, and neighbours should share one."""

from dataclasses import dataclass

import numpy as np

from textshoal_core.arrays import Ints
from textshoal_core.clustering.hierarchy import Hierarchy
from textshoal_core.clustering.metrics import silhouette

MOST_CLUSTERS = 500
_FEWEST_DOCUMENTS_A_CLUSTER = 5
_RUNG = 1.25
# A k nearer than this to the chosen one would show the user much the same clusters.
_ANOTHER_SCALE = 1.4
_JUDGED_ROWS = 6000


@dataclass(frozen=True)
class Choice:
    k: int
    coarser: int | None = None
    finer: int | None = None


def choose_k(hierarchy: Hierarchy, neighbours: Ints) -> Choice:
    """Climb a ladder of k, then look between the best rung and those beside it."""
    most = max(2, min(MOST_CLUSTERS, len(hierarchy.rows) // _FEWEST_DOCUMENTS_A_CLUSTER))
    merits: dict[int, float] = {}

    def best_of(low: float, high: float, count: int) -> int:
        for k in np.geomspace(max(low, 2), min(high, most), count).round().astype(int).tolist():
            if k not in merits:
                merits[k] = _merit(hierarchy, neighbours, k)
        return max(merits, key=merits.__getitem__)

    rough = best_of(2, most, 2 + int(np.log(most / 2) / np.log(_RUNG)))
    best = best_of(rough / _RUNG, rough * _RUNG, 11)
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    coarser = next((k for k in ranked if k * _ANOTHER_SCALE <= best), None)
    finer = next((k for k in ranked if k >= best * _ANOTHER_SCALE), None)
    return Choice(best, coarser, finer)


def _merit(hierarchy: Hierarchy, neighbours: Ints, k: int) -> float:
    labels = hierarchy.cut(k, steps=2)
    stride = 1 + len(labels) // _JUDGED_ROWS
    compactness = silhouette(hierarchy.rows[::stride], labels[::stride])
    return compactness * max(_cohesion(neighbours, labels), 0)


def _cohesion(neighbours: Ints, labels: Ints) -> float:
    """The share of close neighbours in the same cluster, corrected for chance (Cohen's kappa)."""
    inside = np.mean(labels[neighbours[:, :_FEWEST_DOCUMENTS_A_CLUSTER]] == labels[:, None])
    by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    return float((inside - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0

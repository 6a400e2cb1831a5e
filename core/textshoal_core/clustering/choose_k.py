"""Choose k: the clusters should be compact, and neighbours should share one."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.hierarchy import Hierarchy
from textshoal_core.clustering.metrics import silhouette
from textshoal_core.clustering.threads import in_parallel

_FEWEST_DOCUMENTS_A_CLUSTER = 3
_CLOSE_NEIGHBOURS = 5
_RUNG = 1.25
# A k nearer than this to the chosen one would show the user much the same clusters.
_ANOTHER_SCALE = 1.4
_JUDGED_ROWS = 6000
# Above this cohesion, a cut only parts groups that were never linked.
_ISLANDS = 0.99
_NEARLY_AS_HIGH = 0.85


@dataclass(frozen=True)
class Choice:
    k: int
    coarser: int | None = None
    finer: int | None = None


def choose_k(hierarchy: Hierarchy, neighbours: Ints) -> Choice:
    """Climb a ladder of k, then look between the best rung and those beside it."""
    most = max(2, min(hierarchy.leaf_count, len(hierarchy.rows) // _FEWEST_DOCUMENTS_A_CLUSTER))
    merits: dict[int, float] = {}
    cohesions: dict[int, float] = {}

    def judge(k: int) -> tuple[float, float]:
        labels = hierarchy.cut(k, steps=2)
        return _compactness(hierarchy.rows, labels), _cohesion(neighbours, labels)

    def best_of(low: float, high: float, count: int) -> int:
        ladder = np.geomspace(max(low, 2), min(high, most), count).round().astype(int).tolist()
        rungs = sorted(set(ladder) - merits.keys())
        for k, (compactness, cohesion) in zip(rungs, in_parallel(judge, rungs), strict=True):
            merits[k], cohesions[k] = compactness * max(cohesion, 0), cohesion
        return max((k for k in merits if ladder[0] <= k <= ladder[-1]), key=merits.__getitem__)

    rough = best_of(2, most, 2 + int(np.log(most / 2) / np.log(_RUNG)))
    if cohesions[rough] > _ISLANDS:
        rough = _next_peak(merits, rough)
    best = best_of(rough / _RUNG, rough * _RUNG, 11)
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    coarser = next((k for k in ranked if k * _ANOTHER_SCALE <= best), None)
    finer = next((k for k in ranked if k >= best * _ANOTHER_SCALE), None)
    return Choice(best, coarser, finer)


def _next_peak(merits: dict[int, float], peak: int) -> int:
    """A finer peak that is nearly as high, or else the same one.

    A flood of one automated message lies so far from the rest that cutting it off scores best,
    yet that cut says nothing about the rest.
    """
    finer = [k for k in sorted(merits) if k > peak]
    rising = [k for before, k in pairwise(finer) if merits[k] > merits[before]]
    rival = max(rising, key=merits.__getitem__, default=peak)
    return rival if merits[rival] >= _NEARLY_AS_HIGH * merits[peak] else peak


def _compactness(rows: Floats, labels: Ints) -> float:
    stride = 1 + len(labels) // _JUDGED_ROWS
    return silhouette(rows[::stride], labels[::stride])


def _cohesion(neighbours: Ints, labels: Ints) -> float:
    """The share of close neighbours in the same cluster, corrected for chance (Cohen's kappa)."""
    inside = np.mean(labels[neighbours[:, :_CLOSE_NEIGHBOURS]] == labels[:, None])
    by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    return float((inside - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0

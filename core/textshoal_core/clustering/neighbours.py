"""Nearest neighbours: exact in a small sample, and among likely candidates in a large one."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.hierarchy import lloyd
from textshoal_core.clustering.metrics import cluster_means
from textshoal_core.clustering.threads import in_parallel

MOST_NEIGHBOURS = 30
_CANDIDATES = 4000
_BLOCK = 200


def nearest_neighbours(rows: Floats, seed: int) -> Ints:
    """For each of two or more rows, the rows nearest to it, the nearest first."""
    count = min(MOST_NEIGHBOURS, int(np.sqrt(len(rows))))
    # One more column folds the rows' lengths into the product, which then ranks by distance.
    queries = np.hstack([-rows, np.ones_like(rows[:, :1])])
    targets = np.hstack([rows, (rows**2).sum(axis=1, keepdims=True) / 2])
    neighbours = np.empty((len(rows), count), dtype=np.int64)

    def search(cell: tuple[Ints, Ints]) -> None:
        members, candidates = cell
        for block in np.array_split(members, 1 + len(members) // (2 * _BLOCK)):
            distances = queries[block] @ targets[candidates].T
            distances[block[:, None] == candidates] = np.inf
            near = np.argpartition(distances, count, axis=1)[:, :count]
            order = np.take_along_axis(distances, near, axis=1).argsort(axis=1)
            neighbours[block] = candidates[np.take_along_axis(near, order, axis=1)]

    in_parallel(search, _cells(rows, seed))
    return neighbours


def _cells(rows: Floats, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Groups of like rows, each with its candidates: the rows that came closest to joining it."""
    size = len(rows)
    if size <= _CANDIDATES:
        yield np.arange(size), np.arange(size)
        return
    starts = np.random.default_rng(seed).choice(rows, size // _BLOCK, replace=False)
    cells = lloyd(rows, starts, steps=3)
    distances = euclidean_distances(cluster_means(rows, cells), rows, squared=True)
    for cell, detours in enumerate(distances - distances.min(axis=0)):
        yield np.flatnonzero(cells == cell), np.argsort(detours, kind="stable")[:_CANDIDATES]

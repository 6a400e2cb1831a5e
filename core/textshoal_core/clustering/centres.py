"""Nearest-centre assignment: the one rule that training, the stream and `assign` share."""

from dataclasses import dataclass

import numpy as np

from textshoal_core.arrays import Bools, Floats, Ints, blocks

NO_CLUSTER = -1


@dataclass(frozen=True)
class Verdicts:
    """For each document. One with no features is an outlier with NO_CLUSTER and a score of 0."""

    nearest: Ints
    score: Floats
    is_outlier: Bools


@dataclass(frozen=True)
class Centres:
    """Clusters as centres, each with the distance past which a document is an outlier.

    Where features have length one, `spherical` is set and centres have length one too, so the
    nearest centre is the one with the highest cosine.
    """

    ids: Ints
    vectors: Floats
    radii: Floats
    spherical: bool

    def squared_distances(self, features: Floats) -> Floats:
        # In double precision, so that a row's place in its batch cannot tip a verdict.
        rows, centres = features.astype(np.float64), self.vectors.astype(np.float64)
        lengths = np.vecdot(rows, rows)[:, None] + np.vecdot(centres, centres)
        return np.maximum(lengths - 2 * (rows @ centres.T), 0)

    def assign(self, features: Floats) -> Verdicts:
        nearest = np.full(len(features), NO_CLUSTER, dtype=np.int64)
        score = np.zeros(len(features))
        usable = np.flatnonzero(features.any(axis=1) & bool(len(self.ids)))
        for block in blocks(len(usable)):
            rows = usable[block]
            distances = self.squared_distances(features[rows])
            best = distances.argmin(axis=1)
            nearest[rows] = self.ids[best]
            # 1 at the centre and one half at the radius, in every cluster.
            score[rows] = 0.5 ** (distances.min(axis=1) / self.radii[best] ** 2)
        return Verdicts(nearest, score.round(6), score < 0.5)

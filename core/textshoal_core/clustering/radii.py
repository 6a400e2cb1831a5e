"""How far from its centre a document may lie."""

import numpy as np

from textshoal_core.arrays import Floats, unit_rows
from textshoal_core.clustering.centres import Centres


def calibrate(vectors: Floats, held_out_features: Floats, spherical: bool) -> Centres:
    vectors = (unit_rows(vectors) if spherical else vectors).astype(np.float32)
    ids = np.arange(len(vectors))
    rows = held_out_features[held_out_features.any(axis=1)]
    distances = Centres(ids, vectors, np.ones(len(ids)), spherical).squared_distances(rows)
    radius = np.sqrt(np.quantile(distances.min(axis=1), 0.96)) if len(rows) else 1
    return Centres(ids, vectors, np.full(len(ids), max(radius, 0.05)), spherical)

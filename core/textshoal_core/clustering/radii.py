"""How far from its centre a document may lie before it is an outlier."""

import numpy as np
from scipy.stats import binom

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.centres import Centres

# The promise is 5%. The gap covers the chance in any one batch of new documents.
_OUTLIER_SHARE = 0.04
_RISK = 0.05
# A cluster's own documents count for as much as the corpus's once it has this many.
_PRIOR_DOCUMENTS = 50
_SMALLEST_RADIUS = 1e-3


def calibrate(vectors: Floats, held_out_features: Floats, spherical: bool) -> Centres:
    """Radii for given centres, from documents that did not fit them."""
    vectors = (unit_rows(vectors) if spherical else vectors).astype(np.float32)
    nearest, squared = nearest_centres(vectors, held_out_features[held_out_features.any(axis=1)])
    k = len(vectors)
    return Centres(np.arange(k), vectors, fit_radii(nearest, squared, k), spherical)


def nearest_centres(vectors: Floats, features: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and the squared distance to it."""
    centres = Centres(np.arange(len(vectors)), vectors, np.ones(len(vectors)), spherical=False)
    squared = centres.squared_distances(features)
    return squared.argmin(axis=1), squared.min(axis=1)


def fit_radii(nearest: Ints, squared: Floats, k: int) -> Floats:
    """Each cluster's own tail, drawn towards the common one, then scaled to the promised share."""
    if not len(squared):
        return np.ones(k)
    tails = np.full(k, np.quantile(squared, 1 - _OUTLIER_SHARE))
    for cluster in np.unique(nearest):
        own = squared[nearest == cluster]
        trust = len(own) / (len(own) + _PRIOR_DOCUMENTS)
        tails[cluster] += trust * (np.quantile(own, 1 - _OUTLIER_SHARE) - tails[cluster])
    tails = np.maximum(tails, _SMALLEST_RADIUS**2)
    allowed = int(binom.ppf(_RISK, len(squared), _OUTLIER_SHARE))
    stretch = np.sort(squared / tails[nearest])[-1 - allowed]
    return np.maximum(np.sqrt(tails * stretch), _SMALLEST_RADIUS)

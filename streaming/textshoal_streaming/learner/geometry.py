"""Distances, and the radius that a new cluster gets."""

from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.draft import Draft
from textshoal_core.state.learned import Scale

# Without a model: a squared radius, as a share of that between two documents picked at random.
REACH = 0.62
DOCUMENTS_MEASURED = 5000
# Until the stream says otherwise, unit vectors are taken to point anywhere.
PRIOR_DOCUMENTS = 20
SMALLEST_RADIUS = 1e-3


def squared_distances(rows: Floats, others: Floats, spherical: bool) -> Floats:
    if spherical:
        return 2 - 2 * (rows @ others.T)
    # Numbers far from the origin would cancel in single precision.
    rows, others = rows.astype(np.float64), others.astype(np.float64)
    return (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * (rows @ others.T)


def nearest_open(draft: Draft, features: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest open shape, and its squared distance in radii: over 1 for an outlier."""
    shapes = draft.shapes
    if not shapes.open.any():
        return np.zeros(len(features), dtype=np.int64), np.full(len(features), np.inf)
    if draft.scale.spherical:
        lengths = np.sqrt(np.einsum("ij,ij->i", shapes.means, shapes.means))
        distances = 2 - (features @ shapes.means.T) * (2 / np.maximum(lengths, 1e-9))
    else:
        distances = squared_distances(features, shapes.means, spherical=False)
    distances[:, ~shapes.open] = np.inf
    rows = distances.argmin(axis=1)
    return rows, distances[np.arange(len(rows)), rows] / shapes.radii[rows] ** 2


def usual_radius(scale: Scale) -> float:
    if scale.radius is not None:
        return scale.radius
    variance = scale.mean_square - float(np.square(scale.mean).sum())
    return max(float(np.sqrt(max(REACH * 2 * variance, 0))), SMALLEST_RADIUS)


def measure(draft: Draft, features: Floats) -> None:
    """Where no model gave radii, they follow the spread of the whole stream."""
    scale = draft.scale
    if scale.radius is not None or not len(features):
        return
    if not scale.documents:
        prior = PRIOR_DOCUMENTS if scale.spherical else 0
        scale = replace(scale, mean=[0.0] * features.shape[1], mean_square=1, documents=prior)
    total = scale.documents + len(features)
    rows = features.astype(np.float64)
    draft.scale = replace(
        scale,
        mean=((np.array(scale.mean) * scale.documents + rows.sum(axis=0)) / total).tolist(),
        mean_square=float(scale.mean_square * scale.documents + (rows**2).sum()) / total,
        documents=min(total, DOCUMENTS_MEASURED),
    )
    draft.shapes.radii[:] = usual_radius(draft.scale)


def measure_members(draft: Draft, misfits: Floats) -> None:
    """Track how well a document usually fits the cluster that takes it."""
    scale, inside = draft.scale, misfits[misfits <= 1]
    if scale.radius is None or not len(inside):
        return
    total = scale.members_measured + PRIOR_DOCUMENTS + len(inside)
    usual = scale.usual_misfit + float((inside - scale.usual_misfit).sum()) / total
    measured = min(scale.members_measured + len(inside), DOCUMENTS_MEASURED)
    draft.scale = replace(scale, usual_misfit=usual, members_measured=measured)


DOUBT = 0.5
UNTRAINED_DOUBT = 0.85
UNTRAINED_TIGHT = 0.7


def doubtful_misfit(scale: Scale) -> float:
    """Past this, a document neither teaches its cluster nor counts as its sign of life."""
    if scale.radius is None:
        return UNTRAINED_DOUBT
    return scale.usual_misfit + DOUBT * (1 - scale.usual_misfit)

"""Distances in radii, and the running measure of the space."""

from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.draft import Draft
from textshoal_core.state.scale import Scale

# Without a model: a squared radius, as a share of that between two documents picked at random.
REACH = 0.68
UNTRAINED_DOUBT = 0.7
# With one, doubt begins this far along the way from the usual misfit to the radius.
DOUBT = 0.5
MOST_MEASURED = 5000
# What is assumed before any document arrives counts as this many.
PRIOR_DOCUMENTS = 20
SMALLEST_RADIUS = 1e-3
# Stretching the means of texts to length one about doubles the squared gaps between them. Other
# spaces get the same factor, so that a gap means the same everywhere.
STRETCH = 2


def squared_distances(rows: Floats, others: Floats, spherical: bool) -> Floats:
    if spherical:
        return 2 - 2 * (rows @ others.T)
    # Numbers far from the origin would cancel in single precision.
    rows, others = rows.astype(np.float64), others.astype(np.float64)
    return (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * (rows @ others.T)


def gaps(scale: Scale, means: Floats, others: Floats) -> Floats:
    """Squared distances between the centres of two sets of means, in usual radii."""
    squares = squared_distances(scale.directions(means), scale.directions(others), scale.spherical)
    return squares * (1 if scale.spherical else STRETCH) / usual_radius(scale) ** 2


def nearest_open(draft: Draft, features: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest open shape and its misfit, as `Centres` has them but faster."""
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


def doubtful_misfit(scale: Scale) -> float:
    """Past this, a document neither teaches its cluster nor counts as its sign of life."""
    if not scale.trained:
        return UNTRAINED_DOUBT
    return scale.usual_misfit + DOUBT * (1 - scale.usual_misfit)


def measure_spread(draft: Draft, features: Floats) -> None:
    """Where no model gave radii, they follow the spread of the whole stream."""
    scale = draft.scale
    if scale.trained or not len(features):
        return
    if not scale.measured:
        # Until the stream says otherwise, unit vectors are taken to point anywhere.
        prior = PRIOR_DOCUMENTS if scale.spherical else 0
        scale = replace(scale, mean=[0.0] * features.shape[1], mean_square=1, measured=prior)
    total = scale.measured + len(features)
    rows = features.astype(np.float64)
    draft.scale = replace(
        scale,
        mean=((np.array(scale.mean) * scale.measured + rows.sum(axis=0)) / total).tolist(),
        mean_square=float(scale.mean_square * scale.measured + (rows**2).sum()) / total,
        measured=min(total, MOST_MEASURED),
    )
    draft.shapes.radii[:] = usual_radius(draft.scale)


def measure_fit(draft: Draft, misfits: Floats) -> None:
    """Track how well a document usually fits the trained cluster that takes it."""
    scale, inside = draft.scale, misfits[misfits <= 1]
    if not scale.trained or not len(inside):
        return
    total = max(scale.measured, PRIOR_DOCUMENTS) + len(inside)
    usual = scale.usual_misfit + float((inside - scale.usual_misfit).sum()) / total
    draft.scale = replace(scale, usual_misfit=usual, measured=min(total, MOST_MEASURED))

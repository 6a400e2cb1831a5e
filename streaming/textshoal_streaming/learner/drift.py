"""Centres follow their documents, but not into another topic."""

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.columns import SETTLED
from textshoal_core.state.draft import Draft

# However quiet a cluster has been, its past counts as this many documents.
LEAST_WEIGHT = 20
# How far a centre may move from its anchor, in radii.
LEASH = 0.5


def follow(draft: Draft, rows: Ints, features: Floats) -> Ints:
    """Move each shape towards its new documents. Gives those that have grown by a good share."""
    shapes = draft.shapes
    moved, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
    sums = (places == np.arange(len(moved))[:, None]).astype(np.float32) @ features
    past = np.maximum(shapes.weights[moved], np.minimum(shapes.support[moved], LEAST_WEIGHT))
    rate = (1 / (past + counts)).astype(np.float32)[:, None]
    shapes.means[moved] = (shapes.means[moved] * past.astype(np.float32)[:, None] + sums) * rate
    young = moved[shapes.support[moved] < SETTLED]
    shapes.anchors[young] = shapes.means[young]
    shapes.weights[moved] += counts
    shapes.support[moved] += counts
    _hold_back(draft, moved)
    return moved[_stage(shapes.support[moved]) > _stage(shapes.support[moved] - counts)]


def _stage(support: Ints) -> Floats:
    """Rises with every 40% of growth, and at least once for each few hundred documents."""
    return np.floor(2 * np.log2(support) + support / 500)


def _hold_back(draft: Draft, rows: Ints) -> None:
    shapes, directions = draft.shapes, draft.scale.directions
    anchors = directions(shapes.anchors[rows].astype(np.float32))
    offsets = directions(shapes.means[rows]) - anchors
    strain = np.linalg.norm(offsets, axis=1) / (LEASH * shapes.radii[rows])
    far = strain > 1
    if far.any():
        held = directions(anchors[far] + offsets[far] / strain[far, None])
        if draft.scale.spherical:
            held *= np.linalg.norm(shapes.means[rows[far]], axis=1, keepdims=True)
        shapes.means[rows[far]] = held

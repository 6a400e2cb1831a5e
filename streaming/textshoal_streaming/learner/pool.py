"""The bounded pool of documents that fit no cluster well."""

from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.state.columns import Pool, objects
from textshoal_core.state.draft import Draft
from textshoal_streaming.learner.geometry import nearest_open, squared_distances

OUTLIERS_KEPT = 800
DOUBTFUL_KEPT = 800
# Making room copies the pool, so it is done for several steps at once.
ROOM_MADE = 80


def admit(draft: Draft, arrivals: Pool, superseded: Ints) -> None:
    """Add the arrivals. Earlier versions of edited documents, and then the oldest, make way."""
    pool = draft.pool
    kept = ~np.isin(pool.fingerprints, superseded)
    for is_outlier, limit in ((True, OUTLIERS_KEPT), (False, DOUBTFUL_KEPT)):
        rows = np.flatnonzero(kept & (pool.unplaced == is_outlier))
        excess = len(rows) + (arrivals.unplaced == is_outlier).sum() - limit
        if excess > 0:
            kept[rows[: excess + ROOM_MADE]] = False
    if not kept.all():
        pool = pool.take(kept)
    if len(arrivals):
        features = draft.scale.rounded(arrivals.features)
        samples = objects([sample.shortened() for sample in arrivals.samples])
        pool = pool.joined(replace(arrivals, features=features, samples=samples))
    draft.pool = pool


def drawn_to(draft: Draft, rows: Ints) -> Ints:
    """The places in the pool that one of these shapes now fits better than any did before."""
    shapes, pool, scale = draft.shapes, draft.pool, draft.scale
    if not len(rows):
        return rows
    centres = scale.directions(shapes.means[rows])
    misfits = squared_distances(pool.features, centres, scale.spherical) / shapes.radii[rows] ** 2
    return np.flatnonzero(misfits.min(axis=1) < np.minimum(pool.misfits, 1))


def update(draft: Draft, places: Ints, misfits: Floats, leaving: Bools) -> None:
    pool = replace(
        draft.pool, misfits=draft.pool.misfits.copy(), unplaced=draft.pool.unplaced.copy()
    )
    pool.misfits[places] = misfits
    pool.unplaced[places] &= misfits > 1
    if leaving.any():
        pool = pool.take(np.delete(np.arange(len(pool)), places[leaving]))
    draft.pool = pool


def note_verdicts(draft: Draft, batch_start: int) -> None:
    """The batch is stored as the final state assigns it, which a step could only foresee."""
    pool = draft.pool
    latest = pool.records >= batch_start
    if latest.any():
        unplaced = pool.unplaced.copy()
        unplaced[latest] = nearest_open(draft, pool.features[latest])[1] > 1
        draft.pool = replace(pool, unplaced=unplaced)

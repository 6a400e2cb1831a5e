"""Find dense groups in the pool."""

from collections.abc import Iterator

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.draft import Draft
from textshoal_streaming.learner import geometry
from textshoal_streaming.learner.geometry import (
    doubtful_misfit,
    nearest_open,
    squared_distances,
    usual_radius,
)

FOUNDERS = 10
UNTRAINED_FOUNDERS = 5
SHIFTS = 3
TIGHT = 1.0
APART = 0.6
TRIES = 4


def founders_needed(draft: Draft) -> int:
    return UNTRAINED_FOUNDERS if draft.scale.radius is None else FOUNDERS


def tight_misfit(draft: Draft) -> float:
    return (
        geometry.UNTRAINED_TIGHT if draft.scale.radius is None else TIGHT * draft.scale.usual_misfit
    )


def dense_groups(draft: Draft, arrivals: int) -> Iterator[Ints]:
    """The records of each group that deserves a cluster. The pool may shrink between groups."""
    tried: set[int] = set()
    for seed in draft.pool.records[seed_groups(draft, arrivals)]:
        if len(tried.intersection(seed.tolist())) > len(seed) / 2:
            continue
        places = np.flatnonzero(np.isin(draft.pool.records, seed))
        if len(places) < len(seed):
            continue
        members, is_dense = grow(draft, places)
        tried.update(seed.tolist(), draft.pool.records[members].tolist())
        if is_dense:
            yield draft.pool.records[members]


def seed_groups(draft: Draft, arrivals: int) -> Ints:
    """The nearest neighbours of each of the latest arrivals, where they are tight; best first."""
    features, size = draft.pool.features, founders_needed(draft)
    if not arrivals or len(features) < size:
        return np.zeros((0, size), dtype=np.int64)
    distances = squared_distances(features[-arrivals:], features, draft.scale.spherical)
    groups = np.argpartition(distances, size - 1, axis=1)[:, :size]
    misfits = held_out_misfits(draft, features[groups]).mean(axis=1)
    order = np.argsort(misfits, kind="stable")
    return groups[order[misfits[order] <= tight_misfit(draft)]]


def held_out_misfits(draft: Draft, members: Floats) -> Floats:
    """Each member's misfit to the centre of the others. In many dimensions, any few points lie
    near their own mean."""
    others = (members.sum(axis=-2, keepdims=True) - members) / (members.shape[-2] - 1)
    if draft.scale.spherical:
        others /= np.maximum(np.linalg.norm(others, axis=-1, keepdims=True), 1e-9)
    return np.square(members - others).sum(axis=-1) / usual_radius(draft.scale) ** 2


def grow(draft: Draft, members: Ints) -> tuple[Ints, bool]:
    pool, scale, size = draft.pool, draft.scale, founders_needed(draft)
    bar = np.minimum(pool.misfits, doubtful_misfit(scale))
    for _ in range(SHIFTS):
        centre = scale.directions(pool.features[members].mean(axis=0, keepdims=True))
        distances = squared_distances(pool.features, centre, scale.spherical)[:, 0]
        misfits = distances / usual_radius(scale) ** 2
        before, members = members, np.flatnonzero(misfits < bar)
        if len(members) < size:
            return before, False
    own = held_out_misfits(draft, pool.features[members])
    tight = tight_misfit(draft)
    apart = nearest_open(draft, centre)[1][0]
    ok = (own <= tight).sum() >= size and np.median(own) <= tight and apart >= APART
    if ok:
        LOG.append(
            (
                len(members),
                (own <= tight).sum(),
                np.median(own),
                tight,
                apart,
                np.median(pool.misfits[members]),
                pool.unplaced[members].mean(),
                draft.records_seen - np.median(pool.records[members]),
            )
        )
    return members, bool(ok)


LOG = []

"""Clusters begin, fade, come back, and make way at the cap."""

import numpy as np

from textshoal_core.arrays import Bools, Floats
from textshoal_core.state.columns import Shapes
from textshoal_core.state.draft import Draft
from textshoal_core.state.records import Profile
from textshoal_streaming.learner.geometry import gaps, usual_radius

# A group within this squared distance of a faded centre, in radii, is that topic come back.
RETURNED = 0.5
SILENT_HALF_LIVES = 3
# Silence means something only once the rest of the stream would have brought this many documents.
MISSED_DOCUMENTS = 5


def is_active(draft: Draft) -> Bools:
    """By shape. One that faded in this batch is still open, but no longer active."""
    return np.array([draft.profiles[i].status == "active" for i in draft.owners.tolist()], bool)


def faded_near(draft: Draft, mean: Floats) -> int | None:
    """The id of the faded cluster that lies here, if there is one."""
    faded = np.flatnonzero(~is_active(draft))
    apart = gaps(draft.scale, draft.shapes.means[faded], mean[None])
    if apart.min(initial=np.inf) >= RETURNED:
        return None
    return int(draft.owners[faded[apart.argmin()]])


def found(draft: Draft, mean: Floats) -> int:
    cluster_id = draft.new_id(Profile(born_at=draft.at), seen=0)
    shape = Shapes.single(cluster_id, mean, usual_radius(draft.scale), 1, draft.scale)
    draft.shapes = draft.shapes.joined(shape)
    draft.record("born", cluster_id, reason="stream")
    return cluster_id


def fade_silent(draft: Draft) -> None:
    tally, ids = draft.tally, draft.owners[draft.shapes.open]
    share = np.maximum(tally.seen[ids], 1) / np.maximum(
        tally.heard_record[ids] - tally.first_record[ids], 1
    )
    missed = share * (draft.records_seen - tally.heard_record[ids]) >= MISSED_DOCUMENTS
    silent = draft.clock.age - tally.heard_age[ids] >= SILENT_HALF_LIVES
    for cluster_id in np.unique(ids[silent & missed]):
        if draft.profiles[cluster_id].status == "active":
            draft.fade(cluster_id, reason="silent")


def enforce_cap(draft: Draft, most: int, spared: int | None = None) -> None:
    """The clusters with the fewest recent documents make way."""
    if draft.shapes.open.sum() <= most:
        return
    live = np.unique(draft.owners[is_active(draft)])
    weights = np.bincount(draft.owners, draft.shapes.weights)[live]
    named = [draft.profiles[cluster_id].named_by_user for cluster_id in live]
    weakest = live[np.lexsort((weights, named, live == spared))]
    for cluster_id in weakest[: max(len(live) - most, 0)]:
        draft.fade(cluster_id, reason="cap")


def close_faded(draft: Draft, batch_start: int, most: int) -> None:
    """A cluster that faded stays open only while this batch's documents still need it.

    Past `most` faded shapes, the longest silent are forgotten, and cannot come back.
    """
    shapes, active = draft.shapes, is_active(draft)
    heard = draft.tally.heard_record[draft.owners]
    shapes.open[:] = active | (shapes.open & (heard > batch_start))
    closed = np.flatnonzero(~shapes.open)
    if len(closed) > most:
        named = [draft.profiles[owner].named_by_user for owner in draft.owners[closed]]
        forgotten = closed[np.lexsort((heard[closed], named))[:-most]]
        draft.drop_shapes(forgotten)

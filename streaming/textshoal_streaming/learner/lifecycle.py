"""Clusters merge, fade, come back, and make way at the cap."""

from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.state.columns import SETTLED, Shapes
from textshoal_core.state.draft import Draft
from textshoal_core.state.records import Profile
from textshoal_streaming.learner.geometry import squared_distances, usual_radius

# Centres within this squared distance, in radii, are one topic.
SAME_TOPIC = 0.45
RETURNED = 0.6
# Clusters that a model set apart must also have closed in to this share of their first distance.
CONVERGED = 0.5
SILENT_HALF_LIVES = 3
# Silence means something only once the rest of the stream would have brought this many documents.
MISSED_DOCUMENTS = 5


def is_active(draft: Draft) -> Bools:
    """By shape. One that faded in this batch is still open, but no longer active."""
    return np.array([draft.profiles[i].status == "active" for i in draft.owners.tolist()], bool)


def found(draft: Draft, mean: Floats) -> int:
    """Give a new topic its old id, or else a new one. Gives the row of its shape."""
    faded = np.flatnonzero(~is_active(draft))
    if len(faded):
        gaps = _gaps(draft, mean[None], draft.shapes.means[faded])[0]
        if gaps.min() < RETURNED:
            row = int(faded[gaps.argmin()])
            draft.revive(int(draft.owners[row]))
            return row
    cluster_id = draft.new_id(Profile(born_at=draft.at), seen=0)
    radii = np.array([usual_radius(draft.scale)])
    shape = Shapes.starting(np.array([cluster_id]), mean[None], radii, np.array([1]))
    draft.shapes = draft.shapes.joined(shape)
    draft.record("born", cluster_id, reason="stream")
    return len(draft.shapes) - 1


def merge_converged(draft: Draft, ids: Ints) -> None:
    """Compare the shapes of these ids with all the others."""
    while pair := _converged_pair(draft, np.flatnonzero(np.isin(draft.shapes.ids, ids))):
        older, younger = sorted(pair, key=lambda row: draft.shapes.ids[row])
        shapes = draft.shapes
        survivor, absorbed = sorted(draft.owners[[older, younger]].tolist())
        share = shapes.weights[younger] / (shapes.weights[older] + shapes.weights[younger])
        shapes.means[older] += share * (shapes.means[younger] - shapes.means[older])
        shapes.anchors[older] = shapes.means[older]
        shapes.weights[older] += shapes.weights[younger]
        shapes.support[older] += shapes.support[younger]
        if survivor != absorbed:
            draft.merge_ids(absorbed, survivor, reason="converged")
        draft.drop_shapes(np.arange(len(shapes)) == younger)


def _converged_pair(draft: Draft, rows: Ints) -> tuple[int, int] | None:
    if not len(rows):
        return None
    gaps = _gaps(draft, draft.shapes.means[rows], draft.shapes.means)
    gaps[np.arange(len(rows)), rows] = np.inf
    places, others = np.nonzero((gaps < SAME_TOPIC) & draft.shapes.open)
    for index in np.argsort(gaps[places, others], kind="stable"):
        pair = [int(rows[places[index]]), int(others[index])]
        if _may_merge(draft, pair, gaps[places[index], others[index]]):
            return pair[0], pair[1]
    return None


def _may_merge(draft: Draft, pair: list[int], gap: float) -> bool:
    first, second = (draft.profiles[owner] for owner in draft.owners[pair])
    if first.status != "active" or second.status != "active":
        return False
    if first is not second and first.named_by_user and second.named_by_user:
        return False
    if draft.scale.radius is None or draft.shapes.support[pair].min() < SETTLED:
        return True
    anchors = draft.shapes.anchors[pair]
    return bool(gap < CONVERGED**2 * _gaps(draft, anchors, anchors)[0, 1])


def _gaps(draft: Draft, means: Floats, others: Floats) -> Floats:
    scale = draft.scale
    gaps = squared_distances(scale.directions(means), scale.directions(others), scale.spherical)
    return gaps / usual_radius(scale) ** 2


def fade_silent(draft: Draft) -> None:
    tally, ids = draft.tally, draft.owners[draft.shapes.open]
    share = np.maximum(tally.seen[ids], 1) / np.maximum(
        tally.heard_record[ids] - tally.first_record[ids], 1
    )
    missed = share * (draft.records_seen - tally.heard_record[ids]) >= MISSED_DOCUMENTS
    silent = draft.clock.age - tally.heard_age[ids] >= SILENT_HALF_LIVES
    for cluster_id in np.unique(ids[silent & missed]):
        if draft.profiles[cluster_id].status == "active":
            _fade(draft, cluster_id, "silent")


def enforce_cap(draft: Draft, most: int, spared: int | None = None) -> None:
    """The clusters with the fewest recent documents make way."""
    if draft.shapes.open.sum() <= most:
        return
    live = np.unique(draft.owners[is_active(draft)])
    weights = np.bincount(draft.owners, draft.shapes.weights)[live]
    named = [draft.profiles[cluster_id].named_by_user for cluster_id in live]
    weakest = live[np.lexsort((weights, named, live == spared))]
    for cluster_id in weakest[: max(len(live) - most, 0)]:
        _fade(draft, cluster_id, "cap")


def _fade(draft: Draft, cluster_id: int, reason: str) -> None:
    draft.revise(cluster_id, status="faded")
    draft.record("faded", cluster_id, reason=reason)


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
        draft.drop_shapes(np.isin(np.arange(len(shapes)), forgotten))

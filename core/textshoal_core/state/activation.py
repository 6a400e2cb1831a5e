"""Take up another model without renumbering anything."""

from dataclasses import dataclass, field, replace

import numpy as np

from textshoal_core.state.columns import Shapes
from textshoal_core.state.draft import TERMS_KEPT, Draft
from textshoal_core.state.learned import LearnedState, final_ids
from textshoal_core.state.matching import Featuriser, Matching, Side, features_of, match
from textshoal_core.state.records import Event
from textshoal_core.state.trained import EXEMPLARS, TrainedCluster, trained_state

__all__ = ["EXEMPLARS", "TERMS_KEPT", "Activation", "TrainedCluster", "activate", "trained_state"]


@dataclass(frozen=True)
class Summary:
    """In store ids. `split` holds (parent, new part) and `merged` holds (absorbed, survivor)."""

    kept: list[int] = field(default_factory=list)
    split: list[tuple[int, int]] = field(default_factory=list)
    merged: list[tuple[int, int]] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Activation:
    """`ids` gives the store's id for each id that the incoming model can assign."""

    state: LearnedState
    events: list[Event]
    ids: dict[int, int]
    summary: Summary


def activate(
    current: LearnedState | None,
    incoming: LearnedState,
    featurise: Featuriser,
    featurise_current: Featuriser,
    now: float,
) -> Activation:
    """`featurise` embeds in the incoming model's space, `featurise_current` in the outgoing."""
    if current is None:
        return _first(incoming, now)
    old = Side.of(current, current.shapes)
    new = Side.of(incoming, incoming.shapes.take(incoming.shapes.open))
    matching = match(old, new, featurise, featurise_current)
    draft, summary = Draft(current, now), Summary()
    draft.scale = incoming.scale
    draft.shapes = new.shapes.copy()
    _inherit_ids(draft, incoming, old, matching, summary)
    _add_the_rest(draft, incoming, old, matching, summary)
    _settle_leftovers(draft, old, matching, summary)
    features = features_of(current.pool.samples.tolist(), featurise, new.shapes.means.shape[1])
    draft.pool = replace(current.pool, features=features).take(features.any(axis=1))
    draft.pool_is_checked = False
    ids = dict(zip(new.shapes.ids.tolist(), draft.owners.tolist(), strict=False))
    for merged, survivor in incoming.survivors().items():
        if survivor in ids or merged in ids:
            ids.setdefault(merged, ids.setdefault(survivor, ids.get(merged, survivor)))
    return Activation(draft.finish(), draft.events, ids, summary)


def _first(incoming: LearnedState, now: float) -> Activation:
    live = [i for i, profile in enumerate(incoming.profiles) if profile.status == "active"]
    events = [Event("born", cluster_id, now, {"reason": "trained"}) for cluster_id in live]
    ids = dict(enumerate(final_ids(incoming.profiles).tolist()))
    # A snapshot's pool points at records of the store that it came from.
    state = replace(incoming, pool=incoming.pool.take(slice(0)))
    return Activation(state, events, ids, Summary(added=live))


def _inherit_ids(
    draft: Draft, incoming: LearnedState, old: Side, matching: Matching, summary: Summary
) -> None:
    incoming_ids = draft.shapes.ids.copy()
    draft.shapes.ids[list(matching.heirs.values())] = old.shapes.ids[list(matching.heirs)]
    for old_row, row in matching.heirs.items():
        cluster_id = int(old.shapes.ids[old_row])
        before, after = draft.profiles[cluster_id], incoming.profiles[incoming_ids[row]]
        draft.profiles[cluster_id] = replace(
            after,
            born_at=before.born_at,
            label=before.label if before.named_by_user else after.label,
            named_by_user=before.named_by_user,
            status=before.status,
            merged_into=before.merged_into,
        )
        owner = int(draft.final_ids[cluster_id])
        if owner not in summary.kept:
            summary.kept.append(owner)
            draft.record("retrained", owner, outcome="kept")
            draft.hear(owner)
        if draft.profiles[owner].status == "faded":
            draft.revise(owner, status="active")
            draft.record("revived", owner)


def _add_the_rest(
    draft: Draft, incoming: LearnedState, old: Side, matching: Matching, summary: Summary
) -> None:
    for row in sorted(set(range(len(draft.shapes))) - set(matching.heirs.values())):
        source = draft.shapes.ids[row]
        profile = replace(
            incoming.profiles[source], born_at=draft.at, status="active", merged_into=None
        )
        cluster_id = draft.new_id(profile, int(incoming.tally.seen[source]))
        draft.shapes.ids[row] = cluster_id
        origins = matching.backward[:, row]
        if origins.max(initial=0) >= 0.5 and int(origins.argmax()) in matching.heirs:
            parent = int(draft.final_ids[old.shapes.ids[origins.argmax()]])
            summary.split.append((parent, cluster_id))
            draft.record("split", cluster_id, parent=parent)
        else:
            summary.added.append(cluster_id)
            draft.record("born", cluster_id, reason="trained")


def _settle_leftovers(draft: Draft, old: Side, matching: Matching, summary: Summary) -> None:
    """An old cluster with no heir is merged into the one that covers it, or else carried over."""
    owners = draft.final_ids[old.shapes.ids]
    for row in sorted(set(range(len(old.shapes))) - set(matching.heirs)):
        cluster_id, owner = int(old.shapes.ids[row]), int(owners[row])
        profile = draft.profiles[owner]
        users_own = profile.named_by_user or (owners == owner).sum() > 1
        if matching.covered[row] and profile.status == "active" and not users_own:
            survivor = int(draft.owners[matching.forward[row].argmax()])
            draft.merge_ids(owner, survivor, reason="retrained")
            summary.merged.append((owner, survivor))
        elif matching.covered[row] and draft.owners[matching.forward[row].argmax()] == owner:
            pass
        elif _carry(draft, old, matching, row):
            if profile.status == "active" and owner not in summary.kept + summary.carried:
                summary.carried.append(owner)
                draft.record("retrained", owner, outcome="carried")
            continue
        if cluster_id not in draft.owners:
            draft.profiles[cluster_id] = draft.profiles[cluster_id].without_evidence()
    for owner in np.setdiff1d(owners, draft.owners):
        if draft.profiles[owner].status == "active":
            draft.revise(owner, status="faded")
            draft.record("faded", owner, reason="no features")


def _carry(draft: Draft, old: Side, matching: Matching, row: int) -> bool:
    features = matching.old_exemplars[old.rows == row]
    features = features[features.any(axis=1)]
    if not len(features):
        return False
    radius = draft.scale.radius or old.shapes.radii[row]
    ids = old.shapes.ids[[row]]
    mean = features.mean(axis=0, keepdims=True)
    shape = Shapes.starting(ids, mean, np.array([radius]), np.array([len(features)]))
    shape.open[:] = draft.profiles[draft.final_ids[ids[0]]].status == "active"
    draft.shapes = draft.shapes.joined(shape)
    return True

"""Take up another model without renumbering anything."""

from dataclasses import dataclass, field, replace

import numpy as np

from textshoal_core.state.columns import Shapes
from textshoal_core.state.draft import Draft
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.matching import Featuriser, Side, match
from textshoal_core.state.records import Event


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
    state: LearnedState
    events: list[Event]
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
    return _Handover(current, incoming, featurise, featurise_current, now).carry_out()


def _first(incoming: LearnedState, now: float) -> Activation:
    live = [i for i, profile in enumerate(incoming.profiles) if profile.status == "active"]
    events = [Event("born", cluster_id, now, {"reason": "trained"}) for cluster_id in live]
    # A snapshot's pool points at records of the store that it came from.
    state = replace(incoming, pool=incoming.pool.take(slice(0)))
    return Activation(state, events, Summary(added=live))


class _Handover:
    def __init__(
        self,
        current: LearnedState,
        incoming: LearnedState,
        featurise: Featuriser,
        featurise_current: Featuriser,
        now: float,
    ) -> None:
        self.current, self.incoming = current, incoming
        self.shapes = incoming.shapes.take(incoming.shapes.open)
        self.old = Side.of(current, current.shapes, featurise_current)
        self.new = Side.of(incoming, self.shapes, featurise)
        self.matching = match(self.old, self.new)
        self.draft = Draft(current, now)
        self.summary = Summary()
        self.store_ids = np.zeros(len(self.new.ids), dtype=np.int64)

    def carry_out(self) -> Activation:
        draft, heirs = self.draft, self.matching.heirs
        draft.scale, draft.fringe = self.incoming.scale, self.incoming.fringe
        for old_place, new_place in heirs.items():
            self._inherit(old_place, new_place)
        for place in sorted(set(range(len(self.new.ids))) - set(heirs.values())):
            self._add(place)
        draft.shapes = replace(self.shapes, ids=self.store_ids[self.new.centres.ids])
        for place in sorted(set(range(len(self.old.ids))) - set(heirs)):
            self._settle(place)
        self._retire_shapeless()
        features = draft.scale.rounded(self.new.features_of(draft.pool.samples.tolist()))
        draft.pool = replace(draft.pool, features=features).take(
            np.flatnonzero(features.any(axis=1))
        )
        draft.pool_is_checked = False
        return Activation(draft.finish(), draft.events, self.summary)

    def _inherit(self, old_place: int, new_place: int) -> None:
        draft, cluster_id = self.draft, int(self.old.ids[old_place])
        self.store_ids[new_place] = cluster_id
        before, after = draft.profiles[cluster_id], self.incoming.profiles[self.new.ids[new_place]]
        draft.profiles[cluster_id] = replace(
            after,
            born_at=before.born_at,
            label=before.label if before.named_by_user else after.label,
            named_by_user=before.named_by_user,
            status=before.status,
            merged_into=before.merged_into,
        )
        owner = int(draft.final_ids[cluster_id])
        if owner not in self.summary.kept:
            self.summary.kept.append(owner)
            draft.record("retrained", owner, outcome="kept")
            draft.hear(owner)
        if draft.profiles[owner].status == "faded":
            draft.revive(owner)

    def _add(self, place: int) -> None:
        draft, source = self.draft, self.new.ids[place]
        profile = replace(
            self.incoming.profiles[source], born_at=draft.at, status="active", merged_into=None
        )
        cluster_id = draft.new_id(profile, int(self.incoming.tally.seen[source]))
        self.store_ids[place] = cluster_id
        origins = self.matching.backward[:, place]
        if origins.max(initial=0) >= 0.5 and int(origins.argmax()) in self.matching.heirs:
            parent = int(draft.final_ids[self.old.ids[origins.argmax()]])
            self.summary.split.append((parent, cluster_id))
            draft.record("split", cluster_id, parent=parent)
        else:
            self.summary.added.append(cluster_id)
            draft.record("born", cluster_id, reason="trained")

    def _settle(self, place: int) -> None:
        """A topic with no heir is absorbed by the one that covers it, or else carried over.

        One that a user named or merged is never absorbed: that would change what they meant.
        """
        draft = self.draft
        owner = int(draft.final_ids[self.old.ids[place]])
        profile = draft.profiles[owner]
        if self.matching.covered[place] and profile.status == "active":
            cover = int(draft.final_ids[self.store_ids[self.matching.forward[place].argmax()]])
            if cover == owner:
                return
            if not profile.named_by_user and (draft.final_ids[self.old.ids] == owner).sum() == 1:
                draft.merge_ids(owner, cover, reason="retrained")
                self.summary.merged.append((owner, cover))
                return
        self._carry(place, owner)

    def _carry(self, place: int, owner: int) -> None:
        draft, summary = self.draft, self.summary
        features = self.matching.old_exemplars[self.old.places == place]
        features = features[features.any(axis=1)]
        if not len(features):
            return
        # An untrained state's radii are set afresh by its next batch.
        radius = draft.scale.radius or self.shapes.radii.max(initial=0) or 1
        mean = features.mean(axis=0)
        shape = Shapes.single(self.old.ids[place], mean, radius, len(features), draft.scale)
        shape.open[:] = is_active = draft.profiles[owner].status == "active"
        draft.shapes = draft.shapes.joined(shape)
        if is_active and owner not in summary.kept + summary.carried:
            summary.carried.append(owner)
            draft.record("retrained", owner, outcome="carried")

    def _retire_shapeless(self) -> None:
        draft = self.draft
        draft.forget_shapeless(self.old.ids)
        for owner in np.setdiff1d(draft.final_ids[self.old.ids], draft.owners):
            if draft.profiles[owner].status == "active":
                draft.fade(owner, reason="no features")

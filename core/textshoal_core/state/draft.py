"""A working copy of the state, with the changes that learning, edits and activation share."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from textshoal_core.arrays import Ints
from textshoal_core.state.columns import Tally
from textshoal_core.state.learned import LearnedState, final_ids
from textshoal_core.state.records import Event, Profile

TERMS_KEPT = 60


def commonest_terms(counts: dict[str, float]) -> dict[str, float]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:TERMS_KEPT])


class Draft:
    """The tally and the shapes may be changed in place. Other parts are only ever replaced."""

    def __init__(self, state: LearnedState, at: float) -> None:
        self.scale = state.scale
        self.fringe = state.fringe
        self.profiles = list(state.profiles)
        self.tally = state.tally.copy()
        self.shapes = state.shapes.copy()
        self.pool = state.pool
        self.recent_documents = state.recent_documents
        self.clock = state.clock
        self.records_seen = state.records_seen
        self.pool_is_checked = state.pool_is_checked
        self.final_ids = final_ids(self.profiles)
        self.at = at
        self.events: list[Event] = []

    def finish(self) -> LearnedState:
        return LearnedState(
            self.scale,
            self.fringe,
            tuple(self.profiles),
            self.tally,
            self.shapes,
            self.pool,
            self.recent_documents,
            self.clock,
            self.records_seen,
            self.pool_is_checked,
        )

    @property
    def owners(self) -> Ints:
        """For each shape, the id that its documents are given."""
        return self.final_ids[self.shapes.ids]

    def record(self, event: str, cluster_id: int, **details: Any) -> None:
        self.events.append(Event(event, int(cluster_id), self.at, details))

    def revise(self, cluster_id: int, **changes: Any) -> None:
        self.profiles[cluster_id] = replace(self.profiles[cluster_id], **changes)

    def new_id(self, profile: Profile, seen: int) -> int:
        self.profiles.append(profile)
        tally = Tally.starting([seen], self.at, self.records_seen, self.clock.age)
        self.tally = self.tally.joined(tally)
        self.final_ids = np.append(self.final_ids, len(self.final_ids))
        return len(self.profiles) - 1

    def hear(self, cluster_ids: Ints | int) -> None:
        self.tally.heard_age[cluster_ids] = self.clock.age
        self.tally.heard_record[cluster_ids] = self.records_seen

    def fade(self, cluster_id: int, reason: str) -> None:
        self.revise(cluster_id, status="faded")
        self.record("faded", cluster_id, reason=reason)

    def revive(self, cluster_id: int) -> None:
        self.revise(cluster_id, status="active")
        self.shapes.open[self.owners == cluster_id] = True
        self.hear(cluster_id)
        self.record("revived", cluster_id)

    def merge_ids(self, absorbed: int, survivor: int, reason: str) -> None:
        """Make one id stand for both. What becomes of their shapes is the caller's choice."""
        gone, kept = self.profiles[absorbed], self.profiles[survivor]
        for cluster_id in np.flatnonzero(self.final_ids == absorbed).tolist():
            self.revise(cluster_id, status="merged", merged_into=int(survivor))
            self.final_ids[cluster_id] = survivor
        counts: Counter[str] = Counter(kept.term_counts)
        counts.update(gone.term_counts)
        self.revise(
            survivor,
            term_counts=commonest_terms(dict(counts)),
            texts_read=kept.texts_read + gone.texts_read,
            texts_unnamed=kept.texts_unnamed + round(gone.texts_read),
        )
        tally = self.tally
        tally.seen[survivor] += tally.seen[absorbed]
        tally.seen[absorbed] = 0
        for column in (tally.last_seen_at, tally.heard_age, tally.heard_record):
            column[survivor] = max(column[survivor], column[absorbed])
        self.record("merged", absorbed, into=int(survivor), reason=reason)
        if gone.named_by_user and not kept.named_by_user:
            self.rename(survivor, gone.label)

    def rename(self, cluster_id: int, name: str) -> None:
        self.record("renamed", cluster_id, label=name, was=self.profiles[cluster_id].label)
        self.revise(cluster_id, label=name, named_by_user=True)

    def drop_shapes(self, rows: Ints) -> None:
        ids = self.shapes.ids[rows]
        self.shapes = self.shapes.take(np.delete(np.arange(len(self.shapes)), rows))
        self.forget_shapeless(ids)

    def forget_shapeless(self, ids: Ints) -> None:
        for cluster_id in np.setdiff1d(ids, np.append(self.shapes.ids, self.owners)):
            self.profiles[cluster_id] = self.profiles[cluster_id].without_evidence()

"""One batch of learning, in steps of a fixed size, so that the size of the batch matters little."""

from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.state.columns import Pool, objects
from textshoal_core.state.draft import Draft
from textshoal_core.state.learned import LearnedState
from textshoal_core.text.words import Tokeniser
from textshoal_streaming.learner import (
    birth,
    drift,
    geometry,
    lifecycle,
    merging,
    pool,
    repeats,
    wording,
)
from textshoal_streaming.learner.batch import LearnerSettings, Lesson, Observations, Reassignment
from textshoal_streaming.learner.clock import advance

STEP = 100


def learn(
    state: LearnedState,
    batch: Observations,
    settings: LearnerSettings,
    tokeniser: Tokeniser,
    now: float,
) -> Lesson:
    """Assign the batch by the lesson's state: it holds what the batch itself has founded."""
    learner = _Learner(state, settings, tokeniser, now)
    documents = _documents(batch, state.records_seen)
    is_new = repeats.first_sightings(learner.draft, documents.fingerprints)
    learner.begin()
    for first in range(0, len(documents), STEP):
        rows = slice(first, first + STEP)
        learner.step(documents.take(rows), batch.event_times[rows], is_new[rows])
    return learner.finish(documents.fingerprints)


def _documents(batch: Observations, first_record: int) -> Pool:
    count = len(batch.samples)
    return Pool(
        features=batch.features.astype(np.float32, copy=False),
        misfits=np.full(count, np.inf),
        unplaced=np.ones(count, dtype=bool),
        records=first_record + np.arange(count),
        fingerprints=repeats.fingerprints_of(batch.samples),
        record_keys=objects(batch.record_keys),
        samples=objects(batch.samples),
    )


class _Learner:
    def __init__(
        self, state: LearnedState, settings: LearnerSettings, tokeniser: Tokeniser, now: float
    ) -> None:
        self.draft = Draft(state, state.clock.time or now)
        self.batch_start = state.records_seen
        self.settings = settings
        self.tokeniser = tokeniser
        self.now = now
        self.reader = wording.Reader()
        self.moves: dict[int, Reassignment] = {}
        self.old_news: set[int] = set()

    def begin(self) -> None:
        """Catch up with what happened between batches: a lower cap, or another model."""
        draft = self.draft
        lifecycle.enforce_cap(draft, self.settings.max_clusters)
        lifecycle.close_faded(draft, self.batch_start, self.settings.max_clusters)
        if not draft.pool_is_checked:
            self._reconsider(np.arange(len(draft.pool)))
            draft.pool_is_checked = True

    def step(self, documents: Pool, times: Floats, is_new: Bools) -> None:
        draft = self.draft
        self._pass_time(times)
        usable = documents.features.any(axis=1)
        counted = usable & is_new
        geometry.measure_spread(draft, documents.features[counted])
        rows, misfits = geometry.nearest_open(draft, documents.features)
        geometry.measure_fit(draft, misfits[counted])
        fits = misfits <= geometry.doubtful_misfit(draft.scale)
        grown = self._teach(documents.take(counted & fits), rows[counted & fits])
        waiting = usable & ~fits & repeats.last_sightings(documents.fingerprints)
        arrivals = replace(documents, misfits=misfits, unplaced=misfits > 1).take(waiting)
        pool.admit(draft, arrivals, superseded=documents.fingerprints[~is_new])
        self._found_clusters(len(arrivals))
        self._reconsider(pool.drawn_to(draft, grown))
        merging.fuse_centres(draft, grown)
        lifecycle.fade_silent(draft)

    def finish(self, fingerprints: Ints) -> Lesson:
        draft = self.draft
        self.reader.read(draft, self.tokeniser)
        if self.reader.is_naming_due(draft, self.batch_start):
            while merging.join_topics(draft, wording.stale_ids(draft)):
                pass
            wording.name_stale(draft)
        lifecycle.close_faded(draft, self.batch_start, self.settings.max_clusters)
        edited = set(fingerprints.tolist()) if self.moves else set()
        moves = [
            replace(move, cluster_id=int(draft.final_ids[move.cluster_id]))
            for fingerprint, move in self.moves.items()
            if fingerprint not in edited
        ]
        pool.note_verdicts(draft, self.batch_start)
        return Lesson(draft.finish(), draft.events, moves)

    def _pass_time(self, times: Floats) -> None:
        draft, age = self.draft, self.draft.clock.age
        draft.clock = advance(draft.clock, times, self.settings.half_life, self.now)
        draft.at = draft.clock.time or self.now
        draft.shapes.weights[:] *= 0.5 ** (draft.clock.age - age)
        draft.records_seen += len(times)

    def _teach(self, documents: Pool, rows: Ints) -> Ints:
        """Gives the shapes that are due a fresh look at their surroundings."""
        draft = self.draft
        if not len(rows):
            return rows
        grown = drift.follow(draft, rows, documents.features)
        owners = draft.owners[rows]
        np.add.at(draft.tally.seen, owners, 1)
        draft.tally.last_seen_at[owners] = draft.at
        draft.hear(owners)
        self.reader.offer(draft.shapes, rows, documents)
        return grown

    def _found_clusters(self, arrivals: int) -> None:
        draft = self.draft
        for group in birth.dense_groups(draft, arrivals, self.old_news):
            mean = group.features.mean(axis=0)
            cluster_id = lifecycle.faded_near(draft, mean)
            if cluster_id is None and birth.was_in_training(draft, group):
                self.old_news.update(group.records.tolist())
                continue
            if not birth.shares_words(group, self.tokeniser):
                continue
            if cluster_id is None:
                cluster_id = lifecycle.found(draft, mean)
            else:
                draft.revive(cluster_id)
            lifecycle.enforce_cap(draft, self.settings.max_clusters, spared=cluster_id)
            self._reconsider(pool.drawn_to(draft, np.flatnonzero(draft.owners == cluster_id)))

    def _reconsider(self, places: Ints) -> None:
        """Outliers that a cluster now reaches are reassigned. Those that fit well teach it."""
        draft, waiting = self.draft, self.draft.pool
        if not len(places):
            return
        rows, misfits = geometry.nearest_open(draft, waiting.features[places])
        joined = (misfits <= 1) & waiting.unplaced[places]
        stored = joined & (waiting.records[places] < self.batch_start)
        for place, row, misfit in zip(places[stored], rows[stored], misfits[stored], strict=True):
            self.moves[int(waiting.fingerprints[place])] = Reassignment(
                waiting.record_keys[place],
                waiting.samples[place].doc_id,
                int(draft.shapes.ids[row]),
                round(0.5 ** max(float(misfit), 0), 6),
            )
        fits = misfits <= geometry.doubtful_misfit(draft.scale)
        self._teach(waiting.take(places[fits]), rows[fits])
        pool.update(draft, places, misfits, leaving=fits)

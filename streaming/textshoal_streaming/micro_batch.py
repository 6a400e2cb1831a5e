"""One micro-batch, from Kafka records to the commit.

1. Executors parse and embed, once. The driver gets the vectors, which the batch size bounds.
2. The learner gives the next state and its events.
3. The records are assigned against that state, and the writer commits (see store/writer.py).
"""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyarrow import compute
from pyspark.sql import DataFrame

from textshoal_core.clustering.centres import Centres
from textshoal_core.clustering.threads import one_thread
from textshoal_core.erasure.tombstones import note_tombstones
from textshoal_core.model import Model
from textshoal_core.reading.choice import columns_for_model
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.settings import ColumnSettings, StreamSettings
from textshoal_core.stages import ClusterAssigner
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event
from textshoal_core.store.columns import REJECTS, VERDICTS
from textshoal_core.store.journal import Position
from textshoal_core.store.writer import Writer, as_time
from textshoal_streaming.embedded import Embedded
from textshoal_streaming.learner.batch import LearnerSettings, Lesson
from textshoal_streaming.learner.learn import learn
from textshoal_streaming.observations import observations, reassignment_rows
from textshoal_streaming.records import RecordParser
from textshoal_streaming.table_rows import TableRows


@dataclass(frozen=True)
class BatchReport:
    number: int
    assigned: int
    outlier_share: float
    rejects: Counter[str]
    events: list[Event]
    state: LearnedState


@dataclass(frozen=True)
class MicroBatch:
    """Lasts for as long as one version of the model is active."""

    writer: Writer
    version: int
    model: Model
    settings: StreamSettings
    column_settings: ColumnSettings

    @cached_property
    def columns(self) -> Columns:
        return columns_for_model(self.column_settings, self.model.card.columns)

    def embed(self, records: DataFrame) -> Embedded:
        return Embedded.of(records, self._parser, self.model.feature_stages)

    def store(self, batch: Embedded, end: Mapping[str, Position]) -> BatchReport:
        seen = batch.seen
        is_document = compute.and_not(seen["_reason"].is_null(), seen["_is_tombstone"])
        # The products are small, and idle BLAS threads would spin while Spark works.
        with one_thread():
            lesson = self._learn(
                seen if compute.all(is_document).as_py() else seen.filter(is_document)
            )
            verdicts = _verdicts(seen, lesson.state.centres)
        rejects = Counter(seen["_reason"].drop_null().to_pylist())
        number = self._commit(batch, verdicts, lesson, end)
        outliers = verdicts["is_outlier"].filter(is_document)
        share = compute.mean(outliers).as_py() or 0.0
        return BatchReport(number, len(outliers), share, rejects, lesson.events, lesson.state)

    def _commit(
        self, batch: Embedded, verdicts: pa.Table, lesson: Lesson, end: Mapping[str, Position]
    ) -> int:
        writer, entry, seen = self.writer, self.writer.entry.following(), batch.seen
        entry.positions |= end
        now = as_time(time.time())
        rows = TableRows(self.columns, writer.keeps_text, self.version, entry.number, now)
        if tombstones := seen.select(["_doc_id", "offset"]).filter(seen["_is_tombstone"]):
            note_tombstones(writer.store, entry, *tombstones.columns)
        if seen["_reason"].null_count < len(seen):
            writer.owe(entry, "rejects", batch.rows(verdicts, rows.rejects, REJECTS))
        if lesson.reassignments:
            writer.owe(entry, "reassignments", reassignment_rows(lesson.reassignments))
        assignments = batch.rows(verdicts, rows.assignments, rows.assignments_schema)
        writer.commit(entry, lesson.state, lesson.events, assignments)
        return entry.number

    def _learn(self, documents: pa.Table) -> Lesson:
        state, assembler = self.writer.state, self.model.assembler
        assert state
        if self.settings.frozen or not documents.num_rows:
            return Lesson(state, [], [])
        batch = observations(documents, assembler.feature_map.width, self.columns.numeric)
        return learn(state, batch, self._learner_settings, assembler.tokeniser, time.time())

    @cached_property
    def _parser(self) -> RecordParser:
        parser = ValueParser(self.columns, self.settings.format, self.settings.id_from_key)
        return RecordParser(parser, self.model.card.settings["fill"] == "drop")

    @cached_property
    def _learner_settings(self) -> LearnerSettings:
        given = self.settings.model_dump(include={"half_life", "max_clusters"}, exclude_none=True)
        return LearnerSettings(**given)


def _verdicts(seen: pa.Table, centres: Centres) -> pa.Table:
    """A tombstone is in no cluster, even where missing numbers are filled in."""
    assigner, parts = ClusterAssigner(centres), []
    for part in seen.to_batches():
        features = compute.if_else(part["_is_tombstone"], None, part["features"])
        parts.append(pa.record_batch(assigner.compute(features), schema=VERDICTS))
    return pa.Table.from_batches(parts, VERDICTS)

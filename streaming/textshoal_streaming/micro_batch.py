"""One micro-batch, from Kafka records to the commit.

1. Executors parse and embed, once. The driver gets the vectors, which the batch size bounds.
2. The learner gives the next state and its events.
3. Executors assign against that state, and the writer commits (see store/writer.py).
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyarrow.compute import field
from pyspark.sql import DataFrame
from pyspark.sql.functions import expr
from threadpoolctl import ThreadpoolController

from textshoal_core.arrays import to_matrix
from textshoal_core.erasure.tombstones import note_tombstones
from textshoal_core.model import Model
from textshoal_core.reading.choice import columns_for_model
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.runtime.frames import collect
from textshoal_core.settings import ColumnSettings, StreamSettings
from textshoal_core.stages import ClusterAssigner
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event
from textshoal_core.store.columns import ASSIGNMENTS, REJECTS, WITHOUT_VALUE, user_columns
from textshoal_core.store.journal import Entry, Position
from textshoal_core.store.writer import Writer, as_time
from textshoal_streaming.learner.batch import LearnerSettings, Lesson
from textshoal_streaming.learner.learn import learn
from textshoal_streaming.observations import driver_columns, observations, reassignment_rows
from textshoal_streaming.records import RecordParser, Stamp, TextOpening

_JUDGED_FOR_OUTLIERS = 1000
_PARSED = [
    *("_reason", "_is_tombstone", "_doc_id", "_text", "_event_time", "_kept", "_numbers"),
    *("key", "value", "topic", "topic_id", "partition", "offset", "timestamp"),
]
_RECORD = [
    "_doc_id AS doc_id",
    "topic AS kafka_topic",
    "topic_id AS kafka_topic_id",
    "partition AS kafka_partition",
    "offset AS kafka_offset",
    "timestamp AS kafka_timestamp",
]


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

    def run(
        self, records: DataFrame, end: Mapping[str, Position], once_read: Callable[[], None]
    ) -> BatchReport:
        # It is read twice, or three times if there are rejects.
        embedded = self._embed(records).persist()
        try:
            seen = collect(embedded.selectExpr(*driver_columns(bool(self.columns.text))))
            once_read()
            return self._commit(embedded, seen, end)
        finally:
            embedded.unpersist()

    def _embed(self, records: DataFrame) -> DataFrame:
        parser = ValueParser(self.columns, self.settings.format, self.settings.id_from_key)
        reading = RecordParser(parser, self.model.card.settings["fill"] == "drop")
        stages, keep = [reading, *self.model.feature_stages], [*_PARSED, "features"]
        if self.columns.text:
            stages, keep = [*stages, TextOpening()], [*keep, "clean_text"]
        return run_on_frame(records, stages, keep, pack=True)

    def _commit(
        self, embedded: DataFrame, seen: pa.Table, end: Mapping[str, Position]
    ) -> BatchReport:
        writer, entry = self.writer, self.writer.entry.following()
        entry.positions |= end
        rejects = Counter(seen["_reason"].drop_null().to_pylist())
        tombstones = seen.filter(seen["_is_tombstone"])
        accepted = seen.filter(field("_reason").is_null() & ~field("_is_tombstone"))
        width, numeric = self.model.assembler.feature_map.width, self.model.card.columns.numeric
        lesson = self._learn(accepted, width, numeric)

        if tombstones.num_rows:
            note_tombstones(writer.store, entry, tombstones["_doc_id"], tombstones["offset"])
        if rejects:
            writer.owe(entry, "rejects", self._rejects(embedded))
        if lesson.reassignments:
            writer.owe(entry, "reassignments", reassignment_rows(lesson.reassignments))
        assignments = self._assignments(embedded, lesson.state, entry)
        writer.commit(entry, lesson.state, lesson.events, assignments)

        latest = to_matrix(accepted["features"][-_JUDGED_FOR_OUTLIERS:], width)
        outlier_share = lesson.state.centres.assign(latest).is_outlier.sum() / max(len(latest), 1)
        return BatchReport(
            entry.number, accepted.num_rows, outlier_share, rejects, lesson.events, lesson.state
        )

    def _learn(self, accepted: pa.Table, width: int, numeric: Sequence[str]) -> Lesson:
        state, tokeniser = self.writer.state, self.model.assembler.tokeniser
        assert state
        if self.settings.frozen or not accepted.num_rows:
            return Lesson(state, [], [])
        batch = observations(accepted, width, numeric)
        # The products are small, and idle BLAS threads would spin while Spark writes.
        with self._thread_pools.limit(limits=1):
            return learn(state, batch, self._learner_settings, tokeniser, time.time())

    @cached_property
    def _thread_pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    @cached_property
    def _learner_settings(self) -> LearnerSettings:
        given = self.settings.model_dump(include={"half_life", "max_clusters"}, exclude_none=True)
        return LearnerSettings(**given)

    def _assignments(self, embedded: DataFrame, state: LearnedState, entry: Entry) -> DataFrame:
        rows = embedded.where("_reason IS NULL").selectExpr(
            *_RECORD,
            "_text AS text" if self.writer.keeps_text else "string(NULL) AS text",
            "_event_time AS event_time",
            "_is_tombstone AS is_tombstone",
            *user_columns(self.columns.keep, self.model.card.columns.numeric),
            "IF(_is_tombstone, NULL, features) AS features",
        )
        stamp = {
            "model_version": self.version,
            "assigned_at": as_time(time.time()),
            "batch_number": entry.number,
        }
        stages = [ClusterAssigner(state.centres), Stamp(ASSIGNMENTS, stamp)]
        own = {*ASSIGNMENTS.names, "features"}
        keep = ASSIGNMENTS.names + [name for name in rows.columns if name not in own]
        return run_on_frame(rows, stages, keep)

    def _rejects(self, embedded: DataFrame) -> DataFrame:
        rows = embedded.where("_reason IS NOT NULL").selectExpr(
            *_RECORD, "key", "value", "_reason AS reason"
        )
        if not self.writer.keeps_text:
            rows = rows.withColumns({name: expr(sql) for name, sql in WITHOUT_VALUE.items()})
        stamp = {"rejected_at": as_time(time.time()), "batch_number": 0}
        return run_on_frame(rows, [Stamp(REJECTS, stamp)], REJECTS.names)

"""One micro-batch, from Kafka records to the commit.

1. Executors parse and embed, once. The driver gets the vectors, which the batch size bounds.
2. The learner gives the next state and its events.
3. Executors assign against that state, and the writer commits (see store/writer.py).
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame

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
from textshoal_core.store.columns import ASSIGNMENTS, REJECTS, VERDICTS, user_columns
from textshoal_core.store.journal import Entry, Position
from textshoal_core.store.writer import Writer, as_time
from textshoal_streaming.learner.learn import LearnerSettings, Lesson, learn
from textshoal_streaming.observations import driver_columns, observations, reassignment_rows
from textshoal_streaming.records import RecordParser, Stamp

_PARSED = [
    *("_reason", "_doc_id", "_text", "_event_time", "_kept", "_numbers"),
    *("key", "value", "topic", "partition", "offset", "timestamp"),
]
_RECORD = [
    "_doc_id AS doc_id",
    "topic AS kafka_topic",
    "partition AS kafka_partition",
    "offset AS kafka_offset",
    "timestamp AS kafka_timestamp",
]


@dataclass(frozen=True)
class BatchReport:
    number: int
    assigned: int
    rejects: Counter[str]
    events: list[Event]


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

    def embed(self, records: DataFrame) -> DataFrame:
        parser = ValueParser(self.columns, self.settings.format, self.settings.id_from_key)
        stages = [RecordParser(parser, self.model.card.settings["fill"] == "drop")]
        keep = [*_PARSED, *(["clean_text"] if self.columns.text else []), "features"]
        return run_on_frame(records, [*stages, *self.model.feature_stages], keep)

    def commit(
        self, embedded: DataFrame, end: Position, once_read: Callable[[], None]
    ) -> BatchReport:
        """`embedded` is persisted: it is read twice, or three times if there are rejects."""
        writer, entry = self.writer, self.writer.entry.following()
        entry.positions[self.settings.topic] = end
        seen = collect(embedded.selectExpr(*driver_columns(bool(self.columns.text))))
        once_read()
        rejects = Counter(seen["_reason"].drop_null().to_pylist())
        accepted = seen.filter(seen["_reason"].is_null())
        assert writer.state
        lesson = Lesson(writer.state, [], [])
        if accepted.num_rows and not self.settings.frozen:
            width, numeric = self.model.assembler.feature_map.width, self.model.card.columns.numeric
            batch = observations(accepted, width, numeric, self.settings.topic, end.topic_id)
            tokeniser = self.model.assembler.tokeniser
            lesson = learn(writer.state, batch, self._learner_settings, tokeniser, time.time())
        if rejects:
            writer.owe(entry, "rejects", self._rejects(embedded, end))
        if lesson.reassignments:
            writer.owe(entry, "reassignments", reassignment_rows(lesson.reassignments))
        assignments = self._assignments(embedded, lesson.state, entry, end)
        writer.commit(entry, lesson.state, lesson.events, assignments)
        return BatchReport(entry.number, accepted.num_rows, rejects, lesson.events)

    @cached_property
    def _learner_settings(self) -> LearnerSettings:
        given = self.settings.model_dump(include={"half_life", "max_clusters"}, exclude_none=True)
        return LearnerSettings(**given)

    def _assignments(
        self, embedded: DataFrame, state: LearnedState, entry: Entry, end: Position
    ) -> DataFrame:
        extras = user_columns(self.columns.keep, self.model.card.columns.numeric)
        rows = embedded.where("_reason IS NULL").selectExpr(
            *_RECORD, "_text AS text", "_event_time AS event_time", *extras, "features"
        )
        stamp = {
            "model_version": self.version,
            "kafka_topic_id": end.topic_id,
            "assigned_at": as_time(time.time()),
            "batch_number": entry.number,
        }
        stages = [ClusterAssigner(state.centres), Stamp(ASSIGNMENTS, stamp)]
        own = {*ASSIGNMENTS.names, *VERDICTS.names, "features"}
        keep = ASSIGNMENTS.names + [name for name in rows.columns if name not in own]
        return run_on_frame(rows, stages, keep)

    def _rejects(self, embedded: DataFrame, end: Position) -> DataFrame:
        rows = embedded.where("_reason IS NOT NULL").selectExpr(
            *_RECORD, "key", "value", "_reason AS reason"
        )
        stamp = {
            "kafka_topic_id": end.topic_id,
            "rejected_at": as_time(time.time()),
            "batch_number": 0,
        }
        return run_on_frame(rows, [Stamp(REJECTS, stamp)], REJECTS.names)

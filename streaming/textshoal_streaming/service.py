"""The service: run the query, take requests between batches, outlast faults, stop cleanly."""

import logging
import threading
import time
import uuid
from collections.abc import Callable

from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming import StreamingQuery

from textshoal_core.errors import TextshoalError, first_line
from textshoal_core.model import Model
from textshoal_core.runtime.configuration import settings_in_force
from textshoal_core.runtime.frames import distribute
from textshoal_core.runtime.session import has_jvm_ended, spark_log
from textshoal_core.settings import ColumnSettings, StreamSettings
from textshoal_core.store import columns, delta, files, requests
from textshoal_core.store.journal import Position
from textshoal_core.store.tables import open_table
from textshoal_core.store.writer import Writer
from textshoal_streaming.connection import BrokerUnreachable, admin_client
from textshoal_streaming.first_model import FirstModel
from textshoal_streaming.micro_batch import BatchReport, MicroBatch
from textshoal_streaming.monitor import Monitor
from textshoal_streaming.output import Output
from textshoal_streaming.source import QUERY_SETTINGS, end_positions, kafka_source, offsets_between
from textshoal_streaming.topics import Topic, start_positions
from textshoal_streaming.upkeep import Background, Erasing, Tidying

_POLL_SECONDS = 0.25
_FAILURES_IN_A_ROW = 3
# From this size, evening out the tasks saves more than its shuffle costs.
_SHUFFLE_FROM = 1000
_APPEND_ONLY = {
    "rejects": columns.REJECTS,
    "reassignments": columns.REASSIGNMENTS,
    "cluster_events": columns.CLUSTER_EVENTS,
}

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        writer: Writer,
        settings: StreamSettings,
        column_settings: ColumnSettings,
        first_model: FirstModel | None,
        monitor: Monitor,
        stop: threading.Event,
    ) -> None:
        self.writer, self.settings, self.column_settings = writer, settings, column_settings
        self.first_model, self.monitor, self.stop = first_model, monitor, stop
        self.tidying, self.erasing = Tidying(writer, settings), Erasing(writer, settings)
        self.output = Output(writer, settings) if settings.output_topic else None
        self.tidier = Background("tidy the tables", self.tidying.run, monitor)
        self.publisher = Background("publish to the output topic", self._publish, monitor)
        self.between_batches = threading.Lock()
        self.batch: MicroBatch | None = None
        self.error: Exception | None = None
        self.is_reading = False
        self.failures = 0
        self.last_active = time.monotonic()

    def run(self, session: SparkSession, on_query: Callable[[StreamingQuery], None]) -> None:
        spark, store = self.writer.spark, self.writer.store
        files.clear_working_files(store)
        for name, schema in _APPEND_ONLY.items():
            if open_table(store, name) is None:
                delta.create(distribute(spark, schema.empty_table()), store, name)
        try:
            while not self._run_query(session, on_query):
                self.stop.wait(self.failures)
        finally:
            self.tidier.wait()
            self.publisher.wait()
        if self.error:
            self.writer.recover()
        self._publish()
        self.erasing.run()
        self.tidying.run()
        log.info("Stopped after batch %s", self.writer.entry.number)

    def _run_query(self, session: SparkSession, on_query: Callable[[StreamingQuery], None]) -> bool:
        """Whether the stream is over. If not, the next query starts from the marker."""
        try:
            if self.error:
                self.writer.recover()
            with admin_client(self.settings) as admin:
                query = self._start(admin, session)
                try:
                    on_query(query)
                    return self._attend(query)
                finally:
                    # Not stopped under the lock: Spark waits for a callback that may want it.
                    with self.between_batches:
                        self.is_reading = False
                    query.stop()
        except (BrokerUnreachable, KafkaError):
            self.monitor.note_fault("kafka", "Kafka does not answer.")
            return self.stop.wait(2)
        except TextshoalError:
            raise
        except Exception as error:
            self._note_failure(error)
            return self.stop.is_set()

    def _note_failure(self, error: Exception) -> None:
        if has_jvm_ended():
            raise TextshoalError(
                "Spark's JVM has ended, most often for want of --driver-memory. Nothing was lost; "
                f"start the stream again to go on. Spark's log is {spark_log()}."
            ) from None
        self.failures += 1
        if self.failures >= _FAILURES_IN_A_ROW:
            raise TextshoalError(
                f"The stream failed {self.failures} times in a row: {first_line(error)}. "
                f"Nothing was lost; start it again to go on. Spark's log is {spark_log()}."
            ) from error
        message = f"Going on from the last commit, after a fault: {first_line(error)}"
        self.monitor.note_fault("batch", message)

    def _start(self, admin: KafkaAdminClient, session: SparkSession) -> StreamingQuery:
        settings, root = self.settings, self.writer.store.root
        self.monitor.positions = start_positions(admin, settings, self.writer.entry.positions)
        self.admin, self.error, self.monitor.topics, self.is_reading = admin, None, None, True
        # The journal knows where to start, so Spark's checkpoint lasts for one query.
        (root / "checkpoints").delete()
        self.checkpoint = root / "checkpoints" / uuid.uuid4().hex
        with settings_in_force(session, QUERY_SETTINGS):
            sink = kafka_source(session, settings, self.monitor.positions).writeStream
            sink = sink.foreachBatch(self._on_batch)
            sink = sink.option("checkpointLocation", self.checkpoint.for_spark)
            query = (sink.trigger(availableNow=True) if settings.until_caught_up else sink).start()
        topics = ", ".join(self.monitor.positions)
        log.info("Reading %s from %s into %s", topics, settings.bootstrap_servers, root)
        return query

    def _attend(self, query: StreamingQuery) -> bool:
        while query.isActive and not self.error and not self.stop.wait(_POLL_SECONDS):
            idle_for = 0.0
            if self.between_batches.acquire(blocking=False):
                try:
                    idle_for = time.monotonic() - self.last_active
                    self._attend_to_store(idle_for)
                finally:
                    self.between_batches.release()
            if self.tidying.is_due(idle_for):
                self.tidier.start()
            if self.output and self.output.is_due:
                self.publisher.start()
            if self._topics_changed():
                return False
        if error := self.error or query.exception():
            raise error
        return True

    def _topics_changed(self) -> bool:
        wanted = self.monitor.topics
        return not self.settings.until_caught_up and wanted not in (None, [*self.monitor.positions])

    def _attend_to_store(self, idle_for: float) -> None:
        if self.error:
            return
        try:
            if requests.has_requests(self.writer.store):
                requests.serve(self.writer)
            self.erasing.run_if_due(idle_for)
        except Exception as error:
            self.error = error

    def _publish(self) -> None:
        if self.output:
            self.output.run()

    def _on_batch(self, records: DataFrame, batch_id: int) -> None:
        with self.between_batches:
            # A batch left undone is read again at the next start. So must all that follow it be.
            if self.stop.is_set() or not self.is_reading:
                return
            self._attend_to_store(idle_for=0)
            if self.error:
                return
            try:
                end = end_positions(self.checkpoint, batch_id, self.monitor.positions)
                self._process(records, end)
            except Exception as error:
                self.error = error

    def _process(self, records: DataFrame, end: dict[str, Position]) -> None:
        started = time.monotonic()
        if not (size := offsets_between(self.monitor.positions, end)):
            return
        cores = records.sparkSession.sparkContext.defaultParallelism
        is_large = size >= _SHUFFLE_FROM
        records = records.repartition(cores, "offset") if is_large else records.coalesce(cores)
        batch = self._active_batch(records)
        embedded = batch.embed(records).persist()
        try:
            report = batch.commit(embedded, end, self._check_topics)
        finally:
            embedded.unpersist()
        self.monitor.positions, self.failures, self.last_active = end, 0, time.monotonic()
        self.monitor.note_batch(report, batch.version, self.last_active - started)
        labels = self.writer.state.labels if self.writer.state and report.events else {}
        _log(report, self.last_active - started, labels)

    def _active_batch(self, records: DataFrame) -> MicroBatch:
        if self.first_model:
            self.first_model.provide(self.writer, records)
        version = self.writer.entry.model_version
        assert version
        if self.batch is None or self.batch.version != version:
            model = Model.load(self.writer.store.model(version))
            self.batch = MicroBatch(
                self.writer, version, model, self.settings, self.column_settings
            )
            log.info("Using model version %s", version)
        return self.batch

    def _check_topics(self) -> None:
        """Spark does not notice a recreated topic once its offsets have passed the old ones."""
        for name, position in self.monitor.positions.items():
            if Topic.describe(self.admin, name).id != position.topic_id:
                raise RuntimeError(f"the topic {name} was created again")


def _log(report: BatchReport, seconds: float, labels: dict[int, str]) -> None:
    rejected = report.rejects.total()
    figures = {"batch": report.number, "assigned": report.assigned, "rejected": rejected}
    log.info(
        "Batch %s: %s assigned, %s rejected, in %.2f s",
        *(report.number, f"{report.assigned:,}", f"{rejected:,}", seconds),
        extra={"figures": figures | {"seconds": round(seconds, 3)}},
    )
    if rejected > report.assigned:
        log.warning("Most records were rejected, such as: %s", report.rejects.most_common(1)[0][0])
    for event in report.events:
        log.info("Cluster %s %s: %s", event.cluster_id, event.event, labels[event.cluster_id])

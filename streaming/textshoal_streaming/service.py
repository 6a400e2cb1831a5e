"""The service: keep a query running through faults, see to upkeep, and stop cleanly."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming import StreamingQuery

from textshoal_core.errors import TextshoalError, first_line
from textshoal_core.model import Model
from textshoal_core.runtime.session import has_jvm_ended, spark_log
from textshoal_core.settings import ColumnSettings, StreamSettings
from textshoal_core.store import columns, files, requests
from textshoal_core.store.tables import open_table
from textshoal_core.store.writer import Writer
from textshoal_streaming.connection import BrokerUnreachable, admin_client
from textshoal_streaming.first_model import FirstModel
from textshoal_streaming.micro_batch import MicroBatch
from textshoal_streaming.monitor import Monitor
from textshoal_streaming.output import Output
from textshoal_streaming.sink import Sink
from textshoal_streaming.source import start_query
from textshoal_streaming.topics import start_positions
from textshoal_streaming.upkeep import Background, Erasing, Tidying

_POLL_SECONDS = 0.25
_FAILURES_IN_A_ROW = 3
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
        self.batch: MicroBatch | None = None
        self.is_in_doubt = False
        self.failures = 0

    def run(self, session: SparkSession, on_query: Callable[[StreamingQuery], None]) -> None:
        store = self.writer.store
        files.clear_working_files(store)
        for name, schema in _APPEND_ONLY.items():
            if open_table(store, name) is None:
                self.writer.table(name).create(schema)
        try:
            while not self._run_query(session, on_query):
                self.stop.wait(self.failures)
        finally:
            self.tidier.wait()
            self.publisher.wait()
        self._recover()
        self._publish()
        self.erasing.run()
        self.tidying.run()
        log.info("Stopped after batch %s", self.writer.entry.number)

    def _run_query(self, session: SparkSession, on_query: Callable[[StreamingQuery], None]) -> bool:
        """Whether the stream is over. If not, the next query starts from the marker."""
        try:
            self._recover()
            with (
                admin_client(self.settings) as admin,
                self._started(admin, session) as (query, sink),
            ):
                on_query(query)
                return self._attend(query, sink)
        except (BrokerUnreachable, KafkaError):
            self.monitor.note_fault("kafka", "Kafka does not answer.")
            return self.stop.wait(2)
        except TextshoalError:
            raise
        except Exception as error:
            self._note_failure(error)
            return self.stop.is_set()

    def _recover(self) -> None:
        """After a fault, only the store can tell whether the last commit happened."""
        if self.is_in_doubt:
            self.writer.recover()
            self.is_in_doubt = False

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

    @contextmanager
    def _started(
        self, admin: KafkaAdminClient, session: SparkSession
    ) -> Iterator[tuple[StreamingQuery, Sink]]:
        settings, root, monitor = self.settings, self.writer.store.root, self.monitor
        monitor.positions = start_positions(admin, settings, self.writer.entry.positions)
        monitor.topics = None
        # The journal knows where to start, so Spark's checkpoint lasts for one query.
        (root / "checkpoints").delete()
        checkpoint = root / "checkpoints" / uuid.uuid4().hex
        sink = Sink(
            self._active_batch,
            self._attend_to_store,
            monitor,
            admin,
            checkpoint,
            self.stop,
            monitor.positions,
        )
        query = start_query(session, settings, monitor.positions, checkpoint, sink.take)
        topics = ", ".join(monitor.positions)
        log.info("Reading %s from %s into %s", topics, settings.bootstrap_servers, root)
        try:
            yield query, sink
        finally:
            # First, or Spark would interrupt the batch in hand.
            sink.close()
            self.is_in_doubt = sink.error is not None
            self.failures = 0 if sink.has_committed else self.failures
            query.stop()

    def _attend(self, query: StreamingQuery, sink: Sink) -> bool:
        while query.isActive and not sink.error and not self.stop.wait(_POLL_SECONDS):
            if self.tidying.is_due(idle_for=sink.attend_if_idle()):
                self.tidier.start()
            if self.output and self.output.is_due:
                self.publisher.start()
            if self._topics_changed():
                return False
        sink.close()
        if error := sink.error or query.exception():
            raise error
        return True

    def _topics_changed(self) -> bool:
        wanted = self.monitor.topics
        return not self.settings.until_caught_up and wanted not in (None, [*self.monitor.positions])

    def _attend_to_store(self, idle_for: float) -> None:
        if requests.has_requests(self.writer.store):
            requests.serve(self.writer)
        self.erasing.run_if_due(idle_for)

    def _publish(self) -> None:
        if self.output:
            self.output.run()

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

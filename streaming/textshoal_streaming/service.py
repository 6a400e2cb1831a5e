"""The service: hold the store, run the query, take requests between batches, stop cleanly."""

import logging
import threading
import time
import uuid
from dataclasses import dataclass

from kafka import KafkaAdminClient
from pyspark.sql import DataFrame
from pyspark.sql.streaming import StreamingQuery

from textshoal_core.errors import TextshoalError, first_line
from textshoal_core.model import Model
from textshoal_core.reading.choice import chosen_columns, columns_for_model
from textshoal_core.reading.columns import Columns
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import distribute
from textshoal_core.runtime.session import spark_log
from textshoal_core.settings import ColumnSettings, FeatureSettings, SparkSettings, StreamSettings
from textshoal_core.store import columns, delta, journal, requests
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.journal import Position
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import LIFETIME, Lease, current_holder
from textshoal_core.store.tables import open_table
from textshoal_core.store.writer import Writer
from textshoal_streaming.first_model import FirstModel
from textshoal_streaming.micro_batch import BatchReport, MicroBatch
from textshoal_streaming.source import end_offsets, kafka_source
from textshoal_streaming.topics import BrokerUnreachable, Topic, admin_client, start_position
from textshoal_streaming.upkeep import Upkeep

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


@dataclass(frozen=True)
class StreamJob:
    """`features` counts only for a store that has no model yet."""

    store: str
    settings: StreamSettings
    columns: ColumnSettings
    features: FeatureSettings
    spark: SparkSettings

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set or, if so asked, the topic is drained. Checks precede the JVM."""
        settings = self.settings
        with admin_client(settings) as admin:
            Topic.describe(admin, settings.topic)
            store = (Store.open if settings.frozen else Store.open_or_create)(self.store)
            entry, _ = journal.committed(store)
            if not settings.accept_data_loss:
                start_position(admin, settings.topic, entry.positions.get(settings.topic), False)
        recipe = Recipe(chosen_columns(self.columns, Columns()), self.features)
        first_model = None
        if entry.model_version:
            columns_for_model(
                self.columns, ModelCard.read(store.model(entry.model_version)).columns
            )
        elif settings.frozen:
            raise store.no_model()
        else:
            first_model = FirstModel(recipe, settings)
        with (
            _stream_lease(store) as lease,
            requests.store_session(
                store, self.spark, recipe.locations, recipe.needs_spark_nlp
            ) as spark,
        ):
            _Service(self, Writer(spark, store, lease), first_model, stop).run()


def _stream_lease(store: Store) -> Lease:
    """Wait for a command, and for a crashed stream's lease to run out. Refuse a live stream."""
    first_seen = None
    while not (lease := Lease.take(store, "stream")):
        holder = current_holder(store)
        if holder and holder.role == "stream":
            if first_seen is None and not holder.is_here:
                log.info("Waiting up to %.0f s to see whether %s is still alive", LIFETIME, holder)
            first_seen = first_seen or holder
            if holder.is_here or holder.expires > first_seen.expires:
                raise TextshoalError(
                    f"Another stream ({holder}) is writing to the store at {store.root}. "
                    "Stop it first, or use another --store."
                )
        time.sleep(_POLL_SECONDS)
    return lease


class _Service:
    def __init__(
        self, job: StreamJob, writer: Writer, first_model: FirstModel | None, stop: threading.Event
    ) -> None:
        self.job, self.settings, self.writer = job, job.settings, writer
        self.first_model, self.stop = first_model, stop
        self.upkeep = Upkeep(writer)
        self.between_batches = threading.Lock()
        self.batch: MicroBatch | None = None
        self.error: Exception | None = None
        self.failures = 0
        self.last_active = time.monotonic()

    def run(self) -> None:
        spark, store = self.writer.spark, self.writer.store
        for name, schema in _APPEND_ONLY.items():
            if open_table(store, name) is None:
                delta.create(distribute(spark, schema.empty_table()), store, name)
        try:
            while not self._run_query():
                self.stop.wait(self.failures)
                self.writer.recover()
        finally:
            self.upkeep.wait()
        self.upkeep.run()
        log.info("Stopped after batch %s", self.writer.entry.number)

    def _run_query(self) -> bool:
        """Whether it ended as it should. After a fault, the next query starts from the marker."""
        try:
            with admin_client(self.settings) as admin:
                query = self._start(admin)
                try:
                    self._attend(query)
                finally:
                    with self.between_batches:
                        query.stop()
        except BrokerUnreachable:
            log.warning("No answer from Kafka at %s; waiting", self.settings.bootstrap_servers)
            return self.stop.wait(2)
        except TextshoalError:
            raise
        except Exception as error:
            self.failures += 1
            if self.failures >= _FAILURES_IN_A_ROW:
                raise TextshoalError(
                    f"The stream failed {self.failures} times in a row: {first_line(error)}. "
                    f"Nothing was lost; start it again to go on. Spark's log is {spark_log()}."
                ) from error
            log.warning("Going on from the last commit, after a fault: %s", first_line(error))
            return self.stop.is_set()
        return True

    def _start(self, admin: KafkaAdminClient) -> StreamingQuery:
        settings, root = self.settings, self.writer.store.root
        stored = self.writer.entry.positions.get(settings.topic)
        self.position = start_position(admin, settings.topic, stored, settings.accept_data_loss)
        self.admin, self.error = admin, None
        # The journal knows where to start, so Spark's checkpoint lasts for one query.
        (root / "checkpoints").delete()
        self.checkpoint = root / "checkpoints" / uuid.uuid4().hex
        sink = kafka_source(self.writer.spark, settings, self.position).writeStream
        sink = sink.foreachBatch(self._on_batch).option(
            "checkpointLocation", self.checkpoint.for_spark
        )
        query = (sink.trigger(availableNow=True) if settings.until_caught_up else sink).start()
        log.info("Reading %s from %s into %s", settings.topic, settings.bootstrap_servers, root)
        return query

    def _attend(self, query: StreamingQuery) -> None:
        while query.isActive and not self.error and not self.stop.wait(_POLL_SECONDS):
            idle_for = 0.0
            if self.between_batches.acquire(blocking=False):
                try:
                    idle_for = time.monotonic() - self.last_active
                    self._serve_requests()
                finally:
                    self.between_batches.release()
            self.upkeep.start_if_due(idle_for)
        if error := self.error or query.exception():
            raise error

    def _serve_requests(self) -> None:
        if requests.has_requests(self.writer.store):
            requests.serve(self.writer)

    def _on_batch(self, records: DataFrame, batch_id: int) -> None:
        with self.between_batches:
            # A batch left undone is read again at the next start. So must all that follow it be.
            if self.stop.is_set() or self.error:
                return
            try:
                self._serve_requests()
                self._process(records, end_offsets(self.checkpoint, batch_id, self.settings.topic))
            except Exception as error:
                self.error = error

    def _process(self, records: DataFrame, ends: dict[int, int]) -> None:
        started, before = time.monotonic(), self.position.offsets
        size = sum(end - before.get(partition, 0) for partition, end in ends.items())
        if not size:
            return
        end = Position(topic_id=self.position.topic_id, offsets=before | ends)
        cores = records.sparkSession.sparkContext.defaultParallelism
        records = records.repartition(cores) if size >= _SHUFFLE_FROM else records.coalesce(cores)
        batch = self._active_batch(records)
        embedded = batch.embed(records).persist()
        try:
            report = batch.commit(embedded, end, self._check_topic)
        finally:
            embedded.unpersist()
        self.position, self.failures, self.last_active = end, 0, time.monotonic()
        _log(
            report,
            self.last_active - started,
            self.writer.state.labels if self.writer.state else {},
        )

    def _active_batch(self, records: DataFrame) -> MicroBatch:
        if self.first_model:
            self.first_model.provide(self.writer, records)
        version = self.writer.entry.model_version
        assert version
        if self.batch is None or self.batch.version != version:
            model = Model.load(self.writer.store.model(version))
            self.batch = MicroBatch(self.writer, version, model, self.settings, self.job.columns)
            log.info("Using model version %s", version)
        return self.batch

    def _check_topic(self) -> None:
        """Spark does not notice a recreated topic once its offsets have passed the old ones."""
        if Topic.describe(self.admin, self.settings.topic).id != self.position.topic_id:
            raise RuntimeError(f"the topic {self.settings.topic} was created again")


def _log(report: BatchReport, seconds: float, labels: dict[int, str]) -> None:
    rejected = report.rejects.total()
    log.info(
        "Batch %s: %s assigned, %s rejected, in %.1f s",
        *(report.number, f"{report.assigned:,}", f"{rejected:,}", seconds),
    )
    if rejected > report.assigned:
        log.warning("Most records were rejected, such as: %s", report.rejects.most_common(1)[0][0])
    for event in report.events:
        log.info("Cluster %s %s: %s", event.cluster_id, event.event, labels[event.cluster_id])

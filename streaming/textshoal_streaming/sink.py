"""Where one query's batches go. Between them, the store's requests get their turn."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from kafka import KafkaAdminClient
from pyspark.sql import DataFrame

from textshoal_core.location import Location
from textshoal_core.store.journal import Position
from textshoal_streaming.micro_batch import BatchReport, MicroBatch
from textshoal_streaming.monitor import Monitor
from textshoal_streaming.source import end_positions, offsets_between
from textshoal_streaming.topics import Topic

# From this size, evening out the tasks saves more than its shuffle costs.
_SHUFFLE_FROM = 1000

log = logging.getLogger(__name__)


@dataclass
class Sink:
    """It closes at its first `error`. A batch left undone is read again, and so must all after it.

    `batch_for` gives the active model's MicroBatch. `between_batches` takes the idle seconds.
    """

    batch_for: Callable[[DataFrame], MicroBatch]
    between_batches: Callable[[float], None]
    monitor: Monitor
    admin: KafkaAdminClient
    checkpoint: Location
    stop: threading.Event
    error: Exception | None = None
    has_committed: bool = False
    _is_open: bool = True
    _last_active: float = field(default_factory=time.monotonic)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def take(self, records: DataFrame, batch_id: int) -> None:
        def work() -> None:
            self.between_batches(0)
            self._store(records, end_positions(self.checkpoint, batch_id, self.monitor.positions))

        with self._turn:
            self._attempt(work)

    def attend_if_idle(self) -> float:
        """The seconds for which no batch has run."""
        if not self._turn.acquire(blocking=False):
            return 0.0
        try:
            idle_for = time.monotonic() - self._last_active
            self._attempt(lambda: self.between_batches(idle_for))
        finally:
            self._turn.release()
        return idle_for

    def close(self) -> None:
        """Waits for the batch in hand."""
        with self._turn:
            self._is_open = False

    def _attempt(self, work: Callable[[], None]) -> None:
        if self._is_open and not self.stop.is_set():
            try:
                work()
            except Exception as error:
                self.error, self._is_open = error, False

    def _store(self, records: DataFrame, end: dict[str, Position]) -> None:
        started = time.monotonic()
        if not (size := offsets_between(self.monitor.positions, end)):
            return
        cores = records.sparkSession.sparkContext.defaultParallelism
        is_large = size >= _SHUFFLE_FROM
        records = records.repartition(cores, "offset") if is_large else records.coalesce(cores)
        batch = self.batch_for(records)
        report = batch.run(records, end, self._check_topics)
        self.monitor.positions, self.has_committed, self._last_active = end, True, time.monotonic()
        self.monitor.note_batch(report, batch.version, self._last_active - started)
        _log(report, self._last_active - started)

    def _check_topics(self) -> None:
        """Spark does not notice a recreated topic once its offsets have passed the old ones."""
        for name, position in self.monitor.positions.items():
            if Topic.describe(self.admin, name).id != position.topic_id:
                raise RuntimeError(f"the topic {name} was created again")


def _log(report: BatchReport, seconds: float) -> None:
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
        label = report.state.profiles[event.cluster_id].label
        log.info("Cluster %s %s: %s", event.cluster_id, event.event, label)

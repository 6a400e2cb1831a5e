"""Where one query's batches go. Between them, the store's requests get their turn.

Batches commit strictly in order. In a backlog, executors embed the next while the driver learns
and commits the last.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from kafka import KafkaAdminClient
from pyspark.sql import DataFrame

from textshoal_core.location import Location
from textshoal_core.store.journal import Position
from textshoal_streaming.embedded import Embedded
from textshoal_streaming.micro_batch import BatchReport, MicroBatch
from textshoal_streaming.monitor import Monitor
from textshoal_streaming.source import end_positions
from textshoal_streaming.tasks import one_task_a_core, partition_sizes
from textshoal_streaming.topics import Topic, lag

# Spark rounds each partition's share of the limit down.
_NEARLY_FULL = 0.9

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
    read_up_to: Mapping[str, Position]
    error: Exception | None = None
    has_committed: bool = False
    _is_open: bool = True
    _last_active: float = field(default_factory=time.monotonic)
    _turn: threading.Lock = field(default_factory=threading.Lock)
    _committer: ThreadPoolExecutor = field(default_factory=partial(ThreadPoolExecutor, 1))
    _behind: tuple[MicroBatch, Future[None]] | None = None

    def take(self, records: DataFrame, batch_id: int) -> None:
        with self._turn:
            self._attempt(lambda: self._store(records, batch_id))

    def attend_if_idle(self) -> float:
        """The seconds for which no batch has run."""
        if not self._turn.acquire(blocking=False):
            return 0.0
        try:
            if self._behind and not self._behind[1].done():
                return 0.0
            idle_for = time.monotonic() - self._last_active
            self._attempt(lambda: self._settle(idle_for))
        finally:
            self._turn.release()
        return idle_for

    def close(self) -> None:
        """Waits for the batches in hand."""
        with self._turn:
            self._is_open = False
            self._committer.shutdown()
            if self._behind and isinstance(error := self._behind[1].exception(), Exception):
                self.error = error

    def _attempt(self, work: Callable[[], None]) -> None:
        if self._is_open and not self.stop.is_set():
            try:
                work()
            except Exception as error:
                self.error, self._is_open = error, False

    def _settle(self, idle_for: float) -> None:
        if self._behind:
            self._behind[1].result()
            self._behind = None
        self.between_batches(idle_for)

    def _store(self, records: DataFrame, batch_id: int) -> None:
        started, start = time.monotonic(), self.read_up_to
        end = self.read_up_to = end_positions(self.checkpoint, batch_id, start)
        if not (sizes := partition_sizes(start, end)):
            self._settle(0)
            return
        batch, embedded = self._embed(one_task_a_core(records, sizes))
        self._check_topics()
        commit = partial(self._commit, batch, embedded, end, started)
        is_full = sum(sizes) >= _NEARLY_FULL * batch.settings.max_batch_size
        # Spark takes a batch for done when we return, so only the next one can wait for this.
        if is_full and embedded.is_all_here and lag(self.admin, end):
            self._behind = batch, self._committer.submit(commit)
        else:
            commit()

    def _embed(self, records: DataFrame) -> tuple[MicroBatch, Embedded]:
        """Early if the last batch is still committing, and again if the model then changes."""
        earlier = self._behind[0] if self._behind else None
        early = earlier.embed(records) if earlier else None
        self._settle(0)
        batch = self.batch_for(records)
        return batch, early if early and batch is earlier else batch.embed(records)

    def _commit(
        self, batch: MicroBatch, embedded: Embedded, end: Mapping[str, Position], started: float
    ) -> None:
        report = batch.store(embedded, end)
        seconds = time.monotonic() - max(started, self._last_active)
        self.monitor.positions, self.has_committed, self._last_active = end, True, time.monotonic()
        self.monitor.note_batch(report, batch.version, seconds)
        _log(report, seconds)

    def _check_topics(self) -> None:
        """Spark does not notice a recreated topic once its offsets have passed the old ones."""
        for name, position in self.read_up_to.items():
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

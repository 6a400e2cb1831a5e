"""Watch the stream from the side: its pulse, its lag, and the consumer group that shows it."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, NoError

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import StreamSettings
from textshoal_core.store.journal import Position
from textshoal_core.store.layout import Store
from textshoal_core.store.pulse import Pulse, RecentShare
from textshoal_streaming.connection import admin_client
from textshoal_streaming.micro_batch import BatchReport
from textshoal_streaming.topics import lag, subscribed

_BEAT_SECONDS = 2.0

log = logging.getLogger(__name__)


class Monitor:
    """`positions` are the stream's, and `topics` those that it should be reading."""

    def __init__(self, store: Store, settings: StreamSettings) -> None:
        self._store, self._settings, before = store, settings, Pulse.read(store)
        self.pulse = Pulse(
            bootstrap_servers=settings.bootstrap_servers,
            model_version=before.model_version,
            outliers=before.outliers,
            progressed_at=time.time(),
        )
        self.positions: Mapping[str, Position] = {}
        self.topics: list[str] | None = None
        self._shown: Mapping[str, Position] = {}
        self._stopping = threading.Event()

    def note_batch(self, report: BatchReport, version: int, seconds: float) -> None:
        pulse, rejected, now = self.pulse, report.rejects.total(), time.time()
        records = report.assigned + rejected
        if version != pulse.model_version:
            pulse.outliers = RecentShare(memory=pulse.outliers.memory)
        pulse.outliers.add(report.outlier_share, report.assigned)
        pulse.rejects.add(rejected / max(records, 1), records)
        if rejected:
            pulse.usual_reject = report.rejects.most_common(1)[0][0].partition(":")[0]
        pulse.assigned += report.assigned
        pulse.rejected += rejected
        pulse.born += sum(event.event == "born" for event in report.events)
        pulse.rate = records / max(now - pulse.progressed_at, seconds)
        pulse.model_version, pulse.batch_seconds, pulse.progressed_at = version, seconds, now
        self.clear_fault("batch")

    def note_fault(self, kind: str, message: str) -> None:
        if self.pulse.faults.get(kind) != message:
            log.warning("%s", message)
        self.pulse.faults = self.pulse.faults | {kind: message}

    def clear_fault(self, kind: str) -> None:
        self.pulse.faults = {name: text for name, text in self.pulse.faults.items() if name != kind}

    @contextmanager
    def watching(self) -> Iterator[None]:
        thread = threading.Thread(target=self._watch, name="monitor", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _watch(self) -> None:
        is_last = False
        while not is_last:
            try:
                with admin_client(self._settings) as admin:
                    while not is_last:
                        is_last = self._stopping.wait(_BEAT_SECONDS)
                        self._beat(admin)
            except (KafkaError, TextshoalError) as error:
                known = isinstance(error, TextshoalError)
                self.note_fault("kafka", str(error) if known else "Kafka does not answer.")
                self.pulse.lag = None
                self._save()
                is_last = self._stopping.wait(_BEAT_SECONDS)

    def _beat(self, admin: KafkaAdminClient) -> None:
        pulse, positions = self.pulse, self.positions
        self.topics = pulse.topics = subscribed(admin, self._settings)
        waiting = lag(admin, positions) if positions else None
        if not waiting and time.time() > pulse.progressed_at + 2 * _BEAT_SECONDS:
            pulse.rate, pulse.progressed_at = 0, time.time()
        pulse.lag = waiting
        self.clear_fault("kafka")
        self._save()
        if positions != self._shown:
            self._show_offsets(admin, positions)

    def _show_offsets(self, admin: KafkaAdminClient, positions: Mapping[str, Position]) -> None:
        """Only for lag tools: the stream never reads the group, and can do without it."""
        group = self._settings.group_id or f"textshoal-{self._store.id[:8]}"
        offsets = {
            TopicPartition(name, partition): OffsetAndMetadata(offset)
            for name, position in positions.items()
            for partition, offset in position.offsets.items()
        }
        with suppress(KafkaError):
            if set(admin.alter_group_offsets(group, offsets).values()) == {NoError}:
                self._shown = positions

    def _save(self) -> None:
        # On a full disk the batches fail too, and say why.
        with suppress(OSError):
            self.pulse.write(self._store)

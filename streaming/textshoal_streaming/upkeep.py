"""Work on a slower beat than the batches: fresh tables, few files, and erasure."""

import logging
import threading
import time
from collections.abc import Callable

from textshoal_core.erasure.erase import drop_old_text, forget
from textshoal_core.erasure.tombstones import waiting_tombstones
from textshoal_core.errors import first_line
from textshoal_core.runtime.configuration import side_session
from textshoal_core.settings import StreamSettings
from textshoal_core.store import files
from textshoal_core.store.refresh import refresh
from textshoal_core.store.requests import must_wait_to_erase
from textshoal_core.store.writer import Writer, as_time
from textshoal_streaming.monitor import Monitor

# Resting this many times longer than it worked keeps a chore under 5% of the stream's time.
_REST_RATIO = 25
_FIRST_REST = 60.0
# An idle stream has time to spare.
_IDLE_REST_RATIO = 2
_IDLE_AFTER = 3.0
_LONGEST_BETWEEN_EXPIRIES = 3600

log = logging.getLogger(__name__)


class Beat:
    """Says when a chore has rested enough."""

    def __init__(self) -> None:
        self._finished, self._took = time.monotonic(), 0.0

    def is_due(self, idle_for: float) -> bool:
        rest = _REST_RATIO * self._took or _FIRST_REST
        if idle_for > _IDLE_AFTER:
            rest = _IDLE_REST_RATIO * self._took
        return time.monotonic() > self._finished + rest

    def run(self, chore: Callable[[], None]) -> None:
        started = time.monotonic()
        try:
            chore()
        finally:
            self._finished = time.monotonic()
            self._took = self._finished - started


class Background:
    """Runs a chore on a thread, one run at a time. A fault fails health until a run succeeds."""

    def __init__(self, purpose: str, chore: Callable[[], None], monitor: Monitor) -> None:
        self._purpose, self._chore, self._monitor = purpose, chore, monitor
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name=self._purpose)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            self._chore()
            self._monitor.clear_fault(self._purpose)
        except Exception as error:
            message = f"Could not {self._purpose}, and will try again: {first_line(error)}"
            self._monitor.note_fault(self._purpose, message)


class Tidying:
    """Refreshes and compacts beside the batches, which only append."""

    def __init__(self, writer: Writer, settings: StreamSettings) -> None:
        self._writer, self._lag = writer, settings.reader_lag
        self._spark = side_session(writer.spark)
        self._beat, self._reached = Beat(), -1

    def is_due(self, idle_for: float) -> bool:
        return self._reached != self._writer.entry.number and self._beat.is_due(idle_for)

    def run(self) -> None:
        self._beat.run(self._tidy)

    def _tidy(self) -> None:
        store, started = self._writer.store, time.monotonic()
        with self._writer.rewriting:
            reached = refresh(self._spark, self._writer)
            for name in store.table_names():
                files.compact(self._spark, store, name)
                files.drop_history(store, name, self._lag)
        self._reached = reached
        log.debug("Tidied the tables in %.2f s", time.monotonic() - started)


class Erasing:
    """Tombstones and `--retain`. This commits, so it runs between batches."""

    def __init__(self, writer: Writer, settings: StreamSettings) -> None:
        self._writer, self._beat, self._next_expiry = writer, Beat(), 0.0
        self._retain = settings.retain if writer.keeps_text else 0.0

    def run_if_due(self, idle_for: float) -> None:
        has_tombstones = bool((self._writer.store.root / "tombstones").children())
        must_expire = self._retain is not None and time.monotonic() > self._next_expiry
        if (has_tombstones or must_expire) and self._beat.is_due(idle_for):
            self._beat.run(self.run)

    def run(self) -> None:
        if must_wait_to_erase(self._writer.store):
            return
        bounds, notes = waiting_tombstones(self._writer.store)
        if bounds:
            forget(self._writer, bounds)
            log.info("Erased %s documents for their tombstones", f"{len(bounds):,}")
        for note in notes:
            note.delete()
        if self._retain is not None:
            drop_old_text(self._writer, as_time(time.time() - self._retain))
            pause = min(self._retain / 10 or _LONGEST_BETWEEN_EXPIRIES, _LONGEST_BETWEEN_EXPIRIES)
            self._next_expiry = time.monotonic() + pause

"""Work on a slower beat than the batches, in the background."""

import logging
import threading
import time

from textshoal_core.errors import first_line
from textshoal_core.store.refresh import refresh
from textshoal_core.store.writer import Writer

# Resting this many times longer than it worked keeps upkeep under 5% of the stream's time.
_REST_RATIO = 25
_FIRST_REST = 60.0
# An idle stream has time to spare.
_IDLE_REST_RATIO = 2
_IDLE_AFTER = 3.0

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        # Delta reads some settings from the session, which the batches must not share.
        self._spark = writer.spark.newSession()
        self._thread: threading.Thread | None = None
        self._refreshed = -1
        self._finished, self._took = time.monotonic(), 0.0

    def start_if_due(self, idle_for: float) -> None:
        if self._refreshed == self._writer.entry.number or (
            self._thread and self._thread.is_alive()
        ):
            return
        rest = _REST_RATIO * self._took or _FIRST_REST
        if idle_for > _IDLE_AFTER:
            rest = _IDLE_REST_RATIO * self._took
        if time.monotonic() > self._finished + rest:
            self._thread = threading.Thread(target=self._run_in_background, name="upkeep")
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def run(self) -> None:
        entry, state = self._writer.settled
        self._writer.lease.check()
        refresh(self._spark, self._writer.store, entry, state)
        self._refreshed = entry.number

    def _run_in_background(self) -> None:
        started = time.monotonic()
        try:
            self.run()
        except Exception as error:
            log.warning("Could not refresh the tables, and will try again: %s", first_line(error))
        self._finished = time.monotonic()
        self._took = self._finished - started
        log.debug("Refreshed documents and clusters in %.1f s", self._took)

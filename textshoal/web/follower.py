"""The store's latest state, kept loaded, so that no request waits for it."""

import logging
import threading
import time
from typing import Any

from textshoal.report.contents import contents
from textshoal.report.layout import document_map
from textshoal_batch.assign import Assigner
from textshoal_core.errors import first_line
from textshoal_core.state.records import Sample
from textshoal_core.store import journal
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import marker

_POLL_SECONDS = 0.2
# The page's parts rest this many times longer than they took to make.
_REST_RATIO = 10

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, store: Store) -> None:
        self.store, self._loading, self._paging = store, threading.Lock(), threading.Lock()
        self.assigner = _warmed(Assigner.latest(store))
        self._contents: dict[str, Any] = {}
        self._contents_of: object = None
        self._contents_due = self._map_due = 0.0
        self._map: list[list[Any]] = []
        self._map_of: Assigner | None = None
        self._mapper: threading.Thread | None = None

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            try:
                self.catch_up()
            except Exception as error:
                log.warning("Could not load the latest state: %s", first_line(error))
                stop.wait(5)

    def catch_up(self) -> None:
        with self._loading:
            if journal.newest_number(self.store) == self.assigner.entry.number:
                return
            latest = Assigner.latest(self.store)
            if latest.entry.number != self.assigner.entry.number:
                # What was erased must not linger on the page.
                if latest.entry.erased_in != self.assigner.entry.erased_in:
                    self._map, self._contents_due, self._map_due = [], 0, 0
                self.assigner = _warmed(latest)

    def after_edit(self) -> None:
        self.catch_up()
        self._contents_due = self._map_due = 0

    def page_data(self) -> dict[str, Any]:
        """The map takes seconds, so it is made in the background and comes with a later answer."""
        with self._paging:
            assigner, started = self.assigner, time.monotonic()
            version = assigner.entry.number, marker(self.store, "clusters")
            if version != self._contents_of and started > self._contents_due:
                self._contents, self._contents_of = contents(assigner), version
                self._contents_due = _rested(started)
            is_mapping = self._mapper and self._mapper.is_alive()
            if assigner is not self._map_of and started > self._map_due and not is_mapping:
                self._mapper = threading.Thread(target=self._draw_map, args=[assigner], daemon=True)
                self._mapper.start()
            return self._contents | {"map": self._map}

    def _draw_map(self, assigner: Assigner) -> None:
        started, self._map_of = time.monotonic(), assigner
        points = document_map(assigner)
        if assigner.entry.erased_in == self.assigner.entry.erased_in:
            self._map, self._map_due = points, _rested(started)


def _rested(started: float) -> float:
    return time.monotonic() + _REST_RATIO * (time.monotonic() - started)


def _warmed(assigner: Assigner) -> Assigner:
    if not assigner.card.needs_spark_nlp:
        assigner.on_samples([Sample("", "text")])
    return assigner

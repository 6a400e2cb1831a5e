"""Start a stream: check what can be checked without a JVM, then take the store's lease."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import SparkSession
from pyspark.sql.streaming import StreamingQuery

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.choice import chosen_columns, columns_for_model
from textshoal_core.reading.columns import Columns
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import start_python_workers
from textshoal_core.settings import ColumnSettings, FeatureSettings, SparkSettings, StreamSettings
from textshoal_core.store import journal
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import LIFETIME, Lease, current_holder
from textshoal_core.store.requests import store_session
from textshoal_core.store.writer import Writer
from textshoal_streaming.connection import admin_client
from textshoal_streaming.first_model import FirstModel
from textshoal_streaming.metrics import serving_metrics
from textshoal_streaming.monitor import Monitor
from textshoal_streaming.service import Service
from textshoal_streaming.topics import create_topic, start_positions

_POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StreamJob:
    """`features` counts only for a store that has no model yet."""

    store: str
    settings: StreamSettings
    columns: ColumnSettings
    features: FeatureSettings
    spark: SparkSettings

    def run(
        self,
        stop: threading.Event,
        session: SparkSession | None = None,
        on_query: Callable[[StreamingQuery], None] = lambda query: None,
    ) -> None:
        """Until `stop` is set or, if so asked, the topics are drained.

        The query belongs to `session`, if there is one. After a fault, a new one takes its place.
        """
        settings, store = self.settings, self._checked_store()
        recipe = Recipe(chosen_columns(self.columns, Columns()), self.features)
        first_model = None
        if version := journal.committed(store)[0].model_version:
            columns_for_model(self.columns, ModelCard.read(store.model(version)).columns)
        elif settings.frozen:
            raise store.no_model()
        else:
            first_model = FirstModel(recipe, settings)
        monitor = Monitor(store, settings)
        with (
            _stream_lease(store) as lease,
            serving_metrics(monitor.pulse, settings.metrics_host, settings.metrics_port),
            monitor.watching(),
            store_session(store, self.spark, recipe.needs()) as spark,
        ):
            start_python_workers(spark)
            store.set_text_policy(settings)
            writer = Writer(spark, store, lease)
            service = Service(writer, settings, self.columns, first_model, monitor, stop)
            service.run(session or spark, on_query)

    def _checked_store(self) -> Store:
        settings = self.settings
        with admin_client(settings) as admin:
            # A mistyped topic should fail before it leaves a new store behind.
            start_positions(admin, settings, {})
            store = (Store.open if settings.frozen else Store.open_or_create)(self.store)
            if not settings.accept_data_loss:
                start_positions(admin, settings, journal.committed(store)[0].positions)
            if settings.output_topic:
                create_topic(admin, settings.output_topic)
        return store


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

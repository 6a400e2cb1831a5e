"""Commands that talk to Kafka."""

import gc
import logging
import signal
import threading
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from textshoal.cli.flags import Inputs
from textshoal.cli.logs import configure_logging
from textshoal.cli.viewing import ReportFile
from textshoal_core.errors import TextshoalError
from textshoal_core.settings import (
    BrokerSettings,
    ColumnSettings,
    FeatureSettings,
    FileSettings,
    LogSettings,
    ProduceSettings,
    SparkSettings,
    StoreSettings,
    StreamSettings,
    TrainSettings,
)

log = logging.getLogger(__name__)


def demo(
    columns: ColumnSettings,
    files: FileSettings,
    fitting: TrainSettings,
    features: FeatureSettings,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT]...", help="Your own documents.")
    ] = None,
    store: Annotated[str | None, typer.Option(help="Keep the result in this new store.")] = None,
    output: ReportFile = "textshoal-demo.html",
) -> None:
    """Start Kafka, train, publish, stream and write a report, on a sample or on your file.

    Example: textshoal demo tickets.csv --text-column body
    """
    from textshoal.demo import run_demo

    run_demo(inputs or [], store, output, columns, files, features, fitting)


def broker(settings: BrokerSettings) -> None:
    """Run a real single-node Kafka on loopback, in the foreground.

    Example: textshoal broker --port 9092 --data kafka-data
    """
    from textshoal_streaming.broker import running_broker

    stop = _stop_on_signal()
    with running_broker(Path(settings.data), settings.port, settings.listen) as running:
        log.info("Kafka is ready at %s. Its log is %s", running.address, running.log)
        while not stop.wait(0.2):
            if running.process.poll() is not None:
                raise TextshoalError(f"Kafka has stopped. Details are in {running.log}.")


def produce(
    inputs: Inputs, settings: ProduceSettings, columns: ColumnSettings, files: FileSettings
) -> None:
    """Publish documents to a topic, in order, creating it if needed.

    Example: textshoal produce tickets.jsonl --topic tickets --rate 100
    """
    from textshoal_core.progress import worth_counting
    from textshoal_core.reading.choice import chosen_columns
    from textshoal_core.reading.columns import Columns
    from textshoal_core.runtime.inputs import local_inputs
    from textshoal_streaming import produce as producer

    with local_inputs(inputs, SparkSettings()) as paths:
        chosen = chosen_columns(columns, Columns())
        read = partial(producer.messages, paths, chosen, files.encoding, settings.format)
        total = sum(1 for _ in read()) if worth_counting(paths) else None
        count = producer.produce(read(), settings, total)
    print(f"Published {count:,} documents to {settings.topic}.")


def stream(
    store: StoreSettings,
    settings: StreamSettings,
    columns: ColumnSettings,
    spark: SparkSettings,
    features: FeatureSettings,
    logs: LogSettings,
) -> None:
    """Cluster a Kafka topic into the store's tables, learning new topics as they appear.

    The feature options count only on a store that has no model yet.

    Example: textshoal stream --topic tickets --bootstrap-servers 127.0.0.1:9092
    """
    configure_logging(logs)
    stop = _stop_on_signal()

    from textshoal_streaming.job import StreamJob

    # Or every full collection would go through all that was imported, and hold up a batch.
    gc.freeze()
    StreamJob(store.store, settings, columns, features, spark).run(stop)


def _stop_on_signal() -> threading.Event:
    """The first Ctrl-C or SIGTERM asks for a clean stop. A second one ends the process at once."""
    stop, signals = threading.Event(), (signal.SIGINT, signal.SIGTERM)

    def request_stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        # The interrupted code may hold the event's lock.
        threading.Thread(target=stop.set).start()

    for number in signals:
        signal.signal(number, request_stop)
    return stop

"""The whole job in one process: broker, training, producer, stream and the result."""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from textshoal.cli import printing
from textshoal.report.page import write_report
from textshoal_batch.train import Training
from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location
from textshoal_core.reading.choice import columns_for_training
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.documents import read_records
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.inputs import local_inputs
from textshoal_core.settings import (
    ColumnSettings,
    FeatureSettings,
    FileSettings,
    ProduceSettings,
    SparkSettings,
    StreamSettings,
    TrainSettings,
)
from textshoal_core.store.layout import Store
from textshoal_core.store.requests import store_session
from textshoal_core.store.tables import cluster_rows
from textshoal_streaming.broker import free_port, running_broker
from textshoal_streaming.job import StreamJob
from textshoal_streaming.produce import messages, produce

SAMPLE = Path(__file__).parent / "sample"
_TOPIC = "demo"

log = logging.getLogger(__name__)


def run_demo(
    inputs: Sequence[str],
    store_path: str | None,
    report: str,
    columns: ColumnSettings,
    files: FileSettings,
    features: FeatureSettings,
    fitting: TrainSettings,
) -> None:
    if store_path and Location.of(store_path).children():
        raise TextshoalError(f"The demo needs a new store, and {store_path} is not empty.")
    recipe = Recipe(columns_for_training(columns, inputs, files.encoding), features)
    spark = SparkSettings(master="local[*]")
    with ExitStack() as running:
        scratch = Path(running.enter_context(TemporaryDirectory(prefix="textshoal-demo-")))
        parts = SAMPLE / "train.jsonl", SAMPLE / "stream.jsonl"
        to_train, to_stream = _halves(inputs, recipe.columns, files, scratch) if inputs else parts
        store = Store.open_or_create(store_path or str(scratch / "store"))
        log.info("Starting Kafka and Spark")
        broker = running.enter_context(running_broker(scratch / "kafka", free_port()))
        running.enter_context(store_session(store, spark, recipe.needs(fitting=fitting)))

        trained = Training(store, recipe, fitting, spark).on_inputs([str(to_train)])
        print(f"\nTraining on {trained.card.documents:,} documents found these clusters:")
        printing.print_clusters(before := cluster_rows(store))

        kafka = {"topic": _TOPIC, "bootstrap_servers": broker.address, "format": "json"}
        outgoing = messages([str(to_stream)], recipe.columns, "utf-8", "json")
        # Spread over a moment, the sample gives the report a time axis.
        paced = {} if inputs else {"rate": 200}
        count = produce(outgoing, ProduceSettings.model_validate(kafka | paced))
        settings = StreamSettings.model_validate({**kafka, "until_caught_up": True})
        StreamJob(store.root.text, settings, columns, features, spark).run(threading.Event())

        print(f"\nAfter streaming {count:,} more from Kafka into Delta:")
        printing.print_clusters(after := cluster_rows(store))
        write_report(store, report)
    for row in after:
        if row["cluster_id"] >= len(before) and row["status"] == "active":
            print(printing.printable(f"Born on the stream: {row['cluster_id']}, {row['label']}"))
    kept = f"The tables are in {store.root}/tables." if store_path else "--store keeps the tables."
    print(f"The report is in {report}. {kept}")


def _halves(
    inputs: Sequence[str], columns: Columns, files: FileSettings, scratch: Path
) -> tuple[Path, Path]:
    """Every other document, so that a sorted file gives two alike halves."""
    halves = scratch / "train.jsonl", scratch / "stream.jsonl"
    with (
        local_inputs(inputs, SparkSettings()) as paths,
        halves[0].open("wb") as first,
        halves[1].open("wb") as second,
    ):
        for index, record in enumerate(read_records(paths, files.encoding, columns)):
            (second if index % 2 else first).write(orjson.dumps(record) + b"\n")
    return halves

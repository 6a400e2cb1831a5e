"""What a store already holds, read back for another model."""

from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_batch.corpus import spread
from textshoal_core.location import Location
from textshoal_core.model import Model
from textshoal_core.reading.columns import Columns
from textshoal_core.runtime.frames import distribute, write_plain
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.store import columns, delta
from textshoal_core.store.layout import Store
from textshoal_core.store.refresh import latest_versions
from textshoal_core.store.tables import open_table


def stored_documents(spark: SparkSession, store: Store, wanted: Columns) -> DataFrame:
    """Each id's latest text in the reader's columns, with its `source` and Kafka record."""
    streamed, trained = (
        delta.read(spark, store, name) if open_table(store, name) else None
        for name in ("assignments", "training_assignments")
    )
    stored = latest_versions(spark, streamed, trained)
    blank = distribute(spark, columns.ASSIGNMENTS.empty_table()).selectExpr(
        "text", f"CAST(NULL AS map<string, double>) {columns.NUMBERS}"
    )
    stored = stored.unionByName(blank, allowMissingColumns=True)
    if wanted.text:
        stored = stored.where("text IS NOT NULL")
    missing = functions.lit(float("nan"))
    numbers = [
        functions.coalesce(stored[columns.NUMBERS][name], missing) for name in wanted.numeric
    ]
    return stored.select(
        stored["doc_id"].alias("_doc_id"),
        stored["event_time"].alias("_event_time"),
        stored["text"].alias("_text"),
        functions.array(*numbers).cast("array<double>").alias("_numbers"),
        functions.xxhash64("doc_id").alias("_row"),
        "source",
        *columns.RECORD.names,
    )


def stage_reassignments(spark: SparkSession, store: Store, model: Model, staging: Location) -> None:
    """Every stored document's features by `model`, for activation to turn into clusters."""
    documents = stored_documents(spark, store, model.card.columns)
    documents, _ = spread(documents, documents.count())
    keep = ["_doc_id", *columns.RECORD.names, "features"]
    rows = run_on_frame(documents, model.feature_stages, keep, pack=True).selectExpr(
        "_doc_id AS doc_id", *columns.RECORD.names, "'model' AS reason", "features"
    )
    write_plain(rows, staging / "reassignments")

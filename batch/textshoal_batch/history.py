"""What a store already holds, read back for another model."""

from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_batch.corpus import spread
from textshoal_batch.embedding import Embedded
from textshoal_batch.fitting import FittingSample
from textshoal_core.arrays import Ints
from textshoal_core.location import Location
from textshoal_core.model import Model, saved_assembler
from textshoal_core.reading.columns import Columns
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import distribute, write_vectors
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.store import columns, delta, journal
from textshoal_core.store.cards import ModelCard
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
    write_vectors(rows, staging / "reassignments")


def earlier_clusters(
    store: Store, recipe: Recipe, embedded: Embedded, sample: FittingSample
) -> Ints | None:
    """Where the active model puts the sample, if its embeddings mean the same to that model.

    The same corpus again is fitted afresh, so that equal seeds give equal models.
    """
    entry, state = journal.committed(store)
    if not (entry.model_version and state and len(state.centres.ids)) or embedded.is_reused:
        return None
    folder, settings = store.model(entry.model_version), recipe.recorded()
    card = ModelCard.read(folder)
    before, now = card.settings | card.chosen, settings | dict(embedded.features.chosen)
    # Topics and the scale of numbers are learned anew from each corpus.
    is_learned = settings["features"] == "lda" or card.columns.numeric or recipe.columns.numeric
    if is_learned or any(before[name] != now[name] for name in settings):
        return None
    feature_map = saved_assembler(folder).feature_map
    if feature_map.embedding_width != embedded.features.width:
        return None
    return state.centres.assign(sample.features(feature_map)).nearest

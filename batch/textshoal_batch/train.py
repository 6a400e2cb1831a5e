"""Train a model: embed, fit, describe, save, and ask the store's writer to activate it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_batch.corpus import read_corpus
from textshoal_batch.embedding import Corpus, embed
from textshoal_batch.history import stage_reassignments
from textshoal_core.location import Location
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import start_python_workers, write_plain
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import SparkSettings, TrainSettings
from textshoal_core.state.scrubbing import without_text
from textshoal_core.store.cards import Maker, ModelCard
from textshoal_core.store.changes import Activate, Erase
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import Lease
from textshoal_core.store.requests import store_session, submit

# It brings in scikit-learn.
_BUILDING = Needs(modules=("textshoal_batch.building",))


@dataclass(frozen=True)
class Trained:
    """`summary` says what became of the store's earlier clusters, if it had any."""

    version: int
    card: ModelCard
    summary: dict[str, Any] | None


@dataclass(frozen=True)
class Training:
    store: Store
    recipe: Recipe
    settings: TrainSettings
    spark_settings: SparkSettings
    reassign: bool = False
    made_by: Maker = "train"

    def on_inputs(self, inputs: Sequence[str], encoding: str = "utf-8") -> Trained:
        columns = self.recipe.columns
        return self.run(
            lambda spark: read_corpus(spark, self.store, inputs, columns, encoding), inputs
        )

    def run(
        self,
        read: Callable[[SparkSession], AbstractContextManager[DataFrame]],
        inputs: Sequence[str] = (),
    ) -> Trained:
        """`read` gives the documents, from `inputs` or from anywhere else."""
        store, recipe, kept_text = self.store, self.recipe, self.store.keeps_text
        store.set_text_policy(self.settings)
        with store_session(
            store, self.spark_settings, recipe.needs(inputs, self.settings) | _BUILDING
        ) as spark:
            start_python_workers(spark)
            with Lease.for_job(store), read(spark) as documents:
                try:
                    trained = self._on_documents(documents)
                finally:
                    if not store.keeps_text:
                        (store.root / "embeddings").delete()
            if kept_text and not store.keeps_text:
                submit(store, Erase(), self.spark_settings)
        return trained

    def _on_documents(self, documents: DataFrame) -> Trained:
        from textshoal_batch.building import ModelBuilder

        store, recipe = self.store, self.recipe
        builder = ModelBuilder(store, recipe, self.settings, self.made_by)
        embedded = embed(store, Corpus.of(documents, recipe), recipe, self.settings.seed)
        version, staging = store.reserve_version(), store.new_staging()
        with _removed_on_failure(staging, store.model(version)), TemporaryDirectory() as scratch:
            model, state = builder.build(embedded, version, staging, Path(scratch))
            kept = state if store.keeps_text else without_text(state)
            model.save(documents.sparkSession, store.model(version), kept)
            for table, rows in embedded.features.tables(embedded.frame).items():
                versioned = rows.withColumn("model_version", functions.lit(version).cast("long"))
                write_plain(versioned, staging / table)
            if self.reassign:
                stage_reassignments(documents.sparkSession, store, model, staging)
        due = {table.name: store.relative(table) for table in staging.children()}
        answer = submit(
            store, Activate(version=version, is_new=True, rows=due), self.spark_settings
        )
        staging.delete()
        return Trained(version, model.card, answer["summary"])


@contextmanager
def _removed_on_failure(*folders: Location) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for folder in folders:
            folder.delete()
        raise

"""Train a model: embed, fit, describe, save, and ask the store's writer to activate it."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_batch.corpus import read_corpus
from textshoal_batch.describing import describe
from textshoal_batch.embedding import Corpus, Embedded, embed
from textshoal_batch.fitting import FittingSample, geometry, settled_on_corpus, spark_kmeans
from textshoal_batch.history import earlier_clusters, stage_reassignments
from textshoal_core.clustering.fit import SAMPLE_SIZE
from textshoal_core.location import Location
from textshoal_core.model import Model
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import start_python_workers, write_vectors
from textshoal_core.settings import SparkSettings, TrainSettings
from textshoal_core.stages import ClusterAssigner, FeatureAssembler
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.scrubbing import without_text
from textshoal_core.state.trained import trained_state
from textshoal_core.store.cards import Maker, ModelCard
from textshoal_core.store.changes import Activate, Erase
from textshoal_core.store.columns import user_columns
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import Lease
from textshoal_core.store.requests import store_session, submit

log = logging.getLogger(__name__)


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
            store, self.spark_settings, recipe.needs(inputs, self.settings)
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
        store, recipe = self.store, self.recipe
        embedded = embed(store, Corpus.of(documents, recipe), recipe, self.settings.seed)
        version, staging = store.reserve_version(), store.new_staging()
        with _removed_on_failure(staging, store.model(version)), TemporaryDirectory() as scratch:
            model, state = self._fit(embedded, version, staging, Path(scratch))
            kept = state if store.keeps_text else without_text(state)
            model.save(documents.sparkSession, store.model(version), kept)
            for table, rows in embedded.features.tables(embedded.frame).items():
                versioned = rows.withColumn("model_version", functions.lit(version).cast("long"))
                versioned.write.parquet((staging / table).for_spark)
            if self.reassign:
                stage_reassignments(documents.sparkSession, store, model, staging)
        due = {table.name: store.relative(table) for table in staging.children()}
        answer = submit(
            store, Activate(version=version, is_new=True, rows=due), self.spark_settings
        )
        staging.delete()
        return Trained(version, model.card, answer["summary"])

    def _fit(
        self, embedded: Embedded, version: int, staging: Location, scratch: Path
    ) -> tuple[Model, LearnedState]:
        settings, numeric = self.settings, self.recipe.columns.numeric
        log.info("Fitting clusters")
        sample = FittingSample.of(embedded, len(numeric), settings.seed)
        k, plain = (
            None if settings.k == "auto" else settings.k,
            settings.clusterer == "spark-kmeans",
        )
        earlier = earlier_clusters(self.store, self.recipe, embedded, sample)
        fit = None if plain and k else sample.fit(k, earlier)
        feature_map = fit.feature_map if fit and not plain else sample.plain_map
        assembler = FeatureAssembler.of(feature_map, embedded.user_dict, scratch)
        featured = self._stage_features(embedded, assembler, version, staging)
        features = sample.features(feature_map)
        if fit is None or plain:
            k = len(fit.centres.ids) if fit else k or 0
            centres = spark_kmeans(featured, features, k, settings)
        elif embedded.count > SAMPLE_SIZE:
            centres = settled_on_corpus(featured, fit.centres)
        else:
            centres = fit.centres
        verdicts = centres.assign(features)
        clusters = describe(featured, centres, sample, verdicts, numeric)
        alternatives = {"coarser_k": fit.coarser_k, "finer_k": fit.finer_k} if fit else {}
        card = ModelCard(
            made_by=self.made_by,
            columns=self.recipe.columns,
            settings=self.recipe.recorded() | settings.model_dump(),
            chosen={**embedded.features.chosen, **alternatives},
            metrics={**embedded.features.metrics, **geometry(features, verdicts.nearest)},
            clusters=len(clusters),
            documents=embedded.count,
        )
        model = Model(card, [*embedded.stages, assembler, ClusterAssigner(centres)])
        return model, trained_state(centres, clusters, time.time(), features)

    def _stage_features(
        self, embedded: Embedded, assembler: FeatureAssembler, version: int, staging: Location
    ) -> DataFrame:
        """The rows of `training_assignments`, short of the ids that activation hands out."""
        columns = self.recipe.columns
        keep = [
            name for name in embedded.frame.columns if name not in ("embedding", "scaled_numbers")
        ]
        rows = run_on_frame(embedded.frame, [assembler], [*keep, "features"], pack=True).selectExpr(
            "_doc_id AS doc_id",
            "_text AS text" if self.store.keeps_text else "string(NULL) AS text",
            f"{version}L AS model_version",
            "_event_time AS event_time",
            "current_timestamp() AS assigned_at",
            f"'{self.made_by}' AS source",
            "_row AS row",
            *user_columns(columns.keep, columns.numeric),
            "clean_text" if columns.text else "'' AS clean_text",
            "features",
        )
        write_vectors(rows, staging / "training_assignments")
        return rows.sparkSession.read.schema(rows.schema).parquet(
            (staging / "training_assignments").for_spark
        )


@contextmanager
def _removed_on_failure(*folders: Location) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for folder in folders:
            folder.delete()
        raise

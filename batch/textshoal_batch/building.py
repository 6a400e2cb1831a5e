"""From an embedded corpus to a model and its clusters' first state."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame

from textshoal_batch.describing import describe
from textshoal_batch.embedding import Embedded
from textshoal_batch.fitting import FittingSample, geometry, settled_on_corpus, spark_kmeans
from textshoal_core.arrays import Ints, as_columns, packed
from textshoal_core.clustering.fit import SAMPLE_SIZE
from textshoal_core.location import Location
from textshoal_core.model import Model, saved_assembler
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import write_plain
from textshoal_core.settings import TrainSettings
from textshoal_core.stages import ClusterAssigner, FeatureAssembler
from textshoal_core.stages.chain import run_and_finish
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.trained import trained_state
from textshoal_core.store import journal
from textshoal_core.store.cards import Maker, ModelCard
from textshoal_core.store.columns import TRAINED, constants, user_columns, user_schema
from textshoal_core.store.layout import Store
from textshoal_core.store.writer import as_time

_FOR_ACTIVATION = pa.schema({"clean_text": pa.string(), "features": pa.binary()})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelBuilder:
    store: Store
    recipe: Recipe
    settings: TrainSettings
    made_by: Maker

    def build(
        self, embedded: Embedded, version: int, staging: Location, scratch: Path
    ) -> tuple[Model, LearnedState]:
        """The corpus's rows go to `staging`. `scratch` must last until the model is saved."""
        settings, numeric = self.settings, self.recipe.columns.numeric
        log.info("Fitting clusters")
        sample = FittingSample.of(embedded, len(numeric), settings.seed)
        k, plain = (
            None if settings.k == "auto" else settings.k,
            settings.clusterer == "spark-kmeans",
        )
        earlier = _earlier_clusters(self.store, self.recipe, embedded, sample)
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
        stamp = {
            "model_version": version,
            "assigned_at": as_time(time.time()),
            "source": self.made_by,
        }
        blanks = {} if self.store.keeps_text else {"text": None}
        schema = pa.schema([*TRAINED, *user_schema(columns), *_FOR_ACTIVATION])

        def shape(batch: pa.RecordBatch) -> pa.RecordBatch:
            rows = {name.removeprefix("_"): column for name, column in as_columns(batch).items()}
            rows.setdefault("clean_text", pa.repeat("", len(batch)))
            rows |= {"features": packed(batch["features"]), **user_columns(batch, columns)}
            return pa.record_batch(rows | constants(schema, len(batch), **stamp, **blanks))

        rows = run_and_finish(embedded.frame, [assembler], shape, schema)
        write_plain(rows, staging / "training_assignments")
        return rows.sparkSession.read.schema(rows.schema).parquet(
            (staging / "training_assignments").for_spark
        )


def _earlier_clusters(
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

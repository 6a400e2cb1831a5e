"""Choose the number of LDA topics by cross-validation, and sweep k."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyspark.sql import functions

from textshoal_batch.corpus import read_corpus
from textshoal_batch.embedding import Corpus, embed, sample
from textshoal_batch.fitting import FittingSample, geometry, spark_kmeans
from textshoal_batch.resuming import measured
from textshoal_batch.sweep import Point, Sweep
from textshoal_core.cache import fingerprint
from textshoal_core.clustering.fit import SAMPLE_SIZE
from textshoal_core.errors import TextshoalError
from textshoal_core.features.lda.fitting import counted
from textshoal_core.features.lda.trial import trial_topics
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import write_plain
from textshoal_core.settings import SparkSettings, TuneSettings
from textshoal_core.stages import FeatureAssembler
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.store import journal
from textshoal_core.store.changes import Publish
from textshoal_core.store.columns import SWEEPS
from textshoal_core.store.layout import Store
from textshoal_core.store.requests import job_session, submit
from textshoal_core.store.writer import as_time
from textshoal_core.text.counting import columns_of, count_words

_USUAL_KS = tuple(range(2, 21, 2))
_MOST_WORDS = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    store: Store
    recipe: Recipe
    settings: TuneSettings
    spark_settings: SparkSettings

    def on_inputs(self, inputs: Sequence[str], encoding: str = "utf-8") -> Sweep:
        store, recipe, settings = self.store, self.recipe, self.settings
        if settings.topics and recipe.features.features != "lda":
            raise TextshoalError("Only LDA has topics to tune: add --features lda.")
        with (
            job_session(store, self.spark_settings, recipe.needs(inputs, settings)) as spark,
            read_corpus(spark, store, inputs, recipe.columns, encoding) as documents,
        ):
            corpus = Corpus.of(documents, recipe)
            sweep = Sweep(self._topics(corpus) if settings.topics else [])
            if ks := settings.k or (() if settings.topics else _USUAL_KS):
                best = replace(recipe, features=recipe.features.model_copy(update=sweep.choice))
                sweep = Sweep(sweep.points + self._ks(corpus, best, ks))
            self._publish(sweep)
        return sweep

    def _topics(self, corpus: Corpus) -> list[Point]:
        features, folds, seed = self.recipe.features, self.settings.folds, self.settings.seed
        if corpus.count < 10 * folds:
            raise TextshoalError(f"{corpus.count} documents are too few for {folds} folds.")
        texts = corpus.texts(self.recipe, seed)
        with counted(texts, features) as words:
            openings = functions.slice("words", 1, _MOST_WORDS).alias("words")
            drawn = sample(words.frame.select("_row", openings), corpus.count, SAMPLE_SIZE, seed)
        vocabulary = words.vocabulary
        counts = count_words(drawn["words"].combine_chunks(), columns_of(vocabulary))

        def measure(point: Point) -> dict[str, float]:
            held_out = np.arange(counts.shape[0]) % folds == point["fold"]
            trial = features.model_copy(update={"topics": point["value"]})
            topics = trial_topics(vocabulary, counts[~held_out], trial, seed)
            return {"perplexity": topics.completion_perplexity(counts[held_out], seed)}

        points = [
            {"parameter": "topics", "value": topics, "fold": fold}
            for topics in self.settings.topics
            for fold in range(folds)
        ]
        recipe = (features.lda_recipe, features.lda_iterations, texts.user_dict)
        key = fingerprint(corpus.key, folds, seed, *recipe)
        return measured(points, measure, self.store.root / "tuning" / key, in_parallel=True)

    def _ks(self, corpus: Corpus, recipe: Recipe, ks: Sequence[int]) -> list[Point]:
        """Each k learns its own map, so all are measured in the plain space that they share."""
        settings = self.settings
        embedded = embed(self.store, corpus, recipe, settings.seed)
        fitting = FittingSample.of(embedded, len(recipe.columns.numeric), settings.seed)
        plain = fitting.features(fitting.plain_map)
        with TemporaryDirectory() as scratch:
            assembler = FeatureAssembler.of(fitting.plain_map, [], Path(scratch))
            featured = cache(
                lambda: run_on_frame(embedded.frame, [assembler], ["features"]).localCheckpoint()
            )

            def measure(point: Point) -> dict[str, float]:
                k = point["value"]
                if settings.clusterer == "spark-kmeans":
                    centres, features = spark_kmeans(featured(), plain, k, settings), plain
                else:
                    fit = fitting.fit(k)
                    centres, features = fit.centres, fitting.features(fit.feature_map)
                return geometry(plain, centres.assign(features).nearest)

            key = fingerprint(
                embedded.key, settings.clusterer, settings.kmeans_iterations, settings.seed
            )
            points = [{"parameter": "k", "value": k} for k in ks]
            return measured(points, measure, self.store.root / "tuning" / key)

    def _publish(self, sweep: Sweep) -> None:
        staging, choice = self.store.new_staging(), sweep.choice
        shared = {
            "sweep_id": staging.name,
            "model_version": journal.committed(self.store)[0].model_version,
            "features": self.recipe.features.features,
            "created_at": as_time(time.time()),
        }
        rows = [
            {**point, **shared, "is_chosen": choice[point["parameter"]] == point["value"]}
            for point in sweep.points
        ]
        write_plain(pa.Table.from_pylist(rows, SWEEPS), staging)
        submit(
            self.store, Publish(rows={"sweeps": self.store.relative(staging)}), self.spark_settings
        )

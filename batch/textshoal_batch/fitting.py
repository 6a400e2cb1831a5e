"""From an embedded corpus to a feature map and centres."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import KMeans
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame

from textshoal_batch.embedding import Embedded, sample
from textshoal_core.arrays import VECTOR_TYPE, Floats, Ints, to_column, to_matrix
from textshoal_core.clustering.centres import Centres
from textshoal_core.clustering.feature_map import FeatureMap
from textshoal_core.clustering.fit import SAMPLE_SIZE, Fit, Fitter, settle
from textshoal_core.clustering.metrics import cluster_sums, silhouette, wssse
from textshoal_core.clustering.radii import calibrate
from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.frames import collect, map_batches
from textshoal_core.settings import FitSettings
from textshoal_core.text.counting import Words
from textshoal_core.text.words import Tokeniser

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FittingSample:
    """The bounded part of the corpus that the driver sees, in a seeded random order."""

    rows: pa.Table
    embeddings: Floats
    numbers: Floats
    tokeniser: Tokeniser
    unit_length: bool
    seed: int

    @classmethod
    def of(cls, embedded: Embedded, number_count: int, seed: int) -> "FittingSample":
        frame = embedded.frame.drop("_text", "_kept", "_label")
        rows = sample(frame, embedded.count, SAMPLE_SIZE, seed)
        embeddings = numbers = np.zeros((rows.num_rows, 0), dtype=np.float32)
        if number_count:
            numbers = to_matrix(rows["scaled_numbers"], number_count)
        usable = np.ones(rows.num_rows, dtype=bool)
        if embedded.features.width:
            embeddings = to_matrix(rows["embedding"], embedded.features.width)
            rows, usable = rows.drop_columns("embedding"), np.asarray(embeddings.any(axis=1))
        if usable.sum() < 2:
            raise TextshoalError(
                f"Only {usable.sum()} of {rows.num_rows} documents have words that the model "
                "knows; training needs at least 2. Choose a model that suits their language."
            )
        if not usable.all():
            log.info("%.1f%% of the documents have no usable features", 100 * (1 - usable.mean()))
        tokeniser, unit_length = Tokeniser(embedded.user_dict), embedded.features.unit_length
        return cls(
            rows.filter(usable), embeddings[usable], numbers[usable], tokeniser, unit_length, seed
        )

    @cached_property
    def texts(self) -> list[str]:
        has_text = "clean_text" in self.rows.column_names
        return self.rows["clean_text"].to_pylist() if has_text else [""] * self.rows.num_rows

    @cached_property
    def words(self) -> Words:
        return self.tokeniser.content_words_of(self.texts)

    @property
    def plain_map(self) -> FeatureMap:
        return FeatureMap.identity(self.embeddings.shape[1], self.numbers.shape[1], spherical=False)

    def features(self, feature_map: FeatureMap) -> Floats:
        words = self.words if feature_map.uses_words else [[]] * self.rows.num_rows
        return feature_map.apply(self.embeddings, words, self.numbers)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.embeddings, self.words, self.numbers, self.seed)

    def fit(self, k: int | None, earlier: Ints | None = None) -> Fit:
        if k and k > self.rows.num_rows:
            raise TextshoalError(
                f"Cannot make {k} clusters from {self.rows.num_rows} documents. Lower --k."
            )
        return self._fitter.fit(k, earlier)


def spark_kmeans(featured: DataFrame, held: Floats, k: int, settings: FitSettings) -> Centres:
    """Spark's plain KMeans on the whole corpus. The `held` features set the outlier radii."""
    if k == 1:
        return calibrate(held.mean(axis=0, keepdims=True), held, False)
    width = held.shape[1]

    def usable(batch: pa.RecordBatch) -> pa.RecordBatch:
        features = to_matrix(batch["features"], width)
        return pa.record_batch({"features": to_column(features[features.any(axis=1)])})

    rows = map_batches(featured.select("features"), usable, pa.schema({"features": VECTOR_TYPE}))
    vectors = rows.select(array_to_vector(rows["features"]).alias("features"))
    model = KMeans(k=k, maxIter=settings.kmeans_iterations, seed=settings.seed).fit(vectors)
    return calibrate(np.array(model.clusterCenters(), dtype=np.float32), held, False)


def settled_on_corpus(featured: DataFrame, centres: Centres) -> Centres:
    """Executors sum each cluster's documents, and the centres move to the means."""
    k, width = centres.vectors.shape

    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        totals = np.zeros((k, width + 1))
        for batch in batches:
            features = to_matrix(batch["features"], width)
            features = features[features.any(axis=1)]
            counted = np.hstack([features, np.ones((len(features), 1))])
            totals += cluster_sums(counted, centres.assign(features).nearest, k)
        yield pa.record_batch({"totals": to_column(totals)})

    cores = featured.sparkSession.sparkContext.defaultParallelism
    parts = featured.select("features").coalesce(cores).mapInArrow(add_up, "totals array<float>")
    totals = to_matrix(collect(parts)["totals"], width + 1).reshape(-1, k, width + 1)
    totals = totals.sum(axis=0, dtype=np.float64)
    return settle(centres, totals[:, :-1], totals[:, -1].round().astype(int))


def geometry(features: Floats, nearest: np.ndarray) -> dict[str, float]:
    return {"wssse": wssse(features, nearest), "silhouette": silhouette(features, nearest)}

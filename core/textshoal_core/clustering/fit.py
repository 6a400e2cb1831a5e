"""Fit the feature map and the centres to a bounded sample."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.extmath import randomized_svd

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.centres import Centres
from textshoal_core.clustering.feature_map import FeatureMap, TextMap
from textshoal_core.clustering.radii import calibrate
from textshoal_core.clustering.terms import Vocabulary, Words

__all__ = ["SAMPLE_SIZE", "Fit", "calibrate", "fit_clustering", "settle"]

SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Fit:
    feature_map: FeatureMap
    centres: Centres
    coarser_k: int | None = None
    finer_k: int | None = None


def fit_clustering(
    embeddings: Floats, words: Words, numbers: Floats, k: int | None, seed: int
) -> Fit:
    count, width = embeddings.shape
    feature_map = FeatureMap.identity(width, numbers.shape[1])
    rows = feature_map.apply(embeddings, words, numbers)
    k = min(k or max(2, round(np.sqrt(count / 8))), len(np.unique(rows, axis=0)))
    vocabulary = Vocabulary.fit(words)
    if width and count > 50 and vocabulary.terms:
        weights = vocabulary.weigh(words)
        basis = randomized_svd(weights, min(100, count // 10), random_state=seed)[2].T
        scale = np.diag(np.r_[np.ones(width), np.full(basis.shape[1], 0.4)])
        text_map = TextMap(vocabulary, basis, scale, np.zeros(len(scale)))
        feature_map = replace(feature_map, text_map=text_map)
        rows = feature_map.apply(embeddings, words, numbers)
    smooth = rows
    if count > 50:
        graph = kneighbors_graph(rows, 15, include_self=True)
        graph = graph.maximum(graph.T)
        for _ in range(3):
            smooth = graph @ smooth / np.asarray(graph.sum(axis=1))
    labels = KMeans(k, n_init=2, random_state=seed).fit_predict(smooth)
    vectors = np.array([rows[labels == label].mean(axis=0) for label in np.unique(labels)])
    return Fit(feature_map, calibrate(vectors, rows, feature_map.spherical))


def settle(centres: Centres, sums: Floats, counts: Ints) -> Centres:
    """Move each centre to the mean of its documents. One with no documents stays put."""
    means = sums / np.maximum(counts, 1)[:, None]
    means = unit_rows(means) if centres.spherical else means
    vectors = np.where((counts > 0)[:, None], means, centres.vectors)
    return replace(centres, vectors=vectors.astype(np.float32))

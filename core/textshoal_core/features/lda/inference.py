"""The variational E-step of LDA (Hoffman, Blei and Bach, 2010), compiled."""

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats, Ints
from textshoal_core.compiling import compiled, inlined

_MOST_STEPS = 100
# Spark's own test of convergence: the mean change in a document's topic counts.
_SETTLED = 1e-3


def topic_counts(counts: csr_array, word_affinities: Floats, prior: Floats) -> Floats:
    """From a fixed start, each document on its own, so that none depends on the others."""
    bounds, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int64)
    return _infer(bounds, words, counts.data.astype(np.float64), word_affinities, prior)


def word_affinities(weights: Floats) -> Floats:
    return exp_digamma(weights) / exp_digamma(weights.sum(axis=0, keepdims=True))


@compiled
def exp_digamma(matrix: Floats) -> Floats:
    result = np.empty(matrix.shape)
    for row in range(len(matrix)):
        _exp_digamma(matrix[row], result[row])
    return result


@inlined
def _exp_digamma(values: Floats, results: Floats) -> None:
    """Four steps of the recurrence, then the asymptotic series. Compiled code cannot call SciPy."""
    for place in range(len(values)):
        x = values[place]
        results[place] = (2 * x + 3) * (1 / (x * (x + 3)) + 1 / ((x + 1) * (x + 2)))
    for place in range(len(values)):
        y = values[place] + 3.5
        results[place] = np.exp(-results[place]) * (y + (1 / 24 - 37 / (5760 * y * y)) / y)


@compiled
def _infer(bounds: Ints, words: Ints, counts: Floats, by_word: Floats, prior: Floats) -> Floats:
    topics = len(prior)
    result, affinities = np.ones((len(bounds) - 1, topics)), np.empty(topics)
    for document, own in enumerate(result):
        start, end = bounds[document], bounds[document + 1]
        # Topics by words, so that every inner loop is long.
        by_topic = np.ascontiguousarray(by_word[words[start:end]].T)
        shares, own_counts = np.empty(end - start), counts[start:end]
        for _ in range(_MOST_STEPS):
            _exp_digamma(own, affinities)
            shares[:] = 1e-100
            for topic in range(topics):
                for word in range(len(shares)):
                    shares[word] += affinities[topic] * by_topic[topic, word]
            for word in range(len(shares)):
                shares[word] = own_counts[word] / shares[word]
            change = 0.0
            for topic in range(topics):
                total = 0.0
                for word in range(len(shares)):
                    total += shares[word] * by_topic[topic, word]
                total = prior[topic] + affinities[topic] * total
                change, own[topic] = change + abs(total - own[topic]), total
            if change <= _SETTLED * topics:
                break
    return result

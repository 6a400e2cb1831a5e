"""Inference and perplexity for a fitted topic model, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln

from textshoal_core.arrays import Floats
from textshoal_core.features.lda.inference import topic_counts, word_affinities
from textshoal_core.text.counting import Words, columns_of, count_words


@dataclass(frozen=True)
class Topics:
    """`weights` is words by topics, as in Spark's topicsMatrix. `prior` is its alpha."""

    vocabulary: Sequence[str]
    weights: Floats
    prior: Floats

    @cached_property
    def word_probabilities(self) -> Floats:
        return self.weights / self.weights.sum(axis=0)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return columns_of(self.vocabulary)

    @cached_property
    def _word_affinities(self) -> Floats:
        return word_affinities(np.ascontiguousarray(self.weights))

    def count(self, documents: Words | pa.Array) -> csr_array:
        return count_words(documents, self._indexes)

    def mixtures(self, counts: csr_array) -> Floats:
        """Each document's share of each topic. One with no known word gets zeros."""
        found = topic_counts(counts, self._word_affinities, self.prior)
        return found / found.sum(axis=1, keepdims=True) * (np.diff(counts.indptr) > 0)[:, None]

    def documents_bound(self, counts: csr_array) -> float:
        """The documents' part of the variational bound on the log-likelihood."""
        counts = counts[np.diff(counts.indptr) > 0]
        found = topic_counts(counts, self._word_affinities, self.prior)
        likelihoods = per_word(counts, np.exp(log_shares(found)), self._word_affinities)
        return float(counts.data @ np.log(likelihoods + 1e-100)) - _divergence(found, self.prior)

    def own_bound(self) -> float:
        """The topics' part, under Spark's prior of one over their number."""
        return -_divergence(self.weights.T, np.full(len(self.weights), 1 / len(self.prior)))

    def completion_perplexity(self, counts: csr_array, seed: int) -> float:
        """Infer each document's mixture from half of its words, and score the other half.

        Spark's own figure is a bound that also charges for the size of the topic matrix, which
        on a small held-out fold always favours the fewest topics.
        """
        shown = counts.copy()
        shown.data = np.random.default_rng(seed).binomial(counts.data.astype(int), 0.5) * 1.0
        hidden = counts - shown
        shown.eliminate_zeros()
        mixtures = self.mixtures(shown)
        mixtures[~mixtures.any(axis=1)] = self.prior / self.prior.sum()
        likelihoods = per_word(hidden, mixtures, self.word_probabilities)
        return float(np.exp(-(hidden.data @ np.log(likelihoods)) / max(hidden.data.sum(), 1)))


def per_word(counts: csr_array, by_document: Floats, by_word: Floats) -> Floats:
    """For each stored count, the dot product of its document's row and its word's row."""
    documents = np.repeat(by_document, np.diff(counts.indptr), axis=0)
    return np.einsum("ij,ij->i", documents, by_word[counts.indices])


def log_shares(dirichlets: Floats) -> Floats:
    """For each row's Dirichlet, the expected logarithm of each share."""
    return digamma(dirichlets) - digamma(dirichlets.sum(axis=1, keepdims=True))


def _divergence(dirichlets: Floats, prior: Floats) -> float:
    """Kullback and Leibler's, from the prior, summed over the rows."""
    own = gammaln(dirichlets.sum(axis=1)) - gammaln(dirichlets).sum(axis=1)
    priors = gammaln(prior.sum()) - gammaln(prior).sum()
    return float((own - priors + ((dirichlets - prior) * log_shares(dirichlets)).sum(axis=1)).sum())

"""Inference and perplexity for a fitted topic model, in NumPy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from textshoal_core.arrays import Floats

_MOST_STEPS = 100
# Spark's own test of convergence: the mean change in a document's topic counts.
_SETTLED = 1e-3
_DOCUMENTS_AT_ONCE = 256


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
        return {word: index for index, word in enumerate(self.vocabulary)}

    @cached_property
    def _word_affinities(self) -> Floats:
        return np.exp(digamma(self.weights) - digamma(self.weights.sum(axis=0)))

    def count(self, documents: Iterable[Sequence[str]]) -> csr_array:
        known, columns, bounds = self._indexes, [], [0]
        for words in documents:
            columns += [known[word] for word in words if word in known]
            bounds.append(len(columns))
        shape = (len(bounds) - 1, len(known))
        counts = csr_array((np.ones(len(columns)), columns, bounds), shape=shape)
        counts.sum_duplicates()
        return counts

    def mixtures(self, counts: csr_array) -> Floats:
        """Each document's share of each topic. One with no known word gets zeros."""
        result = np.zeros((counts.shape[0], len(self.prior)))
        filled = np.flatnonzero(np.diff(counts.indptr))
        for start in range(0, len(filled), _DOCUMENTS_AT_ONCE):
            rows = filled[start : start + _DOCUMENTS_AT_ONCE]
            topic_counts = self._infer(counts[rows])
            result[rows] = topic_counts / topic_counts.sum(axis=1, keepdims=True)
        return result

    def _infer(self, counts: csr_array) -> Floats:
        """The variational E-step (Hoffman, Blei and Bach, 2010), from a fixed start.

        Each document stops on its own, so that its result does not depend on the others.
        """
        topic_counts = np.ones((counts.shape[0], len(self.prior)))
        moving = np.arange(counts.shape[0])
        for _ in range(_MOST_STEPS):
            before = topic_counts[moving]
            affinities = np.exp(digamma(before))
            likelihoods = _per_word(counts, affinities, self._word_affinities) + 1e-100
            shares = csr_array(
                (counts.data / likelihoods, counts.indices, counts.indptr), counts.shape
            )
            topic_counts[moving] = self.prior + affinities * (shares @ self._word_affinities)
            unsettled = np.abs(topic_counts[moving] - before).mean(axis=1) > _SETTLED
            if not unsettled.any():
                break
            if not unsettled.all():
                moving, counts = moving[unsettled], counts[unsettled]
        return topic_counts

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
        likelihoods = _per_word(hidden, mixtures, self.word_probabilities)
        return float(np.exp(-(hidden.data @ np.log(likelihoods)) / max(hidden.data.sum(), 1)))


def _per_word(counts: csr_array, by_document: Floats, by_word: Floats) -> Floats:
    """For each stored count, the dot product of its document's row and its word's row."""
    documents = np.repeat(by_document, np.diff(counts.indptr), axis=0)
    return np.einsum("ij,ij->i", documents, by_word[counts.indices])

"""Online LDA as Spark fits it, but on a sample in memory, for trying many numbers of topics.

Spark runs a job for each step, and spends most of it on moving the topic matrix about.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, polygamma

from textshoal_core.arrays import Floats
from textshoal_core.features.lda.inference import exp_digamma, topic_counts, word_affinities
from textshoal_core.features.lda.topics import Topics, log_shares, per_word
from textshoal_core.settings import FeatureSettings

_DOCUMENTS_A_STEP = 1000


@dataclass(frozen=True)
class Schedule:
    """Step t sees `share` of the documents, and moves the topics by `(offset + t) ** -decay`."""

    offset: float = 1024
    decay: float = 0.51
    share: float = 0.05

    @classmethod
    def of(cls, settings: FeatureSettings, documents: int) -> "Schedule":
        if settings.lda_recipe == "stock":
            return cls()
        # Spark's defaults take steps so small that fifty of them barely leave the random start.
        return cls(offset=2, share=min(1.0, max(cls.share, _DOCUMENTS_A_STEP / documents)))


def trial_topics(
    vocabulary: Sequence[str], counts: csr_array, settings: FeatureSettings, seed: int
) -> Topics:
    random, documents, even = np.random.default_rng(seed), counts.shape[0], 1 / settings.topics
    schedule = Schedule.of(settings, documents)
    weights = random.gamma(100, 0.01, (len(vocabulary), settings.topics))
    prior = np.full(settings.topics, even)
    for step in range(1, settings.lda_iterations + 1):
        batch = counts[random.integers(documents, size=int(np.ceil(schedule.share * documents)))]
        by_word = word_affinities(weights)
        found = topic_counts(batch, by_word, prior)
        by_document = exp_digamma(found)
        batch.data = batch.data / (per_word(batch, by_document, by_word) + 1e-100)
        estimate = even + by_word * (batch.T @ by_document) * (documents / len(found))
        rate = (schedule.offset + step) ** -schedule.decay
        weights += rate * (estimate - weights)
        prior = _next_prior(prior, found, rate)
    return Topics(vocabulary, weights, prior)


def _next_prior(prior: Floats, found: Floats, rate: float) -> Floats:
    """One damped Newton step towards the likeliest Dirichlet (Minka, 2000)."""
    gradient = log_shares(found).mean(axis=0) - digamma(prior) + digamma(prior.sum())
    diagonal, constant = -polygamma(1, prior), polygamma(1, prior.sum())
    shift = (gradient / diagonal).sum() / (1 / constant + (1 / diagonal).sum())
    moved = prior - rate * (gradient - shift) / diagonal
    return moved if (moved > 0).all() else prior

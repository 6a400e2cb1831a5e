"""One vector from the vectors of a text's tokens, for every family that has tokens."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats, Ints

Pooling = Literal["mean", "max", "cls", "attention"]


def pool(tokens: Floats, lengths: Ints, pooling: Pooling) -> Floats:
    """Pool consecutive runs of `tokens`, `lengths[i]` rows for text i. No tokens give zeros.

    `attention` needs no training: it weighs each token by a softmax of its scaled dot product
    with the text's mean.
    """
    pooled = np.zeros((len(lengths), tokens.shape[1]), dtype=np.float32)
    present = lengths > 0
    lengths = lengths[present]
    if not len(lengths):
        return pooled
    starts = np.cumsum(lengths) - lengths
    if pooling == "cls":
        pooled[present] = tokens[starts]
    elif pooling == "max":
        pooled[present] = np.maximum.reduceat(tokens, starts)
    else:
        weights = np.ones(len(tokens), dtype=np.float32)
        if pooling == "attention":
            means = np.repeat(weighted_means(tokens, lengths, weights), lengths, axis=0)
            affinity = (tokens * means).sum(axis=1) / np.sqrt(tokens.shape[1], dtype=np.float32)
            weights = np.exp(affinity - np.repeat(np.maximum.reduceat(affinity, starts), lengths))
        pooled[present] = weighted_means(tokens, lengths, weights)
    return pooled


def weighted_means(rows: Floats, lengths: Ints, weights: Floats) -> Floats:
    """The weighted mean of each consecutive run of rows. An empty run gives zeros."""
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    runs = csr_array((weights, np.arange(len(rows)), bounds), shape=(len(lengths), len(rows)))
    totals = runs.sum(axis=1)[:, None]
    return (runs @ rows) / np.where(totals > 0, totals, 1)

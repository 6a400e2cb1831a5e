"""The neighbour graph, and documents averaged over it, which draws each topic together."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.terms import TermMatrix

_MOST_NEIGHBOURS = 30
_FEWEST_STEPS, _MOST_STEPS = 2, 6
_SEARCH_WIDTH = 160
_SMOOTH_WIDTH = 100
_WORD_AXES = 48
_BLOCK = 256


@dataclass(frozen=True)
class Neighbourhood:
    links: csr_array
    smoothed: Floats

    @classmethod
    def build(cls, meaning: Floats, wording: Floats, numbers: Floats) -> "Neighbourhood":
        text = unit_rows(np.hstack([meaning, wording]))
        links = neighbour_links(np.hstack([text, numbers]))
        walk = diags_array(1 / links.sum(axis=1)) @ links
        text = _principal_axes(text, _SMOOTH_WIDTH)
        # A walk reaches further with each step, and must not cross a small corpus.
        for _ in range(np.clip(round(np.log2(len(text) / 100)), _FEWEST_STEPS, _MOST_STEPS)):
            text, numbers = walk @ text, walk @ numbers
        return cls(links, np.hstack([unit_rows(text), numbers]))


def meaning_axes(embeddings: Floats) -> Floats:
    return unit_rows(_principal_axes(embeddings, _SEARCH_WIDTH))


def neighbour_links(rows: Floats) -> csr_array:
    """Symmetric links to each row's nearest rows, weighted by the inverse of their rank."""
    size = len(rows)
    count = min(_MOST_NEIGHBOURS, int(np.sqrt(size)))
    weights = np.tile(1 / np.arange(2, count + 2, dtype=np.float32), size)
    bounds = np.arange(size + 1) * count
    links = csr_array((weights, _nearest(rows, count).ravel(), bounds), shape=(size, size))
    return links + links.T


def _nearest(rows: Floats, count: int) -> Ints:
    # One more column folds the rows' lengths into the product, which then ranks by distance.
    queries = np.hstack([-rows, np.ones_like(rows[:, :1])])
    targets = np.hstack([rows, (rows**2).sum(axis=1, keepdims=True) / 2])
    found = []
    for start in range(0, len(rows), _BLOCK):
        distances = queries[start : start + _BLOCK] @ targets.T
        np.fill_diagonal(distances[:, start:], np.inf)
        near = np.argpartition(distances, count, axis=1)[:, :count]
        order = np.take_along_axis(distances, near, axis=1).argsort(axis=1)
        found.append(np.take_along_axis(near, order, axis=1))
    return np.vstack(found)


def _principal_axes(rows: Floats, most: int) -> Floats:
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    return centred @ np.ascontiguousarray(axes[:, ::-1][:, :most])


def word_axes(terms: TermMatrix, seed: int) -> Floats:
    """Latent semantic analysis that favours the strongest axes: the weak ones are phrasing."""
    size, term_count = terms.words.shape[0], terms.spellings.shape[1]
    width = min(_WORD_AXES, size, term_count)
    if not width:
        return np.zeros((size, 0), dtype=np.float32)

    def spread(basis: Floats) -> Floats:
        product = terms.times(terms.transposed_times(basis - basis.mean(axis=0)))
        return product - product.mean(axis=0)

    basis = np.random.default_rng(seed).standard_normal((size, width), dtype=np.float32)
    for _ in range(4):
        basis = np.linalg.qr(spread(basis)).Q
    variances, axes = np.linalg.eigh(basis.T @ spread(basis))
    return unit_rows(basis @ axes * np.maximum(variances, 0))

"""The neighbour graph, and documents averaged over it, which draws each topic together."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.neighbours import nearest_neighbours
from textshoal_core.clustering.terms import TermMatrix

_FEWEST_STEPS, _MOST_STEPS = 2, 6
_SEARCH_WIDTH = 160
_SMOOTH_WIDTH = 100
_WORD_AXES = 48


@dataclass(frozen=True)
class Neighbourhood:
    neighbours: Ints
    smoothed: Floats

    @classmethod
    def build(
        cls, meaning: Floats, wording: Floats, numbers: Floats, seed: int, reach: int = 1
    ) -> "Neighbourhood":
        text = unit_rows(np.hstack([meaning, wording]))
        neighbours = nearest_neighbours(np.hstack([text, numbers]), seed)
        walk = _walk(neighbours)
        text = _principal_axes(text, _SMOOTH_WIDTH)
        # A walk reaches further with each step, and must not cross a small corpus.
        for _ in range(
            np.clip(round(reach * np.log2(len(text) / 100)), _FEWEST_STEPS, reach * _MOST_STEPS)
        ):
            text, numbers = walk @ text, walk @ numbers
        return cls(neighbours, np.hstack([unit_rows(text), numbers]))


def meaning_axes(embeddings: Floats) -> Floats:
    return unit_rows(_principal_axes(embeddings, _SEARCH_WIDTH))


def _walk(neighbours: Ints) -> csr_array:
    """One step over symmetric links, each weighted by the inverse of its neighbour's rank."""
    size, count = neighbours.shape
    weights = np.tile(1 / np.arange(2, count + 2, dtype=np.float32), size)
    bounds = np.arange(size + 1) * count
    links = csr_array((weights, neighbours.ravel(), bounds), shape=(size, size))
    links = links + links.T
    return diags_array(1 / links.sum(axis=1)) @ links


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

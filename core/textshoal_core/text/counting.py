"""Lists of words as a sparse matrix of counts."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Ints

Words = Sequence[Sequence[str]]


def count_words(documents: Words, columns: Mapping[str, int]) -> csr_array:
    """A word that has no column is left out."""
    bounds = np.cumsum([0, *map(len, documents)])
    found = map(columns.get, chain.from_iterable(documents), repeat(-1))
    indices = np.fromiter(found, np.int32, bounds[-1])
    known = np.flatnonzero(indices >= 0)
    return count_columns(indices[known], np.searchsorted(known, bounds), len(columns))


def count_columns(indices: Ints, bounds: Ints, width: int) -> csr_array:
    ones = np.ones(len(indices), dtype=np.float32)
    counts = csr_array((ones, indices, bounds.astype(np.int32)), shape=(len(bounds) - 1, width))
    counts.sum_duplicates()
    return counts

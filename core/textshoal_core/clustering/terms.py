"""Sublinear TF-IDF over a fixed vocabulary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats

Words = Sequence[Sequence[str]]

MOST_TERMS = 20_000


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, words: Words) -> "Vocabulary":
        frequency = Counter(term for document in words for term in set(document))
        shared = sorted((-count, term) for term, count in frequency.items() if count > 1)
        counts = np.array([-count for count, _ in shared[:MOST_TERMS]])
        idf = np.log((1 + len(words)) / (1 + counts)) + 1
        return cls([term for _, term in shared[:MOST_TERMS]], idf)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def weigh(self, words: Words) -> csr_array:
        known = [[self._columns[w] for w in document if w in self._columns] for document in words]
        bounds = np.cumsum([0, *map(len, known)])
        columns = np.array([column for row in known for column in row], dtype=np.int64)
        shape = (len(words), len(self.terms))
        matrix = csr_array((np.ones(len(columns)), columns, bounds), shape=shape)
        matrix.sum_duplicates()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix

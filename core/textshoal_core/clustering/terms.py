"""TF-IDF over words and their parts, so that inflected and unseen words still count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from pyarrow import compute
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats, Ints
from textshoal_core.text.counting import (
    CodedWords,
    Words,
    columns_of,
    count_words,
    positions_in_runs,
)

MOST_TERMS = 30_000
# A text's topic is clear long before this, and the fit's cost stays bounded.
MOST_WORDS = 400
_PART_LENGTH = 4
_FIRST_IDEOGRAPH = "\u2e80"


def terms_of(words: pa.Array) -> CodedWords:
    """For each word, itself and its parts: single ideographs, or else runs of four letters."""
    marked = compute.binary_join_element_wise("<", words, ">", "")
    lengths = compute.utf8_length(words).to_numpy()
    is_ideographic = compute.greater_equal(words, _FIRST_IDEOGRAPH).to_numpy(zero_copy_only=False)
    counts = np.where(is_ideographic, lengths, lengths - 1)
    firsts = np.cumsum(lengths + 2) - lengths - 2 + is_ideographic
    letters = "".join([*marked.to_pylist(), " " * _PART_LENGTH]).encode("utf-32-le")
    windows = sliding_window_view(np.frombuffer(letters, "<u4"), _PART_LENGTH)
    parts = windows[np.repeat(firsts, counts) + positions_in_runs(counts)]
    parts[np.repeat(is_ideographic, counts), 1:] = 0
    terms = pa.concat_arrays([marked, pa.array(parts.view(f"<U{_PART_LENGTH}")[:, 0], pa.string())])
    owners = np.append(np.arange(len(words)), np.repeat(np.arange(len(words)), counts))
    return CodedWords.of_runs(terms.take(np.argsort(owners, kind="stable")), counts + 1)


@dataclass(frozen=True)
class TermMatrix:
    """Documents by terms, kept as two factors because their product is several times larger."""

    words: csr_array
    spellings: csr_array

    def __getitem__(self, rows: Ints) -> "TermMatrix":
        return TermMatrix(self.words[rows], self.spellings)

    def times(self, by_term: Floats) -> Floats:
        return self.words @ (self.spellings @ by_term)

    def transposed_times(self, by_document: Floats) -> Floats:
        return self.spellings.T @ (self.words.T @ by_document)

    def column_energy(self) -> Floats:
        """Each term's sum of squares, but for a part that recurs within a document."""
        return self.spellings.power(2).T @ self.words.power(2).sum(axis=0)


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, words: Words) -> "Vocabulary":
        openings = _openings(words)
        terms = terms_of(openings.distinct)
        documents_with = (openings.counts() > 0).sum(axis=0)
        frequency = (terms.counts() > 0).T @ documents_with
        pairs = zip((-frequency).tolist(), terms.spelled, strict=True)
        shared = sorted(pair for pair in pairs if pair[0] < -1)[:MOST_TERMS]
        counts = np.minimum([-count for count, _ in shared], len(words))
        return cls(
            [term for _, term in shared], (1 + np.log(len(words) / counts)).astype(np.float32)
        )

    @cached_property
    def _columns(self) -> dict[str, int]:
        return columns_of(self.terms)

    def weigh(self, words: Words) -> TermMatrix:
        """Sublinear TF-IDF, with rows of about length one."""
        openings = _openings(words)
        # Sorted, so that a row is summed in the same order in any batch.
        order = compute.sort_indices(openings.distinct).to_numpy()
        counts = openings.counts(np.argsort(order))
        counts.data = 1 + np.log(counts.data)
        spellings = count_words(terms_of(openings.distinct.take(order)), self._columns)
        spellings.data = self.idf[spellings.indices]
        lengths = np.sqrt(counts.power(2) @ spellings.power(2).sum(axis=1))
        counts.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(counts.indptr))
        return TermMatrix(counts, spellings)


def _openings(words: Words) -> CodedWords:
    coded = CodedWords.of(words)
    return coded.where(coded.positions < MOST_WORDS)

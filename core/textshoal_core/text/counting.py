"""The words of many texts, coded so that work on a word is done once however often it comes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from textshoal_core.arrays import Bools, Ints

Words = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class CodedWords(Words):
    """Text i has the words `distinct[codes[bounds[i] : bounds[i + 1]]]`."""

    distinct: pa.Array
    codes: Ints
    bounds: Ints

    @classmethod
    def of(cls, texts: Words | pa.Array) -> "CodedWords":
        if isinstance(texts, CodedWords):
            return texts
        lists = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.list_(pa.string()))
        return cls.of_runs(lists.flatten(), lists.value_lengths().to_numpy())

    @classmethod
    def of_runs(cls, words: pa.Array, lengths: Ints) -> "CodedWords":
        coded = words.dictionary_encode()
        return cls(coded.dictionary, coded.indices.to_numpy(), _bounds(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, text: Any) -> Any:
        return [self.spelled[code] for code in self.codes[self.span(text)].tolist()]

    def span(self, text: int) -> slice:
        return slice(self.bounds[text], self.bounds[text + 1])

    @cached_property
    def spelled(self) -> list[str]:
        return self.distinct.to_pylist()

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def positions(self) -> Ints:
        """Each word's place in its text."""
        return positions_in_runs(self.lengths)

    def as_lists(self) -> pa.Array:
        return pa.ListArray.from_arrays(
            self.bounds.astype(np.int32), self.distinct.take(self.codes)
        )

    def among(self, wanted: set[str] | frozenset[str]) -> Bools:
        return np.fromiter(map(wanted.__contains__, self.spelled), bool)[self.codes]

    def where(self, kept: Bools) -> "CodedWords":
        places = np.flatnonzero(kept)
        codes = self.codes[places]
        is_left = np.bincount(codes, minlength=len(self.distinct)) > 0
        new_codes = np.cumsum(is_left, dtype=np.int32) - 1
        bounds = np.searchsorted(places, self.bounds)
        return CodedWords(self.distinct.filter(is_left), new_codes[codes], bounds)

    def take(self, texts: Ints) -> "CodedWords":
        lists = pa.LargeListArray.from_arrays(self.bounds, self.codes).take(texts)
        return CodedWords(self.distinct, lists.values.to_numpy(), lists.offsets.to_numpy())

    def replaced(self, parts: "CodedWords") -> "CodedWords":
        """Each word gives way to its row of `parts`, which may be empty."""
        taken = parts.take(self.codes)
        return CodedWords(parts.distinct, taken.codes, taken.bounds[self.bounds])

    def counts(self, columns: Ints | None = None, width: int | None = None) -> csr_array:
        """Texts by words. `columns` has each distinct word's, or -1 to leave it out."""
        indices = self.codes if columns is None else columns[self.codes]
        known = np.flatnonzero(indices >= 0)
        bounds = np.searchsorted(known, self.bounds).astype(np.int32)
        counts = csr_array(
            (np.ones(len(known), dtype=np.float32), indices[known].astype(np.int32), bounds),
            shape=(len(self), len(self.distinct) if width is None else width),
        )
        counts.sum_duplicates()
        return counts


def count_words(texts: Words | pa.Array, columns: Mapping[str, int]) -> csr_array:
    """A word that has no column is left out."""
    words = CodedWords.of(texts)
    found = np.fromiter(map(columns.get, words.spelled, repeat(-1)), np.int32)
    return words.counts(found, len(columns))


def columns_of(vocabulary: Sequence[str]) -> dict[str, int]:
    return {word: column for column, word in enumerate(vocabulary)}


def positions_in_runs(lengths: Ints) -> Ints:
    return np.arange(lengths.sum()) - np.repeat(_bounds(lengths)[:-1], lengths)


def _bounds(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

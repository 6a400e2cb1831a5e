"""TF-IDF over words and their parts, so that inflected and unseen words still count."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats, Ints
from textshoal_core.text.counting import Words, count_columns, count_words

MOST_TERMS = 30_000
# A text's topic is clear long before this, and the fit's cost stays bounded.
MOST_WORDS = 400
MOST_CHARACTERS = 20_000
_WORDS_REMEMBERED = 2**16
_PART_LENGTH = 4
_FIRST_IDEOGRAPH = "\u2e80"


def terms_of(word: str) -> list[str]:
    """The word and its parts: single ideographs, or else runs of four letters."""
    marked = f"<{word}>"
    if word >= _FIRST_IDEOGRAPH:
        return [marked, *word]
    return [marked, *(marked[at : at + _PART_LENGTH] for at in range(len(word) - 1))]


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
        frequency: Counter[str] = Counter()
        documents_with = Counter(chain.from_iterable(set(row[:MOST_WORDS]) for row in words))
        for word, count in documents_with.items():
            for term in set(terms_of(word)):
                frequency[term] += count
        shared = sorted((-count, term) for term, count in frequency.items() if count > 1)
        terms = [term for _, term in shared[:MOST_TERMS]]
        counts = np.minimum([frequency[term] for term in terms], len(words))
        return cls(terms, (1 + np.log(len(words) / counts)).astype(np.float32))

    @cached_property
    def _columns_of(self) -> Callable[[str], bytes]:
        """A word's terms, as packed column numbers. Most words recur from batch to batch."""
        columns = {term: column for column, term in enumerate(self.terms)}

        @lru_cache(maxsize=_WORDS_REMEMBERED)
        def columns_of(word: str) -> bytes:
            return array(
                "i", [columns[term] for term in terms_of(word) if term in columns]
            ).tobytes()

        return columns_of

    def _spellings(self, words: Sequence[str]) -> csr_array:
        packed = list(map(self._columns_of, words))
        indices = np.frombuffer(bytearray().join(packed), dtype=np.intc)
        bounds = np.cumsum([0, *map(len, packed)]) // indices.itemsize
        return count_columns(indices, bounds, len(self.terms))

    def weigh(self, words: Words) -> TermMatrix:
        """Sublinear TF-IDF, with rows of about length one."""
        words = [row[:MOST_WORDS] for row in words]
        # Sorted, so that a row is summed in the same order in any batch.
        distinct = sorted(set(chain.from_iterable(words)))
        counts = count_words(words, dict(zip(distinct, range(len(distinct)), strict=True)))
        counts.data = 1 + np.log(counts.data)
        spellings = self._spellings(distinct)
        spellings.data = self.idf[spellings.indices]
        lengths = np.sqrt(counts.power(2) @ spellings.power(2).sum(axis=1))
        counts.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(counts.indptr))
        return TermMatrix(counts, spellings)

"""Words to rows of the matrix, from files that every worker memory-maps.

The index holds sorted 64-bit hashes, not words. Among ten million words, a lookup meets a wrong
one less than once in a trillion times.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import compress
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Ints

UNKNOWN = -1
_HASHES = "word_hashes.npy"
_ROWS = "word_rows.npy"


def word_hashes(words: Iterable[str]) -> Ints:
    digests = [blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words]
    return np.frombuffer(b"".join(digests), dtype="<u8")


def write_index(folder: Path, hashes: Ints) -> None:
    """One hash for each row. Of equal words the first wins: files list common ones first."""
    unique, first_rows = np.unique(hashes, return_index=True)
    np.save(folder / _HASHES, unique)
    np.save(folder / _ROWS, first_rows.astype(np.int32))


class WordIndex:
    def __init__(self, folder: Path) -> None:
        self._hashes = np.load(folder / _HASHES, mmap_mode="r")
        self._rows = np.load(folder / _ROWS, mmap_mode="r")

    def rows(self, words: Iterable[str]) -> Ints:
        """Each word's row, or `UNKNOWN`."""
        hashes = word_hashes(words)
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return np.where(self._hashes[places] == hashes, self._rows[places], UNKNOWN)

    def lacking(self, words: Sequence[str]) -> list[str]:
        return list(compress(words, self.rows(words) == UNKNOWN))

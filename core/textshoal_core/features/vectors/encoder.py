"""Texts to pooled word vectors."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.pooling import pool
from textshoal_core.features.vectors.index import UNKNOWN, WordIndex
from textshoal_core.text.counting import CodedWords
from textshoal_core.text.dictionary import ALL_HAN
from textshoal_core.text.words import shared_tokeniser

MATRIX = "vectors.f32"
NUMBER_TYPE = np.dtype("<f4")
# A longer text is read at its start and its end.
MAX_WORDS = 20_000
# So many words' vectors stay in the processor's cache while they are pooled.
_WORDS_A_GROUP = 2000


class VectorsEncoder:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.width: int = manifest["width"]
        self._pooling = manifest["pooling"]
        self._unknown_row: int | None = (
            manifest["unknown_row"] if manifest["oov"] == "unk" else None
        )
        self._tokeniser = shared_tokeniser(*manifest["user_dict"])
        self._index = WordIndex(folder)
        self._matrix = np.asarray(np.memmap(folder / MATRIX, NUMBER_TYPE, "r")).reshape(
            -1, self.width
        )

    def encode(self, texts: Sequence[str]) -> Floats:
        words = self._spelled_out(_ends(self._tokeniser.content_words_of(texts)))
        rows = self._index.rows(words.spelled)[words.codes]
        owners = np.repeat(np.arange(len(texts)), words.lengths)
        used = rows != UNKNOWN
        if self._unknown_row is not None:
            rows[~used] = self._unknown_row
            # Unknown words alone say nothing, and would all gather in one cluster.
            used = np.isin(owners, owners[used])
        return unit_rows(self._pooled(rows[used], np.bincount(owners[used], minlength=len(texts))))

    def _spelled_out(self, words: CodedWords) -> CodedWords:
        """An unknown Chinese word gives way to its known characters."""
        unknown = set(filter(ALL_HAN.match, self._index.lacking(words.spelled)))
        if not unknown:
            return words
        missing = dict.fromkeys(map(ord, self._index.lacking(list(set("".join(unknown))))))
        parts = [
            (list(word.translate(missing)) or [word]) if word in unknown else [word]
            for word in words.spelled
        ]
        return words.replaced(CodedWords.of(parts))

    def _pooled(self, rows: Ints, lengths: Ints) -> Floats:
        bounds = np.cumsum([0, *lengths])
        firsts = np.unique(bounds[:-1] // _WORDS_A_GROUP, return_index=True)[1]
        pooled = np.empty((len(lengths), self.width), dtype=np.float32)
        for first, end in pairwise([*firsts, len(lengths)]):
            vectors = self._matrix[rows[bounds[first] : bounds[end]]]
            pooled[first:end] = pool(vectors, lengths[first:end], self._pooling)
        return pooled


def _ends(words: CodedWords) -> CodedWords:
    if words.lengths.max(initial=0) <= MAX_WORDS:
        return words
    before = words.positions
    after = np.repeat(words.lengths, words.lengths) - 1 - before
    return words.where(np.minimum(before, after) < MAX_WORDS // 2)

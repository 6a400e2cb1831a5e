"""Texts to pooled word vectors."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, unit_rows
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.pooling import pool
from textshoal_core.features.vectors.index import UNKNOWN, WordIndex
from textshoal_core.text.dictionary import ALL_HAN
from textshoal_core.text.words import shared_tokeniser

MATRIX = "vectors.f32"
NUMBER_TYPE = np.dtype("<f4")
# A longer text is read at its start and its end. With the next limit, this bounds memory.
MAX_WORDS = 20_000
_WORDS_A_GROUP = 20_000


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
        empty = np.zeros((0, self.width), dtype=np.float32)
        return unit_rows(np.concatenate([empty, *map(self._pooled, self._word_groups(texts))]))

    def _word_groups(self, texts: Sequence[str]) -> Iterator[list[list[str]]]:
        group, size = [], 0
        for words in self._tokeniser.content_words_of(texts):
            if len(words) > MAX_WORDS:
                words = words[: MAX_WORDS // 2] + words[-MAX_WORDS // 2 :]
            group.append(words)
            size += len(words)
            if size >= _WORDS_A_GROUP:
                yield group
                group, size = [], 0
        if group:
            yield group

    def _pooled(self, texts: list[list[str]]) -> Floats:
        rows_of = self._rows_of(list(set(chain.from_iterable(texts))))
        by_text = [[row for word in words for row in rows_of[word]] for words in texts]
        rows = np.fromiter(chain.from_iterable(by_text), dtype=np.int64)
        owners = np.repeat(np.arange(len(texts)), [len(each) for each in by_text])
        used = rows != UNKNOWN
        if self._unknown_row is not None:
            rows[~used] = self._unknown_row
            # Unknown words alone say nothing, and would all gather in one cluster.
            used = np.isin(owners, owners[used])
        lengths = np.bincount(owners[used], minlength=len(texts))
        return pool(self._matrix[rows[used]], lengths, self._pooling)

    def _rows_of(self, words: list[str]) -> dict[str, list[int]]:
        """An unknown Chinese word has the rows of its known characters."""
        rows = {word: [row] for word, row in self._look_up(words).items()}
        spelled = [word for word in words if rows[word] == [UNKNOWN] and ALL_HAN.match(word)]
        characters = self._look_up(list(set("".join(spelled))))
        for word in spelled:
            known = [characters[each] for each in word if characters[each] != UNKNOWN]
            rows[word] = known or [UNKNOWN]
        return rows

    def _look_up(self, words: list[str]) -> dict[str, int]:
        return dict(zip(words, self._index.rows(words).tolist(), strict=True))

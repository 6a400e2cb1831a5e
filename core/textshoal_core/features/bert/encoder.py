"""Texts to pooled BERT vectors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tokenizers

from textshoal_core.arrays import Floats, unit_rows
from textshoal_core.features.bert.scripts import is_readable
from textshoal_core.features.bert.session import TokenModel
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.pooling import pool, weighted_means

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
# A call's activations should fit the processor's second-level cache.
_TOKENS_A_CALL = 320
# Generous, so that trimming a huge text before it is tokenised drops no token that we read.
_CHARACTERS_A_TOKEN = 24


class BertEncoder:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.width: int = manifest["width"]
        self._pooling = manifest["pooling"]
        self._scripts = frozenset(manifest["scripts"])
        self._max_tokens: int = manifest["max_tokens"]
        self._window: int = min(manifest["window"], self._max_tokens)
        self._model = TokenModel(folder / GRAPH)
        self._tokenizer = load_tokenizer(folder / TOKENIZER)
        self._opening, self._closing = _special_tokens(self._tokenizer)

    def encode(self, texts: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        windows_by_text = [self._windows(text) for text in rows]
        windows = [window for each in windows_by_text for window in each]
        pooled = np.empty((len(windows), self.width), dtype=np.float32)
        for group in _equal_length_groups(windows):
            tokens = self._model(np.array([windows[index] for index in group], dtype=np.int64))
            lengths = np.full(len(group), tokens.shape[1])
            pooled[group] = pool(tokens.reshape(-1, self.width), lengths, self._pooling)
        counts = np.array([len(each) for each in windows_by_text], dtype=int)
        if self._pooling == "max":
            vectors = pool(pooled, counts, "max")
        else:
            sizes = np.array([len(window) for window in windows], dtype=np.float32)
            vectors = weighted_means(pooled, counts, sizes)
        return unit_rows(vectors)[[rows[text] for text in texts]]

    def _windows(self, text: str) -> list[list[int]]:
        reach = self._max_tokens * _CHARACTERS_A_TOKEN
        if len(text) > 2 * reach:
            text = f"{text[:reach]} {text[-reach:]}"
        if not is_readable(text, self._scripts):
            return []
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        specials = len(self._opening) + len(self._closing)
        spans = split_windows(ids, self._window - specials, self._max_tokens - specials)
        return [self._opening + span + self._closing for span in spans]


def split_windows(ids: list[int], window: int, limit: int) -> list[list[int]]:
    """Windows over at most `limit` tokens. If there are several, the last reads the text's end."""
    if len(ids) > limit > window:
        last = limit % window or window
        ids = ids[: limit - last] + ids[-last:]
    ids = ids[:limit]
    return [ids[start : start + window] for start in range(0, len(ids), window)]


def load_tokenizer(path: Path) -> tokenizers.CompiledTokenizer:
    tokenizers.set_max_threads(1)
    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.padding = None
    tokenizer.truncation = None
    return tokenizer.compile()


def _special_tokens(tokenizer: tokenizers.CompiledTokenizer) -> tuple[list[int], list[int]]:
    bare = tokenizer.encode("a", add_special_tokens=False).ids
    wrapped = tokenizer.encode("a").ids
    start = wrapped.index(bare[0])
    return wrapped[:start], wrapped[start + len(bare) :]


def _equal_length_groups(windows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Padding would cost time and change a vector's last bits, so only equals share a call."""
    by_length = defaultdict(list)
    for index, window in enumerate(windows):
        by_length[len(window)].append(index)
    for length, indexes in by_length.items():
        size = max(1, _TOKENS_A_CALL // length)
        for start in range(0, len(indexes), size):
            yield indexes[start : start + size]

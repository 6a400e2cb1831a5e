"""Texts to pooled BERT vectors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, unit_rows
from textshoal_core.features.bert.session import TokenModel
from textshoal_core.features.bert.windows import Windower
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.pooling import pool, weighted_means

GRAPH = "model.onnx"
# A call's activations should fit the processor's second-level cache.
_TOKENS_A_CALL = 320


class BertEncoder:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.width: int = manifest["width"]
        self._pooling = manifest["pooling"]
        self._model = TokenModel(folder / GRAPH)
        self._windower = Windower(folder)

    def encode(self, texts: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        windows_by_text = [self._windower.token_ids(text) for text in rows]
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


def _equal_length_groups(windows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Padding would cost time and change a vector's last bits, so only equals share a call."""
    by_length = defaultdict(list)
    for index, window in enumerate(windows):
        by_length[len(window)].append(index)
    for length, indexes in by_length.items():
        size = max(1, _TOKENS_A_CALL // length)
        for start in range(0, len(indexes), size):
            yield indexes[start : start + size]

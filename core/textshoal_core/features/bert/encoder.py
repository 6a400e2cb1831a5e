"""Texts to pooled BERT vectors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.features.bert.session import GRAPH, GraphBert
from textshoal_core.features.bert.windows import Windower
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.pooling import pool, weighted_means

# A call's activations should fit the processor's second-level cache.
_TOKENS_A_CALL = 320


class BertEncoder:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.width: int = manifest["width"]
        self._pooling = manifest["pooling"]
        self._model = load_model(folder)
        self._windower = Windower(folder)

    def encode(self, texts: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        windows_by_text = [self._windower.token_ids(text) for text in rows]
        windows = [window for each in windows_by_text for window in each]
        pooled = np.empty((len(windows), self.width), dtype=np.float32)
        sizes = np.array([len(window) for window in windows], dtype=int)
        for call in _calls(sizes):
            tokens = self._model([windows[index] for index in call])
            pooled[call] = pool(tokens, sizes[call], self._pooling)
        counts = np.array([len(each) for each in windows_by_text], dtype=int)
        if self._pooling == "max":
            vectors = pool(pooled, counts, "max")
        else:
            vectors = weighted_means(pooled, counts, sizes.astype(np.float32))
        return unit_rows(vectors)[[rows[text] for text in texts]]


def load_model(folder: Path) -> Callable[[Sequence[list[int]]], Floats]:
    if (folder / GRAPH).exists():
        return GraphBert(folder)
    # Numba is slow to import, and no other model needs it.
    from textshoal_core.features.bert.fused import FusedBert

    return FusedBert(folder)


def _calls(sizes: Ints) -> list[Ints]:
    """The windows that go into each call, from the shortest to the longest."""
    order = np.argsort(sizes, kind="stable")
    numbers = np.cumsum(sizes[order]) // _TOKENS_A_CALL
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(order) else []

"""A plain BERT in int8: ONNX Runtime multiplies, and kernels.py does all the rest.

As one graph, the same model spends as long again on passes over its activations, and texts of
different lengths cannot share a call without padding.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.features.bert import kernels
from textshoal_core.features.bert.session import open_session

WORDS = "words.npy"
CONSTANTS = "constants.npz"


def product_file(folder: Path, number: int) -> Path:
    return folder / f"product-{number}.onnx"


class FusedBert:
    def __init__(self, folder: Path) -> None:
        # Mapped, so that workers share one copy.
        self._words = np.asarray(np.load(folder / WORDS, mmap_mode="r"))
        with np.load(folder / CONSTANTS) as saved:
            self._positions, self._norms = saved["positions"], saved["norms"]
            self._heads, self._epsilon = int(saved["heads"]), float(saved["epsilon"])
            numbers = range(2 * (len(self._norms) - 1))
            self._columns = [saved[f"arr_{number}"] for number in numbers]
        self._products = [open_session(product_file(folder, number)) for number in numbers]

    def __call__(self, windows: Sequence[list[int]]) -> Floats:
        """One vector for each token, window after window."""
        lengths = np.array([len(window) for window in windows])
        positions = np.concatenate([self._positions[:length] for length in lengths])
        hidden = self._words[np.concatenate(windows)] + positions
        ranges = np.empty((len(hidden), 2), dtype=np.float32)
        products, norms = zip(self._products, self._columns, strict=True), iter(self._norms)

        def times_next_matrix(codes: Ints) -> tuple[Ints, Floats, Floats]:
            product, columns = next(products)
            return product.run(["sums"], {"codes": codes})[0], ranges, columns

        def normalised() -> Ints:
            return kernels.normalise(hidden, ranges, next(norms), self._epsilon)

        codes = normalised()
        for _layer in range(len(self._norms) // 2):
            attended = kernels.attend(*times_next_matrix(codes), lengths, self._heads)
            kernels.add(*times_next_matrix(attended), hidden)
            activated = kernels.activate(*times_next_matrix(normalised()))
            kernels.add(*times_next_matrix(activated), hidden)
            codes = normalised()
        return hidden

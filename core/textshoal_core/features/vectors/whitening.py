"""Word vectors share a few strong directions that say little about topic; this evens them out.

The mean and covariance are those of running text, not of the word list: each word weighs what
Zipf's law gives its rank in the file. They come from the file alone, so a text's vector still
depends on nothing but the text.
"""

import numpy as np

from textshoal_core.arrays import Floats

# With fewer words, a covariance is mostly noise, and whitening would amplify it.
_FEWEST_WORDS = 1000
_FEWEST_WORDS_A_DIMENSION = 10
# Stretches no direction more than ten times as much as the strongest.
_VARIANCE_FLOOR = 0.01
_ZIPF_SHIFT = 2.7


class Whitening:
    """Shown every block of a file in order, it can then whiten them."""

    def __init__(self, width: int) -> None:
        self.words = 0
        self._weight = 0.0
        self._sum = np.zeros(width)
        self._products = np.zeros((width, width))

    def add(self, vectors: Floats) -> None:
        weights = 1 / (np.arange(self.words, self.words + len(vectors)) + _ZIPF_SHIFT)
        weighted = vectors * weights[:, None]
        self.words += len(vectors)
        self._weight += weights.sum()
        self._sum += weighted.sum(axis=0)
        self._products += weighted.T @ vectors

    def centre_and_matrix(self) -> tuple[Floats, Floats] | None:
        """`(vectors - centre) @ matrix` is white. None if the file is too small to tell."""
        if self.words < max(_FEWEST_WORDS, _FEWEST_WORDS_A_DIMENSION * len(self._sum)):
            return None
        centre = self._sum / self._weight
        variances, axes = np.linalg.eigh(self._products / self._weight - np.outer(centre, centre))
        if variances.max() <= 0:
            return None
        spreads = np.sqrt(variances.clip(min=_VARIANCE_FLOOR * variances.max()))
        # Turning back to the file's own axes keeps max pooling meaningful.
        matrix = (axes / spreads) @ axes.T
        # At this scale the affinities of attention pooling are about the size of cosines.
        return centre, matrix / len(centre) ** 0.25

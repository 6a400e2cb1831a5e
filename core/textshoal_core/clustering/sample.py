"""The distinct documents that a fit works on."""

from dataclasses import dataclass

import numpy as np

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.metrics import cluster_means
from textshoal_core.clustering.terms import TermMatrix


@dataclass(frozen=True)
class Sample:
    """`numbers` are weighed already; `copies` counts how often each document occurred."""

    embeddings: Floats
    terms: TermMatrix
    numbers: Floats
    copies: Ints

    def __len__(self) -> int:
        return len(self.copies)

    def __getitem__(self, rows: Ints) -> "Sample":
        return Sample(
            self.embeddings[rows], self.terms[rows], self.numbers[rows], self.copies[rows]
        )

    @property
    def spherical(self) -> bool:
        return not self.numbers.size

    def centres(self, features: Floats, labels: Ints) -> Floats:
        copies = self.copies[:, None].astype(np.float32)
        means = cluster_means(features * copies, labels) / cluster_means(copies, labels)
        return unit_rows(means) if self.spherical else means

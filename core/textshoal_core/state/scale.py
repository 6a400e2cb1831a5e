"""The measure of a feature space, so that no rule depends on one family's distances."""

from dataclasses import dataclass, field

import numpy as np

from textshoal_core.arrays import Floats, unit_rows


@dataclass(frozen=True)
class Scale:
    """A misfit is a squared distance from a centre, in radii: past 1, a document is an outlier.

    A model gives the usual `radius`, and its members show the `usual_misfit`. Without one, the
    radius follows from the `mean` and `mean_square` of the stream's vectors. Either way, the
    averages rest on `measured` documents.
    """

    spherical: bool
    radius: float | None = None
    usual_misfit: float = 0.65
    mean: list[float] = field(default_factory=list)
    mean_square: float = 0
    measured: int = 0

    @property
    def trained(self) -> bool:
        return self.radius is not None

    def directions(self, means: Floats) -> Floats:
        """The centres that these means stand for."""
        return unit_rows(means) if self.spherical else means

    def packed(self, vectors: Floats) -> Floats:
        """As they are saved. Unit vectors lose nothing that matters in half precision."""
        return vectors.astype(np.float16 if self.spherical else np.float32, copy=False)

    def rounded(self, vectors: Floats) -> Floats:
        """As they come back, so that a reloaded state goes on exactly as the original."""
        return self.packed(vectors).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Fringe:
    """The worst-fitting vectors among `documents` training documents.

    They show which stray groups were already there when the model chose its clusters.
    """

    vectors: Floats
    documents: int = 0

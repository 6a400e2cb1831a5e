import io
from typing import Any, Self

import numpy as np
import pyarrow as pa

from textshoal_core.arrays import to_matrix
from textshoal_core.clustering.centres import NO_CLUSTER, Centres
from textshoal_core.location import Location
from textshoal_core.stages.base import FILES, ArrowStage, parameter
from textshoal_core.store.columns import VERDICTS

_CENTRES = "centres.npz"


class ClusterAssigner(ArrowStage):
    """The k-means model: each document's nearest centre, its score, and if it is an outlier."""

    inputCol = parameter("inputCol", "a vector, or an array of floats")
    defaults = {"inputCol": "features"}

    def __init__(self, centres: Centres | None = None, **parameters: Any) -> None:
        super().__init__(**parameters)
        self._centres = centres

    @property
    def centres(self) -> Centres:
        if self._centres is None:
            raise ValueError("ClusterAssigner needs centres.")
        return self._centres

    def outputs(self) -> pa.Schema:
        return VERDICTS

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        verdicts = self.centres.assign(to_matrix(columns[0], self.centres.vectors.shape[1]))
        return [
            pa.array(verdicts.nearest, pa.int64(), mask=verdicts.is_outlier),
            pa.array(verdicts.nearest, pa.int64(), mask=verdicts.nearest == NO_CLUSTER),
            pa.array(verdicts.score, pa.float64()),
            pa.array(verdicts.is_outlier),
        ]

    def save_files(self, saved: Location) -> None:
        content = io.BytesIO()
        np.savez(content, **vars(self.centres))
        (saved / FILES / _CENTRES).write(content.getvalue())

    @classmethod
    def from_files(cls, saved: Location) -> Self:
        with np.load(io.BytesIO((saved / FILES / _CENTRES).read())) as arrays:
            return cls(Centres(**{**arrays, "spherical": bool(arrays["spherical"])}))

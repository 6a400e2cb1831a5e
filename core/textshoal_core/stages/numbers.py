import numpy as np
import pyarrow as pa

from textshoal_core.arrays import VECTOR_TYPE, Floats, to_column
from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import parse_number
from textshoal_core.stages.base import ArrowStage, parameter

# In standard deviations. Past this a value is an outlier either way, and would overflow a float.
_FURTHEST = 1e6


class NumberScaler(ArrowStage):
    """Casts, fills and standardises numeric columns into one array, dense and of one width."""

    inputCols = parameter("inputCols", "columns of numbers, or one array of them")
    outputCol = parameter("outputCol", "the scaled numbers")
    fills = parameter("fills", "for each column, what a missing value becomes; none leaves NaN")
    means = parameter("means", "each column's mean in training")
    deviations = parameter("deviations", "each column's standard deviation in training")
    defaults = {"outputCol": "scaled_numbers", "fills": []}

    def inputs(self) -> list[str]:
        return self.getOrDefault(self.inputCols)

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), VECTOR_TYPE)])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        means, deviations = self.getOrDefault(self.means), self.getOrDefault(self.deviations)
        if pa.types.is_list(columns[0].type):
            missing = [np.nan] * len(means)
            rows = [row or missing for row in columns[0].to_pylist()]
            numbers = np.array(rows, dtype=np.float64).reshape(-1, len(means))
        else:
            numbers = np.column_stack(list(map(_parse_column, self.inputs(), columns)))
        if fills := self.getOrDefault(self.fills):
            numbers = np.where(np.isnan(numbers), fills, numbers)
        return [to_column(((numbers - means) / deviations).clip(-_FURTHEST, _FURTHEST))]


def _parse_column(name: str, column: pa.Array) -> Floats:
    try:
        return np.array([parse_number(value) for value in column.to_pylist()], dtype=np.float64)
    except ValueError as error:
        raise TextshoalError(f"Column {name}: {error}") from None

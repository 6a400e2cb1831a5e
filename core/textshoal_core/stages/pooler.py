import pyarrow as pa
from pyspark.sql import DataFrame

from textshoal_core.arrays import VECTOR_TYPE, to_column, to_matrix, unit_rows
from textshoal_core.errors import TextshoalError
from textshoal_core.features.pooling import pool
from textshoal_core.stages.base import ArrowStage, parameter


class VectorPooler(ArrowStage):
    """One dense vector from an array of vectors, such as Spark NLP's EmbeddingsFinisher gives.

    Spark's KMeans takes the result as it is. An empty or null array gives a zero vector.
    """

    inputCol = parameter("inputCol", "an array of vectors, or of arrays of numbers")
    outputCol = parameter("outputCol", "the pooled vector")
    width = parameter("width", "length of each vector, needed for rows that have none")
    pooling = parameter("pooling", "mean, max, cls (the first vector) or attention")
    normalise = parameter("normalise", "scale the result to length one")
    defaults = {"outputCol": "embedding", "pooling": "mean", "normalise": True}

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), VECTOR_TYPE)])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        rows = columns[0].cast(pa.list_(VECTOR_TYPE))
        vectors = to_matrix(rows.flatten(), self.getOrDefault(self.width))
        lengths = rows.value_lengths().fill_null(0).to_numpy()
        pooled = pool(vectors, lengths, self.getOrDefault(self.pooling))
        return [to_column(unit_rows(pooled) if self.getOrDefault(self.normalise) else pooled)]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        if not self.isDefined(self.width):
            raise TextshoalError("VectorPooler needs the vectors' length, such as width=384.")
        return super()._transform(dataset)

"""What our stages share: NumPy maths behind Arrow, and files saved beside the parameters."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from pyspark import SparkContext
from pyspark.ml import Transformer
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.param import Param, Params
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLWritable,
)
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ArrayType

from textshoal_core.arrays import VECTOR_TYPE
from textshoal_core.location import Location
from textshoal_core.runtime.hadoop import qualified
from textshoal_core.stages.bundle import Bundle, Loaded

FILES = "data"


def parameter(name: str, doc: str) -> Param:
    return Param(Params._dummy(), name, doc)


class ArrowStage(Transformer, MLWritable, MLReadable):
    """A stage whose work is `compute`, which runs the same with Spark and without."""

    defaults: Mapping[str, Any] = {}

    def __init__(self, folder: Path | str | None = None, **parameters: Any) -> None:
        super().__init__()
        self.bundle = Bundle.of(folder) if folder else None
        self._setDefault(**self.defaults)
        self._set(**parameters)

    def inputs(self) -> list[str]:
        return [self.getOrDefault("inputCol")]

    def outputs(self) -> pa.Schema:
        raise NotImplementedError

    def compute(self, *columns: pa.Array) -> Sequence[pa.Array]:
        """The outputs, from one array for each of the inputs."""
        raise NotImplementedError

    def loaded(self, loader: Callable[[Path], Loaded]) -> Loaded:
        if self.bundle is None:
            raise ValueError(f"{type(self).__name__} needs the folder that holds its files.")
        return self.bundle.load(loader)

    def with_parameters(self, **parameters: Any) -> Self:
        return self.copy({self.getParam(name): value for name, value in parameters.items()})

    def for_executors(self, context: SparkContext) -> Self:
        stage = self.copy()
        stage.bundle = self.bundle and self.bundle.for_executors(context)
        return stage

    def _transform(self, dataset: DataFrame) -> DataFrame:
        stage, outputs = self.for_executors(dataset.sparkSession.sparkContext), self.outputs()

        def compute(rows: pd.DataFrame) -> pd.DataFrame:
            columns = pa.RecordBatch.from_pandas(rows, preserve_index=False).columns
            return pa.table(list(stage.compute(*columns)), schema=outputs).to_pandas()

        inputs = [_as_arrow(dataset, name).alias(str(i)) for i, name in enumerate(self.inputs())]
        udf = functions.pandas_udf(compute, from_arrow_schema(outputs))  # type: ignore[call-overload]
        computed = dataset.withColumn(self.uid, udf(functions.struct(*inputs)))
        results = {name: computed[self.uid][name] for name in outputs.names}
        # Spark's own estimators refuse an array that may hold nulls.
        vectors = (field.name for field in outputs if field.type == VECTOR_TYPE)
        results |= {name: array_to_vector(results[name]) for name in vectors}
        return computed.withColumns(results).drop(self.uid)

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)  # type: ignore[arg-type]

    def save_files(self, saved: Location) -> None:
        if self.bundle:
            Location.of(self.bundle.folder).copy_to(saved / FILES)

    @classmethod
    def from_files(cls, saved: Location) -> Self:
        return cls((saved / FILES).on_disk() if (saved / FILES).exists() else None)

    @classmethod
    def restore(cls, metadata: dict[str, Any], saved: Location) -> Self:
        """The stage that was saved in this folder. Needs no JVM."""
        stage = cls.from_files(saved)
        stage._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        return stage


def _as_arrow(dataset: DataFrame, name: str) -> Column:
    """The column in a type that Arrow carries. A name with dots may also be a nested field."""
    is_literal = name.lower() in (column.lower() for column in dataset.columns)
    column = functions.col("`{}`".format(name.replace("`", "``")) if is_literal else name)
    kind = dataset.select(column).schema[0].dataType
    if isinstance(kind, VectorUDT):
        return _vector_as_array(column)
    if isinstance(kind, ArrayType):
        nested = isinstance(kind.elementType, VectorUDT)
        return functions.transform(column, _vector_as_array) if nested else column
    return column.cast("string")


def _vector_as_array(vector: Column) -> Column:
    return functions.when(vector.isNotNull(), vector_to_array(vector, "float32"))


def save_metadata(
    instance: Params, context: SparkContext, folder: Location, parameters: Any = None
) -> None:
    """Spark's own writer starts a Python worker to save this one line."""
    metadata = DefaultParamsWriter._get_metadata_to_save(instance, context, paramMap=parameters)
    (folder / "metadata" / "part-00000").write(f"{metadata}\n".encode())


class _Writer(DefaultParamsWriter):
    instance: ArrowStage

    def saveImpl(self, path: str) -> None:
        folder = qualified(self.sparkSession, path)
        save_metadata(self.instance, self.sc, folder)
        self.instance.save_files(folder)


class _Reader(DefaultParamsReader):
    def load(self, path: str) -> Any:
        metadata = self.loadMetadata(path, self.sc)
        return self.cls.restore(metadata, qualified(self.sparkSession, path))  # type: ignore[attr-defined]

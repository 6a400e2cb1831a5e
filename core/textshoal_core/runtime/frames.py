"""Arrow batches into and out of Spark frames."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from textshoal_core.location import Location

_ROWS_AT_ONCE = 2048
_BYTES_AT_ONCE = 4 * 2**20

BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return to_arrow_schema(frame.schema)


def collect(frame: DataFrame) -> pa.Table:
    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else arrow_schema(frame).empty_table()


def distribute(spark: SparkSession, table: pa.Table) -> DataFrame:
    schema = from_arrow_schema(table.schema)
    if not table.num_rows:
        # Spark would make an empty frame through a Python task.
        nothing = spark.range(0, numPartitions=1)
        return nothing.selectExpr(
            *(f"CAST(NULL AS {field.dataType.simpleString()}) `{field.name}`" for field in schema)
        )
    return spark.createDataFrame(table.to_pandas(integer_object_nulls=True), schema)


def map_batches(frame: DataFrame, function: BatchFunction, schema: pa.Schema) -> DataFrame:
    """Run `function` on executors and keep the columns of `schema`.

    Spark matches the result by position and never casts it, so both happen here.
    """

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in _gathered(batches):
            rows = max(1, batch.num_rows * 2 * _BYTES_AT_ONCE // max(batch.nbytes, 1))
            for start in range(0, batch.num_rows, rows):
                yield function(batch.slice(start, rows)).select(schema.names).cast(schema)

    return frame.mapInArrow(run, from_arrow_schema(schema))


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join small batches. Spark can bound them only by rows, however short the rows turn out."""
    waiting, rows, size = [], 0, 0
    for batch in batches:
        waiting.append(batch)
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
        if rows >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield pa.concat_batches(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.concat_batches(waiting)


def write_vectors(frame: DataFrame, folder: Location) -> None:
    """Floats neither repeat nor compress, and small row groups keep a task's memory small."""
    options = {"parquet.enable.dictionary": "false", "parquet.block.size": str(16 * 2**20)}
    frame.write.options(**options).parquet(folder.for_spark, compression="none")


def start_python_workers(spark: SparkSession) -> None:
    """In the background, because their imports take a second or two that nothing else can hide."""

    def run() -> None:
        # A session that has ended meanwhile needs none, and real work meets any other fault too.
        with suppress(Exception):
            spark.range(1, numPartitions=1).mapInArrow(iter, "id long").count()

    threading.Thread(target=run, daemon=True).start()

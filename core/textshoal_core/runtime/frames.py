"""Arrow batches into and out of Spark frames."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from textshoal_core.location import Location

# The driver handles rows of up to this size itself, which spares them a Spark job.
DRIVER_BYTES = 48 * 2**20
_ROWS_AT_ONCE = 2048
_BYTES_AT_ONCE = 4 * 2**20

BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]
# Few rows are best handled where they are, on the driver. Many stay on executors.
Rows: TypeAlias = pa.Table | DataFrame


def arrow_schema(rows: Rows) -> pa.Schema:
    return to_arrow_schema(rows.schema) if isinstance(rows, DataFrame) else rows.schema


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
    return frame.mapInArrow(
        lambda batches: _mapped(function, schema, _gathered(batches)), from_arrow_schema(schema)
    )


def map_rows(rows: Rows, function: BatchFunction, schema: pa.Schema) -> Rows:
    if isinstance(rows, DataFrame):
        return map_batches(rows, function, schema)
    return pa.Table.from_batches(_mapped(function, schema, rows.to_batches()), schema)


def _mapped(
    function: BatchFunction, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        rows = max(1, batch.num_rows * 2 * _BYTES_AT_ONCE // max(batch.nbytes, 1))
        for start in range(0, batch.num_rows, rows):
            yield function(batch.slice(start, rows)).select(schema.names).cast(schema)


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


def write_plain(rows: Rows, folder: Location) -> None:
    """Working files. Vectors do not compress, and a dictionary would hide the rows' true size."""
    if isinstance(rows, DataFrame):
        # Small row groups keep a task's memory small.
        options = {"parquet.enable.dictionary": "false", "parquet.block.size": str(16 * 2**20)}
        rows.write.options(**options).parquet(folder.for_spark, compression="none")
    else:
        content = pa.BufferOutputStream()
        parquet.write_table(rows, content, use_dictionary=False, compression="none")
        (folder / "rows.parquet").write(content.getvalue().to_pybytes())


def read_plain(spark: SparkSession, folder: Location) -> Rows:
    """What `write_plain` wrote: on the driver if it is small."""
    system, path = folder.arrow
    names = [file.name for file in folder.children() if file.name.endswith(".parquet")]
    files = [parquet.ParquetFile(f"{path}/{name}", filesystem=system) for name in names]
    groups = [file.metadata.row_group(at) for file in files for at in range(file.num_row_groups)]
    if sum(group.total_byte_size for group in groups) > DRIVER_BYTES:
        return spark.read.parquet(folder.for_spark)
    return pa.concat_tables(file.read() for file in files)


def start_python_workers(spark: SparkSession) -> None:
    """In the background, because their imports take a second or two that nothing else can hide."""

    def run() -> None:
        # A session that has ended meanwhile needs none, and real work meets any other fault too.
        with suppress(Exception):
            spark.range(1, numPartitions=1).mapInArrow(iter, "id long").count()

    threading.Thread(target=run, daemon=True).start()

"""Inputs as a frame of documents: the reader's columns, and `_row` for their order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from textshoal_core.location import Location, is_remote
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.documents import documents_from_arrow, read_documents
from textshoal_core.reading.tables import needed_fields
from textshoal_core.runtime.frames import map_batches
from textshoal_core.runtime.hadoop import listing
from textshoal_core.runtime.inputs import local_inputs
from textshoal_core.settings import SparkSettings
from textshoal_core.store.layout import Store

DOCUMENTS = Columns().schema.append(pa.field("_row", pa.int64()))
_ROWS_AN_INPUT = 2**52


@contextmanager
def read_corpus(
    spark: SparkSession, store: Store, inputs: Sequence[str], columns: Columns, encoding: str
) -> Iterator[DataFrame]:
    """Executors read tables at a URI. Files stream through the driver, into Parquet for them."""
    spool = store.new_staging()
    try:
        frames: list[DataFrame] = []
        for table_format, group in groupby(inputs, lambda given: _table_format(spark, given)):
            for part in ([each] for each in group) if table_format else [list(group)]:
                first_row = len(frames) * _ROWS_AN_INPUT
                frames.append(
                    _table(spark, part[0], table_format, columns, first_row)
                    if table_format
                    else _spooled(spark, part, columns, encoding, spool / first_row, first_row)
                )
        yield reduce(DataFrame.union, frames)
    finally:
        spool.delete()


def _table_format(spark: SparkSession, given: str) -> str | None:
    names = listing(spark, given) if is_remote(given) else []
    if "_delta_log" in names:
        return "delta"
    return "parquet" if any(name.endswith(".parquet") for name in names) else None


def _table(
    spark: SparkSession, uri: str, table_format: str, columns: Columns, first_row: int
) -> DataFrame:
    table = spark.read.load(Location.of(uri).for_spark, table_format)
    return _documents_of(table, columns, Location.of(uri).name, first_row)


@contextmanager
def read_frame(
    spark: SparkSession, store: Store, frame: DataFrame, columns: Columns
) -> Iterator[DataFrame]:
    """A frame of any session. It is written down first, so that it is computed only once."""
    spool = store.new_staging()
    try:
        _needed(frame, columns, "data").write.parquet(spool.for_spark)
        yield _documents_of(spark.read.parquet(spool.for_spark), columns, "data", 0)
    finally:
        spool.delete()


def _needed(table: DataFrame, columns: Columns, source: str) -> DataFrame:
    return table.select(*(f"`{name}`" for name in needed_fields(columns, table.columns, source)))


def _documents_of(table: DataFrame, columns: Columns, source: str, first_row: int) -> DataFrame:
    row = functions.monotonically_increasing_id()
    numbered = _needed(table, columns, source).withColumn("_row", row)

    def to_documents(batch: pa.RecordBatch) -> pa.RecordBatch:
        first = batch["_row"][0].as_py()
        documents = documents_from_arrow(batch, columns, source, first + 1)
        return _numbered(documents, first_row + first)

    return map_batches(numbered, to_documents, DOCUMENTS)


def _spooled(
    spark: SparkSession,
    inputs: Sequence[str],
    columns: Columns,
    encoding: str,
    spool: Location,
    first_row: int,
) -> DataFrame:
    (spool / "_started").write(b"")
    system, path = (spool / "documents.parquet").arrow
    with (
        local_inputs(inputs, SparkSettings()) as paths,
        parquet.ParquetWriter(path, DOCUMENTS, system, write_statistics=False) as writer,
    ):
        for batch in read_documents(paths, columns, encoding):
            writer.write(_numbered(batch, first_row))
            first_row += batch.num_rows
    return spark.read.schema(from_arrow_schema(DOCUMENTS)).parquet(spool.for_spark)


def _numbered(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
    return batch.append_column("_row", pa.array(np.arange(first, first + batch.num_rows)))


def spread(frame: DataFrame, rows: int, rows_a_task: int = 2500) -> tuple[DataFrame, int]:
    """Equal tasks for every core, with the same rows in the same order on every run."""
    cores = frame.sparkSession.sparkContext.defaultParallelism
    tasks = cores * min(max(1, round(rows / rows_a_task / cores)), 32)
    return frame.repartition(tasks, "_row").sortWithinPartitions("_row"), tasks

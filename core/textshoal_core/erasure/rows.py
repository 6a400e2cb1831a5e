"""Blank rows in a table, and in the files that its earlier versions left behind."""

from contextlib import suppress

import pyarrow as pa
from delta import DeltaTable
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_core.erasure.scopes import Scope
from textshoal_core.location import Location
from textshoal_core.runtime.frames import collect
from textshoal_core.store import delta
from textshoal_core.store.data_files import AS_SPARK_WRITES
from textshoal_core.store.files import SMALL_FILE, dead_files
from textshoal_core.store.layout import Store


def in_scope(rows: DataFrame, scope: Scope, how: str = "left_semi") -> DataFrame:
    source = functions.broadcast(scope.source(rows.sparkSession))
    return rows.join(source, functions.expr(scope.condition(rows.columns)), how)


def blank(spark: SparkSession, store: Store, name: str, scope: Scope) -> None:
    """In `documents`, which has a row for each live id, the row itself goes."""
    columns = delta.read(spark, store, name).columns
    table = DeltaTable.forPath(spark, store.table(name).for_spark)
    merge = table.merge(scope.source(spark), scope.condition(columns))
    if name == "documents":
        merge.whenMatchedDelete().execute()
    else:
        blanks = {f"`{column}`": sql for column, sql in scope.blanks(columns).items()}
        merge.whenMatchedUpdate(set={**blanks}).execute()


def blank_dead_files(spark: SparkSession, store: Store, name: str, scope: Scope) -> None:
    """A streaming reader that is behind still needs a batch's own file, so that is kept."""
    for file in dead_files(store, name):
        system, path = file.arrow
        size = system.get_file_info(path).size
        # A write that was killed leaves a file that cannot be read.
        with suppress(pa.ArrowInvalid):
            columns = parquet.read_schema(path, filesystem=system).names
            found = parquet.read_table(
                path, columns=[], filters=scope.rough_filter(columns), filesystem=system
            )
            if not found.num_rows or (size < SMALL_FILE and _overwrite(spark, file, size, scope)):
                continue
        file.delete()


def _overwrite(spark: SparkSession, file: Location, size: int, scope: Scope) -> bool:
    """Readers find the footer by the size in the table's log, so the file must keep its size."""
    rows, source = spark.read.parquet(file.for_spark), scope.source(spark)
    is_hit = functions.col(source.columns[0]).isNotNull()
    blanks = {
        name: functions.when(is_hit, functions.expr(sql)).otherwise(rows[name])
        for name, sql in scope.blanks(rows.columns).items()
    }
    blanked = in_scope(rows, scope, "left").withColumns(blanks).select(*rows.columns)
    sink = pa.BufferOutputStream()
    options = {"compression": "zstd", "write_statistics": False, "store_schema": False}
    table = collect(blanked)
    with parquet.ParquetWriter(sink, table.schema, **options) as writer:
        writer.write(table)
        writer.add_key_value_metadata(AS_SPARK_WRITES)
    content = sink.getvalue().to_pybytes()
    if len(content) > size:
        return False
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    file.write(content[:footer] + bytes(size - len(content)) + content[footer:])
    # Hadoop's checksum of the old content, if it wrote one.
    Location(f"{file.text.rpartition('/')[0]}/.{file.name}.crc").delete()
    return True

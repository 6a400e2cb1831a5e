"""A table's Parquet files, written and listed without Spark, as Delta's log describes them."""

import json
import time
import uuid
from datetime import datetime
from importlib.metadata import version
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable
from pyarrow import compute, parquet

from textshoal_core.location import Location

# Statistics lie in the log, where a user's text or id should not.
INDEXED = ("batch_number", "model_version", "event_time", "cluster_id", "kafka_offset")
# Without this, Spark cannot tell the file's calendar, and refuses any time before 1900.
AS_SPARK_WRITES = {"org.apache.spark.version": version("pyspark")}
_NEVER_REPEATED = ("doc_id", "text", "score", "kafka_offset")

Action = dict[str, dict[str, Any]]


def add_file(table: Location, rows: pa.Table) -> Action:
    """Write the rows, and give the action that makes them part of the table."""
    file = table / f"part-{uuid.uuid4()}.snappy.parquet"
    system, path = file.arrow
    repeated = [name for name in rows.column_names if name not in _NEVER_REPEATED]
    # Under its own name at once: erasure finds a file that a crash leaves by that name.
    with system.open_output_stream(path) as stream:
        parquet.write_table(
            rows.replace_schema_metadata(AS_SPARK_WRITES),
            stream,
            use_dictionary=repeated,
            write_statistics=[name for name in rows.column_names if name in INDEXED],
        )
        size = stream.tell()
    added = {"modificationTime": milliseconds_now(), "stats": _statistics(rows)}
    return {"add": _described(file.name, size) | added}


def remove_files(table: DeltaTable) -> list[Action]:
    files = pa.table(table.get_add_actions()).select(["path", "size_bytes"]).to_pylist()
    removed = {"deletionTimestamp": milliseconds_now(), "extendedFileMetadata": True}
    return [{"remove": _described(file["path"], file["size_bytes"]) | removed} for file in files]


def files_since(table: DeltaTable, batch: int) -> list[str]:
    """Those that may hold rows of a later batch."""
    files = pa.table(table.get_add_actions(flatten=True))
    if "max.batch_number" in files.column_names:
        files = files.filter(compute.greater(files["max.batch_number"], batch).fill_null(True))
    return files["path"].to_pylist()


def milliseconds_now() -> int:
    return time.time_ns() // 10**6


def _described(name: str, size: int) -> dict[str, Any]:
    return {"path": name, "size": size, "partitionValues": {}, "dataChange": True}


def _statistics(rows: pa.Table) -> str:
    indexed = {name: rows[name] for name in rows.column_names if name in INDEXED}
    ranges = {
        name: compute.min_max(column).as_py()
        for name, column in indexed.items()
        if column.null_count < len(column)
    }
    statistics = {
        "numRecords": rows.num_rows,
        "minValues": {name: ends["min"] for name, ends in ranges.items()},
        "maxValues": {name: ends["max"] for name, ends in ranges.items()},
        "nullCount": {name: column.null_count for name, column in indexed.items()},
    }
    return json.dumps(statistics, default=_to_the_millisecond)


def _to_the_millisecond(at: datetime) -> str:
    """Rounded down, as Delta's protocol has it."""
    return f"{at.replace(tzinfo=None).isoformat(timespec='milliseconds')}Z"

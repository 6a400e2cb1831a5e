"""The tables' columns."""

import re
from collections.abc import Sequence

import pyarrow as pa
from pyarrow import compute

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns

TIME = pa.timestamp("us", "UTC")
VERDICTS = pa.schema(
    {
        "cluster_id": pa.int64(),
        "nearest_cluster_id": pa.int64(),
        "score": pa.float64(),
        "is_outlier": pa.bool_(),
    }
)
RECORD = pa.schema(
    {
        "kafka_topic": pa.string(),
        "kafka_topic_id": pa.string(),
        "kafka_partition": pa.int32(),
        "kafka_offset": pa.int64(),
    }
)
BATCH = pa.field("batch_number", pa.int64())
_ID = pa.field("doc_id", pa.string())
_VERSION = pa.field("model_version", pa.int64())

ASSIGNMENTS = pa.schema(
    [
        *(_ID, ("text", pa.string()), *VERDICTS, _VERSION, *RECORD, ("kafka_timestamp", TIME)),
        *(("event_time", TIME), ("assigned_at", TIME), ("is_tombstone", pa.bool_()), BATCH),
    ]
)
TRAINED = pa.schema(
    [
        *(_ID, ("text", pa.string()), _VERSION, ("event_time", TIME), ("assigned_at", TIME)),
        *(("source", pa.string()), ("row", pa.int64())),
    ]
)
REJECTS = pa.schema(
    [
        *(*RECORD, ("kafka_timestamp", TIME), ("key", pa.binary()), ("value", pa.binary())),
        *(("reason", pa.string()), _ID, ("rejected_at", TIME), BATCH),
    ]
)
REASSIGNMENTS = pa.schema([_ID, *VERDICTS, *RECORD, ("reason", pa.string()), BATCH])
CLUSTER_EVENTS = pa.schema(
    [
        ("event", pa.string()),
        ("cluster_id", pa.int64()),
        ("at", TIME),
        ("details", pa.string()),
        BATCH,
    ]
)
DOCUMENTS = pa.schema(
    [_ID, *VERDICTS, ("event_time", TIME), ("source", pa.string()), *RECORD, BATCH]
)
CLUSTERS = pa.schema(
    {
        "cluster_id": pa.int64(),
        "label": pa.string(),
        "keywords": pa.list_(pa.string()),
        "examples": pa.list_(pa.string()),
        "size": pa.int64(),
        "status": pa.string(),
        "merged_into": pa.int64(),
        "born_at": TIME,
        "last_seen_at": TIME,
        "centre": pa.list_(pa.float32()),
    }
)
MODELS = pa.schema(
    {
        "model_version": pa.int64(),
        "is_active": pa.bool_(),
        "made_by": pa.string(),
        "created_at": TIME,
        "features": pa.string(),
        "clusters": pa.int64(),
        "documents": pa.int64(),
        "settings": pa.string(),
        "metrics": pa.string(),
    }
)
SWEEPS = pa.schema(
    {
        "sweep_id": pa.string(),
        "model_version": pa.int64(),
        "features": pa.string(),
        "parameter": pa.string(),
        "value": pa.int64(),
        "fold": pa.int64(),
        "perplexity": pa.float64(),
        "wssse": pa.float64(),
        "silhouette": pa.float64(),
        "is_chosen": pa.bool_(),
        "created_at": TIME,
    }
)
NUMBERS = "numbers"
_RESERVED = {*ASSIGNMENTS.names, *DOCUMENTS.names, NUMBERS, "row", "features", "clean_text"}


def kept_columns(fields: Sequence[str]) -> list[str]:
    """The table's name for each kept field. Plain Delta allows no spaces or dots in a name."""
    columns = [re.sub(r"\W", "_", field).lower() for field in fields]
    for index, (field, column) in enumerate(zip(fields, columns, strict=True)):
        if column in _RESERVED or column in columns[:index]:
            raise TextshoalError(
                f"Cannot keep the field {field!r}: the tables already have a column {column}."
            )
    return columns


def user_schema(columns: Columns) -> pa.Schema:
    """The kept fields and the numbers of a document, as the tables hold them."""
    numbers = [(NUMBERS, pa.map_(pa.string(), pa.float64()))] * bool(columns.numeric)
    return pa.schema([*((name, pa.string()) for name in kept_columns(columns.keep)), *numbers])


def user_columns(documents: pa.RecordBatch, columns: Columns) -> dict[str, pa.Array]:
    names, count = kept_columns(columns.keep), documents.num_rows
    found = {name: compute.list_element(documents["_kept"], at) for at, name in enumerate(names)}
    if numeric := columns.numeric:
        values = pa.array(documents["_numbers"].flatten().to_numpy(), from_pandas=True)
        bounds = pa.array(range(0, len(values) + 1, len(numeric)), pa.int32())
        found[NUMBERS] = pa.MapArray.from_arrays(
            bounds, pa.array(numeric * count, pa.string()), values
        )
    return found


def constants(schema: pa.Schema, count: int, **values: object) -> dict[str, pa.Array]:
    scalars = {name: pa.scalar(value, schema.field(name).type) for name, value in values.items()}
    return {name: pa.repeat(scalar, count) for name, scalar in scalars.items()}

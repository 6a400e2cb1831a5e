"""Rejected records as rows that a person can mend, and back into Kafka messages."""

import base64
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa
from pyarrow import compute

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.documents import read_records
from textshoal_core.store.columns import RECORD
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table
from textshoal_streaming.produce import Message

_RAW = ("key", "value")
# Bytes that are not UTF-8 go into a `_base64` column instead.
_ROWS = pa.schema(
    [
        *((name, pa.string()) for name in ("reason", *_RAW, "key_base64", "value_base64")),
        ("doc_id", pa.string()),
        *RECORD,
    ]
)


def rejected_rows(store: Store, reason: str) -> Iterator[pa.RecordBatch]:
    if (table := open_table(store, "rejects")) is None:
        return
    wanted = compute.starts_with(compute.field("reason"), reason)
    for batch in table.to_pyarrow_dataset().to_batches(filter=wanted, batch_size=64):
        yield pa.RecordBatch.from_pylist(list(map(_readable, batch.to_pylist())), _ROWS)


def _readable(row: dict[str, Any]) -> dict[str, Any]:
    for name in _RAW:
        try:
            row[name] = None if row[name] is None else row[name].decode()
        except UnicodeDecodeError:
            row[name], row[f"{name}_base64"] = None, base64.b64encode(row[name]).decode()
    return row


def mended_messages(path: str) -> Iterator[Message]:
    """A row with no value is passed over: it would be a tombstone, which erases a document."""
    for number, row in enumerate(read_records([path]), 1):
        if "value" not in row:
            raise TextshoalError(
                f"{path}, row {number} has no `value`. Start from `textshoal rejects --output`."
            )
        key, value = (_raw(row, name) for name in _RAW)
        if value is not None:
            yield key, value


def _raw(row: dict[str, Any], name: str) -> bytes | None:
    if (given := row.get(name)) is not None:
        return given.encode() if isinstance(given, str) else orjson.dumps(given)
    return base64.b64decode(row[f"{name}_base64"]) if row.get(f"{name}_base64") else None

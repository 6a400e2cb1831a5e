"""A record becomes a document. Files, tables and Kafka all come through here."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, TypeVar

import orjson
import pyarrow as pa

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import BadValue, Columns, join_texts, parse_number, quoted
from textshoal_core.reading.times import parse_time

# Holds only what JSON can.
Record = dict[str, Any]
# In the order of `Columns.schema`.
Document = tuple[str, datetime | None, str | None, str | None, list[str | None], list[float]]
Parsed = TypeVar("Parsed")

ABSENT: Any = object()
_NAMES_SHOWN = 30


def to_document(record: Record, columns: Columns, default_id: str) -> Document:
    """Raises `BadValue`, naming the column, for a value that cannot be read."""
    return (
        record_id(record, columns) or default_id,
        _read(record, columns.time, parse_time) if columns.time else None,
        join_texts([_read(record, name, _as_text) for name in columns.text]),
        _read(record, columns.label, _as_name) if columns.label else None,
        [_read(record, name, _as_name) for name in columns.keep] if columns.keep else [],
        [_read(record, name, parse_number) for name in columns.numeric] if columns.numeric else [],
    )


def record_id(record: Record, columns: Columns) -> str | None:
    return _read(record, columns.id or "id", _as_name)


def to_batch(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.RecordBatch:
    fields = zip(*rows, strict=True) if rows else [()] * len(schema)
    arrays = [pa.array(values, kind) for values, kind in zip(fields, schema.types, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def plain_text_record(text: str, columns: Columns) -> Record:
    """A bare text has no field names, so it serves whatever the text columns are called."""
    first, *others = columns.text or ("text",)
    return {**dict.fromkeys(others), first: text}


def find(record: Record, name: str) -> Any:
    """The value of a field, or `ABSENT`. The exact name wins, then any case, then nesting."""
    if name in record:
        return record[name]
    folded = name.lower()
    for key in record:
        if key.lower() == folded:
            return record[key]
    dot = len(name)
    while (dot := name.rfind(".", 0, dot)) > 0:
        parent = find(record, name[:dot])
        if isinstance(parent, dict) and (value := find(parent, name[dot + 1 :])) is not ABSENT:
            return value
    return ABSENT


def field_names(record: Record, depth: int = 3) -> list[str]:
    """The names that `find` would answer to, for messages."""
    names = []
    for key, value in record.items():
        if isinstance(value, dict) and value and depth > 1:
            names += [f"{key}.{name}" for name in field_names(value, depth - 1)[: _NAMES_SHOWN + 1]]
        else:
            names.append(key)
    return names


def listed(names: Collection[str]) -> str:
    shown = ", ".join(quoted(name) for name in list(names)[:_NAMES_SHOWN])
    return f"{shown} and more" if len(names) > _NAMES_SHOWN else shown or "none"


def missing_column(source: str, name: str, columns: Columns, present: Collection[str]) -> Exception:
    flags = {
        "--text-column": columns.text,
        "--numeric-column": columns.numeric,
        "--id-column": (columns.id,),
        "--time-column": (columns.time,),
        "--label-column": (columns.label,),
        "--keep": columns.keep,
    }
    flag = next(flag for flag, names in flags.items() if name in names)
    return TextshoalError(
        f"{source} has no column {name!r}. Its columns are {listed(present)}. "
        f"Name one of them with {flag}."
    )


def _read(record: Record, name: str, parse: Callable[[Any], Parsed]) -> Parsed:
    value = record[name] if name in record else find(record, name)
    try:
        return parse(None if value is ABSENT else value)
    except BadValue as error:
        raise BadValue(error.code, f"column {name!r}: {error}") from None


def _as_string(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    # Sheets and pandas turn whole numbers into floats.
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    return orjson.dumps(value).decode()


def _as_name(value: object) -> str | None:
    return (_as_string(value) or "").strip() or None


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise BadValue(
            "invalid_text",
            f"{quoted(value)} is not text. Name a field that holds a string; dots reach inside.",
        )
    return _as_string(value)

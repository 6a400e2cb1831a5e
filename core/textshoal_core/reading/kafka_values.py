"""Kafka records to documents: one row out for each row in, whatever the bytes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pyarrow as pa

from textshoal_core.reading.columns import BadValue, Columns
from textshoal_core.reading.json_values import decode_utf8, load_record
from textshoal_core.reading.rows import (
    ABSENT,
    Record,
    field_names,
    find,
    listed,
    plain_text_record,
    record_id,
    to_batch,
    to_document,
)
from textshoal_core.reading.times import MICROSECONDS_IN_RANGE

MAX_VALUE_BYTES = 2**20
MAX_ID_CHARACTERS = 1024
_INPUTS = ("key", "value", "value_size", "topic", "partition", "offset")

# A document's fields, then the reason for rejecting it. Kafka's times stay in microseconds.
_Row = tuple[str, datetime | int | None, str | None, str | None, list, list, str | None]


@dataclass(frozen=True)
class ValueParser:
    columns: Columns
    format: Literal["json", "text"] = "json"
    id_from_key: bool = False

    @property
    def schema(self) -> pa.Schema:
        return self.columns.schema.append(pa.field("_reason", pa.string()))

    def parse(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """A reject has a `_reason` that starts with a stable code, and no `_text`."""
        times = batch["timestamp"].cast(self.schema.field("_event_time").type, safe=False)
        inputs = [batch[name].to_pylist() for name in _INPUTS]
        records = zip(*inputs, times.cast(pa.int64()).to_pylist(), strict=True)
        rows = [
            self._row(key, value, size, f"{topic}-{partition}-{offset}", time)
            for key, value, size, topic, partition, offset, time in records
        ]
        return to_batch(rows, self.schema)

    def _row(
        self, key: bytes | None, value: bytes | None, size: int | None, place: str, sent: int | None
    ) -> _Row:
        columns, key_id, record = self.columns, None, {}
        sent = sent if sent is not None and sent in MICROSECONDS_IN_RANGE else None
        try:
            key_id = _key_id(key) if self.id_from_key else None
            record = self._record(value, size)
            doc_id, time, text, label, kept, numbers = to_document(record, columns, place)
            if len(key_id or doc_id) > MAX_ID_CHARACTERS:
                raise BadValue("too_large", f"the id has over {MAX_ID_CHARACTERS:,} characters.")
            if text is None:
                _check_without_text(record, columns)
            if time is None and sent is None:
                raise BadValue("invalid_time", "Kafka's timestamp is absent or out of range.")
        except BadValue as error:
            kept, numbers = [None] * len(columns.keep), [float("nan")] * len(columns.numeric)
            # With its id, a reject can be erased along with its document.
            doc_id = (key_id or record_id(record, columns) or place)[:MAX_ID_CHARACTERS]
            return doc_id, sent, None, None, kept, numbers, f"{error.code}: {error}"
        return key_id or doc_id, time or sent, text, label, kept, numbers, None

    def _record(self, value: bytes | None, size: int | None) -> Record:
        if size is not None and size > MAX_VALUE_BYTES:
            raise BadValue("too_large", f"{size:,} bytes is over the limit of {MAX_VALUE_BYTES:,}.")
        if value is None:
            raise BadValue("tombstone", "the record has no value.")
        if not value:
            raise BadValue("empty_value", "the value has no bytes.")
        if self.format == "text":
            return plain_text_record(decode_utf8(value), self.columns)
        return load_record(value)


def _key_id(key: bytes | None) -> str | None:
    if not key:
        return None
    if len(key) > MAX_VALUE_BYTES:
        raise BadValue("too_large", f"the key is over the limit of {MAX_VALUE_BYTES:,} bytes.")
    try:
        return key.decode().strip()
    except UnicodeDecodeError:
        raise BadValue("invalid_key", "the key is not UTF-8, so it cannot be an id.") from None


def _check_without_text(record: Record, columns: Columns) -> None:
    """Numbers alone make a document only when no text was asked for, and one of them is there."""
    needed = columns.text or columns.numeric
    if needed and all(find(record, name) is ABSENT for name in needed):
        present = listed(field_names(record))
        raise BadValue("missing_field", f"no field {listed(needed)}. The fields are {present}.")
    if columns.text:
        raise BadValue("blank_text", "the text is null, empty or only spaces.")

"""A batch's parsed records, with their verdicts, as rows of `assignments` and `rejects`."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import pyarrow as pa
from pyarrow import compute

from textshoal_core.arrays import as_columns
from textshoal_core.reading.columns import Columns
from textshoal_core.store.columns import (
    ASSIGNMENTS,
    REJECTS,
    constants,
    user_columns,
    user_schema,
)

_RENAMED = {
    "_doc_id": "doc_id",
    "_text": "text",
    "_event_time": "event_time",
    "_is_tombstone": "is_tombstone",
    "_reason": "reason",
    **{name: f"kafka_{name}" for name in ("topic", "topic_id", "partition", "offset", "timestamp")},
}


@dataclass(frozen=True)
class TableRows:
    columns: Columns
    keeps_text: bool
    model_version: int
    batch_number: int
    at: datetime

    @cached_property
    def assignments_schema(self) -> pa.Schema:
        return pa.schema([*ASSIGNMENTS, *user_schema(self.columns)])

    def assignments(self, records: pa.RecordBatch) -> pa.RecordBatch:
        if records["_reason"].null_count < len(records):
            records = records.filter(records["_reason"].is_null())
        rows = _renamed(records) | user_columns(records, self.columns)
        stamp = {"model_version": self.model_version, "batch_number": self.batch_number}
        blanks = {} if self.keeps_text else {"text": None}
        rows |= constants(ASSIGNMENTS, len(records), assigned_at=self.at, **stamp, **blanks)
        return pa.record_batch(rows)

    def rejects(self, records: pa.RecordBatch) -> pa.RecordBatch:
        records = records.filter(records["_reason"].is_valid())
        rows = _renamed(records)
        rows |= constants(
            REJECTS, len(records), rejected_at=self.at, batch_number=self.batch_number
        )
        if not self.keeps_text:
            # Past its code, a reason may quote the value.
            rows["reason"] = compute.list_element(compute.split_pattern(rows["reason"], ":"), 0)
            rows |= constants(REJECTS, len(records), value=None)
        return pa.record_batch(rows)


def _renamed(records: pa.RecordBatch) -> dict[str, pa.Array]:
    return {_RENAMED.get(name, name): column for name, column in as_columns(records).items()}

"""Kafka records on their way to the tables: parsed, then stamped with their batch."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyarrow import compute

from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.stages.base import ArrowStage

_TEXT_SEEN = 2000
_KAFKA_COLUMNS = ["key", "value", "value_size", "topic", "partition", "offset", "timestamp"]


class RecordParser(ArrowStage):
    """A document or a `_reason` for each record. Only rejects keep their raw key and value."""

    def __init__(self, parser: ValueParser, needs_every_number: bool = False) -> None:
        super().__init__()
        self._parser, self._needs_every_number = parser, needs_every_number

    def inputs(self) -> list[str]:
        return _KAFKA_COLUMNS

    def outputs(self) -> pa.Schema:
        raw = [("key", pa.binary()), ("value", pa.binary())]
        return pa.schema([*self._parser.schema, *raw, ("_is_tombstone", pa.bool_())])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        *document, reasons = self._parser.parse(
            pa.record_batch(list(columns), _KAFKA_COLUMNS)
        ).columns
        if self._needs_every_number:
            reasons = compute.coalesce(reasons, self._missing_numbers(document[-1]))
        is_tombstone = self._tombstones(columns[0], columns[1], reasons)
        reasons = compute.if_else(is_tombstone, None, reasons)
        raw = [compute.if_else(reasons.is_valid(), column, None) for column in columns[:2]]
        return [*document, reasons, *raw, is_tombstone]

    def _tombstones(self, keys: pa.Array, values: pa.Array, reasons: pa.Array) -> pa.Array:
        """Those that name a document to erase."""
        if not (self._parser.id_from_key and values.null_count):
            return pa.repeat(False, len(keys))
        pairs = zip(keys.to_pylist(), reasons.fill_null("").to_pylist(), strict=True)
        return pa.array([bool(key) and reason.startswith("tombstone") for key, reason in pairs])

    def _missing_numbers(self, numbers: pa.Array) -> pa.Array:
        reasons = pa.nulls(len(numbers), pa.string())
        for index, name in enumerate(self._parser.columns.numeric):
            is_missing = compute.is_nan(compute.list_element(numbers, index))
            reason = f"missing_number: {name} has no value, and the model has --fill drop."
            reasons = compute.if_else(is_missing, reason, reasons)
        return reasons


class Stamp(ArrowStage):
    """Adds constant columns. As SQL literals, new values would be compiled anew for each batch."""

    def __init__(self, schema: pa.Schema, values: Mapping[str, Any]) -> None:
        super().__init__()
        self._schema, self._values = pa.schema(map(schema.field, values)), values

    def inputs(self) -> list[str]:
        return ["kafka_offset"]

    def outputs(self) -> pa.Schema:
        return self._schema

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        scalars = (pa.scalar(self._values[field.name], field.type) for field in self._schema)
        return [pa.repeat(scalar, len(columns[0])) for scalar in scalars]


class TextOpening(ArrowStage):
    """The learner reads no further, and the batch's cache should not hold each text twice."""

    def inputs(self) -> list[str]:
        return ["clean_text"]

    def outputs(self) -> pa.Schema:
        return pa.schema([("clean_text", pa.string())])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        return [compute.utf8_slice_codeunits(columns[0], 0, _TEXT_SEEN)]

"""The first stage of a batch: Kafka records become documents."""

import numpy as np
import pyarrow as pa
from pyarrow import compute

from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.stages.base import ArrowStage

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
        # Unlike `if_else`, this leaves no bytes behind its nulls.
        rejected = compute.if_else(reasons.is_valid(), np.arange(len(reasons)), None)
        raw = [column.take(rejected) for column in columns[:2]]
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

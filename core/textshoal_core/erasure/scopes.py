"""Which rows an erasure touches, and what it takes out of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
from pyarrow import compute
from pyspark.sql import DataFrame, SparkSession

from textshoal_core.runtime.frames import distribute
from textshoal_core.store.columns import RECORD, VERDICTS

# SQL for a reject without its text. Past its code, a reason may quote the value.
_WITHOUT_VALUE = {"value": "binary(NULL)", "reason": "substring_index(reason, ':', 1)"}

# A batch, and an offset within it.
Bound = tuple[int, int]
EVERY_VERSION: Bound = (2**62, 0)

_SAYS_NOTHING = {
    *(*VERDICTS.names, *RECORD.names, "batch_number", "model_version", "source", "row"),
    *("kafka_timestamp", "event_time", "assigned_at", "rejected_at", "is_tombstone", "reason"),
}


@dataclass(frozen=True)
class Documents:
    """Each id's rows up to its bound. The rows stay, so that every offset is accounted for."""

    bounds: Mapping[str, Bound]
    tables = ("assignments", "training_assignments", "rejects", "reassignments", "document_topics")

    def source(self, spark: SparkSession) -> DataFrame:
        batches, offsets = zip(*self.bounds.values(), strict=True)
        rows = {"_gone": list(self.bounds), "_last_batch": batches, "_last_offset": offsets}
        return distribute(spark, pa.table(rows))

    def condition(self, columns: Collection[str]) -> str:
        offset = "coalesce(kafka_offset, 0)" if "kafka_offset" in columns else "0"
        return (
            "doc_id = _gone AND (batch_number < _last_batch "
            f"OR batch_number = _last_batch AND {offset} <= _last_offset)"
        )

    def rough_filter(self, columns: Collection[str]) -> compute.Expression:
        return compute.field("doc_id").isin(list(self.bounds))

    def blanks(self, columns: Collection[str]) -> dict[str, str]:
        blanks = {name: "NULL" for name in columns if name not in _SAYS_NOTHING}
        return blanks | (_WITHOUT_VALUE if "rejected_at" in columns else {})


@dataclass(frozen=True)
class OldText:
    """The text of rows that were written, or whose event happened, before `cutoff`."""

    cutoff: datetime
    tables = ("assignments", "training_assignments", "rejects")

    def source(self, spark: SparkSession) -> DataFrame:
        return spark.range(1, numPartitions=1).toDF("_any")

    def condition(self, columns: Collection[str]) -> str:
        text, *times = self._names(columns)
        old = " OR ".join(f"{name} < timestamp '{self.cutoff.isoformat()}'" for name in times)
        return f"{text} IS NOT NULL AND ({old})"

    def rough_filter(self, columns: Collection[str]) -> compute.Expression:
        text, happened, written = map(compute.field, self._names(columns))
        return text.is_valid() & ((happened < self.cutoff) | (written < self.cutoff))

    def blanks(self, columns: Collection[str]) -> dict[str, str]:
        return _WITHOUT_VALUE if "rejected_at" in columns else {"text": "NULL"}

    def _names(self, columns: Collection[str]) -> tuple[str, str, str]:
        if "rejected_at" in columns:
            return "value", "kafka_timestamp", "rejected_at"
        return "text", "event_time", "assigned_at"


Scope = Documents | OldText

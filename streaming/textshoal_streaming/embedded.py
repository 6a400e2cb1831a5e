"""A batch once executors have embedded it, and the way back to its whole records.

Results travel as parcels of compressed Arrow bytes, because Spark copies whatever it collects
many times over. A parcel's `seen` part is of a fixed size for each record. Its `bulk` has the
texts, and is left behind once a batch turns out large: executors then read them from Kafka again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import compute
from pyspark.ml import Transformer
from pyspark.sql import DataFrame

from textshoal_core.arrays import VECTOR_TYPE, as_columns
from textshoal_core.runtime.frames import (
    DRIVER_BYTES,
    BatchFunction,
    Rows,
    arrow_schema,
    collect,
    map_rows,
)
from textshoal_core.stages.chain import run_and_finish
from textshoal_core.state.records import TEXT_KEPT
from textshoal_streaming.records import RecordParser

_SEEN = [
    *("_reason", "_is_tombstone", "_doc_id", "_event_time", "_numbers", "features"),
    *("topic", "topic_id", "partition", "offset", "timestamp"),
]
_BULK = ["_text", "_kept", "key", "value"]
_PARCEL = pa.schema({"seen": pa.binary(), "bulk": pa.binary()})


@dataclass(frozen=True)
class Embedded:
    """`seen` has a row for each record, with the start of its cleaned text as `opening`."""

    records: DataFrame
    parser: RecordParser
    seen: pa.Table
    bulk: pa.Table | None

    @classmethod
    def of(
        cls, records: DataFrame, parser: RecordParser, stages: Sequence[Transformer]
    ) -> "Embedded":
        packer = _Packer(DRIVER_BYTES // records.sparkSession.sparkContext.defaultParallelism)
        parcels = collect(run_and_finish(records, [parser, *stages], packer.pack, _PARCEL))
        if not parcels.num_rows:
            # Aborted records and transaction markers take offsets too.
            fields = [*arrow_schema(records), *parser.outputs(), pa.field("features", VECTOR_TYPE)]
            nothing = pa.record_batch({field.name: pa.array([], field.type) for field in fields})
            parcels = pa.table(packer.pack(nothing))
        bulk = None if parcels["bulk"].null_count else _unpacked(parcels["bulk"])
        return cls(records, parser, _unpacked(parcels["seen"]), bulk)

    @property
    def is_all_here(self) -> bool:
        return self.bulk is not None

    def rows(self, verdicts: pa.Table, shape: BatchFunction, schema: pa.Schema) -> Rows:
        """What `shape` makes of the whole records, each with its row of `verdicts`."""
        if self.bulk is not None:
            whole = as_columns(self.seen) | as_columns(self.bulk) | as_columns(verdicts)
            return map_rows(pa.table(whole), shape, schema)
        known = _identities(self.seen)

        def judged(batch: pa.RecordBatch) -> pa.RecordBatch:
            places = compute.index_in(_identities(batch), known)
            if places.null_count:
                raise RuntimeError("the topic changed while a batch was being stored")
            own = verdicts.take(places).combine_chunks().to_batches()[0]
            return shape(pa.record_batch(as_columns(batch) | as_columns(own)))

        return run_and_finish(self.records, [self.parser], judged, schema)


def seen_part(batch: pa.RecordBatch) -> pa.RecordBatch:
    texts = as_columns(batch).get("clean_text", pa.repeat("", len(batch)))
    opening = compute.utf8_slice_codeunits(texts, 0, TEXT_KEPT)
    return batch.select(_SEEN).append_column("opening", opening)


@dataclass
class _Packer:
    """Each task gets its own copy, and so its own room."""

    room: int

    def pack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        seen, bulk = seen_part(batch), batch.select(_BULK)
        self.room -= bulk.nbytes
        parts = [[_packed(seen)], [_packed(bulk) if self.room >= 0 else None]]
        return pa.record_batch(parts, schema=_PARCEL)


def _packed(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
        stream.write(batch)
    return sink.getvalue().to_pybytes()


def _unpacked(parts: pa.ChunkedArray) -> pa.Table:
    return pa.concat_tables(pa.ipc.open_stream(part.as_buffer()).read_all() for part in parts)


def _identities(records: pa.Table | pa.RecordBatch) -> pa.Array:
    """With the time, because a topic that is created again repeats its offsets."""
    numbers = (records[name].cast(pa.int64()) for name in ("partition", "offset", "timestamp"))
    parts = [records["topic"], *(each.cast(pa.string()) for each in numbers)]
    return compute.binary_join_element_wise(*parts, " ")

"""Run stages one after another, paying for one trip through Python instead of one each."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame, SparkSession

from textshoal_core.arrays import VECTOR_TYPE, as_columns, packed
from textshoal_core.runtime.frames import (
    BatchFunction,
    arrow_schema,
    collect,
    distribute,
    map_batches,
)
from textshoal_core.stages.base import ArrowStage


def run_on_batch(batch: pa.RecordBatch, stages: Sequence[Any]) -> pa.RecordBatch:
    """`stages` are all ArrowStages. Needs no JVM."""
    columns = as_columns(batch)
    for stage in stages:
        results = stage.compute(*(columns[name] for name in stage.inputs()))
        columns.update(zip(stage.outputs().names, results, strict=True))
    return pa.record_batch(columns)


def run_on_frame(
    frame: DataFrame, stages: Sequence[Transformer], keep: Sequence[str], pack: bool = False
) -> DataFrame:
    """The columns in `keep` after all the stages.

    Vectors stay arrays of floats, or with `pack`, become bytes that only `to_matrix` reads.
    """
    made = {field.name: field.type for field in _outputs(stages)}
    vectors = [name for name in keep if pack and made.get(name) == VECTOR_TYPE]
    kinds = {field.name: field.type for field in arrow_schema(frame)}
    kinds |= made | dict.fromkeys(vectors, pa.binary())
    schema = pa.schema((name, kinds[name]) for name in keep)
    return run_and_finish(frame, stages, partial(_pack, vectors), schema)


def run_and_finish(
    frame: DataFrame, stages: Sequence[Transformer], finish: BatchFunction, schema: pa.Schema
) -> DataFrame:
    """`finish` gets each batch with all its columns, in the last stages' trip through Python."""
    ours: list[ArrowStage] = []
    for stage in stages:
        if isinstance(stage, ArrowStage):
            ours.append(stage.for_executors(frame.sparkSession.sparkContext))
            continue
        if ours:
            fields = {field.name: field for field in [*arrow_schema(frame), *_outputs(ours)]}
            frame = map_batches(
                frame, partial(run_on_batch, stages=ours), pa.schema(fields.values())
            )
        frame, ours = stage.transform(frame), []
    return map_batches(frame, lambda batch: finish(run_on_batch(batch, ours)), schema)


def run_by_way_of_spark(
    spark: SparkSession, documents: pa.RecordBatch, stages: Sequence[Transformer], keep: list[str]
) -> pa.RecordBatch:
    """`run_on_batch` for stages that live in the JVM. Adds the columns in `keep`."""
    inputs = pa.table(documents.select(["_text", "_numbers"]))
    frame = distribute(
        spark, inputs.append_column("_row", pa.array(range(len(inputs)), pa.int64()))
    )
    found = collect(run_on_frame(frame, stages, ["_row", *keep])).sort_by("_row")
    for name in keep:
        documents = documents.append_column(name, found[name].combine_chunks())
    return documents


def _outputs(stages: Sequence[Transformer]) -> list[pa.Field]:
    return [field for stage in stages if isinstance(stage, ArrowStage) for field in stage.outputs()]


def _pack(vectors: Sequence[str], batch: pa.RecordBatch) -> pa.RecordBatch:
    for name in vectors:
        batch = batch.drop_columns(name).append_column(name, packed(batch[name]))
    return batch

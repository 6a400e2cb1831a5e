"""Run stages one after another, paying for one trip through Python instead of one each."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame, SparkSession

from textshoal_core.arrays import VECTOR_TYPE, packed
from textshoal_core.runtime.frames import arrow_schema, collect, distribute, map_batches
from textshoal_core.stages.base import ArrowStage


def run_on_batch(batch: pa.RecordBatch, stages: Sequence[Any]) -> pa.RecordBatch:
    """`stages` are all ArrowStages. Needs no JVM."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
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
    runs = [list(run) for _, run in groupby(stages, lambda stage: isinstance(stage, ArrowStage))]
    for run in runs:
        ours = [stage for stage in run if isinstance(stage, ArrowStage)]
        if ours:
            frame = _run_fused(frame, ours, *((keep, pack) if run is runs[-1] else ()))
        else:
            for stage in run:
                frame = stage.transform(frame)
    return frame if frame.columns == list(keep) else frame.select(*keep)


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


def _run_fused(
    frame: DataFrame, stages: Sequence[ArrowStage], keep: Sequence[str] = (), pack: bool = False
) -> DataFrame:
    made = {field.name: field.type for stage in stages for field in stage.outputs()}
    vectors = [name for name in keep if pack and made.get(name) == VECTOR_TYPE]
    kinds = {field.name: field.type for field in arrow_schema(frame)}
    kinds |= made | dict.fromkeys(vectors, pa.binary())
    shipped = [stage.for_executors(frame.sparkSession.sparkContext) for stage in stages]
    schema = pa.schema((name, kinds[name]) for name in keep or kinds)
    return map_batches(frame, partial(_run_and_pack, shipped, vectors), schema)


def _run_and_pack(
    stages: Sequence[ArrowStage], vectors: Sequence[str], batch: pa.RecordBatch
) -> pa.RecordBatch:
    batch = run_on_batch(batch, stages)
    for name in vectors:
        batch = batch.drop_columns(name).append_column(name, packed(batch[name]))
    return batch

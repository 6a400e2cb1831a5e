"""Run stages one after another, paying for one trip through Python instead of one each."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame

from textshoal_core.runtime.frames import arrow_schema, map_batches
from textshoal_core.stages.base import ArrowStage


def run_on_batch(batch: pa.RecordBatch, stages: Sequence[Any]) -> pa.RecordBatch:
    """`stages` are all ArrowStages. Needs no JVM."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    for stage in stages:
        results = stage.compute(*(columns[name] for name in stage.inputs()))
        columns.update(zip(stage.outputs().names, results, strict=True))
    return pa.record_batch(columns)


def run_on_frame(frame: DataFrame, stages: Sequence[Transformer], keep: Sequence[str]) -> DataFrame:
    """The columns in `keep` after all the stages. Vectors stay arrays of floats."""
    runs = [list(run) for _, run in groupby(stages, lambda stage: isinstance(stage, ArrowStage))]
    for run in runs:
        ours = [stage for stage in run if isinstance(stage, ArrowStage)]
        if ours:
            frame = _run_fused(frame, ours, keep if run is runs[-1] else None)
        else:
            for stage in run:
                frame = stage.transform(frame)
    return frame if frame.columns == list(keep) else frame.select(*keep)


def _run_fused(
    frame: DataFrame, stages: Sequence[ArrowStage], keep: Sequence[str] | None
) -> DataFrame:
    schemas = [arrow_schema(frame), *(stage.outputs() for stage in stages)]
    fields = {field.name: field.with_nullable(True) for schema in schemas for field in schema}
    shipped = [stage.for_executors(frame.sparkSession.sparkContext) for stage in stages]
    schema = pa.schema(fields[name] for name in keep or fields)
    return map_batches(frame, partial(run_on_batch, stages=shipped), schema)

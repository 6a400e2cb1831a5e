"""Spark's Kafka source, started from the store's offsets."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming import StreamingQuery

from textshoal_core.location import Location
from textshoal_core.reading.kafka_values import MAX_VALUE_BYTES
from textshoal_core.runtime.configuration import settings_in_force
from textshoal_core.settings import StreamSettings, is_local_master
from textshoal_core.store.journal import Position
from textshoal_streaming.connection import spark_options

_FEWEST_A_POLL = 32
_USUAL_EXECUTOR_CORES = 4
_QUERY_SETTINGS = {
    # Few rows at a time, because Spark bounds these by count and a record may be a megabyte.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "32",
    "parquet.page.size.row.check.min": "8",
    "parquet.page.size.row.check.max": "64",
    "parquet.block.size": str(32 * 2**20),
    "spark.sql.streaming.minBatchesToRetain": "2",
    "spark.sql.streaming.pollingDelay": "50ms",
}


def start_query(
    spark: SparkSession,
    settings: StreamSettings,
    start: Mapping[str, Position],
    checkpoint: Location,
    on_batch: Callable[[DataFrame, int], None],
) -> StreamingQuery:
    with settings_in_force(spark, _QUERY_SETTINGS):
        stream = _records(spark, settings, start).writeStream.foreachBatch(on_batch)
        if settings.until_caught_up:
            stream = stream.trigger(availableNow=True)
        return stream.option("checkpointLocation", checkpoint.for_spark).start()


def _records(
    spark: SparkSession, settings: StreamSettings, start: Mapping[str, Position]
) -> DataFrame:
    options = {
        **spark_options(settings),
        "kafka.isolation.level": "read_committed",
        # A consumer that must seek first waits out its last fetch.
        "kafka.fetch.max.wait.ms": "10",
        "kafka.max.poll.records": str(_records_a_poll(spark.sparkContext)),
        "subscribe": ",".join(start),
        "startingOffsets": json.dumps({name: place.offsets for name, place in start.items()}),
        "maxOffsetsPerTrigger": str(settings.max_batch_size),
        "minPartitions": str(spark.sparkContext.defaultParallelism),
    }
    ids = ", ".join(f"'{name}', '{place.topic_id}'" for name, place in start.items())
    return spark.readStream.load(format="kafka", **options).selectExpr(
        f"substring(key, 1, {MAX_VALUE_BYTES + 1}) AS key",
        f"substring(value, 1, {MAX_VALUE_BYTES}) AS value",
        "length(value) AS value_size",
        "topic",
        f"map({ids})[topic] AS topic_id",
        "partition",
        "offset",
        "timestamp",
    )


def _records_a_poll(context: Any) -> int:
    """As many as would fill a third of a task's heap, if each turned out as large as it may be.

    More is better: Spark seeks before each poll, so the broker sends a whole fetch every time.
    """
    if is_local_master(context.master):
        heap = context._jvm.Runtime.getRuntime().maxMemory() // context.defaultParallelism
    else:
        cores = int(context.getConf().get("spark.executor.cores", str(_USUAL_EXECUTOR_CORES)))
        heap = context._jsc.sc().executorMemory() * 2**20 // cores
    return max(heap // 3 // MAX_VALUE_BYTES, _FEWEST_A_POLL)


def end_positions(
    checkpoint: Location, batch_id: int, start: Mapping[str, Position]
) -> dict[str, Position]:
    """Where a batch ends, from the log that Spark writes before running it.

    The batch's rows cannot tell, because aborted records and transaction markers take offsets too.
    """
    ends = json.loads((checkpoint / "offsets" / batch_id).read().splitlines()[-1])
    return {
        name: Position(
            topic_id=place.topic_id,
            offsets=place.offsets | {int(p): end for p, end in ends.get(name, {}).items()},
        )
        for name, place in start.items()
    }

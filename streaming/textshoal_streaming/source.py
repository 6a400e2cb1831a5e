"""Spark's Kafka source, started from the store's offsets."""

import json

from pyspark.sql import DataFrame, SparkSession

from textshoal_core.location import Location
from textshoal_core.reading.kafka_values import MAX_VALUE_BYTES
from textshoal_core.settings import StreamSettings
from textshoal_core.store.journal import Position

# Few rows at a time, because Spark bounds these by count and a record may be a megabyte.
_ROWS_AT_ONCE = "256"
_QUERY_SETTINGS = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": _ROWS_AT_ONCE,
    "spark.sql.inMemoryColumnarStorage.batchSize": _ROWS_AT_ONCE,
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.streaming.minBatchesToRetain": "2",
    "spark.sql.streaming.pollingDelay": "50ms",
}


def kafka_source(spark: SparkSession, settings: StreamSettings, start: Position) -> DataFrame:
    for name, value in _QUERY_SETTINGS.items():
        spark.conf.set(name, value)
    options = {
        "kafka.bootstrap.servers": settings.bootstrap_servers,
        "kafka.isolation.level": "read_committed",
        # A consumer that must seek first waits out its last fetch.
        "kafka.fetch.max.wait.ms": "10",
        "subscribe": settings.topic,
        "startingOffsets": json.dumps({settings.topic: start.offsets}),
        "maxOffsetsPerTrigger": str(settings.max_batch_size),
        "minPartitions": str(spark.sparkContext.defaultParallelism),
    }
    return spark.readStream.load(format="kafka", **options).selectExpr(
        f"substring(key, 1, {MAX_VALUE_BYTES + 1}) AS key",
        f"substring(value, 1, {MAX_VALUE_BYTES}) AS value",
        "length(value) AS value_size",
        "topic",
        "partition",
        "offset",
        "timestamp",
    )


def end_offsets(checkpoint: Location, batch_id: int, topic: str) -> dict[int, int]:
    """Where a batch ends, from the log that Spark writes before running it.

    The batch's rows cannot tell, because aborted records and transaction markers take offsets too.
    """
    offsets = json.loads((checkpoint / "offsets" / batch_id).read().splitlines()[-1])
    return {int(partition): offset for partition, offset in offsets.get(topic, {}).items()}

"""Writing the store's tables, each write marked with the batch that it belongs to."""

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from textshoal_core.runtime.frames import distribute
from textshoal_core.store.layout import Store

_LAST_COMMIT = "spark.databricks.delta.lastCommitVersionInSession"
# Statistics lie in the log, where a user's text or id should not.
_INDEXED = ("batch_number", "model_version", "event_time", "cluster_id", "kafka_offset")


def read(spark: SparkSession, store: Store, name: str) -> DataFrame:
    return spark.read.format("delta").load(store.table(name).for_spark)


def write(
    rows: DataFrame, store: Store, name: str, number: int, *, mode: str = "append", note: str = ""
) -> bool:
    """False if the table already has batch `number` or a later one, and nothing was written."""
    rows.sparkSession.conf.unset(_LAST_COMMIT)
    marked = {"txnAppId": store.id, "txnVersion": str(number), "userMetadata": note}
    _save(rows, store, name, mode, marked)
    return rows.sparkSession.conf.get(_LAST_COMMIT, None) is not None


def create(no_rows: DataFrame, store: Store, name: str) -> None:
    _save(no_rows, store, name, "append", {})


def _save(rows: DataFrame, store: Store, name: str, mode: str, options: dict[str, str]) -> None:
    indexed = ",".join(column for column in rows.columns if column in _INDEXED)
    # Delta takes a property only as it creates the table.
    options |= {"mergeSchema": "true", "delta.dataSkippingStatsColumns": indexed}
    rows.write.save(store.table(name).for_spark, "delta", mode, None, **options)


def replace(spark: SparkSession, store: Store, name: str, rows: pa.Table, number: int) -> None:
    write(distribute(spark, rows).coalesce(1), store, name, number, mode="overwrite")

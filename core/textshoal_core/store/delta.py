"""Writing the store's tables, each write marked with the batch that it belongs to."""

import json
from functools import partial
from typing import Any

import pyarrow as pa
from py4j.java_gateway import JavaClass
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from textshoal_core.runtime.frames import distribute
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table, required_table

_LAST_COMMIT = "spark.databricks.delta.lastCommitVersionInSession"
# Statistics lie in the log, where a user's text or id should not.
_INDEXED = ("batch_number", "model_version", "event_time", "cluster_id", "kafka_offset")
_REWRITTEN = ("documents", "clusters", "models")
_COMMITS_A_CHECKPOINT = 50
# Spark's checkpoint holds up its commit for seconds, so it only stands behind the Appender's.
_COMMITS_A_SPARK_CHECKPOINT = 999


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


class Appender:
    """Marked appends to one table, as `write` makes them but without its fixed cost.

    To find the marker, Delta rebuilds the table's state in Spark jobs. Here it is known from our
    own last commit, or else read without Spark, and Delta's transaction is used directly.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._version: int | None = None

    def append(self, rows: DataFrame, number: int, note: str = "") -> bool:
        """False if the table already has batch `number` or a later one."""
        ours, self._version = self._version, None
        transaction = self._transaction(rows.sparkSession)
        version = transaction.readVersion()
        if not (
            _has_columns(transaction, rows) and (version == ours or self._lacks(number, version))
        ):
            return write(rows, self._store, self._name, number, note=note)
        self._version = self._commit(transaction, rows, number, note)
        if self._version % _COMMITS_A_CHECKPOINT == 0:
            required_table(self._store, self._name).create_checkpoint()
        return True

    def _lacks(self, number: int, version: int) -> bool:
        table = open_table(self._store, self._name)
        if table is None or table.version() != version:
            return False
        marker = table.transaction_version(self._store.id)
        return marker is None or marker < number

    def _transaction(self, spark: SparkSession) -> Any:
        find = partial(_jvm_class, spark.sparkContext)
        logs, option = find("org.apache.spark.sql.delta.DeltaLog"), find("scala.Option")
        log = logs.forTable(spark._jsparkSession, self._store.table(self._name).for_spark)
        # From the snapshot in memory, which saves listing the log. If it is stale, Delta's check
        # for conflicts finds out.
        return log.startTransaction(option.empty(), option.apply(log.unsafeVolatileSnapshot()))

    def _commit(self, transaction: Any, rows: DataFrame, number: int, note: str) -> int:
        find = partial(_jvm_class, rows.sparkSession.sparkContext)
        option, mode = find("scala.Option"), find("org.apache.spark.sql.SaveMode").valueOf("Append")
        nothing = option.empty()
        # Having read the marker, the transaction fails if a rival moves it first.
        getattr(transaction.readTxn(), "$plus$eq")(self._store.id)
        transaction.updateSetTransaction(self._store.id, number, nothing)
        operation = find("org.apache.spark.sql.delta.DeltaOperations$Write")
        files = transaction.writeFiles(rows._jdf)
        return transaction.commit(files, operation(mode, nothing, nothing, option.apply(note)))


def _has_columns(transaction: Any, rows: DataFrame) -> bool:
    """Only Delta's own writer creates a table or adds a column."""
    if not (schema := transaction.metadata().schemaString()):
        return False
    present = {field.simpleString() for field in StructType.fromJson(json.loads(schema))}
    return all(field.simpleString() in present for field in rows.schema)


def _jvm_class(context: Any, name: str) -> Any:
    """In one trip to the JVM, where a dotted path takes one for each part."""
    return JavaClass(name, context._gateway._gateway_client)


def create(no_rows: DataFrame, store: Store, name: str) -> None:
    _save(no_rows, store, name, "append", {})


def _save(rows: DataFrame, store: Store, name: str, mode: str, options: dict[str, str]) -> None:
    indexed = ",".join(column for column in rows.columns if column in _INDEXED)
    # Delta takes a property only as it creates the table.
    options |= {"mergeSchema": "true", "delta.dataSkippingStatsColumns": indexed}
    # Every checkpoint repeats the files that were removed in this time, by default a week's.
    options["delta.deletedFileRetentionDuration"] = "interval 1 hour"
    if name not in _REWRITTEN:
        options["delta.checkpointInterval"] = str(_COMMITS_A_SPARK_CHECKPOINT)
    rows.write.save(store.table(name).for_spark, "delta", mode, None, **options)


def replace(spark: SparkSession, store: Store, name: str, rows: pa.Table, number: int) -> None:
    write(distribute(spark, rows).coalesce(1), store, name, number, mode="overwrite")

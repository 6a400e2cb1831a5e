"""Commits to the store's tables, each marked with the batch that it belongs to.

They use Delta's transaction directly. Its DataFrame writer would first rebuild the table's state
in Spark jobs, to find the marker, and would take another job for rows that are already here.
"""

import json
from functools import partial
from typing import Any

import pyarrow as pa
from py4j.java_gateway import JavaClass
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from textshoal_core.runtime.frames import Rows
from textshoal_core.store.data_files import (
    INDEXED,
    Action,
    add_file,
    files_since,
    milliseconds_now,
    remove_files,
)
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import marker, required_table

_DELTA = "org.apache.spark.sql.delta"
_REWRITTEN = ("documents", "clusters", "models")
_COMMITS_A_CHECKPOINT = 50
# Spark's checkpoint holds up its commit for seconds, so it only stands behind our own.
_COMMITS_A_SPARK_CHECKPOINT = 999


def read(spark: SparkSession, store: Store, name: str) -> DataFrame:
    return spark.read.format("delta").load(store.table(name).for_spark)


def read_since(spark: SparkSession, store: Store, name: str, batch: int = -1) -> DataFrame:
    """The rows of later batches. Delta's own reader would first list the files in Spark jobs."""
    table = required_table(store, name)
    schema = StructType.fromJson(json.loads(table.schema().to_json()))
    files = [(store.table(name) / file).for_spark for file in files_since(table, batch)]
    rows = spark.read.schema(schema).parquet(*files)
    return rows.where(rows["batch_number"] > batch)


class TableWriter:
    """Creates the table and adds columns as the rows need. Executors write a frame's files."""

    def __init__(self, spark: SparkSession, store: Store, name: str) -> None:
        self._spark, self._store, self.name = spark, store, name
        self._java = partial(_jvm_class, spark.sparkContext)
        self._option = self._java("scala.Option")
        self._none = self._option.empty()
        # The version and marker of our own last commit.
        self._latest: tuple[int, int] | None = None

    def create(self, schema: pa.Schema) -> None:
        self._commit(self._begin()[0], schema.empty_table(), "Append")

    def write(self, rows: Rows, number: int, note: str = "", *, mode: str = "Append") -> bool:
        """False if the table already has batch `number` or a later one, and nothing was written."""
        transaction, reached = self._begin()
        if reached >= number:
            return False
        # Having read the marker, the transaction fails if a rival moves it first.
        getattr(transaction.readTxn(), "$plus$eq")(self._store.id)
        transaction.updateSetTransaction(self._store.id, number, self._none)
        version = self._commit(transaction, rows, mode, note)
        self._latest = version, number
        if version and version % _COMMITS_A_CHECKPOINT == 0 and self.name not in _REWRITTEN:
            required_table(self._store, self.name).create_checkpoint()
        return True

    def _begin(self) -> tuple[Any, int]:
        """A transaction, and the table's marker as it begins."""
        latest, self._latest = self._latest, None
        folder = self._store.table(self.name).for_spark
        log = self._java(f"{_DELTA}.DeltaLog").forTable(self._spark._jsparkSession, folder)
        # The snapshot in memory saves listing the log. If it is stale, Delta's check for conflicts
        # finds out.
        snapshot = log.unsafeVolatileSnapshot()
        if latest and snapshot.version() == latest[0]:
            return log.startTransaction(self._none, self._option.apply(snapshot)), latest[1]
        return log.startTransaction(self._none, self._none), marker(self._store, self.name)

    def _commit(self, transaction: Any, rows: Rows, mode: str, note: str = "") -> int:
        self._make_room(transaction, rows)
        actions: list[Action] = []
        if mode == "Overwrite" and transaction.readVersion() >= 0:
            actions += remove_files(required_table(self._store, self.name))
        if isinstance(rows, DataFrame):
            written = self._java("scala.collection.JavaConverters").seqAsJavaList
            files = list(written(transaction.writeFiles(rows._jdf)))
        else:
            files = []
            actions += [add_file(self._store.table(self.name), rows)] if rows.num_rows else []
        changes = self._java("org.apache.spark.api.python.PythonUtils").toSeq(
            [*files, *map(self._in_jvm, actions)]
        )
        operation = self._java(f"{_DELTA}.DeltaOperations$Write")(
            self._java("org.apache.spark.sql.SaveMode").valueOf(mode),
            *(self._none, self._none, self._option.apply(note)),
        )
        return transaction.commit(changes, operation)

    def _make_room(self, transaction: Any, rows: Rows) -> None:
        schema = rows.schema if isinstance(rows, DataFrame) else from_arrow_schema(rows.schema)
        metadata = json.loads(transaction.metadata().json())["metaData"]
        fields = json.loads(metadata.get("schemaString", '{"fields": []}'))["fields"]
        present = {field["name"] for field in fields}
        wanted = json.loads(schema.json())["fields"]
        if not (added := [_nullable(field) for field in wanted if field["name"] not in present]):
            return
        metadata["schemaString"] = json.dumps({"type": "struct", "fields": fields + added})
        if fields:
            transaction.updateMetadata(self._in_jvm({"metaData": metadata}), False)
        else:
            metadata["configuration"] = self._properties(schema.names)
            metadata["createdTime"] = milliseconds_now()
            transaction.updateMetadataForNewTable(self._in_jvm({"metaData": metadata}))
            transaction.deltaLog().createLogDirectoriesIfNotExists()

    def _properties(self, names: list[str]) -> dict[str, str]:
        properties = {
            "delta.dataSkippingStatsColumns": ",".join(name for name in names if name in INDEXED),
            # Every checkpoint repeats the files removed in this time, which by default is a week.
            "delta.deletedFileRetentionDuration": "interval 1 hour",
        }
        if self.name not in _REWRITTEN:
            properties["delta.checkpointInterval"] = str(_COMMITS_A_SPARK_CHECKPOINT)
        return properties

    def _in_jvm(self, action: Action) -> Any:
        return self._java(f"{_DELTA}.actions.Action").fromJson(json.dumps(action))


def _nullable(field: dict[str, Any]) -> dict[str, Any]:
    return field | {"nullable": True, "metadata": {}}


def _jvm_class(context: Any, name: str) -> Any:
    """In one trip to the JVM, where a dotted path takes one for each part."""
    return JavaClass(name, context._gateway._gateway_client)

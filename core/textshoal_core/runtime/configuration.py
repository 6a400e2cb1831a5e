"""Spark's settings: quiet, on loopback, and set for small Delta commits."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession

from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.jars import delta_and_kafka_jars, s3_jars, spark_nlp_jars
from textshoal_core.runtime.java import java_home
from textshoal_core.runtime.jvm_options import jvm_options
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import SparkSettings

JAVA_OPTIONS = "spark.driver.defaultJavaOptions"
_OURS = "spark.textshoal.configured"
_SQL = {
    _OURS: "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "256",
    # Spark bounds these by rows too, and a stored text may be a megabyte.
    "spark.sql.parquet.columnarReaderBatchSize": "64",
    # By default, reading a list of files starts a task for each.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "8",
    "spark.sql.redaction.options.regex": "(?i)url|sasl|ssl",
    "spark.databricks.delta.snapshotPartitions": "1",
}
_EVERYWHERE = _SQL | {
    "spark.app.name": "textshoal",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.python.daemon.module": "textshoal_core.runtime.worker_daemon",
    # A spilled batch stays in memory until its stream is reset, by default every 100 blocks.
    "spark.serializer.objectStreamReset": "2",
    "spark.ui.showConsoleProgress": "false",
    # What Spark remembers for its UI would otherwise grow for the first thousand batches.
    "spark.ui.retainedJobs": "100",
    "spark.ui.retainedStages": "100",
    "spark.ui.retainedTasks": "2000",
    "spark.sql.ui.retainedExecutions": "50",
    "spark.cleaner.periodicGC.interval": "5min",
}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # By default every sort takes 64 MB at once, however few its rows, and the heap grows to match.
    "spark.buffer.pageSize": "4m",
    # A larger result takes a detour through the block manager and a socket.
    "spark.task.maxDirectResultSize": "32m",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    # The defaults rename through Hadoop's FileContext, which starts several processes each time.
    "spark.delta.logStore.file.impl": "io.delta.storage.LocalLogStore",
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.FileSystemBasedCheckpointFileManager"
    ),
}
_SPARK_NLP = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "2000M",
    # Tasks already use every core.
    "spark.jsl.settings.onnx.intraOpNumThreads": "1",
}


def needed_jars(s3: bool, spark_nlp: bool) -> list[Path]:
    sets = [delta_and_kafka_jars(), *[s3_jars()] * s3, *[spark_nlp_jars()] * spark_nlp]
    return [jar for jars in sets for jar in jars.paths()]


@contextmanager
def settings_in_force(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Ours and these, for a query that copies them as it starts."""
    changed = ({} if _is_ours(spark) else _SQL) | dict(settings)
    before = {name: spark.conf.get(name, None) for name in changed}
    for name, value in changed.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, old in before.items():
            spark.conf.unset(name) if old is None else spark.conf.set(name, old)


def side_session(spark: SparkSession) -> SparkSession:
    """Delta reads some settings from the session, so threads that write must not share one."""
    side = spark.newSession()
    for name, value in ({} if _is_ours(side) else _SQL).items():
        side.conf.set(name, value)
    return side


def _is_ours(spark: SparkSession) -> bool:
    return spark.conf.get(_OURS, None) is not None


def with_our_settings(spark: SparkSession) -> SparkSession:
    """A user's own session keeps its settings."""
    if "DeltaSparkSessionExtension" not in (spark.conf.get("spark.sql.extensions", None) or ""):
        raise TextshoalError(
            "This SparkSession was built without Delta. Stop it, and build one with "
            "SparkSession.builder.config(map=textshoal.spark_config()) in a new process."
        )
    return spark if _is_ours(spark) else side_session(spark)


def configuration(settings: SparkSettings, needs: Needs) -> dict[str, str]:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    conf = _EVERYWHERE | (_SPARK_NLP if needs.spark_nlp else {})
    if needs.s3:
        conf |= _s3_configuration()
    if not submitted:
        jars = needed_jars(needs.s3, needs.spark_nlp)
        conf |= {
            "spark.master": settings.master,
            "spark.driver.memory": settings.driver_memory,
            JAVA_OPTIONS: jvm_options(needs),
            "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        }
        conf |= _LOCAL if settings.is_local else {"spark.jars": ",".join(map(str, jars))}
    return conf | settings.overrides


def _s3_configuration() -> dict[str, str]:
    """Hadoop reads the usual AWS keys from the environment, but not the endpoint."""
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        return {
            "spark.hadoop.fs.s3a.endpoint": endpoint,
            "spark.hadoop.fs.s3a.path.style.access": "true",
        }
    return {}


def prepare_environment(conf: Mapping[str, str]) -> None:
    """What pyspark takes from variables as it launches a JVM."""
    os.environ["JAVA_HOME"] = str(java_home())
    if conf.get("spark.driver.bindAddress") == "127.0.0.1":
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.pop("SPARK_HOME", None)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)

"""The Spark session: quiet, on loopback, and set for small Delta commits."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from py4j.java_gateway import JavaClass
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from textshoal_core.cache import cache_root
from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.jars import delta_and_kafka_jars, s3_jars, spark_nlp_jars
from textshoal_core.runtime.java import java_home
from textshoal_core.settings import SparkSettings

_LOGS_KEPT = 50
_JVM_OPTIONS = "-Duser.timezone=UTC -XX:+UseParallelGC -XX:-UsePerfData"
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
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    "spark.sql.redaction.options.regex": "(?i)url|sasl|ssl",
    "spark.databricks.delta.snapshotPartitions": "1",
}
_EVERYWHERE = _SQL | {
    "spark.app.name": "textshoal",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.python.daemon.module": "textshoal_core.runtime.worker_daemon",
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
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    # Hadoop's local file system otherwise writes a checksum file beside every file.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.hadoop.fs.AbstractFileSystem.file.impl": "org.apache.hadoop.fs.local.RawLocalFs",
}
_SPARK_NLP = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "2000M",
    # Tasks already use every core.
    "spark.jsl.settings.onnx.intraOpNumThreads": "1",
}


def spark_log() -> Path:
    return cache_root() / "logs" / f"spark-{os.getpid()}.log"


@contextmanager
def spark_session(
    settings: SparkSettings, *, locations: Iterable[str] = (), spark_nlp: bool = False
) -> Iterator[SparkSession]:
    """The running session if there is one. Else a new one, which ends with the block.

    A JVM takes jars only as it starts, so say which `locations` it must reach, and whether it
    runs Spark NLP.
    """
    if SparkContext._active_spark_context:
        yield _with_our_settings(SparkSession.builder.getOrCreate())
        return
    uses_s3 = any(location.startswith(("s3:", "s3a:")) for location in locations)
    conf = SparkConf().setAll(list(configuration(settings, uses_s3, spark_nlp).items()))
    spark = _start(conf)
    try:
        yield spark
    finally:
        _stop(spark)


def has_spark_nlp(spark: SparkSession) -> bool:
    return isinstance(spark.sparkContext._jvm.com.johnsnowlabs.nlp.DocumentAssembler, JavaClass)  # type: ignore[union-attr]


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


def _with_our_settings(spark: SparkSession) -> SparkSession:
    """A user's own session keeps its settings."""
    if "DeltaSparkSessionExtension" not in (spark.conf.get("spark.sql.extensions", None) or ""):
        raise TextshoalError(
            "This SparkSession was built without Delta. Stop it, and build one with "
            "SparkSession.builder.config(map=textshoal.spark_config()) in a new process."
        )
    return spark if _is_ours(spark) else side_session(spark)


def configuration(settings: SparkSettings, s3: bool, spark_nlp: bool) -> dict[str, str]:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    conf = _EVERYWHERE | (_SPARK_NLP if spark_nlp else {})
    if s3:
        conf |= _s3_configuration()
    if not submitted:
        jars = needed_jars(s3, spark_nlp)
        conf |= {
            "spark.master": settings.master,
            "spark.driver.memory": settings.driver_memory,
            "spark.driver.extraJavaOptions": _JVM_OPTIONS,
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


def _start(conf: SparkConf) -> SparkSession:
    prepare_environment(dict(conf.getAll()))
    log_file = spark_log()
    log_file.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(log_file.parent.iterdir(), key=os.path.getmtime)[:-_LOGS_KEPT]:
        old.unlink(missing_ok=True)
    with log_file.open("a") as output, _keeping_interrupt_handler():
        output.write(f"Started {time.ctime()}\n")
        # In a session of its own, the JVM outlives a signal to our group, so a batch can finish.
        options = {"stdout": output, "stderr": output, "start_new_session": True}
        try:
            context = SparkContext(conf=conf, gateway=launch_gateway(conf, options))
        except (Py4JError, PySparkRuntimeError) as error:
            raise TextshoalError(
                f"Spark did not start with the master {conf.get('spark.master')}. "
                f"Check --master and --conf; details are in {log_file}."
            ) from error
    return SparkSession(context)


@contextmanager
def _keeping_interrupt_handler() -> Iterator[None]:
    """A new SparkContext takes over Ctrl-C, to cancel every job."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


def _stop(spark: SparkSession) -> None:
    """End the JVM too, so that no process is left and the next session can take other jars."""
    gateway = SparkContext._gateway
    with suppress(Py4JError, ConnectionError):
        spark.stop()
    if jvm := getattr(gateway, "proc", None):
        jvm.stdin.close()
        jvm.wait()
        SparkContext._gateway = SparkContext._jvm = None

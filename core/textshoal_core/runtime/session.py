"""Start and stop Spark, with its noise in a file."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from py4j.java_gateway import JavaClass
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from textshoal_core.cache import cache_root
from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.configuration import (
    JAVA_OPTIONS,
    configuration,
    prepare_environment,
    with_our_settings,
)
from textshoal_core.runtime.hadoop import skip_local_checksums
from textshoal_core.runtime.jvm_options import class_archive
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import SparkSettings

_LOGS_KEPT = 50


def spark_log() -> Path:
    return cache_root() / "logs" / f"spark-{os.getpid()}.log"


@contextmanager
def spark_session(settings: SparkSettings, needs: Needs) -> Iterator[SparkSession]:
    """The running session if there is one. Else a new one, which ends with the block."""
    if SparkContext._active_spark_context:
        yield with_our_settings(SparkSession.builder.getOrCreate())
        return
    conf = configuration(settings, needs)
    with class_archive(conf.get("spark.driver.extraClassPath", "")) as archive:
        if JAVA_OPTIONS in conf:
            conf[JAVA_OPTIONS] += f" {archive}"
        spark = _start(SparkConf().setAll(list(conf.items())), needs.modules)
        try:
            yield spark
        except (Py4JError, PySparkException) as error:
            # These ask the JVM for their text, and it is about to end.
            raise RuntimeError(str(error)) from None
        finally:
            _stop(spark)


def has_jvm_ended() -> bool:
    jvm = getattr(SparkContext._gateway, "proc", None)
    return jvm is not None and jvm.poll() is not None


def has_spark_nlp(spark: SparkSession) -> bool:
    return isinstance(spark.sparkContext._jvm.com.johnsnowlabs.nlp.DocumentAssembler, JavaClass)  # type: ignore[union-attr]


def _start(conf: SparkConf, modules: Sequence[str]) -> SparkSession:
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
            with ThreadPoolExecutor(1) as pool:
                pool.map(import_module, modules)
                context = SparkContext(conf=conf, gateway=launch_gateway(conf, options))
        except (Py4JError, PySparkRuntimeError) as error:
            raise TextshoalError(
                f"Spark did not start with the master {conf.get('spark.master')}. "
                f"Check --master and --conf; details are in {log_file}."
            ) from error
    spark = SparkSession(context)
    skip_local_checksums(spark)
    _quieten(context)
    return spark


def _quieten(context: Any) -> None:
    # By default Spark words every message first, and only then drops it.
    context.setLogLevel("WARN")
    # It warns of each record that is read on the thread that feeds a Python worker.
    consumer = "org.apache.spark.sql.kafka010.consumer.KafkaDataConsumer"
    context._jvm.org.apache.logging.log4j.core.config.Configurator.setLevel(consumer, "ERROR")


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
    _dismiss_accumulator_server(spark.sparkContext)
    with suppress(Py4JError, ConnectionError):
        spark.stop()
    if jvm := getattr(gateway, "proc", None):
        jvm.stdin.close()
        jvm.wait()
        SparkContext._gateway = SparkContext._jvm = None


def _dismiss_accumulator_server(context: Any) -> None:
    """It looks up once a second, and `stop` would wait for that."""
    if server := context._accumulatorServer:
        context._accumulatorServer, server.handle_error = None, lambda *_: None
        threading.Thread(target=server.shutdown, daemon=True).start()

"""Files at any URI that Spark reads, through Hadoop's file systems."""

from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location, is_remote


def _resolve(spark: SparkSession, uri: str) -> tuple[Any, Any]:
    context: Any = spark.sparkContext
    path = context._jvm.org.apache.hadoop.fs.Path(uri)
    return path.getFileSystem(context._jsc.hadoopConfiguration()), path


def skip_local_checksums(spark: SparkSession) -> None:
    """Hadoop otherwise writes a checksum file beside every file on disk."""
    disk, _ = _resolve(spark, "file:/")
    disk.setWriteChecksum(False)
    disk.setVerifyChecksum(False)


def qualified(spark: SparkSession, path: str) -> Location:
    """Where Spark itself would put a path that has no scheme."""
    system, bare = _resolve(spark, path)
    return Location.of(system.makeQualified(bare).toString())


def listing(spark: SparkSession, uri: str) -> list[str]:
    """The names in a folder, or a file's own name."""
    try:
        system, path = _resolve(spark, Location.of(uri).for_spark)
        return [status.getPath().getName() for status in system.listStatus(path)]
    except Py4JJavaError as error:
        raise _unreadable(uri, error) from None


def download(spark: SparkSession, uri: str, folder: Path) -> Path:
    """Copy a file or folder into `folder`, under its own name."""
    source = Location.of(uri)
    target = Location.of(folder) / source.name
    try:
        system, path = _resolve(spark, source.for_spark)
        system.copyToLocalFile(False, path, _resolve(spark, target.for_spark)[1], True)
    except Py4JJavaError as error:
        raise _unreadable(uri, error) from None
    return Path(target.text)


def local_file(spark: SparkSession, given: str) -> Path:
    """The file itself, or a copy that is downloaded again only when the original changes."""
    if not is_remote(given):
        path = Path(Location.of(given).text)
        if not path.is_file():
            raise TextshoalError(f"There is no file {given}.")
        return path
    try:
        system, path = _resolve(spark, Location.of(given).for_spark)
        status: Any = system.getFileStatus(path)
    except Py4JJavaError as error:
        raise _unreadable(given, error) from None
    key = fingerprint(given, status.getLen(), status.getModificationTime())
    folder = cached_folder("downloads", key, lambda into: download(spark, given, into))
    return folder / Location.of(given).name


def _unreadable(uri: str, error: Py4JJavaError) -> TextshoalError:
    reason = str(error.java_exception.getMessage()).splitlines()[0]
    return TextshoalError(f"Cannot read {uri}: {reason}")

"""Options for the driver's JVM, where starting and compiling cost more than running."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from textshoal_core.cache import cache_root, file_identity, fingerprint
from textshoal_core.runtime.jars import PYSPARK_HOME
from textshoal_core.runtime.java import java_home
from textshoal_core.runtime.needs import Needs

# Each step by which the room for classes grows would cost a full collection.
_ALWAYS = (
    "-Duser.timezone=UTC -XX:-UsePerfData -XX:ReservedCodeCacheSize=240m -XX:MetaspaceSize=256m"
)
_HEAVY = "-XX:+UseParallelGC"
# The optimising compiler would take a core from the encoder for minutes, and win little back.
# This collector grows the heap with what is alive, where the other fills it with garbage.
_LIGHT = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn192m"
_FEW_CORES = 8


def jvm_options(needs: Needs) -> str:
    is_light = not (needs.spark_nlp or needs.arithmetic) and (os.cpu_count() or 1) <= _FEW_CORES
    return f"{_ALWAYS} {_LIGHT if is_light else _HEAVY}"


@contextmanager
def class_archive(class_path: str) -> Iterator[str]:
    """The option that maps the classes of an earlier run, or else saves this run's as it ends."""
    base = java_home() / "lib" / "server" / "classes.jsa"
    if not base.exists():
        yield ""
        return
    spark_jar = next((PYSPARK_HOME / "jars").glob("spark-core*"))
    key = fingerprint(class_path, file_identity(base), file_identity(spark_jar))
    archive = cache_root() / "classes" / f"{key}.jsa"
    if archive.exists():
        yield f'"-XX:SharedArchiveFile={archive}"'
        return
    archive.parent.mkdir(parents=True, exist_ok=True)
    draft = archive.with_suffix(f".{os.getpid()}")
    try:
        yield f'"-XX:ArchiveClassesAtExit={draft}"'
        if draft.exists():
            draft.replace(archive)
    finally:
        draft.unlink(missing_ok=True)

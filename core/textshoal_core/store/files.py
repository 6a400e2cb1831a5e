"""Keep a table's files few: compact the small ones, and remove those that no reader needs."""

import re
import time
from urllib.parse import unquote

from delta import DeltaTable
from pyarrow import fs
from pyspark.sql import SparkSession

from textshoal_core.location import Location
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import running_jobs
from textshoal_core.store.tables import open_table

SMALL_FILE = 16 * 2**20
_SMALL_FILES_TOLERATED = 24
_LONGEST_WRITE = 3600


def compact(spark: SparkSession, store: Store, name: str) -> None:
    """Delta marks this as no change of data, so streaming readers pass over it."""
    if (table := open_table(store, name)) is None:
        return
    sizes = table.get_add_actions().column("size_bytes").to_pylist()
    if sum(size < SMALL_FILE for size in sizes) > _SMALL_FILES_TOLERATED:
        spark.conf.set("spark.databricks.delta.optimize.minFileSize", SMALL_FILE)
        spark.conf.set("spark.databricks.delta.optimize.maxFileSize", 8 * SMALL_FILE)
        DeltaTable.forPath(spark, store.table(name).for_spark).optimize().executeCompaction()
        # The old files can go only once a checkpoint is past them, and a quiet table gets few.
        table.update_incremental()
        table.create_checkpoint()


def drop_history(store: Store, name: str, lag: float) -> None:
    """Remove the log before the last checkpoint that is `lag` old, and the files it alone needs.

    Delta's own clean-up goes by whole days, and each commit lists the entire log.
    """
    log = _written_at(store.table(name) / "_delta_log")
    cutoff = time.time() - lag
    old = [file for file, at in log.items() if file.endswith(".checkpoint.parquet") and at < cutoff]
    if not old:
        return
    checkpoint = max(old)
    version = checkpoint.partition(".")[0]
    # A later commit may have begun to write its files before this one was made.
    written = log[checkpoint] - min(lag, _LONGEST_WRITE)
    needed = _live_files(store, name, int(version)) | _live_files(store, name)
    for file, at in _written_at(store.table(name)).items():
        if file.endswith(".parquet") and at < written and file not in needed:
            (store.table(name) / file).delete()
    for file in sorted(log):
        if re.match(r"\d{20}\.", file) and file < version:
            (store.table(name) / "_delta_log" / file).delete()


def dead_files(store: Store, name: str) -> list[Location]:
    """Those that only earlier versions, or writes that never committed, have."""
    live = _live_files(store, name)
    files = store.table(name).children()
    return [file for file in files if file.name.endswith(".parquet") and file.name not in live]


def clear_working_files(store: Store) -> None:
    """What killed jobs left behind. Only the writer may call this, with nothing due."""
    leftovers = [*(store.root / "staging").children(), *(store.root / "jobs").children()]
    if not running_jobs(store) and not (store.root / "requests").children():
        for leftover in leftovers:
            leftover.delete()


def _live_files(store: Store, name: str, version: int | None = None) -> set[str]:
    table = open_table(store, name, version)
    return {unquote(uri).rpartition("/")[2] for uri in table.file_uris()} if table else set()


def _written_at(folder: Location) -> dict[str, float]:
    system, path = folder.arrow
    found = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    return {each.base_name: each.mtime_ns / 1e9 for each in found if each.is_file}

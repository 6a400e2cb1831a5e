"""Spark's Python daemon, with the fixed cost of each task taken out."""

import gc
import sys
from importlib import import_module
from importlib.metadata import distribution

if __name__ == "__main__":
    # Every task re-reads the index of each zip and jar on the path. Those inside the installed
    # pyspark only repeat what is importable without them.
    installed = str(distribution("pyspark").locate_file("pyspark"))
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(f"{installed}/")]

    from pyspark.daemon import manager

    # Imported before the fork, these are shared by all workers. Frozen, they are skipped by the
    # full collection that follows every task.
    import_module("textshoal_core.stages")
    gc.freeze()
    manager()

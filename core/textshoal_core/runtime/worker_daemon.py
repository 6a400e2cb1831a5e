"""Spark's Python daemon, with the fixed cost of each task taken out."""

import gc
import socket
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import distribution

from textshoal_core.memory import tune_memory


def _run_task(task: Callable[..., int], connection: socket.socket, authenticated: bool) -> int:
    # Either side would otherwise wait 40 ms for the other to acknowledge its last short message.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    imported = len(sys.modules)
    code = task(connection, authenticated)
    if len(sys.modules) > imported:
        _freeze_imports()
    return code


def _freeze_imports() -> None:
    """So that the full collection which follows every task skips them."""
    gc.collect()
    gc.freeze()


if __name__ == "__main__":
    tune_memory()
    # Every task re-reads the index of each zip and jar on the path. Those inside the installed
    # pyspark only repeat what is importable without them.
    installed = str(distribution("pyspark").locate_file("pyspark"))
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(f"{installed}/")]
    sys.path_importer_cache.clear()

    from pyspark import daemon

    # Imported before the fork, these are shared by all workers.
    import_module("textshoal_core.stages")
    import_module("textshoal_core.compiling")
    _freeze_imports()
    daemon.worker = partial(_run_task, daemon.worker)
    daemon.manager()

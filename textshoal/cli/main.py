"""The `textshoal` program."""

import atexit
import gc
import logging
import signal
import sys
from typing import Any

import typer

from textshoal.cli import inspecting, operating, streaming, training, viewing
from textshoal.cli.flags import with_settings
from textshoal.cli.logs import configure_logging
from textshoal_core.errors import TextshoalError, first_line
from textshoal_core.memory import tune_memory
from textshoal_core.settings import LogSettings

_COMMANDS: list[Any] = [
    streaming.demo,
    training.train,
    training.tune,
    training.assign,
    training.evaluate,
    streaming.broker,
    streaming.produce,
    streaming.stream,
    inspecting.clusters,
    inspecting.rename,
    inspecting.merge,
    inspecting.export,
    viewing.report,
    viewing.serve,
    operating.status,
    operating.rejects,
    operating.republish,
    operating.forget,
    operating.jars,
    inspecting.models,
    training.retrain,
    training.activate,
    inspecting.snapshot,
]

app = typer.Typer(
    help="Online text clustering from Kafka into Delta tables.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Rich would double the time that --help takes.
    rich_markup_mode=None,
)
for command in _COMMANDS:
    app.command()(with_settings(command))


def main() -> None:
    tune_memory()
    # Or the interpreter would search every object for cycles as it ends.
    atexit.register(gc.freeze)
    log = logging.getLogger("textshoal")
    configure_logging(LogSettings.model_construct())
    # Unwinding, as on Ctrl-C, ends the JVM and the broker and gives back the lease.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        configure_logging(LogSettings.given())
        app(prog_name="textshoal")
    except Exception as error:
        if log.isEnabledFor(logging.DEBUG):
            raise
        log.error("%s", _explained(error))
        sys.exit(1)


def _explained(error: Exception) -> str:
    if isinstance(error, TextshoalError | OSError):
        return str(error)
    gist = first_line(error)
    # One of our own messages, raised on an executor.
    if gist.startswith("textshoal_core."):
        return gist.partition(": ")[2]
    return f"{gist}\nSet TEXTSHOAL_LOG_LEVEL=debug to see where this came from."

"""The `textshoal` program."""

import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable

import typer

from textshoal.cli import inspecting, streaming, training
from textshoal.cli.flags import with_settings
from textshoal.cli.printing import printable
from textshoal_core.errors import TextshoalError, first_line

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start here": [streaming.demo],
    "Batch": [training.train, training.tune, training.assign, training.evaluate],
    "Stream": [streaming.broker, streaming.produce, streaming.stream],
    "Clusters": [inspecting.clusters, inspecting.rename, inspecting.merge, inspecting.export],
    "Models": [inspecting.models, training.retrain, training.activate, inspecting.snapshot],
}
_OUR_LOGGERS = ("textshoal", "textshoal_core", "textshoal_batch", "textshoal_streaming")

app = typer.Typer(
    help="Online text clustering from Kafka into Delta tables.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(with_settings(command))


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps the stream while it shows.
        print(printable(self.format(record)), file=sys.stderr, flush=True)


def _configure_logging() -> None:
    handler = _StandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger().addHandler(logging.NullHandler())
    for name in _OUR_LOGGERS:
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(os.environ.get("TEXTSHOAL_LOG_LEVEL", "INFO").upper())
    warnings.filterwarnings("ignore", module="pyspark")


def main() -> None:
    _configure_logging()
    # Unwinding, as on Ctrl-C, ends the JVM and the broker and gives back the lease.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except Exception as error:
        if os.environ.get("TEXTSHOAL_LOG_LEVEL", "").upper() == "DEBUG":
            raise
        sys.exit(f"Error: {printable(_explained(error))}")


def _explained(error: Exception) -> str:
    if isinstance(error, TextshoalError | OSError):
        return str(error)
    gist = first_line(error)
    # One of our own messages, raised on an executor.
    if gist.startswith("textshoal_core."):
        return gist.partition(": ")[2]
    return f"{gist}\nSet TEXTSHOAL_LOG_LEVEL=debug to see where this came from."

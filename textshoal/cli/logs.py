"""The program's log, on standard error, as text or as JSON."""

import json
import logging
import sys
import warnings
from datetime import UTC, datetime

from textshoal.cli.printing import printable
from textshoal_core.settings import LogSettings

# Only these, because kafka-python's own debug log shows the password.
_OUR_LOGGERS = ("textshoal", "textshoal_core", "textshoal_batch", "textshoal_streaming")


class _StandardError(logging.Handler):
    is_json = False

    def emit(self, record: logging.LogRecord) -> None:
        at, message = datetime.fromtimestamp(record.created, UTC), record.getMessage()
        if self.is_json:
            fields = {"time": at.isoformat(), "level": record.levelname.lower(), "message": message}
            line = json.dumps(fields | getattr(record, "figures", {}))
        elif record.levelno >= logging.ERROR:
            line = printable(f"Error: {message}")
        else:
            line = printable(f"{at.astimezone():%H:%M:%S} {message}")
        # Looked up each time, because a progress bar swaps the stream while it shows.
        print(line, file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def configure_logging(settings: LogSettings) -> None:
    _HANDLER.is_json = settings.log_format == "json"
    logging.getLogger().addHandler(logging.NullHandler())
    for name in _OUR_LOGGERS:
        logging.getLogger(name).addHandler(_HANDLER)
        logging.getLogger(name).setLevel(settings.log_level)
    warnings.filterwarnings("ignore", module="pyspark")

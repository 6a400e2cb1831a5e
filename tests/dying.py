"""Run a command that is killed, as by kill -9, at one step: `dying.py STEP COMMAND...`."""

import os
import signal
import sys
from functools import wraps

from textshoal.cli.main import main
from textshoal_core.model import Model
from textshoal_core.store import delta, journal, refresh
from textshoal_streaming import micro_batch

# What has just returned when the process dies.
STEPS = {
    "learned": (micro_batch, "learn"),
    "journalled": (journal, "write_entry"),
    "committed": (delta.TableWriter, "write"),
    "half-published": (delta.TableWriter, "write"),
    "published": (micro_batch.MicroBatch, "store"),
    "half-refreshed": (refresh, "_add_documents"),
    "model-saved": (Model, "save"),
}


def dying_after(step, die):
    owner, name = STEPS[step]
    original = getattr(owner, name)

    @wraps(original)
    def deadly(*arguments, **options):
        result = original(*arguments, **options)
        if step != "half-published" or arguments[0].name != "assignments":
            die()
        return result

    return owner, name, deadly


if __name__ == "__main__":
    setattr(*dying_after(sys.argv.pop(1), lambda: os.kill(os.getpid(), signal.SIGKILL)))
    main()

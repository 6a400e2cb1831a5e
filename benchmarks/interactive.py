"""What a person waits for: help, training on a CSV, the live page, HTTP, and a long Delta log.

python -m benchmarks.interactive --data FOLDER
"""

import argparse
import json
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import load_corpus
from benchmarks.harness import PROGRAM, bench, print_table, running_stream, textshoal
from textshoal_streaming.broker import free_port

# Delta writes two files a commit.
LOG_FILES = (0, 2 * 3600, 2 * 86400)


def timed(action, *arguments):
    started = time.monotonic()
    action(*arguments)
    return time.monotonic() - started


def ask(connection, path, body=None):
    method = "POST" if body else "GET"
    connection.request(
        method, path, body and json.dumps(body), {"Content-Type": "application/json"}
    )
    response = connection.getresponse()
    assert response.status == 200
    return response.read()


def serving(store, texts):
    def wait_until_up():
        while True:
            with suppress(ConnectionRefusedError):
                return ask(connection, "/clusters/0")
            connection.close()
            time.sleep(0.02)

    connection = HTTPConnection("127.0.0.1", port := free_port())
    with subprocess.Popen([*PROGRAM, "serve", "--store", store, "--port", str(port)]) as server:
        try:
            yield "serve, to its first answer", timed(wait_until_up)
            seconds = [timed(ask, connection, "/assign", {"texts": [text]}) for text in texts]
            yield "POST /assign, one text, p50", np.percentile(seconds, 50)
            yield "POST /assign, one text, p99", np.percentile(seconds, 99)
            yield "The live page's data", timed(ask, connection, "/page")
        finally:
            server.terminate()


def with_long_logs(place, store, texts):
    """Empty files stand in for old commits: listing them costs the same."""
    with running_stream(place, store) as job:
        job.backlog(texts[:10])
        for count in LOG_FILES:
            for number in range(count):
                (job.table / "_delta_log" / f"0-{number}").touch()
            seconds = [job.backlog(texts[:10]) for _ in range(9)]
            yield f"A batch of 10, with {count // 2:,} older commits in the log", np.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    data = parser.parse_args().data
    texts, others = (load_corpus(data, f"banking77-{part}").texts for part in ("test", "train"))
    with bench() as place:
        file, store = place.folder / "questions.csv", place.folder / "store"
        pd.DataFrame({"text": texts}).to_csv(file)
        rows = [
            ("--help", timed(textshoal, "train", "--help")),
            (f"train, {len(texts):,} questions", timed(textshoal, "train", file, "--store", store)),
            ("clusters", timed(textshoal, "clusters", "--store", store)),
            ("assign, the same file", timed(textshoal, "assign", file, "--store", store)),
            *serving(store, others[::20]),
            *with_long_logs(place, store, others),
        ]
    print_table(["Step", "Seconds"], [(name, f"{seconds:.3g}") for name, seconds in rows])


if __name__ == "__main__":
    main()

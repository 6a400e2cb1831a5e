"""What a person waits for: help, training on a CSV, the live page, HTTP, and a long Delta log.

python -m benchmarks.interactive --data FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import load_corpus
from benchmarks.harness import (
    ask,
    bench,
    print_table,
    running_stream,
    serving,
    textshoal,
    timed,
)

# Delta writes two files a commit.
LOG_FILES = (0, 2 * 3600, 2 * 86400)


def over_http(store, texts):
    started = time.monotonic()
    with serving(store) as connection:
        yield "serve, to its first answer", time.monotonic() - started
        seconds = [timed(ask, connection, "/assign", {"texts": [text]}) for text in texts]
        yield "POST /assign, one text, p50", np.percentile(seconds, 50)
        yield "POST /assign, one text, p99", np.percentile(seconds, 99)
        yield "The live page's data", timed(ask, connection, "/page")


def with_long_logs(place, store, texts):
    """Empty files stand in for old commits: listing them costs the same."""
    started = time.monotonic()
    with running_stream(place, store) as job:
        job.live(texts[:10], rate=1000)
        yield "stream, to its first commit", time.monotonic() - started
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
            *over_http(store, others[::20]),
            *with_long_logs(place, store, others),
            ("demo", timed(textshoal, "demo", "--store", place.folder / "demo")),
        ]
    print_table(["Step", "Seconds"], [(name, f"{seconds:.3g}") for name, seconds in rows])


if __name__ == "__main__":
    main()

"""Training time and memory as the corpus grows to a million rows, with a 2 GB driver.

python -m benchmarks.scale --data FOLDER

Each row joins two stackoverflow titles of one tag, so that hardly any repeats.
"""

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.corpora import load_corpus
from benchmarks.harness import PROGRAM, memory, print_table, write_documents


def rows(corpus, count):
    random = np.random.default_rng(0)
    by_tag = np.argsort(corpus.labels).reshape(len(set(corpus.labels)), -1)
    tags = random.integers(len(by_tag), size=(count, 1))
    pairs = by_tag[tags, random.integers(by_tag.shape[1], size=(count, 2))]
    return (f"{corpus.texts[first]}. {corpus.texts[second]}" for first, second in pairs)


def measure(*words):
    started, peak = time.monotonic(), 0
    with psutil.Popen([*PROGRAM, *map(str, words)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(0.5)
    assert process.returncode == 0
    return f"{time.monotonic() - started:.0f} s", f"{peak / 1e9:.1f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    options, table = parser.parse_args(), []
    corpus, vectors = (
        load_corpus(options.data, "stackoverflow"),
        "vectors/glove.6B.50d.top50k.txt.gz",
    )
    for count in options.rows:
        with TemporaryDirectory() as name:
            store, report = ("--store", Path(name, "store")), Path(name, "report.html")
            file = write_documents(Path(name, "rows.jsonl"), rows(corpus, count))
            flags = ("--features", "vectors", "--vectors", options.data / vectors)
            training = measure("train", file, *store, *flags, "--driver-memory", "2g")
            seconds, _ = measure("report", *store, "--output", report)
            table.append(
                [f"{count:,}", *training, seconds, f"{report.stat().st_size / 1e3:.0f} kB"]
            )
    print_table(["Rows", "train", "Memory of all its processes", "report", "Its size"], table)


if __name__ == "__main__":
    main()

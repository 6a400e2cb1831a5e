"""Time and memory for a large word-vector file: converting it once, then starting and encoding.

Run `python -m benchmarks.large_vectors`. It generates the file, and removes it afterwards.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from textshoal_core.features.vectors.convert import vectors_folder
from textshoal_core.features.vectors.encoder import VectorsEncoder

TEXTS, WORDS_A_TEXT = 100_000, 12


def generate(path, words, width):
    """Rows repeat, which saves minutes of formatting and changes no cost that is measured."""
    vectors = np.random.default_rng(0).normal(size=(10_000, width))
    rows = [" ".join(f"{number:.5f}" for number in vector) for vector in vectors]
    with path.open("w") as stream:
        stream.write(f"{words} {width}\n")
        stream.writelines(f"word{index} {rows[index % len(rows)]}\n" for index in range(words))


def convert(path, words):
    vectors_folder(path)


def start(path, words):
    VectorsEncoder(vectors_folder(path)).encode(["word1 word2"])


def encode(path, words):
    """Words are drawn evenly, the worst case: it touches the whole matrix."""
    encoder, random = VectorsEncoder(vectors_folder(path)), np.random.default_rng(0)
    for _ in range(TEXTS // 1000):
        drawn = random.integers(words, size=(1000, WORDS_A_TEXT)).tolist()
        assert encoder.encode([" ".join(f"word{index}" for index in row) for row in drawn]).any()


def measure(step, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    return time.perf_counter() - wall, time.process_time() - cpu, peak_bytes / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=2_000_000)
    parser.add_argument("--width", type=int, default=100)
    options = parser.parse_args()
    steps = {"Convert": convert, "Start again": start, f"Encode {TEXTS:,} texts": encode}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TEXTSHOAL_CACHE"] = scratch
        path = Path(scratch) / "vectors.txt"
        generate(path, options.words, options.width)
        print(f"The matrix is {options.words * options.width * 4 / 1e6:,.0f} MB.\n")
        print("| Step, in a fresh process, after imports | Seconds | CPU seconds | Peak MB |")
        print("| --- | --- | --- | --- |")
        for name, step in steps.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                wall, cpu, peak = fresh.submit(measure, step, path, options.words).result()
            print(f"| {name} | {wall:.2f} | {cpu:.2f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()

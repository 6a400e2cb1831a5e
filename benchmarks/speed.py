"""Kafka to Delta beside its peers: backlog rate, overhead, latency and memory.

python -m benchmarks.speed --data FOLDER

Every job has the same model and token limit, is warmed up first, and sees no text twice.
"""

import argparse
import multiprocessing
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from deltalake import DeltaTable

from benchmarks import speed_peers
from benchmarks.corpora import chinese_texts, distinct_texts, made_texts
from benchmarks.harness import bench, print_table, running_stream, textshoal, write_documents
from benchmarks.speed_peers import MAX_TOKENS
from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.encoder import BertEncoder
from textshoal_core.features.bert.source import ENGLISH_MODEL
from textshoal_core.text.cleaning import clean

TRAINED_ON = 2000
WARM_UP = (20, 20, 20, 20, 20, 500)
RATE = 100
CHINESE_VECTORS = "tencent-chars.200d.w2v.txt.gz"
# A slow peer gets the part of the backlog that keeps it busy for about this long.
PEER_SECONDS = 40
# Long enough for any job to have begun what it does when idle, which then is waited for.
LULL = 4


class Contest:
    """One corpus, and a model of ours that was trained on a part of it."""

    def __init__(self, place, texts, flags=("--max-tokens", MAX_TOKENS)):
        self.place, self.texts = place, texts
        folder = place.new_folder()
        self.training = write_documents(folder / "train.jsonl", self.texts[:TRAINED_ON])
        self.store, self.k = folder / "store", 20
        textshoal("train", self.training, "--store", self.store, "--k", self.k, *flags)

    def ours(self, *flags):
        store = shutil.copytree(self.store, self.place.new_folder() / "store")
        return running_stream(self.place, store, *flags)

    def theirs(self, peer):
        return peer.running(self.place, self.training, self.k)

    def warm_up(self, job):
        """On reworded texts, so that none comes twice. Gives the rate of the last lot."""
        texts = (f"{text} ({place})" for place, text in enumerate(self.texts))
        for size in WARM_UP:
            seconds = job.backlog([next(texts) for _ in range(size)])
        return size / seconds

    def backlog(self, starting, whole=False):
        """Documents a second, how many were timed, and the peak memory."""
        with starting as job:
            rough_rate = self.warm_up(job)
            texts = self.texts if whole else self.texts[: int(rough_rate * PEER_SECONDS)]
            seconds = job.backlog(texts, LULL)
            assert DeltaTable(job.table).to_pyarrow_dataset().count_rows() == job.sent
        return len(texts) / seconds, len(texts), job.peak_memory


def _encode(texts, barrier):
    encoder = BertEncoder(bert_folder(ENGLISH_MODEL, max_tokens=MAX_TOKENS))
    encoder.encode(texts[:100])
    barrier.wait()
    started = time.monotonic()
    encoder.encode(texts)
    return time.monotonic() - started


def bare_encoder_rate(texts):
    """One process a core, on texts that are already cleaned and in memory."""
    cores, context = os.cpu_count(), multiprocessing.get_context("spawn")
    shares = [[clean(text) for text in texts[core::cores]] for core in range(cores)]
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        return len(texts) / max(pool.map(_encode, shares, [manager.Barrier(cores)] * cores))


def print_backlog(title, contest, peers, with_bare=False, whole=False):
    rate, count, peak = contest.backlog(contest.ours(), whole=True)
    rows = [["textshoal", f"{count:,}", f"{rate:,.0f}", f"{peak / 1e9:.2f} GB at most"]]
    if with_bare:
        bare = bare_encoder_rate(contest.texts)
        added = f"we add {1000 / rate - 1000 / bare:.2f} ms a document"
        rows.append(["The bare encoder", f"{count:,}", f"{bare:,.0f}", added])
    for name, peer in peers.items():
        theirs, count, _ = contest.backlog(contest.theirs(peer), whole)
        rows.append([name, f"{count:,}", f"{theirs:,.0f}", f"we are {rate / theirs:.1f}x"])
    print_table([f"Backlog, {title}", "Documents", "A second", ""], rows)


def print_latency(contest, seconds):
    figures, settling = {}, 15 * RATE
    texts = [f"{text} [{lap}]" for lap in range(9) for text in contest.texts]
    stock = speed_peers.stock_job()
    for name, start in (
        ("textshoal", contest.ours),
        ("The stock job", lambda: contest.theirs(stock)),
    ):
        with start() as job:
            contest.warm_up(job)
            delays = job.live(texts[: settling + seconds * RATE], RATE)[settling:]
        figures[name] = np.percentile(delays, [50, 99]), job.peak_memory
    rows = [
        [name, *(f"{each:.2f} s" for each in delays), f"{peak / 1e9:.2f} GB"]
        for name, (delays, peak) in figures.items()
    ]
    ratios = figures["textshoal"][0] / figures["The stock job"][0]
    rows.append(["Ratio", *(f"{ratio:.2f}" for ratio in ratios), ""])
    print_table(
        [f"Send to read, {RATE} documents a second for {seconds} s", "p50", "p99", "Memory"], rows
    )


def print_word_vectors(place, data, python):
    vectors = data / "vectors" / CHINESE_VECTORS
    peers = {"Row-at-a-time UDF": speed_peers.word_vector_udf(vectors, python)}
    for name, texts in {
        "thucnews-dev": distinct_texts(data, "thucnews-dev"),
        "two of its headlines a text": chinese_texts(data, 2, 100_000),
        "forty of its headlines a text": chinese_texts(data, 40, 10_000),
    }.items():
        contest = Contest(place, texts, ("--features", "vectors", "--vectors", vectors))
        print_backlog(f"word vectors, {name}", contest, peers, whole=True)


def print_lda(place, data):
    peers = {"Spark's stock stages": speed_peers.stock_lda()}
    for name, texts in {
        "20ng-train": distinct_texts(data, "20ng-train"),
        "long texts": made_texts(data, "long", 100_000),
        "short texts": made_texts(data, "short", 100_000),
    }.items():
        print_backlog(
            f"LDA, {name}", Contest(place, texts, ("--features", "lda")), peers, whole=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--peers-python", type=Path, default=Path(".venv-peers/bin/python"))
    parser.add_argument("--sets", nargs="+", default=["agnews-test"])
    parts = ["backlog", "latency", "more-peers", "vectors", "lda"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts[:2])
    parser.add_argument("--latency-seconds", type=int, default=90)
    options = parser.parse_args()
    python, data = options.peers_python.absolute(), options.data.absolute()
    with bench() as place:
        for name in options.sets if {"backlog", "latency"} & set(options.parts) else ():
            contest = Contest(place, distinct_texts(data, name))
            peers = {"Textbook Spark NLP": speed_peers.textbook_spark_nlp()}
            if "more-peers" in options.parts:
                peers["Tuned Spark NLP"] = speed_peers.tuned_spark_nlp()
                peers["sentence-transformers, pandas UDF"] = speed_peers.sentence_transformers_udf(
                    python
                )
            if "backlog" in options.parts:
                print_backlog(name, contest, peers, with_bare=True)
            if "latency" in options.parts and name == options.sets[0]:
                print_latency(contest, options.latency_seconds)
        if "vectors" in options.parts:
            print_word_vectors(place, data, python)
        if "lda" in options.parts:
            print_lda(place, data)


if __name__ == "__main__":
    main()

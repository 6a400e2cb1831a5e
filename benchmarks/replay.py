"""Train and stream in this process, through the real broker, and read the result."""

import json
import shutil
import threading
import time

import numpy as np

import textshoal
from benchmarks.corpora import load_corpus
from textshoal.results import exported_rows
from textshoal_core.settings import (
    ColumnSettings,
    FeatureSettings,
    ProduceSettings,
    SparkSettings,
    StreamSettings,
)
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table
from textshoal_streaming.job import StreamJob
from textshoal_streaming.learner.batch import LearnerSettings
from textshoal_streaming.produce import produce

SPAN = 4 * LearnerSettings().half_life
OUTLIER = -1
BATCH = 1000


class Replay:
    """A corpus in a topic. A document's id is its place."""

    def __init__(self, place, texts):
        self.place, self.times = place, time.time() - np.linspace(SPAN, 0, len(texts))
        self.kafka = {"topic": place.new_topic(1), "bootstrap_servers": place.address}
        rows = enumerate(zip(texts, self.times.tolist(), strict=True))
        values = (json.dumps({"id": n, "text": text, "at": at}).encode() for n, (text, at) in rows)
        produce(((None, value) for value in values), ProduceSettings(**self.kafka))

    def run(self, trained=None, batch=BATCH, **settings):
        """The store, and the seconds from the query's start to its last commit."""
        store = self.place.new_folder() / "store"
        if trained:
            shutil.copytree(trained, store)
        stream = StreamSettings(
            **self.kafka, until_caught_up=True, max_batch_size=batch, **settings
        )
        job = StreamJob(
            str(store), stream, ColumnSettings(time_column="at"), FeatureSettings(), SparkSettings()
        )
        starts = []
        job.run(threading.Event(), on_query=lambda query: starts.append(time.time()))
        commits = open_table(Store.open(str(store)), "assignments").history()
        last = max(each["timestamp"] for each in commits if each["operation"] == "WRITE")
        return store, last / 1000 - starts[0]

    def clusters(self, store):
        ids = np.full(len(self.times), OUTLIER)
        for batch in exported_rows(Store.open(str(store))):
            for row in batch.to_pylist():
                if row["source"] == "stream" and not row["is_outlier"]:
                    ids[int(row["doc_id"])] = row["cluster_id"]
        return ids


def shuffled(data, name, *shares):
    """Texts and labels in parts that end at these shares of the set."""
    corpus = load_corpus(data, name)
    order = np.random.default_rng(0).permutation(len(corpus.texts))
    parts = np.split(order, [int(share * len(order)) for share in shares])
    return [(np.array(corpus.texts, dtype=object)[part], corpus.labels[part]) for part in parts]


def train(place, texts, **settings):
    textshoal.train(list(texts), store := place.new_folder() / "store", **settings)
    return store

"""The documents of the quality benchmark, and each method that is run on them."""

import hashlib
import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.corpora import embeddings, load_corpus
from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.clustering.fit import Fitter
from textshoal_core.features.bert.source import ENGLISH_MODEL
from textshoal_core.text.cleaning import clean
from textshoal_core.text.words import Tokeniser

PEER_SCRIPT = Path(__file__).parent / "peers" / "quality_peers.py"
TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Documents:
    texts: np.ndarray
    embeddings: np.ndarray
    labels: np.ndarray
    language: str

    def __getitem__(self, rows):
        return Documents(self.texts[rows], self.embeddings[rows], self.labels[rows], self.language)

    @property
    def usable(self):
        return self[self.embeddings.any(axis=1)]

    def split(self, seed):
        """Every held-out document is scored, even one with no features."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        train, test = np.split(order, [int(TRAINING_SHARE * len(order))])
        return self[train].usable, self[test]

    def inputs(self):
        tokeniser = Tokeniser()
        words = [tokeniser.content_words(text) for text in self.texts]
        return self.embeddings, words, np.zeros((len(words), 0))


@cache
def load_documents(data, name):
    corpus = load_corpus(data, name)
    texts = [clean(text) for text in corpus.texts]
    language = "english" if corpus.model == ENGLISH_MODEL else "multilingual"
    vectors = embeddings(texts, corpus.model)
    return Documents(np.array(texts, dtype=object), vectors, corpus.labels, language)


def textshoal(train, test, k, seed):
    """The verdicts on `test`, and the number of clusters."""
    fit = Fitter(*train.inputs(), seed).fit(k)
    return fit.centres.assign(fit.feature_map.apply(*test.inputs())), len(fit.centres.ids)


def plain_kmeans(train, k, seed):
    return KMeans(k, random_state=seed).fit(train.embeddings)


@dataclass(frozen=True)
class Peers:
    python: Path

    @cached_property
    def process(self):
        command = [self.python, "-W", "ignore", PEER_SCRIPT]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def labels(self, train, test, k, seed):
        """Cached, since a peer's answer depends on its script and its input alone."""
        content = hashlib.sha256(train.embeddings.tobytes() + test.embeddings.tobytes())
        key = fingerprint(PEER_SCRIPT.read_text(), content.hexdigest(), k, seed)

        def build(folder):
            (folder / "result.json").write_text(
                json.dumps(self.run("labels", train, test, k, seed))
            )

        return json.loads((cached_folder("peers", key, build) / "result.json").read_text())

    def run(self, method, train, test, k=None, seed=None):
        task = {"k": k, "seed": seed, "language": train.language}
        task |= {"train_texts": train.texts.tolist(), "test_texts": test.texts.tolist()}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "task.json").write_text(json.dumps(task))
            np.save(folder / "train.npy", train.embeddings)
            np.save(folder / "test.npy", test.embeddings)
            print(method, folder, file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

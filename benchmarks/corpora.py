"""The public labelled sets, and their embeddings, computed once."""

import gzip
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.encoder import BertEncoder
from textshoal_core.features.bert.source import ENGLISH_MODEL, MULTILINGUAL_MODEL


@dataclass(frozen=True)
class Corpus:
    name: str
    texts: list[str]
    labels: np.ndarray

    @property
    def model(self):
        return MULTILINGUAL_MODEL if self.name.startswith(("thucnews", "ru-")) else ENGLISH_MODEL


def load_corpus(data, name):
    """In the file's order. Newsgroup messages are subject plus body: headers name the group."""
    lines = gzip.decompress((Path(data) / f"{name}.jsonl.gz").read_bytes()).split(b"\n")
    rows = [json.loads(line) for line in lines if line]
    texts = [row["text"] for row in rows]
    if name.startswith("20ng"):
        texts = [_subject_and_body(text) for text in texts]
    return Corpus(name, texts, np.array([str(row["label"]) for row in rows]))


@cache
def distinct_texts(data, name):
    texts = list(dict.fromkeys(load_corpus(data, name).texts))
    return [texts[place] for place in np.random.default_rng(0).permutation(len(texts))]


def made_texts(data, kind, count):
    """None comes twice. Short ones join two headlines, and long ones add one to a message."""
    headlines = distinct_texts(data, "stream-news")
    others, gap = (
        (headlines, ". ") if kind == "short" else (distinct_texts(data, "20ng-train"), "\n")
    )
    pairs = (divmod(number, len(headlines)) for number in range(count))
    return [f"{headlines[n]}{gap}{others[(n + lap + 1) % len(others)]}" for lap, n in pairs]


def chinese_texts(data, headlines_each, count):
    headlines = distinct_texts(data, "thucnews-dev")
    drawn = np.random.default_rng(0).integers(len(headlines), size=(count, headlines_each))
    return list(dict.fromkeys("。".join(headlines[place] for place in row) for row in drawn))


def _subject_and_body(message):
    headers, _, body = message.partition("\n\n")
    subject = re.search(r"^Subject: (.*)", headers, re.MULTILINE)
    return f"{subject[1] if subject else ''}\n\n{body}"


def embeddings(texts, model, **options):
    encoder = bert_folder(model, **options)

    def build(folder):
        np.save(folder / "vectors.npy", BertEncoder(encoder).encode(texts))

    folder = cached_folder("benchmarks", fingerprint(encoder.name, texts), build)
    return np.load(folder / "vectors.npy")

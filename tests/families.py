"""A small corpus and the flags for each way to turn a document into a vector."""

import zlib

import numpy as np

from driving import STREAM_ROWS, TRAINING_ROWS, write_json_lines
from textshoal_core.text.words import Tokeniser

TOPICS = sorted({row["topic"] for row in TRAINING_ROWS + STREAM_ROWS})
FLAGS = {
    "bert": (),
    "spark-nlp": ("--engine", "spark-nlp"),
    "lda": ("--features", "lda", "--topics", 8, "--lda-iterations", 10),
    "vectors": ("--features", "vectors", "--text-column", "title", "--text-column", "text"),
    "text-and-numbers": ("--numeric-column", "price", "--numeric-column", "age"),
    "numbers": ("--text-column", "", "--numeric-column", "price", "--numeric-column", "age"),
}


def _documents(rows):
    return [
        row | {"title": None if place % 2 else "Hello", "price": 10 * TOPICS.index(row["topic"])}
        | {"age": None if place % 7 == 0 else str(place % 3 / 10)}
        for place, row in enumerate(rows)
    ]  # fmt: skip


ODD_TEXTS = ["the of and", "zzxqj vvkpw", "👍👍", "完全看不懂的文字", "The brake is loose. " * 400]
TO_TRAIN = _documents(TRAINING_ROWS)
TO_ASSIGN = _documents(
    STREAM_ROWS[:40]
    + [{"id": f"odd{n}", "text": t, "topic": "jobs"} for n, t in enumerate(ODD_TEXTS)]
)


def training_words(family, folder):
    """The command that trains this family, short of its store."""
    corpus = write_json_lines(folder / "corpus.jsonl", TO_TRAIN)
    vectors = ("--vectors", _word_vectors(folder / "vectors.txt")) if family == "vectors" else ()
    return "train", corpus, "--k", 6, *FLAGS[family], *vectors


def _word_vectors(path):
    words = {word for row in TRAINING_ROWS for word in Tokeniser().content_words(row["text"])}
    with path.open("w") as file:
        for word in sorted(words):
            vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)
            print(word, *vector.round(3), file=file)
    return path

"""Texts to topic mixtures."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.lda.topics import Topics
from textshoal_core.text.counting import CodedWords
from textshoal_core.text.words import shared_tokeniser


class LdaEncoder:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.width: int = manifest["width"]
        self.is_stock: bool = manifest["stock"]
        self._words = partial(split_words, manifest["user_dict"], self.is_stock)
        vocabulary = json.loads((folder / "vocabulary.json").read_text())
        self.topics = Topics(vocabulary, **np.load(folder / "topics.npz"))

    def encode(self, texts: Sequence[str]) -> Floats:
        mixtures = self.topics.mixtures(self.topics.count(self._words(texts)))
        # Square roots have length one, and the distance between them is Hellinger's.
        return (mixtures if self.is_stock else np.sqrt(mixtures)).astype(np.float32)


def save_topics(folder: Path, topics: Topics) -> None:
    (folder / "vocabulary.json").write_text(json.dumps(list(topics.vocabulary)))
    np.savez(folder / "topics.npz", weights=topics.weights, prior=topics.prior)


def split_words(user_dict: Sequence[str], stock: bool, texts: Sequence[str]) -> CodedWords:
    tokeniser = shared_tokeniser(*user_dict)
    return tokeniser.words_of(texts) if stock else tokeniser.content_words_of(texts)

"""The map from a document's embedding, words and numbers to the space of the centres."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, blocks, unit_rows
from textshoal_core.clustering.terms import Vocabulary
from textshoal_core.text.counting import Words

# Together, the numeric columns vary about half as much as the text does between clusters.
_NUMBERS_WEIGHT = 0.4
_LARGEST_NUMBER = 1e6
_SETTINGS, _ARRAYS = "feature_map.json", "feature_map.npz"


@dataclass(frozen=True)
class Whitening:
    """Shrinks the directions in which documents of one cluster differ. It drops none."""

    mean: Floats
    matrix: Floats

    def apply(self, embeddings: Floats) -> Floats:
        return unit_rows((embeddings - self.mean) @ self.matrix)


@dataclass(frozen=True)
class TextMap:
    """`term_votes` has a row for each term: how much it speaks for each trained cluster."""

    whitening: Whitening
    vocabulary: Vocabulary
    term_votes: Floats

    def apply(self, embeddings: Floats, words: Words) -> Floats:
        """In double precision, so that a row's place in its batch cannot show in single."""
        votes: Floats = np.zeros((len(embeddings), 0))
        if self.term_votes.size:
            votes = self.vocabulary.weigh(words).times(self.term_votes)
        features = np.empty((len(votes), embeddings.shape[1] + votes.shape[1]), dtype=np.float32)
        for rows in blocks(len(features)):
            whitened = self.whitening.apply(embeddings[rows].astype(np.float64))
            features[rows] = join(whitened, votes[rows]) if votes.size else whitened
        return features


def join(whitened: Floats, votes: Floats) -> Floats:
    return unit_rows(np.hstack([whitened, votes]))


def weigh_numbers(numbers: Floats, beside_text: bool) -> Floats:
    """The numeric columns and a constant 1, which keeps a row at the mean from being zero."""
    rows, count = numbers.shape
    if not count:
        return np.zeros((rows, 0), dtype=np.float32)
    numbers = np.clip(numbers, -_LARGEST_NUMBER, _LARGEST_NUMBER)
    if beside_text:
        # The inverse sinh tames a long tail, such as that of prices.
        numbers = np.arcsinh(numbers) * _NUMBERS_WEIGHT / np.sqrt(count)
    return np.hstack([numbers, np.ones((rows, 1))]).astype(np.float32)


@dataclass(frozen=True)
class FeatureMap:
    embedding_width: int
    number_count: int
    unit_text: bool
    text_map: TextMap | None = None

    @classmethod
    def identity(
        cls, embedding_width: int, number_count: int, *, spherical: bool = True
    ) -> "FeatureMap":
        """Leaves embeddings as they are; `spherical` says whether they have length one."""
        return cls(embedding_width, number_count, spherical)

    @property
    def width(self) -> int:
        votes = self.text_map.term_votes.shape[1] if self.text_map else 0
        return self.embedding_width + votes + (self.number_count + 1 if self.number_count else 0)

    @property
    def uses_words(self) -> bool:
        return self.text_map is not None and self.text_map.term_votes.size > 0

    @property
    def spherical(self) -> bool:
        return self.unit_text and not self.number_count

    def apply(self, embeddings: Floats, words: Words, numbers: Floats) -> Floats:
        """One row a document. A zero embedding means "no features" and gives a zero row."""
        text = self.text_map.apply(embeddings, words) if self.text_map else embeddings
        has_text = self.embedding_width > 0
        features = np.hstack([text, weigh_numbers(numbers, has_text)], dtype=np.float32)
        if has_text:
            features[~embeddings.any(axis=1)] = 0
        return features

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = {
            "embedding_width": self.embedding_width,
            "number_count": self.number_count,
            "unit_text": self.unit_text,
            "terms": self.text_map.vocabulary.terms if self.text_map else None,
        }
        (folder / _SETTINGS).write_text(json.dumps(settings))
        if text := self.text_map:
            np.savez(
                folder / _ARRAYS,
                mean=text.whitening.mean,
                matrix=text.whitening.matrix,
                idf=text.vocabulary.idf,
                term_votes=text.term_votes,
            )

    @classmethod
    def load(cls, folder: Path) -> "FeatureMap":
        settings = json.loads((folder / _SETTINGS).read_text())
        terms = settings.pop("terms")
        if terms is None:
            return cls(**settings)
        with np.load(folder / _ARRAYS) as saved:
            whitening = Whitening(saved["mean"], saved["matrix"])
            text_map = TextMap(whitening, Vocabulary(terms, saved["idf"]), saved["term_votes"])
        return cls(**settings, text_map=text_map)

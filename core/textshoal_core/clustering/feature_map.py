"""The learned map from a document's embedding, words and numbers to the space of the centres."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textshoal_core.arrays import Floats, unit_rows
from textshoal_core.clustering.terms import Vocabulary, Words


@dataclass(frozen=True)
class TextMap:
    vocabulary: Vocabulary
    word_basis: Floats
    projection: Floats
    offset: Floats

    def apply(self, embeddings: Floats, words: Words) -> Floats:
        topics = unit_rows(self.vocabulary.weigh(words) @ self.word_basis.astype(np.float64))
        return unit_rows(np.hstack([embeddings, topics]) @ self.projection - self.offset)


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
        return cls(embedding_width, number_count, spherical)

    @property
    def width(self) -> int:
        text = len(self.text_map.offset) if self.text_map else self.embedding_width
        return text + (self.number_count + 1 if self.number_count else 0)

    @property
    def uses_words(self) -> bool:
        return self.text_map is not None and bool(self.text_map.vocabulary.terms)

    @property
    def spherical(self) -> bool:
        return self.unit_text and not self.number_count

    def apply(self, embeddings: Floats, words: Words, numbers: Floats) -> Floats:
        features = self.text_map.apply(embeddings, words) if self.text_map else embeddings
        if self.number_count:
            weighed = numbers * 0.3 / np.sqrt(self.number_count)
            features = np.hstack([features, weighed, np.ones((len(numbers), 1))])
        features = features.astype(np.float32)
        if self.embedding_width:
            features[~embeddings.any(axis=1)] = 0
        return features

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shape = [self.embedding_width, self.number_count, self.unit_text]
        terms = self.text_map.vocabulary.terms if self.text_map else None
        (folder / "feature_map.json").write_text(json.dumps({"shape": shape, "terms": terms}))
        if text := self.text_map:
            arrays = (text.vocabulary.idf, text.word_basis, text.projection, text.offset)
            np.savez(folder / "feature_map.npz", *arrays)

    @classmethod
    def load(cls, folder: Path) -> "FeatureMap":
        saved = json.loads((folder / "feature_map.json").read_text())
        text_map = None
        if saved["terms"] is not None:
            idf, *rest = np.load(folder / "feature_map.npz").values()
            text_map = TextMap(Vocabulary(saved["terms"], idf), *rest)
        embedding_width, number_count, unit_text = saved["shape"]
        return cls(embedding_width, number_count, unit_text, text_map)

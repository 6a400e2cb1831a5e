import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from textshoal_core.arrays import VECTOR_TYPE, to_column, to_matrix
from textshoal_core.clustering.feature_map import FeatureMap
from textshoal_core.stages.base import ArrowStage, parameter
from textshoal_core.text.counting import Words
from textshoal_core.text.words import Tokeniser, shared_tokeniser

_USER_DICT = "user_dict.json"


class FeatureAssembler(ArrowStage):
    """One dense vector from a document's embedding, words and numbers, by the learned map."""

    textCols = parameter("textCols", "the cleaned text and its embedding; none if numbers alone")
    numberCols = parameter("numberCols", "the scaled numbers; none if text alone")
    outputCol = parameter("outputCol", "the vector that is clustered; zero if no usable features")
    defaults = {"textCols": ["clean_text", "embedding"], "numberCols": [], "outputCol": "features"}

    @classmethod
    def of(
        cls, feature_map: FeatureMap, user_dict: Sequence[str], folder: Path
    ) -> "FeatureAssembler":
        """`folder` takes the stage's files, and must last until the stage is saved."""
        folder.mkdir(parents=True, exist_ok=True)
        feature_map.save(folder)
        (folder / _USER_DICT).write_text(json.dumps(list(user_dict)))
        return cls(
            folder,
            textCols=cls.defaults["textCols"] if feature_map.embedding_width else [],
            numberCols=["scaled_numbers"] if feature_map.number_count else [],
        )

    @property
    def feature_map(self) -> FeatureMap:
        return self.loaded(_load)[0]

    @property
    def tokeniser(self) -> Tokeniser:
        return self.loaded(_load)[1]

    def inputs(self) -> list[str]:
        return self.getOrDefault(self.textCols) + self.getOrDefault(self.numberCols)

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), VECTOR_TYPE)])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        feature_map, tokeniser = self.loaded(_load)
        embeddings = numbers = np.zeros((len(columns[0]), 0), dtype=np.float32)
        words: Words = [[]] * len(columns[0])
        if feature_map.embedding_width:
            embeddings = to_matrix(columns[1], feature_map.embedding_width)
        if feature_map.uses_words:
            words = tokeniser.content_words_of(columns[0].fill_null("").to_pylist())
        if feature_map.number_count:
            numbers = to_matrix(columns[-1], feature_map.number_count)
        features = feature_map.apply(embeddings, words, np.nan_to_num(numbers))
        features[np.isnan(numbers).any(axis=1)] = 0
        return [to_column(features)]


def _load(folder: Path) -> tuple[FeatureMap, Tokeniser]:
    return FeatureMap.load(folder), shared_tokeniser(*json.loads((folder / _USER_DICT).read_text()))

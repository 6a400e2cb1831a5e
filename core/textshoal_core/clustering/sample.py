"""The documents that a fit works on."""

from dataclasses import dataclass

import numpy as np

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.feature_map import weigh_numbers
from textshoal_core.clustering.metrics import cluster_means
from textshoal_core.clustering.neighbours import MOST_NEIGHBOURS
from textshoal_core.clustering.terms import TermMatrix, Vocabulary
from textshoal_core.text.counting import CodedWords, Words


@dataclass(frozen=True)
class Sample:
    """`numbers` are weighed already. `rows` gives each document's place in the input."""

    embeddings: Floats
    vocabulary: Vocabulary
    terms: TermMatrix
    numbers: Floats
    rows: Ints

    @classmethod
    def of(cls, embeddings: Floats, words: Words, numbers: Floats) -> "Sample":
        embeddings = embeddings.astype(np.float32, copy=False)
        numbers = weigh_numbers(numbers, beside_text=embeddings.shape[1] > 0)
        kept = _without_copies(np.hstack([embeddings, numbers]))
        words = CodedWords.of(words).take(kept) if embeddings.size else [[] for _ in kept]
        vocabulary = Vocabulary.fit(words)
        terms = vocabulary.weigh(words)
        return cls(embeddings[kept], vocabulary, terms, numbers[kept], kept)

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def distinct(self) -> int:
        return len(np.unique(self.rows))

    @property
    def spherical(self) -> bool:
        return not self.numbers.size

    def centres(self, features: Floats, labels: Ints) -> Floats:
        means = cluster_means(features, labels)
        return unit_rows(means) if self.spherical else means


def _without_copies(rows: Floats) -> Ints:
    """Copies would be each other's only neighbours, and would leak into what is held out.

    A row that recurs far more than the others is a topic in itself, and keeps enough copies to
    earn a cluster.
    """
    first_with: dict[bytes, int] = {}
    firsts = [first_with.setdefault(row.tobytes(), at) for at, row in enumerate(rows)]
    kept, copies = np.unique(firsts, return_counts=True)
    is_topic = copies > MOST_NEIGHBOURS * np.median(copies)
    enough = max(MOST_NEIGHBOURS + 1, len(kept) // 10)
    return np.repeat(kept, np.where(is_topic, np.minimum(copies, enough), 1))

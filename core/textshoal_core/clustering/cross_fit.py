"""How documents look to a model that has not seen them: the word weight and the radii need it."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.discriminant import fit_term_votes, fit_whitening
from textshoal_core.clustering.feature_map import join
from textshoal_core.clustering.metrics import cluster_means
from textshoal_core.clustering.radii import fit_radii, nearest_centres
from textshoal_core.clustering.sample import Sample
from textshoal_core.clustering.threads import in_parallel

_FOLDS = 3
_WORD_WEIGHTS = (0.0, 0.25, 0.35, 0.5, 0.7, 1.0)


@dataclass(frozen=True)
class Fold:
    """Every document, under maps that were fitted to the `kept` ones alone."""

    kept: Ints
    held_out: Ints
    text: Floats
    votes: Floats


@dataclass(frozen=True)
class CrossFit:
    sample: Sample
    labels: Ints
    folds: list[Fold]

    @classmethod
    def learned(cls, sample: Sample, labels: Ints, seed: int) -> "CrossFit":
        def fold(split: tuple[Ints, Ints]) -> Fold:
            kept, held_out = split
            whitening = fit_whitening(sample.embeddings[kept], labels[kept])
            term_votes = fit_term_votes(sample.terms[kept], labels[kept], labels.max() + 1)
            votes = sample.terms.times(term_votes)
            return Fold(kept, held_out, whitening.apply(sample.embeddings), votes)

        return cls(sample, labels, in_parallel(fold, _splits(len(sample), seed)))

    @classmethod
    def plain(cls, sample: Sample, labels: Ints, seed: int) -> "CrossFit":
        text, no_votes = sample.embeddings, sample.embeddings[:, :0]
        splits = _splits(len(sample), seed)
        return cls(sample, labels, [Fold(*split, text, no_votes) for split in splits])

    def held_out_votes(self) -> Floats:
        votes = np.empty_like(self.folds[0].votes)
        for fold in self.folds:
            votes[fold.held_out] = fold.votes[fold.held_out]
        return votes

    def word_weight(self) -> float:
        """The weight that puts the most unseen documents in their own cluster."""
        return _WORD_WEIGHTS[np.sum([self._hits(fold) for fold in self.folds], axis=0).argmax()]

    def _hits(self, fold: Fold) -> list[int]:
        kept, held_out = fold.kept, fold.held_out
        text_means = cluster_means(fold.text[kept], self.labels[kept])
        vote_means = cluster_means(fold.votes[kept], self.labels[kept])
        by_text = fold.text[held_out] @ text_means.T
        by_votes = fold.votes[held_out] @ vote_means.T
        hits = []
        for weight in _WORD_WEIGHTS:
            lengths = np.linalg.norm(np.hstack([text_means, weight * vote_means]), axis=1)
            cosines = (by_text + weight**2 * by_votes) / np.where(lengths > 0, lengths, np.inf)
            hits.append(int((cosines.argmax(axis=1) == self.labels[held_out]).sum()))
        return hits

    def radii(self, word_weight: float) -> Floats:
        nearest = np.zeros(len(self.sample), dtype=np.int64)
        squared = np.zeros(len(self.sample))
        for fold in self.folds:
            features = np.hstack([join(fold.text, word_weight * fold.votes), self.sample.numbers])
            present, labels = np.unique(self.labels[fold.kept], return_inverse=True)
            centres = self.sample.centres(features[fold.kept], labels)
            found, squared[fold.held_out] = nearest_centres(centres, features[fold.held_out])
            nearest[fold.held_out] = present[found]
        return fit_radii(nearest, squared, self.labels.max() + 1)


def _splits(size: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Rows to fit on and rows held out. Each row is held out once, unless it is the only one."""
    if size < 2:
        return []
    return list(KFold(min(_FOLDS, size), shuffle=True, random_state=seed).split(np.arange(size)))

"""Fit the feature map and the centres to a bounded sample. docs/clustering.md has the method."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from textshoal_core.arrays import Floats, Ints, unit_rows
from textshoal_core.clustering.centres import Centres
from textshoal_core.clustering.choose_k import Choice, choose_k
from textshoal_core.clustering.continuity import familiar_or_fresh
from textshoal_core.clustering.cross_fit import CrossFit
from textshoal_core.clustering.discriminant import fit_term_votes, fit_whitening
from textshoal_core.clustering.feature_map import FeatureMap, TextMap, join
from textshoal_core.clustering.graph import Neighbourhood, meaning_axes, word_axes
from textshoal_core.clustering.hierarchy import Hierarchy, renumber
from textshoal_core.clustering.metrics import wssse
from textshoal_core.clustering.neighbours import nearest_neighbours
from textshoal_core.clustering.sample import Sample
from textshoal_core.clustering.terms import Vocabulary
from textshoal_core.clustering.threads import in_parallel, repeatably
from textshoal_core.errors import TextshoalError
from textshoal_core.text.counting import Words

SAMPLE_SIZE = 20_000
LARGEST_K = 1_000

_FEWEST_TO_LEARN_FROM = 30
_FEWEST_A_CLUSTER_TO_LEARN_FROM = 3
_PILOT_WORD_WEIGHT = 0.5
# The graph is averaged afterwards, so it bears more of the words' noise than one document does.
_GRAPH_WORD_GAIN = 1.6
# Averaging further draws given topics together, but in the pilot would hide the finer ones.
_FINAL_REACH = 2
_STARTS = 4
_LLOYD_STEPS = 20
# The leaves of the tree also bound the k that can be chosen.
_FEWEST_LEAVES, _MOST_LEAVES = 15, 500


@dataclass(frozen=True)
class Fit:
    feature_map: FeatureMap
    centres: Centres
    coarser_k: int | None = None
    finer_k: int | None = None


class Fitter:
    """Keeps what does not depend on k, so that a sweep pays for it once."""

    def __init__(self, embeddings: Floats, words: Words, numbers: Floats, seed: int) -> None:
        if not len(embeddings):
            raise TextshoalError(
                "Found 0 documents with usable features; expected at least 1. "
                "Check the text column."
            )
        self._sample, self._seed = Sample.of(embeddings, words, numbers), seed % 2**32
        self._identity = FeatureMap.identity(embeddings.shape[1], numbers.shape[1])

    def fit(self, k: int | None, earlier: Ints | None = None) -> Fit:
        """`k` of None chooses it. Fewer distinct documents than `k` give fewer clusters.

        `earlier` gives each document's cluster under the model that this one replaces.
        """
        if k is not None and not 1 <= k <= LARGEST_K:
            raise TextshoalError(
                f"k is {k}; expected 1 to {LARGEST_K}. Use --k auto, "
                "or --clusterer spark-kmeans for more clusters."
            )
        sample, identity, seed = self._sample, self._identity, self._seed
        k = k and min(k, sample.distinct)
        enough = max(_FEWEST_TO_LEARN_FROM, _FEWEST_A_CLUSTER_TO_LEARN_FROM * (k or 0))
        with repeatably():
            if sample.distinct < enough or k == 1 or not identity.embedding_width:
                return _fit_plain(sample, identity, k, seed)
            earlier = None if earlier is None else renumber(earlier[sample.rows])
            return _fit_learned(sample, identity, *self._partition(k, earlier), seed)

    @cached_property
    def _meaning(self) -> Floats:
        return meaning_axes(self._sample.embeddings)

    @cached_property
    def _pilot(self) -> Neighbourhood:
        wording = _PILOT_WORD_WEIGHT * word_axes(self._sample.terms, self._seed)
        return Neighbourhood.build(self._meaning, wording, self._sample.numbers, self._seed)

    def _partition(self, k: int | None, earlier: Ints | None) -> tuple[Ints, Choice]:
        """A pilot clustering shows which words matter, and how much. The second graph uses them."""
        sample, seed = self._sample, self._seed
        hierarchy = _hierarchy(self._pilot.smoothed, k, seed)
        choice = Choice(k) if k else choose_k(hierarchy, self._pilot.neighbours)
        cross_fit = CrossFit.learned(sample, hierarchy.cut(choice.k, _LLOYD_STEPS), seed)
        wording = _GRAPH_WORD_GAIN * cross_fit.word_weight() * cross_fit.held_out_votes()
        final = Neighbourhood.build(self._meaning, wording, sample.numbers, seed, _FINAL_REACH)

        def cut(start: int) -> Ints:
            tree = _hierarchy(final.smoothed, k, (seed + start) % 2**32)
            return tree.cut(choice.k, _LLOYD_STEPS)

        cuts = in_parallel(cut, range(_STARTS))
        fresh = min(cuts, key=lambda labels: wssse(final.smoothed, labels))
        if earlier is None or (k and k != earlier.max() + 1):
            return fresh, choice
        return familiar_or_fresh(final.smoothed, earlier, fresh), choice


def settle(centres: Centres, sums: Floats, counts: Ints) -> Centres:
    """Move each centre to the mean of its documents. One with no documents stays put."""
    means = unit_rows(sums) if centres.spherical else sums / np.maximum(counts, 1)[:, None]
    vectors = np.where((counts > 0)[:, None], means, centres.vectors)
    return replace(centres, vectors=vectors.astype(np.float32))


def _fit_plain(sample: Sample, identity: FeatureMap, k: int | None, seed: int) -> Fit:
    features = np.hstack([sample.embeddings, sample.numbers])
    hierarchy = _hierarchy(features, k, seed)
    if k or len(sample) == 1:
        choice = Choice(k or 1)
    else:
        choice = choose_k(hierarchy, nearest_neighbours(features, seed))
    labels = hierarchy.cut(choice.k, _LLOYD_STEPS)
    radii = CrossFit.plain(sample, labels, seed).radii(word_weight=0)
    return Fit(identity, _centres(sample, features, labels, radii), choice.coarser, choice.finer)


def _fit_learned(
    sample: Sample, identity: FeatureMap, labels: Ints, choice: Choice, seed: int
) -> Fit:
    cross_fit = CrossFit.learned(sample, labels, seed)
    weight = cross_fit.word_weight()
    whitening = fit_whitening(sample.embeddings, labels)
    term_votes = weight * fit_term_votes(sample.terms, labels, labels.max() + 1)
    vocabulary = sample.vocabulary
    if not weight:
        vocabulary, term_votes = Vocabulary.fit([]), term_votes[:, :0]
    text = join(whitening.apply(sample.embeddings), sample.terms.times(term_votes))
    centres = _centres(sample, np.hstack([text, sample.numbers]), labels, cross_fit.radii(weight))
    feature_map = replace(identity, text_map=TextMap(whitening, vocabulary, term_votes))
    return Fit(feature_map, centres, choice.coarser, choice.finer)


def _hierarchy(rows: Floats, k: int | None, seed: int) -> Hierarchy:
    usual = int(np.clip(len(rows) // 4, _FEWEST_LEAVES, _MOST_LEAVES))
    return Hierarchy.build(rows, min(len(rows), max(usual, 2 * (k or 2))), seed)


def _centres(sample: Sample, features: Floats, labels: Ints, radii: Floats) -> Centres:
    vectors = sample.centres(features, labels).astype(np.float32)
    return Centres(np.arange(len(vectors)), vectors, radii, sample.spherical)

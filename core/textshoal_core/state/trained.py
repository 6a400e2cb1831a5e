"""The state that a freshly trained model starts with."""

from dataclasses import dataclass, replace

import numpy as np

from textshoal_core.arrays import Floats
from textshoal_core.clustering.centres import Centres
from textshoal_core.state.columns import SETTLED, Shapes, Tally
from textshoal_core.state.draft import commonest_terms
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Profile, Sample
from textshoal_core.state.scale import Fringe, Scale

EXEMPLARS = 32
FEWEST_EXEMPLARS = 8
EXEMPLARS_IN_ALL = 4000
# Keywords rest on about this many of a cluster's latest sampled texts.
TEXTS_REMEMBERED = 64
FRINGE_KEPT = 800
FRINGE_SHARE = 0.25


def exemplar_allowance(clusters: int) -> int:
    return min(max(EXEMPLARS_IN_ALL // max(clusters, 1), FEWEST_EXEMPLARS), EXEMPLARS)


@dataclass(frozen=True)
class TrainedCluster:
    """`term_counts` says how many of the `size` documents hold each term."""

    label: str
    keywords: list[str]
    term_counts: dict[str, float]
    size: int
    exemplars: list[Sample]
    examples: list[str]


def trained_state(
    centres: Centres,
    clusters: dict[int, TrainedCluster],
    now: float,
    features: Floats | None = None,
) -> LearnedState:
    """A model's own state. Its ids are 0 to k - 1.

    `features` are those of a random sample of the training documents, outliers included. Without
    them the learner cannot tell a new topic from a corner of an old one, and founds both.
    """
    ordered = [clusters[cluster_id] for cluster_id in range(len(centres.ids))]
    sizes = [cluster.size for cluster in ordered]
    scale = Scale(centres.spherical, float(np.median(centres.radii)) if ordered else None)
    weights = np.array(sizes, dtype=int)[centres.ids]
    shapes = Shapes.starting(centres.ids, centres.vectors, centres.radii, weights, scale)
    allowance = exemplar_allowance(len(ordered))
    return replace(
        LearnedState.empty(centres.vectors.shape[1], centres.spherical),
        scale=scale,
        fringe=_fringe(centres, centres.vectors[:0] if features is None else features, scale),
        profiles=tuple(_profile(cluster, allowance, now) for cluster in ordered),
        tally=Tally.starting(sizes, at=now, record=0, age=0),
        shapes=replace(shapes, support=np.maximum(shapes.support, SETTLED)),
    )


def _fringe(centres: Centres, features: Floats, scale: Scale) -> Fringe:
    usable = np.flatnonzero(features.any(axis=1))
    sample = features[
        np.random.default_rng(0).permutation(usable)[: int(FRINGE_KEPT / FRINGE_SHARE)]
    ]
    worst_first = np.argsort(centres.assign(sample).score, kind="stable")
    return Fringe(scale.packed(sample[worst_first[: int(len(sample) * FRINGE_SHARE)]]), len(sample))


def _profile(cluster: TrainedCluster, allowance: int, now: float) -> Profile:
    texts_read = min(cluster.size, TEXTS_REMEMBERED)
    shrink = texts_read / max(cluster.size, 1)
    counts = commonest_terms(cluster.term_counts)
    return Profile(
        born_at=now,
        trained=True,
        label=cluster.label,
        keywords=list(cluster.keywords),
        examples=list(cluster.examples),
        exemplars=[sample.shortened() for sample in cluster.exemplars[:allowance]],
        term_counts={term: round(float(count) * shrink, 2) for term, count in counts.items()},
        texts_read=texts_read,
    )

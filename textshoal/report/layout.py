"""Where things lie: clusters in broader themes, and documents on a map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from textshoal_batch.assign import Assigner
from textshoal_core.arrays import Floats, to_matrix
from textshoal_core.naming.examples import snippet
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample

_MOST_THEMES = 12
_MOST_POINTS = 2000
_MOST_OUTLIER_POINTS = 100
_FEWEST_POINTS = 5


def themes(state: LearnedState, clusters: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Ward's grouping of the live centres. `clusters` come largest first, and so do themes."""
    from scipy.cluster.hierarchy import fcluster, linkage

    centres = dict(zip(state.centres.ids.tolist(), state.centres.vectors, strict=True))
    live = [row for row in clusters if row["cluster_id"] in centres]
    groups = np.ones(len(live), dtype=int)
    if len(live) > 2:
        tree = linkage([centres[row["cluster_id"]] for row in live], "ward")
        groups = fcluster(tree, min(round(1.3 * len(live) ** 0.5), _MOST_THEMES), "maxclust")
    found = []
    for group in np.unique(groups):
        members = [row for row, own in zip(live, groups, strict=True) if own == group]
        names = dict.fromkeys(row["label"].split(", ")[0] for row in members)
        found.append(
            {
                "label": ", ".join(list(names)[:3]),
                "size": sum(row["size"] for row in members),
                "clusters": [row["cluster_id"] for row in members],
            }
        )
    return sorted(found, key=lambda theme: -theme["size"])


def document_map(assigner: Assigner) -> list[list[Any]]:
    """x, y, cluster and text for a sample of each cluster's documents, laid out by t-SNE."""
    samples = _samples(assigner.state)
    if len(samples) < _FEWEST_POINTS:
        return []
    rows = assigner.on_samples(samples)
    places = _flattened(to_matrix(rows["features"], assigner.state.centres.vectors.shape[1]))
    texts = (
        snippet(s.text) or ", ".join(f"{n} {v:g}" for n, v in s.numbers.items()) for s in samples
    )
    points = zip(places.round(3).tolist(), rows["cluster_id"].to_pylist(), texts, strict=True)
    return [[*place, cluster_id, text] for place, cluster_id, text in points]


def _samples(state: LearnedState) -> list[Sample]:
    live = [profile.exemplars for profile in state.profiles if profile.status != "faded"]
    share = max(_MOST_POINTS // max(sum(map(bool, live)), 1), 1)
    outliers = state.pool.samples[state.pool.unplaced][-_MOST_OUTLIER_POINTS:]
    drawn = [*(sample for exemplars in live for sample in exemplars[-share:]), *outliers]
    return [sample for sample in drawn if sample.text or sample.numbers]


def _flattened(features: Floats) -> Floats:
    from sklearn.manifold import TSNE

    # t-SNE cannot start from points that all coincide.
    jittered = features + np.random.default_rng(0).normal(0, 1e-4, features.shape)
    perplexity = min(30, len(features) / 4)
    places = TSNE(perplexity=perplexity, max_iter=500, angle=0.8, random_state=0).fit_transform(
        jittered
    )
    return ((places - places.min(axis=0)) / np.ptp(places, axis=0)).astype(np.float64)

"""Measures of a clustering: against labels, and by its own geometry."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.stats import entropy

from textshoal_core.arrays import Floats, Ints, blocks
from textshoal_core.errors import TextshoalError


def agreement(contingency: Ints) -> dict[str, float]:
    """NMI, ARI and matched accuracy from counts of labels (rows) by clusters (columns).

    scikit-learn's own functions want one row a document, which a large corpus cannot give.
    """
    table = np.asarray(contingency, dtype=np.float64)
    if not table.sum():
        raise TextshoalError(
            "Found 0 documents with both a label and a cluster; expected at least 1. "
            "Check that the label column is filled."
        )
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return {"nmi": _nmi(table), "ari": _ari(table), "accuracy": float(matched / table.sum())}


def _nmi(table: Floats) -> float:
    apart = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    shared = apart - entropy(table.ravel())
    return float(np.clip(2 * shared / apart, 0, 1)) if apart else 1.0


def _ari(table: Floats) -> float:
    both, clusters, labels, every = (
        np.sum(counts * (counts - 1)) / 2
        for counts in (table, table.sum(axis=0), table.sum(axis=1), table.sum())
    )
    if both == clusters == labels:
        return 1.0
    by_chance = clusters * labels / every
    return float((both - by_chance) / ((clusters + labels) / 2 - by_chance))


def cluster_sums(rows: Floats, labels: Ints, count: int) -> Floats:
    """The sum of the rows under each label from 0 to `count` - 1."""
    ones = np.ones(len(labels), dtype=rows.dtype)
    return csr_array((ones, (labels, np.arange(len(labels)))), shape=(count, len(labels))) @ rows


def silhouette(features: Floats, nearest: Ints) -> float:
    """The squared-Euclidean silhouette of Spark's ClusteringEvaluator. One cluster gives 0."""
    rows, labels, sizes, means = _grouped(features, nearest)
    if len(sizes) < 2:
        return 0.0
    lengths = np.vecdot(rows, rows)
    mean_distances = lengths[:, None] + np.bincount(labels, lengths) / sizes - 2 * (rows @ means.T)
    own = np.arange(len(rows)), labels
    inside = mean_distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    mean_distances[own] = np.inf
    outside = mean_distances.min(axis=1)
    larger = np.maximum(inside, outside)
    defined = (sizes[labels] > 1) & (larger > 0)
    return float(((outside - inside)[defined] / larger[defined]).sum() / len(rows))


def wssse(features: Floats, nearest: Ints) -> float:
    """The sum of squared distances from each row to the mean of its cluster."""
    rows, labels, _, means = _grouped(features, nearest)
    return float(sum(((rows[at] - means[labels[at]]) ** 2).sum() for at in blocks(len(rows))))


def _grouped(features: Floats, nearest: Ints) -> tuple[Floats, Ints, Ints, Floats]:
    rows = features.astype(np.float64)
    _, labels, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
    return rows, labels, sizes, cluster_means(rows, labels)


def cluster_means(rows: Floats, labels: Ints) -> Floats:
    sizes = np.bincount(labels)
    return cluster_sums(rows, labels, len(sizes)) / np.maximum(sizes, 1, dtype=rows.dtype)[:, None]

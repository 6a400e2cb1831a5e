import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.metrics.cluster import contingency_matrix

from textshoal_core.clustering.metrics import agreement, silhouette, wssse
from textshoal_core.errors import TextshoalError


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_nmi_and_ari_from_counts_equal_those_of_scikit_learn(pairs):
    labels, clusters = zip(*pairs, strict=True)
    scores = agreement(contingency_matrix(labels, clusters))
    nmi = metrics.normalized_mutual_info_score(labels, clusters)
    assert scores["nmi"] == pytest.approx(nmi, abs=1e-9)
    assert scores["ari"] == pytest.approx(metrics.adjusted_rand_score(labels, clusters), abs=1e-9)


def test_accuracy_matches_each_label_to_one_cluster():
    assert agreement(np.array([[5, 4, 0], [4, 0, 1]]))["accuracy"] == pytest.approx(8 / 14)


def test_billions_of_documents_do_not_overflow():
    scores = agreement(np.array([[4 * 10**9, 0], [0, 4 * 10**9]]))
    assert scores == pytest.approx({"nmi": 1, "ari": 1, "accuracy": 1})


def test_an_empty_table_is_refused():
    with pytest.raises(TextshoalError, match=r"Found 0 documents.*label column"):
        agreement(np.zeros((0, 0), dtype=int))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.sampled_from([3, 7, 8]), min_size=2, max_size=20), st.integers(0, 99))
def test_the_silhouette_equals_its_pairwise_definition(clusters, seed):
    nearest = np.array([3, 40, *clusters])
    features = np.random.default_rng(seed).normal(size=(len(nearest), 3))
    if len(set(nearest)) == len(nearest):
        expected = 0
    else:
        expected = metrics.silhouette_score(features, nearest, metric="sqeuclidean")
    assert silhouette(features, nearest) == pytest.approx(expected, abs=1e-9)


def test_one_cluster_has_a_silhouette_of_zero():
    assert silhouette(np.eye(3), np.zeros(3, dtype=int)) == 0


def test_wssse_sums_squared_distances_to_cluster_means():
    assert wssse(np.array([[0.0], [2.0], [10.0], [14.0]]), np.array([5, 5, 9, 9])) == 10

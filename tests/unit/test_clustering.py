from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from textshoal_core.arrays import unit_rows
from textshoal_core.clustering.centres import NO_CLUSTER, Centres
from textshoal_core.clustering.continuity import familiar_or_fresh
from textshoal_core.clustering.feature_map import FeatureMap
from textshoal_core.clustering.fit import Fitter, settle
from textshoal_core.clustering.hierarchy import Hierarchy
from textshoal_core.clustering.neighbours import nearest_neighbours
from textshoal_core.clustering.radii import calibrate
from textshoal_core.clustering.terms import Vocabulary
from textshoal_core.errors import TextshoalError


def corpus(topics, size, seed=0, noise=0.6, width=32, numbers=0):
    """Inputs and labels. A document is its topic's direction and word, plus noise of each kind."""
    topics = np.array(topics)
    random = np.random.default_rng(seed)
    labels = topics[np.arange(size) % len(topics)]
    directions = np.random.default_rng(99).normal(size=(200, width))
    embeddings = unit_rows(directions[labels] + noise * random.normal(size=(size, width)))
    words = [[chr(0x4E00 + label), f"w{random.integers(50)}"] for label in labels]
    return (embeddings.astype(np.float32), words, random.normal(size=(size, numbers))), labels


def verdicts(fit, inputs):
    return fit.centres.assign(fit.feature_map.apply(*inputs))


@cache
def fit_with_words():
    return Fitter(*corpus(range(5), 600, noise=1.8)[0], 0).fit(5)


@pytest.mark.parametrize(("topics", "size"), [(3, 90), (8, 400), (120, 2400)])
def test_auto_finds_the_number_of_topics(topics, size):
    fit = Fitter(*corpus(range(topics), size)[0], 0).fit(None)
    new, labels = corpus(range(topics), size, seed=1)
    assert len(fit.centres.ids) == pytest.approx(topics, rel=0.05)
    assert adjusted_rand_score(labels, verdicts(fit, new).nearest) > 0.95
    assert fit.coarser_k < len(fit.centres.ids) < fit.finer_k


def test_asking_for_the_chosen_k_gives_the_same_model_on_any_number_of_threads():
    inputs, _ = corpus(range(6), 500)
    with threadpool_limits(1):
        first = Fitter(*inputs, 7).fit(None)
    with threadpool_limits(4):
        second = Fitter(*inputs, 7).fit(len(first.centres.ids))
    assert np.array_equal(first.centres.vectors, second.centres.vectors)
    assert np.array_equal(first.centres.radii, second.centres.radii)


def test_words_settle_what_the_embedding_leaves_open():
    new, labels = corpus(range(5), 500, seed=1, noise=1.8)
    nearest = verdicts(fit_with_words(), new).nearest
    wordless = verdicts(fit_with_words(), (new[0], [[]] * 500, new[2])).nearest
    assert adjusted_rand_score(labels, nearest) > 0.97 > adjusted_rand_score(labels, wordless)


def test_few_ordinary_documents_are_outliers_and_those_of_a_new_topic_are():
    fit = Fitter(*corpus(range(6), 900)[0], 0).fit(6)
    assert 0.005 < verdicts(fit, corpus(range(6), 3000, seed=1)[0]).is_outlier.mean() <= 0.05
    strangers = verdicts(fit, corpus([50, 51], 200, seed=1)[0])
    assert strangers.is_outlier.mean() > 0.95
    assert np.array_equal(strangers.is_outlier, strangers.score < 0.5)
    assert NO_CLUSTER not in strangers.nearest


def test_topics_unseen_in_training_stay_apart():
    inputs, labels = corpus([50, 51, 52], 150)
    features = fit_with_words().feature_map.apply(*inputs)
    assert np.array_equal(labels[nearest_neighbours(features, 0)[:, 0]], labels)


def test_a_saved_map_gives_each_row_the_same_features_alone_as_in_a_batch(tmp_path):
    feature_map = fit_with_words().feature_map
    feature_map.save(tmp_path)
    loaded = FeatureMap.load(tmp_path)
    inputs, _ = corpus(range(5), 20, seed=1)
    alone = [loaded.apply(*(part[row : row + 1] for part in inputs)) for row in range(20)]
    assert loaded.uses_words
    assert np.array_equal(np.vstack(alone), feature_map.apply(*inputs))
    assert loaded.apply(*(part[:0] for part in inputs)).shape == (0, loaded.width)


def test_a_zero_embedding_has_no_features_whatever_its_words():
    found = verdicts(fit_with_words(), (np.zeros((1, 32)), [["一"]], np.zeros((1, 0))))
    assert (found.nearest[0], found.score[0], found.is_outlier[0]) == (NO_CLUSTER, 0, True)


def test_the_identity_leaves_embeddings_as_they_are(tmp_path):
    FeatureMap.identity(2, 0, spherical=False).save(tmp_path)
    identity = FeatureMap.load(tmp_path)
    assert identity.apply(np.array([[3.0, 4.0]]), [[]], np.zeros((1, 0))).tolist() == [[3, 4]]
    assert not identity.spherical


@pytest.mark.parametrize(("seen", "unseen"), [("доставка", "доставки"), ("足球", "篮球")])
def test_an_unseen_word_counts_through_its_parts(seen, unseen):
    vocabulary = Vocabulary.fit([[seen], [seen], ["other"], ["other"]])
    rows = vocabulary.weigh([[unseen], [seen], ["other"]]).times(np.eye(len(vocabulary.terms)))
    assert rows[0] @ rows[1] > 0.5
    assert rows[0] @ rows[2] == 0


def test_a_long_tailed_number_does_not_swamp_the_text():
    (embeddings, words, numbers), labels = corpus(range(4), 400, numbers=1)
    prices = np.exp(2 * numbers)
    inputs = embeddings, words, (prices - prices.mean()) / prices.std()
    fit = Fitter(*inputs, 0).fit(4)
    assert not fit.centres.spherical
    assert adjusted_rand_score(labels, verdicts(fit, inputs).nearest) > 0.95


def test_numbers_alone_are_clustered_and_a_row_at_the_mean_has_a_cluster():
    labels = np.arange(150) % 3
    numbers = labels[:, None] - 1 + np.random.default_rng(0).normal(0, 0.05, (150, 2))
    numbers[1] = 0
    inputs = np.zeros((150, 0)), [[]] * 150, numbers
    fit = Fitter(*inputs, 0).fit(None)
    assert adjusted_rand_score(labels, verdicts(fit, inputs).nearest) == 1


def test_one_odd_text_repeated_500_times_is_one_cluster_and_takes_no_topic_away():
    (embeddings, words, numbers), labels = corpus([*range(5)] * 40 + [50], 201)
    rows = [*range(200), *[200] * 500]
    inputs = embeddings[rows], [words[row] for row in rows], numbers[rows]
    fit = Fitter(*inputs, 0).fit(None)
    assert adjusted_rand_score(labels[rows], verdicts(fit, inputs).nearest) == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    distinct=st.sampled_from([1, 2, 3, 7, 29, 30, 45]),
    copies=st.integers(1, 3),
    k=st.none() | st.sampled_from([1, 2, 5, 15, 50]),
    shape=st.sampled_from([(5, 0), (32, 0), (5, 2), (0, 1)]),
    has_words=st.booleans(),
    flood=st.sampled_from([0, 100]),
)
def test_any_small_corpus_gives_a_sound_model(distinct, copies, k, shape, has_words, flood):
    (embeddings, words, numbers), _ = corpus(range(3), distinct, width=shape[0], numbers=shape[1])
    rows = [*range(distinct)] * copies + [0] * flood
    inputs = embeddings[rows], [words[row] if has_words else [] for row in rows], numbers[rows]
    fit = Fitter(*inputs, -1).fit(k)
    count = len(fit.centres.ids)
    assert count == min(k or count, distinct)
    assert fit.centres.ids.tolist() == list(range(count))
    assert fit.centres.vectors.shape == (count, fit.feature_map.width)
    assert fit.centres.spherical == fit.feature_map.spherical
    assert (fit.centres.radii > 0).all()
    found = verdicts(fit, inputs)
    assert ((found.score >= 0) & (found.score <= 1) & (found.nearest >= 0)).all()


@pytest.mark.parametrize(
    ("size", "k", "message"),
    [
        (0, 2, "Found 0 documents with usable features; expected at least 1"),
        (5, 0, "k is 0; expected 1 to 1000. Use --k auto"),
        (5, 1001, "k is 1001; .* --clusterer spark-kmeans"),
    ],
)
def test_an_impossible_fit_is_refused(size, k, message):
    with pytest.raises(TextshoalError, match=message):
        Fitter(*corpus(range(3), size)[0], 0).fit(k)


def test_settling_moves_centres_to_their_means_and_leaves_an_empty_one():
    centres = Centres(np.arange(2), np.eye(2), np.ones(2), spherical=True)
    settled = settle(centres, np.array([[6.0, 8.0], [0, 0]]), np.array([10, 0]))
    assert settled.vectors == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))


def test_a_loose_cluster_gets_a_wider_radius_than_a_tight_one():
    vectors = np.array([[10.0, 0], [-10.0, 0], [0, 99.0]])
    noise = np.random.default_rng(0).normal(size=(2, 4000, 2))
    rows = np.hstack([vectors[0] + 0.5 * noise[0], vectors[1] + 2 * noise[1]]).reshape(-1, 2)
    centres = calibrate(vectors, rows[:4000], spherical=False)
    assert centres.radii[1] > 2 * centres.radii[0]
    assert centres.radii[2] > 0
    assert 0.02 < centres.assign(rows[4000:]).is_outlier.mean() <= 0.05


def test_the_tree_is_that_of_wards_method():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    hierarchy = Hierarchy.build(rows, 40, seed=0)
    groups = hierarchy.leaves.copy()
    for kept, absorbed in hierarchy.merges[:35]:
        groups[groups == absorbed] = kept
    assert adjusted_rand_score(groups, fcluster(linkage(rows, "ward"), 5, "maxclust")) == 1


def test_the_search_in_a_large_sample_finds_nearly_every_true_neighbour():
    rows = corpus(range(20), 6000, width=16)[0][0]
    exact = NearestNeighbors(n_neighbors=30).fit(rows).kneighbors(return_distance=False)
    found = nearest_neighbours(rows, seed=0)
    assert (exact[:, :, None] == found[:, None, :]).any(axis=2).mean() > 0.98


def test_a_flood_of_near_copies_is_one_cluster_and_the_rest_keep_theirs():
    (topical, words, _), labels = corpus(range(6), 600, noise=0.9)
    (flood, _, _), flood_labels = corpus([50], 900, noise=0.05)
    inputs = np.vstack([topical, flood]), words + [["alert"]] * 900, np.zeros((1500, 0))
    nearest = verdicts(Fitter(*inputs, 0).fit(None), inputs).nearest
    assert adjusted_rand_score([*labels, *flood_labels], nearest) > 0.97


def test_familiar_clusters_are_kept_unless_a_fresh_one_is_missing_from_them():
    topics = np.repeat(np.arange(10), 50)
    rows = np.eye(10)[topics] + np.random.default_rng(0).normal(0, 0.05, (500, 10))
    finer = np.where((topics == 0) & (rows[:, 1] > 0), 10, topics)

    assert familiar_or_fresh(rows, finer, topics).max() == 10
    assert familiar_or_fresh(rows, np.where(topics > 6, 7, topics), topics) is topics

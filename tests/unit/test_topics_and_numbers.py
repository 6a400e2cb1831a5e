import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies
from scipy.special import digamma

from textshoal_core.arrays import packed, to_column, to_matrix
from textshoal_core.errors import TextshoalError
from textshoal_core.features.lda.inference import exp_digamma
from textshoal_core.features.lda.topics import Topics
from textshoal_core.stages import NumberScaler

VOCABULARY = ["brake", "tyre", "card", "refund"]
TOPICS = Topics(VOCABULARY, np.array([[50, 0.1], [50, 0.1], [0.1, 50], [0.1, 50]]), np.full(2, 0.1))


def test_a_mixture_follows_the_words_and_not_the_batch():
    documents = [["brake"] * 3 + ["card"], ["unknown"], ["refund", "card"]]
    mixtures = TOPICS.mixtures(TOPICS.count(documents))

    assert mixtures[0] == pytest.approx([3.1 / 4.2, 1.1 / 4.2], abs=1e-3)
    assert not mixtures[1].any()
    assert np.array_equal(mixtures[2], TOPICS.mixtures(TOPICS.count(documents[2:]))[0])


def test_perplexity_is_the_number_of_words_that_the_topics_leave_open():
    documents = TOPICS.count([["brake", "tyre"] * 50, ["card", "refund"] * 50])
    flat = Topics(VOCABULARY, np.ones((4, 2)), TOPICS.prior)

    assert TOPICS.completion_perplexity(documents, seed=0) == pytest.approx(2, abs=0.05)
    assert flat.completion_perplexity(documents, seed=0) == pytest.approx(4)


def test_the_compiled_digamma_is_scipys():
    values = np.geomspace(0.01, 1e6, 200)[None]

    assert np.allclose(exp_digamma(values), np.exp(digamma(values)), rtol=1e-5, atol=0)


@settings(derandomize=True)
@given(strategies.lists(strategies.lists(strategies.sampled_from([*VOCABULARY, "other"]))))
def test_counts_are_those_of_the_known_words(documents):
    expected = [[words.count(word) for word in VOCABULARY] for words in documents]

    assert TOPICS.count(documents).toarray().tolist() == expected


def test_packed_vectors_come_back_whole():
    matrix = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)

    assert np.array_equal(to_matrix(packed(to_column(matrix)[2:]), 3), matrix[2:])
    assert not to_matrix(pa.array([None], pa.binary()), 3).any()


def test_numbers_are_cast_filled_and_scaled_and_junk_is_named():
    scaler = NumberScaler(inputCols=["price"], fills=[12.0], means=[10.0], deviations=[2.0])

    assert scaler.compute(pa.array(["12.5", None, "NaN", "0"]))[0].to_pylist() == [
        [1.25],
        [1],
        [1],
        [-5],
    ]
    with pytest.raises(TextshoalError, match="price: 'inf'"):
        scaler.compute(pa.array(["inf"]))

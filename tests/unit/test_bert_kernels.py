"""The compiled kernels beside the same maths in NumPy, at sizes that fill no whole register."""

import numpy as np
from hypothesis import given, settings, strategies
from scipy.special import ndtr, softmax

from textshoal_core.features.bert import kernels
from textshoal_core.features.bert.quantise import int8_columns

properties = settings(derandomize=True, deadline=None)


def product(tokens, width, spread):
    """What a kernel is given, and the values that it stands for."""
    random = np.random.default_rng(tokens * width)
    sums = random.integers(-1000, 1000, (tokens, width), dtype=np.int32)
    ranges = random.uniform(0.5, 1, (tokens, 2)).astype(np.float32)
    columns = (random.normal(size=(3, width)) * [[spread / 1000], [1], [1]]).astype(np.float32)
    values = sums * ranges[:, :1] * columns[0] + ranges[:, 1:] * columns[1] + columns[2]
    return (sums, ranges, columns), values


def assert_within_a_step(codes, ranges, expected):
    steps, lows = ranges[:, :1], ranges[:, 1:]
    assert (np.abs(codes * steps + lows - expected) <= 0.6 * steps + 2e-3).all()
    assert np.allclose(steps[:, 0], np.ptp(expected, axis=1) / 255, atol=1e-4, rtol=1e-3)


@properties
@given(
    lengths=strategies.lists(strategies.integers(1, 70), min_size=1, max_size=4),
    heads=strategies.integers(1, 4),
    size=strategies.sampled_from([2, 16, 26, 64]),
    spread=strategies.sampled_from([1, 20]),
)
def test_each_text_attends_to_itself_alone_even_with_huge_scores(lengths, heads, size, spread):
    (sums, ranges, columns), values = product(sum(lengths), 3 * heads * size, spread)
    last, last_ranges = sums[-lengths[-1] :], ranges[-lengths[-1] :].copy()
    expected = []
    for text in np.split(values, np.cumsum(lengths)[:-1]):
        queries, keys, mixed = text.reshape(-1, 3, heads, size).transpose(1, 2, 0, 3)
        shares = softmax(np.log(2) * queries @ keys.swapaxes(1, 2), axis=-1)
        expected.append((shares @ mixed).swapaxes(0, 1).reshape(len(text), -1))
    codes = kernels.attend(sums, ranges, columns, np.array(lengths), heads)
    alone = kernels.attend(last, last_ranges, columns, np.array(lengths[-1:]), heads)

    assert_within_a_step(codes, ranges, np.vstack(expected))
    assert np.array_equal(alone, codes[-len(alone) :])
    assert np.array_equal(last_ranges, ranges[-len(alone) :])


@properties
@given(strategies.integers(1, 200), strategies.sampled_from([0, 3, 300]))
def test_the_activation_is_gelu(width, spread):
    (sums, ranges, columns), values = product(5, width, spread)

    assert_within_a_step(kernels.activate(sums, ranges, columns), ranges, values * ndtr(values))


@properties
@given(strategies.integers(2, 200))
def test_a_residual_is_added_and_normalised(width):
    (sums, ranges, columns), values = product(5, width, 3)
    hidden, norm = np.ones((5, width), dtype=np.float32), columns[1:]
    standard = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    kernels.add(sums, ranges, columns, hidden)
    assert np.allclose(hidden, values + 1, atol=1e-4)
    codes = kernels.normalise(hidden, ranges, norm, 1e-12)

    assert np.allclose(hidden, standard * norm[0] + norm[1], atol=1e-3)
    assert_within_a_step(codes, ranges, hidden)


@properties
@given(strategies.integers(1, 65), strategies.sampled_from([-5, 0, 5]))
def test_weights_cannot_overflow_a_processor_that_adds_pairs_in_16_bits(rows, mean):
    matrix = np.random.default_rng(rows).normal(mean, size=(rows, 40)).astype(np.float32)
    codes, steps = int8_columns(matrix)
    pairs = np.pad(codes.astype(int), ((0, rows % 2), (0, 0))).reshape(-1, 2, 40).sum(axis=1)

    assert 255 * np.abs(pairs).max() < 2**15
    assert (np.abs(codes * steps - matrix) <= 0.501 * steps).all()

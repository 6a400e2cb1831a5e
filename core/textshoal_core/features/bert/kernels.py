"""All that a BERT does between its matrix products, compiled, in one pass over each token.

A product takes 8-bit `codes`, where a token's value is `code * step + low` and `ranges` holds each
token's step and low. It gives integer `sums`, which `columns` turns back into values: its rows are
each column's step, the sum of its weights, and its bias. No token's result depends on another text.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import ndtr

from textshoal_core.arrays import Floats, Ints
from textshoal_core.compiling import compiled, inlined
from textshoal_core.features.bert.lanes import LANES, ROWS, multiply

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_SAFE_POWER = 80


def _polynomial(
    function: Callable[..., Any], degree: int, low: float, high: float
) -> tuple[np.float32, ...]:
    """Calls to exp or erf would keep a loop from being vectorised. The highest power is first."""
    fitted = Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial)
    return tuple(fitted.coef[::-1].astype(np.float32))


_GELU_REACH = np.float32(4)
_GELU = _polynomial(lambda square: (ndtr(square**0.5) - 0.5) / square**0.5, 7, 0, 16)
_EXP2 = _polynomial(np.exp2, 4, 0, 1)


@inlined
def _gelu(value: np.float32) -> np.float32:
    near = min(abs(value), _GELU_REACH)
    s, (a, b, c, d, e, f, g, h) = near * near, _GELU
    odd = near * (((((((a * s + b) * s + c) * s + d) * s + e) * s + f) * s + g) * s + h)
    return max(value, _ZERO) - near * (_HALF - odd)


@inlined
def _exp2(power: np.float32) -> np.float32:
    power = max(power, np.float32(-100))
    whole = np.floor(power)
    x, (a, b, c, d, e) = power - whole, _EXP2
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * ((((a * x + b) * x + c) * x + d) * x + e)


@inlined
def _value(sums: Ints, ranges: Floats, columns: Floats, token: int, column: int) -> np.float32:
    scaled = np.float32(sums[token, column]) * ranges[token, 0] * columns[0, column]
    return scaled + ranges[token, 1] * columns[1, column] + columns[2, column]


@inlined
def _ordered(bits: np.int32) -> np.int32:
    """Makes a float's bits sort as the float does, and back. Only a max of integers vectorises."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inlined
def _extremes(row: Floats) -> tuple[np.float32, np.float32]:
    low = high = _ordered(np.float32(row[0]).view(np.int32))
    for column in range(len(row)):
        key = _ordered(np.float32(row[column]).view(np.int32))
        low, high = min(low, key), max(high, key)
    return np.int32(_ordered(low)).view(np.float32), np.int32(_ordered(high)).view(np.float32)


@inlined
def _quantise(row: Floats, codes: Ints, ranges: Floats, token: int) -> None:
    low, high = _extremes(row)
    step = max(high - low, np.float32(1e-12)) / np.float32(255)
    for column in range(len(row)):
        codes[token, column] = np.int32((row[column] - low) / step + _HALF)
    ranges[token, 0], ranges[token, 1] = step, low


@inlined
def _normalise(row: Floats, norm: Floats, epsilon: float) -> None:
    total = squares = _ZERO
    for column in range(len(row)):
        total += row[column]
    mean = total / np.float32(len(row))
    for column in range(len(row)):
        squares += (row[column] - mean) * (row[column] - mean)
    scale = _ONE / np.sqrt(squares / np.float32(len(row)) + np.float32(epsilon))
    for column in range(len(row)):
        row[column] = (row[column] - mean) * scale * norm[0, column] + norm[1, column]


@compiled
def normalise(hidden: Floats, ranges: Floats, norm: Floats, epsilon: float) -> Ints:
    """In place. The rows of `norm` are the gains and the biases."""
    codes = np.empty(hidden.shape, np.uint8)
    for token in range(len(hidden)):
        _normalise(hidden[token], norm, epsilon)
        _quantise(hidden[token], codes, ranges, token)
    return codes


@compiled
def add(sums: Ints, ranges: Floats, columns: Floats, hidden: Floats) -> None:
    for token in range(len(hidden)):
        for column in range(hidden.shape[1]):
            hidden[token, column] += _value(sums, ranges, columns, token, column)


@compiled
def activate(sums: Ints, ranges: Floats, columns: Floats) -> Ints:
    codes, row = np.empty(sums.shape, np.uint8), np.empty(sums.shape[1], np.float32)
    for token in range(len(sums)):
        for column in range(len(row)):
            row[column] = _gelu(_value(sums, ranges, columns, token, column))
        _quantise(row, codes, ranges, token)
    return codes


@inlined
def _exponentiate(scores: Floats) -> None:
    """Each row holds a zero, so its sum cannot vanish. Only a rare one would overflow."""
    flat = scores.reshape(-1)
    if _extremes(flat)[1] > _SAFE_POWER:
        for row in scores:
            row -= _extremes(row)[1]
    for place in range(len(flat)):
        flat[place] = _exp2(flat[place])


@inlined
def _attend_within(parts: Floats, length: int, heads: int, mixed: Floats) -> None:
    """A row of `parts` is a token's query, key and value."""
    width = (parts.shape[1] - LANES) // 3
    size, padded = width // heads, -(-length // LANES) * LANES
    keys, scores = np.zeros((size, padded), np.float32), np.empty((ROWS, padded), np.float32)
    is_token, shares = (np.arange(padded) < length).astype(np.float32), np.empty(ROWS, np.float32)
    for head in range(0, width, size):
        own_keys, values = parts[:, width + head :], parts[:, 2 * width + head :]
        for token in range(length):
            for place in range(size):
                # Softmax ignores what all keys share.
                keys[place, token] = own_keys[token, place] - own_keys[0, place]
        for first in range(0, length, ROWS):
            queries, results = parts[first:, head:], mixed[first:, head:]
            multiply(queries, keys, scores, size, padded)
            _exponentiate(scores)
            for query in range(ROWS):
                total = _ZERO
                for key in range(padded):
                    total += scores[query, key] * is_token[key]
                shares[query] = _ONE / total
            multiply(scores, values, results, length, size)
            for query in range(ROWS):
                for place in range(size):
                    # Unsigned, or the check for a negative index keeps this loop scalar.
                    mixed[first + query, np.uint64(head + place)] *= shares[query]


@compiled
def attend(sums: Ints, ranges: Floats, columns: Floats, lengths: Ints, heads: int) -> Ints:
    """Each text's tokens attend to one another. Queries come scaled for powers of two."""
    width, rows = sums.shape[1] // 3, lengths.max() + ROWS
    codes, start = np.empty((len(sums), width), np.uint8), 0
    parts = np.zeros((rows, 3 * width + LANES), np.float32)
    mixed = np.empty((rows, width + LANES), np.float32)
    for length in lengths:
        for token in range(length):
            for column in range(3 * width):
                parts[token, column] = _value(sums, ranges, columns, start + token, column)
        parts[length : -(-length // ROWS) * ROWS] = 0
        _attend_within(parts, length, heads, mixed)
        for token in range(length):
            _quantise(mixed[token][:width], codes, ranges, start + token)
        start += length
    return codes

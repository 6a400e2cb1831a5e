"""The parts of the state that are tables, with one NumPy array a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textshoal_core.arrays import Bools, Floats, Ints
from textshoal_core.state.scale import Scale

Objects = NDArray[np.object_]

# A cluster's anchor follows its mean until this many documents have shown where the topic lies.
SETTLED = 100


def objects(items: Sequence[Any]) -> Objects:
    return np.fromiter(items, dtype=object, count=len(items))


class Columns:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def joined(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.concatenate(pair) for pair in pairs))

    def copy(self) -> Self:
        return type(self)(*(column.copy() for column in vars(self).values()))


@dataclass(frozen=True)
class Tally(Columns):
    """Row i is id i. A cluster's silence is measured from the `heard_` columns."""

    seen: Ints
    last_seen_at: Floats
    first_record: Ints
    heard_record: Ints
    heard_age: Floats

    @classmethod
    def starting(cls, seen: Sequence[int], at: float, record: int, age: float) -> "Tally":
        count = len(seen)
        return cls(
            seen=np.array(seen, dtype=np.int64),
            last_seen_at=np.full(count, at, dtype=np.float64),
            first_record=np.full(count, record - sum(seen), dtype=np.int64),
            heard_record=np.full(count, record, dtype=np.int64),
            heard_age=np.full(count, age, dtype=np.float64),
        )


@dataclass(frozen=True)
class Shapes(Columns):
    """Where clusters lie. Rows with the same id are one topic. Topics that a user merged keep
    their own ids here, so that each can be found again in another model.

    `weights` counts a mean's documents with decay and `support` without. A mean stays near its
    anchor. Only `open` rows receive documents.
    """

    ids: Ints
    means: Floats
    anchors: Floats
    radii: Floats
    weights: Floats
    support: Ints
    open: Bools

    @classmethod
    def starting(
        cls, ids: Ints, means: Floats, radii: Floats, sizes: Ints, scale: Scale
    ) -> "Shapes":
        return cls(
            ids=ids.astype(np.int64),
            means=means.astype(np.float32),
            anchors=scale.packed(means).copy(),
            radii=radii.astype(np.float64),
            weights=np.maximum(sizes, 1).astype(np.float64),
            support=np.maximum(sizes, 1).astype(np.int64),
            open=np.ones(len(ids), dtype=bool),
        )

    @classmethod
    def single(cls, topic: int, mean: Floats, radius: float, size: int, scale: Scale) -> "Shapes":
        return cls.starting(
            np.array([topic]), mean[None], np.array([radius]), np.array([size]), scale
        )


@dataclass(frozen=True)
class Pool(Columns):
    """Documents that fit badly and wait for company, oldest first.

    `records` is each one's place in the stream, and `misfits` its squared distance from the
    nearest centre, in radii. `unplaced` marks those that are stored as outliers.
    """

    features: Floats
    misfits: Floats
    unplaced: Bools
    records: Ints
    fingerprints: Ints
    record_keys: Objects
    samples: Objects

    @classmethod
    def empty(cls, width: int) -> "Pool":
        none = np.zeros(0, dtype=np.int64)
        features = np.zeros((0, width), dtype=np.float32)
        return cls(features, np.zeros(0), none > 0, none, none, objects([]), objects([]))

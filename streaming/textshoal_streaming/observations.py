"""What the learner is shown of a batch, and its results as table rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute

from textshoal_core.arrays import Floats, Ints, to_matrix
from textshoal_core.state.records import Sample
from textshoal_core.store.columns import REASSIGNMENTS, RECORD
from textshoal_streaming.learner.batch import Observations, Reassignment


def observations(seen: pa.Table, width: int, numeric: Sequence[str]) -> Observations:
    partitions, offsets = (seen[name].cast(pa.string()) for name in ("partition", "offset"))
    sources = compute.binary_join_element_wise(seen["topic"], seen["topic_id"], partitions, " ")
    order = _arrival_order(sources, seen["offset"], _seconds(seen["timestamp"]))
    keys = compute.binary_join_element_wise(sources, offsets, " ")
    ids, texts = (seen[name].take(order).to_pylist() for name in ("_doc_id", "opening"))
    numbers = seen["_numbers"].take(order).to_pylist() if numeric else [()] * len(order)
    return Observations(
        features=_in_order(seen["features"], order, width),
        event_times=_seconds(seen["_event_time"])[order],
        samples=[
            Sample(doc_id, text, dict(zip(numeric, values, strict=True)))
            for doc_id, text, values in zip(ids, texts, numbers, strict=True)
        ],
        record_keys=keys.take(order).to_pylist(),
    )


def _in_order(features: pa.ChunkedArray, order: Ints, width: int) -> Floats:
    """Chunk by chunk, which spares a copy of the whole."""
    matrix = np.empty((len(order), width), dtype=np.float32)
    places = np.split(np.argsort(order), np.cumsum([len(chunk) for chunk in features.chunks])[:-1])
    for own, chunk in zip(places, features.chunks, strict=True):
        matrix[own] = to_matrix(chunk, width)
    return matrix


def _seconds(times: pa.ChunkedArray) -> Floats:
    return times.cast(pa.int64()).to_numpy() / 1e6


def _arrival_order(sources: pa.ChunkedArray, offsets: pa.ChunkedArray, sent: Floats) -> Ints:
    """Each partition in the order of its offsets, and the partitions interleaved by time."""
    ranks = compute.rank(sources, tiebreaker="dense").to_numpy()
    order = np.lexsort([offsets.to_numpy(), ranks])
    runs = np.split(sent[order], np.flatnonzero(np.diff(ranks[order])) + 1)
    # The least time still to come never falls, and one date in the future cannot raise it.
    steady = np.concatenate([np.minimum.accumulate(run[::-1])[::-1] for run in runs])
    return order[np.argsort(steady, kind="stable")]


def reassignment_rows(moves: Sequence[Reassignment]) -> pa.Table:
    rows = []
    for move in moves:
        topic, topic_id, partition, offset = move.record_key.split(" ")
        record = zip(RECORD.names, (topic, topic_id, int(partition), int(offset)), strict=True)
        outcome = {"nearest_cluster_id": move.cluster_id, "is_outlier": False, "reason": "joined"}
        rows.append({**vars(move), **dict(record), **outcome})
    return pa.Table.from_pylist(rows, REASSIGNMENTS)

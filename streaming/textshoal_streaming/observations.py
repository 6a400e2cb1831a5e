"""The bounded view of a batch that the driver gets, and the learner's results as table rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute

from textshoal_core.arrays import Ints, to_matrix
from textshoal_core.state.records import Sample
from textshoal_core.store.columns import REASSIGNMENTS, RECORD
from textshoal_streaming.learner.learn import Observations, Reassignment

_TEXT_SEEN = 2000


def driver_columns(has_text: bool) -> list[str]:
    """SQL for what is collected: of a fixed size for each record, however large the record."""
    return [
        "_reason",
        "_doc_id",
        f"substring(clean_text, 1, {_TEXT_SEEN}) AS text" if has_text else "'' AS text",
        "_numbers",
        "features",
        "CAST(_event_time AS double) AS time",
        "CAST(timestamp AS double) AS sent",
        "partition",
        "offset",
    ]


def observations(
    rows: pa.Table, width: int, numeric: Sequence[str], topic: str, topic_id: str
) -> Observations:
    rows = rows.take(_arrival_order(rows))
    ids, texts, numbers, partitions, offsets = (
        rows[name].to_pylist() for name in ("_doc_id", "text", "_numbers", "partition", "offset")
    )
    return Observations(
        features=to_matrix(rows["features"], width),
        event_times=rows["time"].to_numpy(),
        samples=[
            Sample(doc_id, text, dict(zip(numeric, values, strict=True)))
            for doc_id, text, values in zip(ids, texts, numbers, strict=True)
        ],
        record_keys=[
            f"{topic} {topic_id} {p} {o}" for p, o in zip(partitions, offsets, strict=True)
        ],
    )


def _arrival_order(rows: pa.Table) -> Ints:
    """Each partition in the order of its offsets, and the partitions interleaved by time."""
    order = compute.sort_indices(
        rows, [("partition", "ascending"), ("offset", "ascending")]
    ).to_numpy()
    partitions, sent = rows["partition"].to_numpy()[order], rows["sent"].to_numpy()[order]
    runs = np.split(sent, np.flatnonzero(np.diff(partitions)) + 1)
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

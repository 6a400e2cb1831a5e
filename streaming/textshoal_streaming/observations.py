"""The bounded view of a batch that the driver gets, and the learner's results as table rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute

from textshoal_core.arrays import Ints, to_matrix
from textshoal_core.state.records import Sample
from textshoal_core.store.columns import REASSIGNMENTS, RECORD
from textshoal_streaming.learner.batch import Observations, Reassignment


def driver_columns(has_text: bool) -> list[str]:
    """SQL for what is collected: of a fixed size for each record, however large the record."""
    return [
        "_reason",
        "_doc_id",
        "clean_text AS text" if has_text else "'' AS text",
        "_is_tombstone",
        "_numbers",
        "features",
        "CAST(_event_time AS double) AS time",
        "CAST(timestamp AS double) AS sent",
        "concat_ws(' ', topic, topic_id, partition) AS source",
        "offset",
    ]


def observations(rows: pa.Table, width: int, numeric: Sequence[str]) -> Observations:
    rows = rows.take(_arrival_order(rows))
    ids, texts, numbers, sources, offsets = (
        rows[name].to_pylist() for name in ("_doc_id", "text", "_numbers", "source", "offset")
    )
    return Observations(
        features=to_matrix(rows["features"], width),
        event_times=rows["time"].to_numpy(),
        samples=[
            Sample(doc_id, text, dict(zip(numeric, values, strict=True)))
            for doc_id, text, values in zip(ids, texts, numbers, strict=True)
        ],
        record_keys=[f"{source} {offset}" for source, offset in zip(sources, offsets, strict=True)],
    )


def _arrival_order(rows: pa.Table) -> Ints:
    """Each partition in the order of its offsets, and the partitions interleaved by time."""
    order = compute.sort_indices(
        rows, [("source", "ascending"), ("offset", "ascending")]
    ).to_numpy()
    sources, sent = rows["source"].to_numpy()[order], rows["sent"].to_numpy()[order]
    runs = np.split(sent, np.flatnonzero(sources[1:] != sources[:-1]) + 1)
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

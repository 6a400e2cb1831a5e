"""The clusters as they are now: the learner's latest state, with the table's sizes."""

from collections import Counter
from typing import Any

from textshoal_core.state.learned import LearnedState
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import cluster_rows, open_table
from textshoal_core.store.writer import as_time


def present_clusters(store: Store, state: LearnedState) -> list[dict[str, Any]]:
    """Largest first. A cluster too young for the table has the learner's count as its size."""
    listed = cluster_rows(store) if open_table(store, "clusters") else []
    survivors, sizes = state.survivors(), Counter[int]()
    for row in listed:
        sizes[survivors.get(row["cluster_id"], row["cluster_id"])] += row["size"]
    rows = state.cluster_rows()
    for row in rows:
        seen, _ = row.pop("seen"), row.pop("centre")
        row["size"] = sizes[row["cluster_id"]] if row["cluster_id"] < len(listed) else seen
        row["born_at"], row["last_seen_at"] = as_time(row["born_at"]), as_time(row["last_seen_at"])
    return sorted(rows, key=lambda row: (-row["size"], row["cluster_id"]))

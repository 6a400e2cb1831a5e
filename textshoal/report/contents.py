"""All that the page shows but the map, bounded however many documents there are."""

import json
import time
from collections import Counter
from typing import Any

from pyarrow import compute

from textshoal.report.clusters import present_clusters
from textshoal.report.layout import themes
from textshoal.report.volume import Timeline
from textshoal_batch.assign import Assigner
from textshoal_batch.sweep import PANELS, Sweep
from textshoal_core.naming.examples import snippet
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

_EVENTS_SHOWN = 300
_OUTLIERS_SHOWN = 15
_CLOUD_WORDS = 70
_TOPIC_WORDS = 10


def contents(assigner: Assigner) -> dict[str, Any]:
    store, state = assigner.store, assigner.state
    timeline, clusters = Timeline.of(store, state), present_clusters(store, state)
    trends, events = timeline.trends(len(clusters)), _events(store)
    newborn = {event["cluster_id"] for event in events if event["event"] in ("born", "split")}
    standing = [
        row | {"trend": round(trends[row["cluster_id"]], 2), "is_new": row["cluster_id"] in newborn}
        for row in clusters
        if row["status"] != "merged"
    ]
    strays = state.pool.samples[state.pool.unplaced][-_OUTLIERS_SHOWN:]
    return {
        "name": store.root.name,
        "made_at": time.time(),
        "model_version": assigner.version,
        "documents": timeline.total,
        "clusters": standing,
        "themes": themes(state, standing),
        "volume": timeline.volume(),
        "events": events[-_EVENTS_SHOWN:],
        "outliers": timeline.outliers,
        "outlier_examples": [snippet(sample.text) for sample in strays[::-1] if sample.text],
        "rejects": _rejects(store),
        "cloud": _cloud(assigner, standing),
        "topics": _topics(assigner),
        "curves": _curves(store),
    }


def _rows(store: Store, name: str, version: int | None = None) -> list[dict[str, Any]]:
    table = open_table(store, name)
    wanted = None if version is None else compute.field("model_version") == version
    return table.to_pyarrow_dataset().to_table(filter=wanted).to_pylist() if table else []


def _events(store: Store) -> list[dict[str, Any]]:
    """Births and merges, oldest first. The first training's clusters are not news."""
    rows = sorted(_rows(store, "cluster_events"), key=lambda row: (row["batch_number"], row["at"]))
    events = []
    for row in rows:
        details = json.loads(row["details"])
        is_first = (
            row["batch_number"] == rows[0]["batch_number"] and details.get("reason") == "trained"
        )
        if row["event"] in ("born", "split", "merged") and not is_first:
            at, into = row["at"].timestamp(), details.get("into")
            events.append(
                {"event": row["event"], "cluster_id": row["cluster_id"], "at": at, "into": into}
            )
    return events


def _rejects(store: Store) -> list[tuple[str, int]]:
    codes: Counter[str] = Counter()
    table = open_table(store, "rejects")
    for batch in table.to_pyarrow_dataset().to_batches(["reason"]) if table else ():
        codes.update(reason.partition(":")[0] for reason in batch[0].to_pylist())
    return codes.most_common()


def _cloud(assigner: Assigner, clusters: list[dict[str, Any]]) -> list[tuple[str, float]]:
    """LDA has the corpus's own counts. Otherwise keywords weigh by their cluster's size."""
    weights: Counter[str] = Counter()
    for row in _rows(assigner.store, "word_counts", assigner.version):
        weights[row["word"]] = row["count"]
    for row in [] if weights else clusters:
        weights.update(
            {word: row["size"] // (2 + rank) for rank, word in enumerate(row["keywords"])}
        )
    return [(word, weight) for word, weight in weights.most_common(_CLOUD_WORDS) if weight]


def _topics(assigner: Assigner) -> list[dict[str, Any]]:
    rows = sorted(
        _rows(assigner.store, "topics", assigner.version), key=lambda row: row["topic_id"]
    )
    return [{"id": row["topic_id"], "words": row["words"][:_TOPIC_WORDS]} for row in rows]


def _curves(store: Store) -> list[dict[str, Any]]:
    """For each parameter, those of the latest sweep that tried it."""
    rows, curves = _rows(store, "sweeps"), []
    for parameter, measure, title in PANELS:
        if ours := [row for row in rows if row["parameter"] == parameter]:
            latest = max(ours, key=lambda row: row["created_at"])["sweep_id"]
            sweep = Sweep([row for row in ours if row["sweep_id"] == latest])
            points = sorted(sweep.curve(parameter, measure).items())
            curves.append({"title": title, "parameter": parameter, "points": points})
    return curves

"""Bring the tables of the present up to a batch: `documents`, `clusters` and `models`.

Every step is safe to repeat, and the marker on `clusters` says how far they have all come.
"""

import json

import pyarrow as pa
from delta import DeltaTable
from pyspark.sql import DataFrame, SparkSession, Window, functions

from textshoal_core.runtime.frames import distribute
from textshoal_core.state.learned import LearnedState
from textshoal_core.store import columns, delta
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.journal import Entry
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import marker, open_table
from textshoal_core.store.writer import Writer, as_time

_HISTORY_ONLY = (
    "text",
    "is_tombstone",
    "model_version",
    "kafka_timestamp",
    "assigned_at",
    "row",
    columns.NUMBERS,
)
_SAME_RECORD = " AND ".join(
    f"old.{name} <=> new.{name}" for name in ("doc_id", *columns.RECORD.names)
)


def refresh(spark: SparkSession, writer: Writer) -> int:
    """The number of the batch that the tables have reached."""
    with writer.rewriting:
        entry, state = writer.settled
        writer.lease.check()
        _refresh(spark, writer.store, entry, state)
    return entry.number


def _refresh(spark: SparkSession, store: Store, entry: Entry, state: LearnedState | None) -> None:
    if marker(store, "models") < entry.models_changed_in:
        _replace(spark, store, "models", _model_rows(store, entry), entry.number)
    since = marker(store, "clusters")
    if state is None or since >= entry.number:
        return
    changes = _Changes(spark, store, since, entry.number)
    _add_documents(changes)
    _apply_reassignments(changes)
    sizes = _follow_merges(spark, store, state.survivors())
    _replace(spark, store, "clusters", _cluster_rows(state, sizes), entry.number)


def _replace(spark: SparkSession, store: Store, name: str, rows: pa.Table, number: int) -> None:
    delta.TableWriter(spark, store, name).write(rows, number, mode="Overwrite")


class _Changes:
    """The rows that the append-only tables gained in a range of batches."""

    def __init__(self, spark: SparkSession, store: Store, since: int, until: int) -> None:
        self.spark, self.store, self.since, self.until = spark, store, since, until

    def of(self, name: str) -> DataFrame | None:
        table = open_table(self.store, name)
        if table is None or not table.file_uris() or marker(self.store, name) <= self.since:
            return None
        rows = delta.read_since(self.spark, self.store, name, self.since)
        return rows.where(rows["batch_number"] <= self.until)


def _documents(spark: SparkSession, store: Store) -> DeltaTable:
    return DeltaTable.forPath(spark, store.table("documents").for_spark).alias("old")


def _add_documents(changes: _Changes) -> None:
    spark, store = changes.spark, changes.store
    streamed, trained = changes.of("assignments"), changes.of("training_assignments")
    latest = latest_versions(spark, streamed, trained).drop(*_HISTORY_ONLY)
    if open_table(store, "documents") is None:
        delta.TableWriter(spark, store, "documents").write(latest, changes.until)
    elif streamed is not None or trained is not None:
        upsert = _documents(spark, store).merge(latest.alias("new"), "old.doc_id = new.doc_id")
        upsert.withSchemaEvolution().whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()


def latest_versions(
    spark: SparkSession, streamed: DataFrame | None, trained: DataFrame | None
) -> DataFrame:
    """Each id's last row among these rows of `assignments` and `training_assignments`."""
    rows = distribute(spark, columns.DOCUMENTS.empty_table())
    if streamed is not None:
        sourced = streamed.withColumn("source", functions.lit("stream"))
        rows = rows.unionByName(sourced, allowMissingColumns=True)
    if trained is not None:
        rows = rows.unionByName(trained.where("source = 'train'"), allowMissingColumns=True)
    rows = rows.where("doc_id IS NOT NULL").repartition("doc_id")
    # Within a partition, offsets tell the order. Timestamps only decide between partitions.
    partition = ["doc_id", "kafka_topic_id", "kafka_partition"]
    rows = last_of_each(rows, partition, ["batch_number", "kafka_offset", "row"])
    rows = last_of_each(rows, ["doc_id"], ["batch_number", "kafka_timestamp", "kafka_partition"])
    return rows if streamed is None else rows.where("is_tombstone IS NOT TRUE")


def last_of_each(rows: DataFrame, keys: list[str], order: list[str]) -> DataFrame:
    present = [functions.desc(name) for name in order if name in rows.columns]
    newest_first = Window.partitionBy(*keys).orderBy(*present)
    ranked = rows.withColumn("_rank", functions.row_number().over(newest_first))
    return ranked.where("_rank = 1").drop("_rank")


def _apply_reassignments(changes: _Changes) -> None:
    """One counts only while its record is still the document's latest."""
    if (moves := changes.of("reassignments")) is None:
        return
    latest = last_of_each(moves, ["doc_id", *columns.RECORD.names], ["batch_number"])
    still_holds = f"{_SAME_RECORD} AND old.batch_number <= new.batch_number"
    update = _documents(changes.spark, changes.store).merge(latest.alias("new"), still_holds)
    update.whenMatchedUpdate(set={name: f"new.{name}" for name in columns.VERDICTS.names}).execute()


def _follow_merges(spark: SparkSession, store: Store, survivors: dict[int, int]) -> dict[int, int]:
    """Move documents from merged ids to their survivors, and give each cluster's size."""
    ids = ("cluster_id", "nearest_cluster_id")
    counts = delta.read_since(spark, store, "documents").groupBy(*ids).count().collect()
    stale = {old: survivors[old] for row in counts for old in row[:2] if old in survivors}
    if stale:
        pairs = ", ".join(f"{old}L, {new}L" for old, new in stale.items())
        _documents(spark, store).update(
            functions.col("nearest_cluster_id").isin(*stale),
            {name: f"coalesce(try_element_at(map({pairs}), {name}), {name})" for name in ids},
        )
    sizes: dict[int, int] = {}
    for cluster_id, _, count in counts:
        survivor = survivors.get(cluster_id, cluster_id)
        sizes[survivor] = sizes.get(survivor, 0) + count
    return sizes


def _cluster_rows(state: LearnedState, sizes: dict[int, int]) -> pa.Table:
    rows = [
        {
            **row,
            "size": sizes.get(row["cluster_id"], 0),
            "born_at": as_time(row["born_at"]),
            "last_seen_at": as_time(row["last_seen_at"]),
        }
        for row in state.cluster_rows()
    ]
    return pa.Table.from_pylist(rows, columns.CLUSTERS)


def _model_rows(store: Store, entry: Entry) -> pa.Table:
    cards = {version: ModelCard.read(store.model(version)) for version in entry.models}
    rows = [
        {
            **card.model_dump(),
            "model_version": version,
            "is_active": version == entry.model_version,
            "features": card.settings["features"] if card.columns.text else "numbers",
            "settings": json.dumps({**card.settings, **card.chosen, "columns": dict(card.columns)}),
            "metrics": json.dumps(card.metrics),
        }
        for version, card in cards.items()
    ]
    return pa.Table.from_pylist(rows, columns.MODELS)

"""The one writer of a store, and the order in which it commits.

No Delta transaction spans tables, so every change takes the same steps:

1. Write the journal entry: offsets, the next state, and the rows due to other tables.
2. Append to `assignments`, marked with the entry's number. The change has now happened.
3. Publish the rows that are due, each table marked with the same number.

After a crash the marker names the entry to go on from, and step 3 is safe to repeat.
"""

import json
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial

import pyarrow as pa
from pyspark.sql import SparkSession

from textshoal_core.arrays import as_columns
from textshoal_core.runtime.frames import Rows, arrow_schema, map_rows, read_plain, write_plain
from textshoal_core.stages import ClusterAssigner
from textshoal_core.stages.chain import run_on_batch
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event
from textshoal_core.state.scrubbing import without_text
from textshoal_core.store import columns, delta, journal
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.journal import Entry
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import Lease
from textshoal_core.store.tables import marker

_LEFT_AS_FEATURES = ("training_assignments", "reassignments")


class Writer:
    def __init__(self, spark: SparkSession, store: Store, lease: Lease) -> None:
        self.spark, self.store, self.lease = spark, store, lease
        self.table = cache(partial(delta.TableWriter, spark, store))
        self.keeps_text = store.keeps_text
        # Held by whatever rewrites tables, which may be on another thread than the commits.
        self.rewriting = threading.RLock()
        self.recover()

    def recover(self) -> None:
        """The one way to start, after a crash or not."""
        self.entry, self.state = journal.committed(self.store)
        journal.prune(self.store, self.entry)
        number = self.entry.number
        self._publish([table for table in self.entry.due if marker(self.store, table) < number])

    def owe(self, entry: Entry, table: str, rows: Rows) -> None:
        """Put rows in the journal, for `table` to get once `entry` is committed."""
        folder = entry.folder(self.store) / table
        write_plain(rows, folder)
        entry.due[table] = self.store.relative(folder)

    def commit(
        self,
        entry: Entry,
        state: LearnedState | None,
        events: Sequence[Event] = (),
        assignments: Rows | None = None,
    ) -> None:
        if events:
            self.owe(entry, "cluster_events", _event_rows(events))
        if assignments is None:
            assignments = self._no_assignments(entry)
        journal.write_entry(self.store, entry, self._storable(state))
        self.lease.check()
        if not self.table("assignments").write(assignments, entry.number, entry.attempt):
            raise self.lease.lost()
        self.entry, self.state = entry, state
        self._publish(list(entry.due))
        journal.prune(self.store, entry)

    def _no_assignments(self, entry: Entry) -> pa.Table:
        """With the model's own columns: one that came later would stop streaming readers."""
        if entry.model_version is None:
            return columns.ASSIGNMENTS.empty_table()
        wanted = ModelCard.read(self.store.model(entry.model_version)).columns
        return pa.schema([*columns.ASSIGNMENTS, *columns.user_schema(wanted)]).empty_table()

    def _publish(self, tables: Sequence[str]) -> None:
        for table in tables:
            rows = read_plain(self.spark, self.store.root / self.entry.due[table])
            self.table(table).write(self._completed(table, rows), self.entry.number)
        for rows_due in self.entry.due.values():
            (self.store.root / rows_due).delete()
        # Unlike `entry` and `state`, never ahead of a table, so other threads can use it.
        self.settled = self.entry, self._storable(self.state)

    def _storable(self, state: LearnedState | None) -> LearnedState | None:
        return state if self.keeps_text or state is None else without_text(state)

    def _completed(self, table: str, rows: Rows) -> Rows:
        """Only the writer hands out cluster ids, so other jobs leave their rows as features."""
        fields, stages, number = list(arrow_schema(rows)), [], self.entry.number
        if table in _LEFT_AS_FEATURES and "features" in arrow_schema(rows).names:
            assert self.state
            stages = [ClusterAssigner(self.state.centres)]
            first, *rest = (each for each in fields if each.name not in ("features", "clean_text"))
            fields = [first, *columns.VERDICTS, *rest]
        schema = pa.schema({field.name: field.type for field in (*fields, columns.BATCH)})

        def complete(batch: pa.RecordBatch) -> pa.RecordBatch:
            found = as_columns(run_on_batch(batch, stages))
            return pa.record_batch(
                found | columns.constants(schema, len(batch), batch_number=number)
            )

        return map_rows(rows, complete, schema)


def _event_rows(events: Sequence[Event]) -> pa.Table:
    rows = [
        {**vars(event), "at": as_time(event.at), "details": json.dumps(event.details)}
        for event in events
    ]
    return pa.Table.from_pylist(rows, columns.CLUSTER_EVENTS)


def as_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)

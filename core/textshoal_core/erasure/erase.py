"""The steps of an erasure. Each is safe to repeat.

1. Scrub the learned state and every saved model, and commit the state.
2. Blank the tables' rows, and refresh the tables of the present.
3. Clear out older copies: dead files, the journal, embeddings and working files.
"""

from datetime import datetime
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame

from textshoal_core.erasure.rows import blank, blank_dead_files, in_scope
from textshoal_core.erasure.scopes import Bound, Documents, OldText, Scope
from textshoal_core.erasure.words import private_words, scrub_topic_tables, scrub_vocabularies
from textshoal_core.location import Location
from textshoal_core.model import has_state, save_state, saved_assembler, saved_state
from textshoal_core.runtime.frames import collect, distribute
from textshoal_core.state.scrubbing import sample_ids, without_documents
from textshoal_core.store import delta, journal
from textshoal_core.store.files import dead_files
from textshoal_core.store.refresh import refresh
from textshoal_core.store.tables import open_table
from textshoal_core.store.writer import Writer

_WITH_TEXT = ("assignments", "training_assignments")


def forget(writer: Writer, bounds: dict[str, Bound]) -> list[str]:
    """The ids that the tables held."""
    scope, store = Documents(bounds), writer.store
    with writer.rewriting:
        tables = _tables(writer, scope)
        hits = {name: in_scope(rows, scope) for name, rows in tables.items()}
        found = {name: _ids(rows) for name, rows in hits.items()}
        words: set[str] = set()
        if with_text := [name for name in _WITH_TEXT if found.get(name)]:
            staying = [in_scope(tables[n], scope, "left_anti") for n in _WITH_TEXT if n in tables]
            tokeniser = saved_assembler(store.model(writer.entry.model_version or 0)).tokeniser
            words = private_words(_texts([hits[n] for n in with_text]), _texts(staying), tokeniser)
        if words:
            scrub_topic_tables(writer.spark, store, words)
        _scrub_states(writer, set(bounds), words)
        touched = [name for name in tables if found[name]]
        _blank_and_clear(
            writer, scope, touched + ["documents"] * bool(open_table(store, "documents"))
        )
    return sorted(set().union(*found.values()))


def drop_old_text(writer: Writer, cutoff: datetime) -> None:
    scope, unfinished = OldText(cutoff), writer.store.root / "dropping-text"
    with writer.rewriting:
        tables = _tables(writer, scope)
        touched = [name for name, rows in tables.items() if not in_scope(rows, scope).isEmpty()]
        if not touched and not unfinished.exists():
            return
        unfinished.write(b"")
        states = [saved_state(folder) for folder in _saved_models(writer)]
        held = set().union(*map(sample_ids, filter(None, [writer.state, *states])))
        among = distribute(writer.spark, pa.table({"doc_id": pa.array(held, pa.string())}))
        expiring = (in_scope(tables[name], scope) for name in _WITH_TEXT if name in touched)
        expired = set().union(*(_ids(rows.join(among, "doc_id")) for rows in expiring))
        _scrub_states(writer, expired, set())
        _blank_and_clear(writer, scope, touched)
        unfinished.delete()


def _scrub_states(writer: Writer, doc_ids: set[str], words: set[str]) -> None:
    for folder in _saved_models(writer):
        save_state(folder, without_documents(saved_state(folder), doc_ids, words))
        if words:
            scrub_vocabularies(folder, words)
    if writer.state:
        entry = writer.entry.following()
        entry.erased_in = entry.number
        writer.commit(entry, without_documents(writer.state, doc_ids, words))


def _blank_and_clear(writer: Writer, scope: Scope, touched: list[str]) -> None:
    spark, store = writer.spark, writer.store
    for name in touched:
        blank(spark, store, name, scope)
    refresh(spark, writer)
    for name in scope.tables:
        blank_dead_files(spark, store, name, scope)
    journal.prune(store, writer.entry, keep=1)
    # A job that was killed may have left a version that was never finished.
    unfinished = [each for each in (store.root / "models").children() if not has_state(each)]
    older = dead_files(store, "documents") + dead_files(store, "clusters")
    for copy in (*older, *unfinished, store.root / "embeddings", store.root / "staging"):
        copy.delete()


def _tables(writer: Writer, scope: Scope) -> dict[str, DataFrame]:
    store = writer.store
    names = [name for name in scope.tables if open_table(store, name)]
    return {name: delta.read(writer.spark, store, name) for name in names}


def _saved_models(writer: Writer) -> list[Location]:
    return list(filter(has_state, (writer.store.root / "models").children()))


def _ids(rows: DataFrame) -> set[str]:
    return set(collect(rows.select("doc_id").distinct())["doc_id"].to_pylist())


def _texts(frames: list[DataFrame]) -> DataFrame:
    return reduce(DataFrame.union, (frame.select("text") for frame in frames))

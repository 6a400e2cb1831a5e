"""Tombstones wait in the store until the stream has time to erase their documents."""

import json

import pyarrow as pa

from textshoal_core.erasure.scopes import Bound
from textshoal_core.location import Location
from textshoal_core.store.journal import Entry
from textshoal_core.store.layout import Store


def note_tombstones(
    store: Store, entry: Entry, doc_ids: pa.ChunkedArray, offsets: pa.ChunkedArray
) -> None:
    """Before the commit: a note whose batch is done afresh asks only for what Kafka asks for."""
    pairs = zip(doc_ids.to_pylist(), offsets.to_pylist(), strict=True)
    notes = [(doc_id, entry.number, offset) for doc_id, offset in pairs]
    (store.root / "tombstones" / entry.folder(store).name).write(json.dumps(notes).encode())


def waiting_tombstones(store: Store) -> tuple[dict[str, Bound], list[Location]]:
    """Each id's last tombstone, and the notes to delete once they are erased."""
    files = (store.root / "tombstones").children()
    notes = sorted(note for file in files for note in json.loads(file.read()))
    return {doc_id: (batch, offset) for doc_id, batch, offset in notes}, files

"""The one reader of local files and folders, for `train`, `assign`, `evaluate` and `produce`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import BadValue, Columns
from textshoal_core.reading.rows import (
    ABSENT,
    Document,
    Record,
    field_names,
    find,
    missing_column,
    to_batch,
    to_document,
)
from textshoal_core.reading.sources import Source, open_sources
from textshoal_core.reading.tables import (
    arrow_records,
    check_nested_fields,
    needed_fields,
)

log = logging.getLogger(__name__)
BATCH_ROWS = 10_000
BATCH_CHARACTERS = 2**23
_RECORDS_LISTED = 100


def read_documents(
    inputs: Sequence[str], columns: Columns, encoding: str = "utf-8"
) -> Iterator[pa.RecordBatch]:
    """Batches of `columns.schema`. Every input's columns are checked before the first batch."""
    with open_sources(inputs, columns, encoding) as groups:
        for group in groups:
            _check_columns(group, columns)
        documents = chain.from_iterable(
            _documents(source, columns) for group in groups for source in group
        )
        for rows in _bounded(documents):
            yield to_batch(rows, columns.schema)


def read_records(
    inputs: Sequence[str], encoding: str = "utf-8", columns: Columns | None = None
) -> Iterator[Record]:
    """Each row with all its fields, ready for JSON. Columns that the user named must exist."""
    with open_sources(inputs, columns or Columns(), encoding, every_field=True) as groups:
        if columns and columns != Columns():
            named = (
                columns.model_copy(update={"text": ()})
                if columns.text == Columns().text
                else columns
            )
            for group in groups:
                _check_columns(group, named)
        for source in chain.from_iterable(groups):
            for _, record in source.records():
                yield record


def documents_from_arrow(
    batch: pa.RecordBatch, columns: Columns, source: str, first_row: int
) -> pa.RecordBatch:
    """One document for each row. `first_row` is the number of the first, for ids and messages."""
    batch = batch.select(needed_fields(columns, batch.schema.names, source))
    check_nested_fields(batch.schema, columns, source)
    rows = Source(source, source, lambda: enumerate(arrow_records(batch), first_row))
    return to_batch(list(_documents(rows, columns, first_row)), columns.schema)


def _documents(source: Source, columns: Columns, first_row: int = 1) -> Iterator[Document]:
    for row, (line, record) in enumerate(source.records(), first_row):
        try:
            yield to_document(record, columns, f"{source.name}:{row}")
        except BadValue as error:
            place = f"row {row}" if line == row else f"row {row} (line {line})"
            raise TextshoalError(f"{source.shown}, {place}, {error}") from None


def _check_columns(group: Sequence[Source], columns: Columns) -> None:
    """Each column must be somewhere in an input, and some text in each of its files."""
    shown = group[0].shown
    _check_fields(shown, (row for each in group for row in each.records()), columns, columns.named)
    for source in group if len(group) > 1 else ():
        _check_fields(source.shown, source.records(), columns, columns.text, enough=any)


def _check_fields(
    shown: str,
    records: Iterable[tuple[int, Record]],
    columns: Columns,
    names: Sequence[str],
    enough: Callable[[Iterable[bool]], bool] = all,
) -> None:
    """JSON has no header, so this reads until the fields have been met: as a rule, one record."""
    met = dict.fromkeys(names, False)
    present: dict[str, None] | None = None
    for index, (_, record) in enumerate(records):
        met = {name: seen or find(record, name) is not ABSENT for name, seen in met.items()}
        if not met or enough(met.values()):
            return
        if index < _RECORDS_LISTED:
            present = (present or {}) | dict.fromkeys(field_names(record))
    if present is None:
        log.warning("%s has no rows", shown)
    else:
        raise missing_column(shown, min(met, key=met.__getitem__), columns, present)


def _bounded(documents: Iterable[Document]) -> Iterator[list[Document]]:
    rows, characters = [], 0
    for document in documents:
        rows.append(document)
        doc_id, _, text, label, kept, numbers = document
        characters += len(doc_id) + len(text or "") + len(label or "") + 8 * len(numbers)
        if kept:
            characters += sum(len(value) for value in kept if value)
        if len(rows) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows

"""A file's format, from its name or else its first bytes, and so the way to read its records."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.counts import Counts, is_counts_file, read_counts
from textshoal_core.reading.delimited import Delimited, starts_with_header
from textshoal_core.reading.files import File
from textshoal_core.reading.json_files import json_records
from textshoal_core.reading.rows import Record, plain_text_record
from textshoal_core.reading.sheets import Cells, sheet_records
from textshoal_core.reading.spellings import PlainSpellings, Records
from textshoal_core.reading.tables import table_format, table_records

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DELIMITED_SUFFIXES = {".csv", ".tsv", ".tab"}
_UNREAD_SUFFIXES = {".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".pdf", ".docx", ".avro", ".orc"}
DATA_SUFFIXES = _JSON_SUFFIXES | _DELIMITED_SUFFIXES | {".xlsx", ".xlsm", ".parquet"}
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def file_records(file: File, columns: Columns, every_field: bool) -> Records:
    """A way to read the records, from the start, as often as needed."""
    if table_format(file.path):
        wanted = None if every_field else columns
        return lambda: enumerate(table_records(file.path, file.shown, wanted), 1)
    if file.suffix in _UNREAD_SUFFIXES:
        raise TextshoalError(
            f"{file.shown} is a {file.suffix} file, which cannot be read. Unpack it or save it as "
            "CSV, xlsx, JSON Lines, Parquet or plain text; only gzip may stay packed."
        )
    with file.binary() as stream:
        is_zip = stream.read(4) == b"PK\x03\x04"
    if is_zip or file.suffix == ".xlsx":
        return _workbook_records(file, columns)
    head = file.head()
    if file.suffix in _JSON_SUFFIXES or _JSON_START.match(head):
        return PlainSpellings(partial(json_records, file), columns, one_locale=False).records
    if file.suffix in _DELIMITED_SUFFIXES or starts_with_header(head, columns):
        table = Delimited(file, columns)
        # Semicolons come from a spreadsheet, which saves every column in one locale.
        return _sheet(table.rows, file, columns, one_locale=table.separator == ";")
    if is_counts_file(file.path):
        return partial(_counted_records, read_counts(file.path), columns)
    return partial(_line_records, file, columns)


def _workbook_records(file: File, columns: Columns) -> Records:
    # openpyxl takes a while to import, and most inputs are not workbooks.
    from textshoal_core.reading.workbooks import Workbook

    return _sheet(Workbook(file, columns).rows, file, columns, one_locale=False)


def _sheet(
    rows: Callable[[], Iterable[tuple[int, Cells]]], file: File, columns: Columns, one_locale: bool
) -> Records:
    return PlainSpellings(
        lambda: sheet_records(rows(), columns, file.shown), columns, one_locale
    ).records


def _line_records(file: File, columns: Columns) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(file.lines(), 1):
        yield number, plain_text_record(line.removesuffix("\n"), columns)


def _counted_records(counts: Counts, columns: Columns) -> Iterator[tuple[int, Record]]:
    for index, text in enumerate(counts.texts()):
        label = {"label": counts.labels[index]} if counts.labels else {}
        yield index + 1, plain_text_record(text, columns) | label

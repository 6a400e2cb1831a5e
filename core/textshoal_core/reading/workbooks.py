"""The cells of an xlsx workbook."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.files import File
from textshoal_core.reading.sheets import HEAD_ROWS, Cells, extent, named_header
from textshoal_core.reading.tables import json_ready

log = logging.getLogger(__name__)


class Workbook:
    """Reads the first visible sheet that has the wanted columns, else the first with any cells."""

    def __init__(self, file: File, columns: Columns) -> None:
        self._file = file
        with self._open() as book:
            heads = {
                sheet.title: list(islice(_cells(sheet), HEAD_ROWS))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
        filled = [title for title, head in heads.items() if any(map(extent, head))]
        named = [title for title in filled if named_header(heads[title], columns) is not None]
        self._title = next(iter(named or filled), None)
        if len(filled) > 1:
            log.warning("%s has several sheets; reading only %r", file.shown, self._title)

    def rows(self) -> Iterator[tuple[int, Cells]]:
        if self._title is None:
            return
        with self._open() as book:
            width = 0
            for line, cells in enumerate(_cells(book[self._title]), 1):
                width = max(width, len(cells))
                yield line, cells + [""] * (width - len(cells))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with self._file.binary() as stream:
                # It warns of styles and extensions that it drops, which hold no data.
                with warnings.catch_warnings(action="ignore"):
                    book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
                with closing(book):
                    yield book
        except (BadZipFile, KeyError, SyntaxError, ValueError, zlib.error) as error:
            raise TextshoalError(
                f"{self._file.shown} is not a readable xlsx workbook ({error}). "
                "Save it again as xlsx or CSV."
            ) from None


def _cells(sheet: Any) -> Iterator[list[Any]]:
    # Some programs record a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    return ([_value(cell) for cell in row] for row in sheet.iter_rows())


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    # An id shown as 00123 is stored as 123 under the format 00000.
    if type(value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))
    return json_ready(value)

"""CSV and TSV: the separator is the one under which the first rows make a table."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.files import MAX_RECORD_CHARACTERS, File
from textshoal_core.reading.sheets import HEAD_ROWS, named_header

_SEPARATORS = ",;\t|"
# Keeps a lone column whole, whatever punctuation its texts hold.
_NO_SEPARATOR = "\x1f"


class Delimited:
    def __init__(self, file: File, columns: Columns) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
        self._file = file
        self.separator = _separator(file.head(2**18), columns)
        self._quoted = True
        if self.separator == "\t":
            # Databases write TSV without quoting, and spreadsheets with it.
            try:
                deque(self.rows(), maxlen=0)
            except TextshoalError:
                self._quoted = False

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on."""
        reader = csv.reader(
            self._file.lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise TextshoalError(
                f"{self._file.shown}, line {line}: a quoted cell is not closed properly ({error}). "
                'End it with a quote, and write a quote inside it as "".'
            ) from None


def starts_with_header(head: str, columns: Columns) -> bool:
    first_line = head.lstrip().partition("\n")[0]
    return any(named_header(_rows(first_line, mark), columns) == 0 for mark in _SEPARATORS)


def _separator(head: str, columns: Columns) -> str:
    tables = {mark: _rows(head, mark) for mark in _SEPARATORS}
    header_widths = {
        mark: len(rows[start])
        for mark, rows in tables.items()
        if (start := named_header(rows, columns)) is not None
    }
    if header_widths:
        widest = max(header_widths, key=header_widths.__getitem__)
        return widest if header_widths[widest] > 1 else _NO_SEPARATOR
    regularity = {mark: _regularity(rows) for mark, rows in tables.items()}
    best = max(regularity, key=regularity.__getitem__)
    return best if regularity[best][0] > 0.5 else _NO_SEPARATOR


def _regularity(rows: list[list[str]]) -> tuple[float, int]:
    """The share of rows that have the commonest width above one, and that width."""
    widths = Counter(len(cells) for cells in rows if cells)
    shares = [(count / widths.total(), width) for width, count in widths.items() if width > 1]
    return max(shares, default=(0, 1))


def _rows(head: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, HEAD_ROWS))

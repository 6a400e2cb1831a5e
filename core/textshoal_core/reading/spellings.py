"""A file's local spellings (12,5 and 31/01/2024) become plain ones (12.5 and 2024-01-31).

Alone, 1,234 and 01/02/2024 could each mean two things, but another cell of the column usually
settles it. That is done here, while the column is at hand, so that a record means the same
once it travels alone through Kafka. What stays unsettled is left for the parsers to refuse.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from textshoal_core.reading.columns import Columns, number_readings
from textshoal_core.reading.rows import Record
from textshoal_core.reading.times import date_readings

Records = Callable[[], Iterator[tuple[int, Record]]]

_MAYBE_LOCAL = re.compile(
    r" ?(?:[-+−]?\d[\d.' ’\u00a0\u202f]{0,30},\d|[-+−]?[1-9]\d{0,2}(?:\.\d{3})+ ?$"
    r"|\d\d?[./-] ?\d\d?[./-] ?(?:\d{4}|(?<=/)\d\d))"
)
_OTHER = "neither a number nor a date"


class PlainSpellings:
    """`one_locale` lets a column that settles nothing follow the other columns."""

    def __init__(self, records: Records, columns: Columns, one_locale: bool) -> None:
        self._verbatim = {name.lower() for name in (*columns.text, columns.id or "id")}
        self._records = records
        self._one_locale = one_locale

    def records(self) -> Iterator[tuple[int, Record]]:
        for line, record in self._records():
            for name, cell in record.items():
                if isinstance(cell, str) and _MAYBE_LOCAL.match(cell):
                    record[name] = self._plain(name, cell)
            yield line, record

    def _plain(self, name: str, cell: str) -> str:
        readings = _readings(cell)
        if not readings or name.lower() in self._verbatim:
            return cell
        # Elsewhere 12,15 may be a list of ids; if it is a number, it needs no help to be read.
        if not self._one_locale and len(number_readings(cell.strip())) == 1:
            return cell
        proven = self._proven[name]
        if not proven and self._one_locale:
            proven = self._proven_anywhere
        conventions = proven.intersection(readings)
        is_settled = len(conventions) == 1 and _OTHER not in proven
        return readings[conventions.pop()] if is_settled else cell

    @cached_property
    def _proven(self) -> dict[str, set[str]]:
        """The conventions that each column's cells prove. A clean file never pays this pass."""
        proven: dict[str, set[str]] = defaultdict(set)
        for _, record in self._records():
            for name, cell in record.items():
                if isinstance(cell, str) and _OTHER not in proven[name] and not cell.isdigit():
                    readings = _readings(cell)
                    if len(readings) == 1:
                        proven[name].update(readings)
                    elif not readings and ("," in cell or len(cell.split()) > 3):
                        proven[name].add(_OTHER)
        return proven

    @cached_property
    def _proven_anywhere(self) -> set[str]:
        return set().union(*(each for each in self._proven.values() if _OTHER not in each))


def _readings(cell: str) -> dict[str, str]:
    cell = cell.strip()
    return number_readings(cell) or date_readings(cell)

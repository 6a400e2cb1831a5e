"""Rows of cells, from CSV or a workbook, become records under the header that is found in them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.rows import Record

Cells = Sequence[Any]
HEAD_ROWS = 50
# Closes a table that was pasted from Markdown.
_CODE_FENCE = ["```"]


def sheet_records(
    rows: Iterable[tuple[int, Cells]], columns: Columns, shown: str
) -> Iterator[tuple[int, Record]]:
    """`rows` are numbered, and an empty cell is an empty string."""
    rows = iter(rows)
    head = list(islice(rows, HEAD_ROWS))
    cells_only = [cells for _, cells in head]
    start = named_header(cells_only, columns)
    if start is None:
        start = _first_full_row(cells_only)
    if start is None:
        return
    header = head[start][1]
    names = _names(header, columns, shown)
    width = len(names)
    for line, cells in chain(head[start + 1 :], rows):
        if not extent(cells) or cells in (header, _CODE_FENCE):
            continue
        if len(cells) > width and extent(cells) > width:
            raise TextshoalError(
                f"{shown}, line {line}: {extent(cells)} cells under a header of {width}. "
                "Put quotes around a text that holds the separator, or name the extra column."
            )
        padded = chain(cells, [""] * (width - len(cells))) if len(cells) < width else cells
        pairs = zip(names, padded, strict=False)
        yield line, {name: None if cell == "" else cell for name, cell in pairs}


def named_header(rows: Sequence[Cells], columns: Columns) -> int | None:
    """The first row that names a wanted column and has nothing but a title above it."""
    wanted = {name.lower() for name in columns.text or columns.numeric}
    widest_above = 0
    for index, cells in enumerate(rows):
        filled = [name for cell in cells if (name := str(cell).strip().lower())]
        if wanted.intersection(filled) and (widest_above < len(filled) or widest_above == 1):
            return index
        widest_above = max(widest_above, len(filled)) if filled else 0
    return None


def extent(cells: Cells) -> int:
    """The number of cells up to the last that holds something."""
    count = len(cells)
    while count and isinstance(cell := cells[count - 1], str) and not cell.strip():
        count -= 1
    return count


def _first_full_row(rows: Sequence[Cells]) -> int | None:
    """A title is much narrower than the table below it, or set apart by an empty row."""
    extents = [extent(cells) for cells in rows]
    counts = Counter(size for size in extents if size)
    if not counts:
        return None
    usual = max(counts, key=lambda size: (counts[size] * size, size))
    return next(
        index
        for index, (size, below) in enumerate(pairwise([*extents, 0]))
        if size >= usual or (size * 2 > usual and below > 0)
    )


def _names(header: Cells, columns: Columns, shown: str) -> list[str]:
    wanted = {name.lower() for name in (*columns.named, columns.id or "id")}
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = str(cell).strip() or f"column_{position}"
        if name in names and name.lower() in wanted:
            raise TextshoalError(f"{shown} has two columns named {name!r}. Rename one of them.")
        names[f"{name}_{position}" if name in names else name] = None
    return list(names)

"""Which fields of a record make a document, and how its texts and numbers are read."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from textshoal_core.errors import TextshoalError

_SCHEMA = pa.schema(
    [
        ("_doc_id", pa.string()),
        ("_event_time", pa.timestamp("us", "UTC")),
        ("_text", pa.string()),
        ("_label", pa.string()),
        ("_kept", pa.list_(pa.string())),
        ("_numbers", pa.list_(pa.float64())),
    ]
)
_NO_NUMBER = frozenset({"", "nan", "null", "none", "na"})
_LONGEST_NUMBER = 64
_SPACING = " '’\u00a0\u202f\u2009"
_TO_ASCII_MARKS = str.maketrans("．，－−＋", ".,--+")
_ACCOUNTING_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_UNGROUP = {
    mark: str.maketrans({mark: ".", other: None, "−": "-"} | dict.fromkeys(_SPACING))
    for mark, other in (".,", ",.")
}
_NUMBER_WITH = {
    mark: re.compile(
        rf"[-+−]?(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACING}]\d{{2,3}})*[{other}{_SPACING}]\d{{3}})"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Columns(BaseModel):
    """Names match in any letter case, and dots name nested fields. No `id` means "id", if any."""

    model_config = ConfigDict(frozen=True)

    text: tuple[str, ...] = ("text",)
    numeric: tuple[str, ...] = ()
    id: str | None = None
    time: str | None = None
    keep: tuple[str, ...] = ()
    label: str | None = None

    @property
    def schema(self) -> pa.Schema:
        """The schema of a batch of documents."""
        return _SCHEMA

    @property
    def named(self) -> list[str]:
        """Every column that was asked for by name, and so must exist in a file."""
        names = (*self.text, *self.numeric, self.id, self.time, *self.keep, self.label)
        return [name for name in dict.fromkeys(names) if name]


class BadValue(TextshoalError, ValueError):
    """A value that cannot be read. `code` is stable, so that rejects can be counted by it."""

    def __init__(self, code: str, problem: str) -> None:
        super().__init__(code, problem)
        self.code = code
        self.problem = problem

    def __str__(self) -> str:
        return self.problem


def quoted(value: object) -> str:
    """A value as a message shows it: short, and on one line."""
    shown = repr(value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def join_texts(values: Iterable[str | None]) -> str | None:
    """The texts that are not blank, one a line, or None if there are none."""
    return "\n".join([value for value in values if value and not value.isspace()]) or None


def parse_number(value: object) -> float:
    """A finite float, or NaN for a value that is absent. Anything else raises `BadValue`."""
    if value is None:
        return math.nan
    try:
        if isinstance(value, str):
            number = _parse_spelled_number(value.strip())
        elif isinstance(value, int | float | Decimal):
            number = float(value)
        else:
            number = None
    except OverflowError:
        number = None
    if number is None or math.isinf(number):
        raise BadValue(
            "invalid_number",
            f"{quoted(value)} is not a finite number. Write one like 12.5, or leave it empty.",
        )
    return number


def number_readings(text: str) -> dict[str, str]:
    """The number in plain spelling, for each decimal mark under which `text` is one."""
    return {
        mark: text.translate(_UNGROUP[mark])
        for mark, pattern in _NUMBER_WITH.items()
        if len(text) <= _LONGEST_NUMBER and pattern.fullmatch(text)
    }


def _parse_spelled_number(text: str) -> float | None:
    if text.lower() in _NO_NUMBER:
        return math.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        signed = _ACCOUNTING_MINUS.sub(r"-\1\2", text.translate(_TO_ASCII_MARKS))
    if signed != text and len(text) <= _LONGEST_NUMBER:
        with suppress(ValueError):
            return float(signed)
    readings = {float(plain) for plain in number_readings(signed).values()}
    if len(readings) > 1:
        raise BadValue(
            "invalid_number",
            f"{quoted(text)} is ambiguous: it could be {min(readings):g} or {max(readings):g}. "
            "Write it with a decimal point and no thousands separator.",
        )
    return readings.pop() if readings else None

"""Times as people and programs write them, in UTC. One that could mean two things is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from textshoal_core.reading.columns import BadValue, quoted

# What nanosecond timestamps hold, so that every reader of the tables can load them.
FIRST_YEAR, LAST_YEAR = 1678, 2261
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECONDS_IN_RANGE = range(
    int(datetime(FIRST_YEAR, 1, 1, tzinfo=UTC).timestamp()) * 10**6,
    int(datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC).timestamp()) * 10**6,
)
_LONGEST = 80
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})?")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])\s?(\d\d?)\2\s?(\d{4}|\d\d),?([ T].*)?")
_YEAR_FIRST = re.compile(r"(\d{4})[./年-](\d\d?)[./月-](\d\d?)日?([ T].*)?")
# In "GMT+2" people mean two hours ahead; dateutil follows POSIX and reads two behind.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+]\d)")


def parse_time(value: object) -> datetime | None:
    """None for an absent value. A time without a zone is taken as UTC."""
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    try:
        moment = _parse(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except BadValue:
        raise
    except (ValueError, ArithmeticError):
        raise _bad_time(value, "is not a time") from None
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise _bad_time(value, f"is outside the years {FIRST_YEAR} to {LAST_YEAR}")
    return moment


def date_readings(text: str) -> dict[str, str]:
    """A date such as 01/02/2024 in ISO spelling, for each order under which it is a date."""
    match = _YEAR_LAST.fullmatch(text) if len(text) <= _LONGEST else None
    if not match:
        return {}
    first, separator, second, year, clock = match.groups(default="")
    if len(year) == 2:
        if separator == "-":
            return {}
        year = ("19" if year >= "69" else "20") + year
    readings = {}
    for order, day, month in (("day first", first, second), ("month first", second, first)):
        with suppress(ValueError):
            readings[order] = date(int(year), int(month), int(day)).isoformat() + clock
    # No country writes the month first with dots.
    if separator == ".":
        readings.pop("month first", None)
    return readings


def _parse(text: str) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if compact := _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    if _NUMBER.fullmatch(text):
        return _since_epoch(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    readings = set(date_readings(text).values())
    if len(readings) > 1:
        raise _bad_time(text, "is ambiguous: the day or the month could come first")
    if readings:
        text = readings.pop()
    elif match := _YEAR_FIRST.fullmatch(text):
        text = date(*map(int, match.groups()[:3])).isoformat() + (match[4] or "")
    elif not re.search(r"[A-Za-z]{3}", text) or _YEAR_LAST.fullmatch(text):
        raise ValueError(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _parse_words(text)


def _since_epoch(text: str) -> datetime:
    """Seconds, milliseconds, microseconds or nanoseconds: only one gives a plausible year."""
    count = float(text) if "." in text else int(text)
    if 1_000 < count < 100_000:
        raise _bad_time(text, "is ambiguous: it could be a year, a sheet's day number or seconds")
    microseconds = count * 1_000_000
    for limit in (1e11, 1e14, 1e17):
        if abs(count) >= limit:
            microseconds //= 1000
    return _EPOCH + timedelta(microseconds=microseconds)


def _parse_words(text: str) -> datetime:
    text = _NAMED_OFFSET.sub("", text)
    # dateutil fills what is missing from a default, so two defaults expose a partial date.
    one, other = (
        parser.parse(text, default=default, tzinfos=_zone_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError(text)
    return one


def _zone_offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise BadValue(
            "invalid_time",
            f"the zone {quoted(name)} is ambiguous. Write an offset, like 2024-01-31T09:30-05:00.",
        )
    return offset or 0


def _bad_time(value: object, problem: str) -> BadValue:
    return BadValue("invalid_time", f"{quoted(value)} {problem}. Write it like 2024-01-31T09:30Z.")

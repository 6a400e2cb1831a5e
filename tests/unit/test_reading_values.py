import math
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.reading.columns import BadValue, join_texts, parse_number
from textshoal_core.reading.times import parse_time

seeded = settings(derandomize=True, deadline=None)


def test_texts_are_joined_without_the_blank_ones():
    assert join_texts(["title", None, " ", "body"]) == "title\nbody"
    assert join_texts([None, "", "\u3000"]) is None


@pytest.mark.parametrize(
    ("value", "number"),
    [
        ("12.5", 12.5),
        (3, 3.0),
        (" 1e3 ", 1000),
        ("12,5", 12.5),
        ("0,125", 0.125),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1,234,567", 1234567),
        ("−3.125", -3.125),
        ("(3.125)", -3.125),
        ("１２．５", 12.5),
    ],
)
def test_numbers_are_read_in_any_clear_spelling(value, number):
    assert parse_number(value) == number


@pytest.mark.parametrize("value", [None, math.nan, "", " ", "NaN", "NULL"])
def test_an_absent_number_is_nan(value):
    assert math.isnan(parse_number(value))


@pytest.mark.parametrize(
    "value", ["n/a please call", math.inf, "-Infinity", "1e999", 10**400, "1_0", "1,2,3", [1], {}]
)
def test_anything_else_is_not_a_number(value):
    with pytest.raises(ValueError, match="is not a finite number"):
        parse_number(value)


def test_a_number_that_could_mean_two_things_is_refused():
    with pytest.raises(BadValue, match=r"'1,234' is ambiguous: it could be 1\.234 or 1234"):
        parse_number("1,234")


@seeded
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_survives_any_grouping(cents, marks):
    spelled = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(spelled) == cents / 100


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T14:30:00Z",
        "2024-01-31 16:30+02:00",
        "31/01/2024 14:30",
        "1/31/24 2:30 PM",
        "31.01.2024, 14:30",
        "2024/1/31 14:30",
        "2024年1月31日 14:30",
        "Wed, 31 Jan 2024 09:30:00 -0500",
        "January 31, 2024 4:30 pm GMT+2",
        "20240131143000",
        1706711400,
        1706711400.0,
        "1706711400000",
        1706711400000000,
        1706711400000000000,
    ],
)
def test_times_are_read_in_any_clear_spelling(value):
    assert parse_time(value) == datetime(2024, 1, 31, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2024", "the day or the month could come first"),
        ("31 Jan 2024 09:30 CST", "the zone 'CST' is ambiguous"),
        (45322, "a sheet's day number"),
        ("9999-12-31", "outside the years 1678 to 2261"),
        ("31 January", "is not a time"),
        ("2024-02-30", "is not a time"),
        (10**30, "is not a time"),
        (True, "is not a time"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(value, cause):
    with pytest.raises(BadValue, match=cause):
        parse_time(value)


PIECES = ["0", "1", "31", "2024", "9" * 12, "Jan", "PM", "UTC", "e", "inf", "²", *"-+/.,: TZ()"]


@settings(seeded, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_string_is_read_or_refused_by_name(text):
    for parse, code in ((parse_number, "invalid_number"), (parse_time, "invalid_time")):
        try:
            parse(text)
        except BadValue as error:
            assert error.code == code

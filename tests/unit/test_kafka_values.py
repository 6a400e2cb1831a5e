import json
import math
import pickle
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.reading.columns import Columns
from textshoal_core.reading.json_values import MAX_NESTING
from textshoal_core.reading.kafka_values import MAX_VALUE_BYTES, ValueParser
from textshoal_streaming.records import RecordParser

SENT = datetime(2024, 5, 1, tzinfo=UTC)
EVERYTHING = Columns(numeric=("n",), time="at", keep=("k",), label="label")


def parse(values, columns=EVERYTHING, format="json", key=None, id_from_key=False, sent=SENT):
    count = len(values)
    batch = pa.record_batch(
        {
            "key": pa.array([key] * count, pa.binary()),
            "value": pa.array([value and value[:MAX_VALUE_BYTES] for value in values], pa.binary()),
            "value_size": pa.array(
                [(value and len(value)) or None for value in values], pa.int32()
            ),
            "topic": pa.array(["news"] * count, pa.string()),
            "partition": pa.array([2] * count, pa.int32()),
            "offset": pa.array(range(count), pa.int64()),
            "timestamp": pa.array([sent] * count, pa.timestamp("us", "Europe/Paris")),
        }
    )
    parser = pickle.loads(pickle.dumps(ValueParser(columns, format, id_from_key)))
    return parser.parse(batch).to_pylist()


def nested(depth):
    return b'{"text": "a", "k": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_a_record_becomes_a_document():
    value = b'{"id": 7, "Text": "hi", "n": "12.5", "at": "2024-01-31", "k": {"a": 1}, "x": 0}'
    assert parse([value]) == [
        {
            "_doc_id": "7",
            "_event_time": datetime(2024, 1, 31, tzinfo=UTC),
            "_text": "hi",
            "_label": None,
            "_kept": ['{"a":1}'],
            "_numbers": [12.5],
            "_reason": None,
        }
    ]


def test_kafka_supplies_a_missing_id_and_time():
    [row] = parse([b'{"text": "hi", "n": NaN}'], key=b"customer")
    assert (row["_doc_id"], row["_event_time"]) == ("news-2-0", SENT)
    assert math.isnan(row["_numbers"][0])


def test_a_kafka_timestamp_that_no_reader_could_load_is_rejected():
    [row] = parse([b'{"text": "hi"}'], sent=2**62)
    assert row["_reason"] == "invalid_time: Kafka's timestamp is absent or out of range."
    assert row["_event_time"] is None


def test_the_key_is_the_id_on_request_even_of_a_tombstone():
    rows = parse([b'{"id": 1, "text": "hi"}', None], key=b"007", id_from_key=True)
    assert [row["_doc_id"] for row in rows] == ["007", "007"]
    assert rows[1]["_reason"].startswith("tombstone: ")


def test_a_key_that_is_not_text_cannot_be_an_id():
    [row] = parse([b'{"text": "hi"}'], key=b"\xff", id_from_key=True)
    assert row["_reason"].startswith("invalid_key: ")


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (None, "tombstone"),
        (b"", "empty_value"),
        (b'{"text": "cut', "invalid_json"),
        (b"[1]", "not_an_object"),
        (b"12", "not_an_object"),
        (b'{"text": {"a": 1}}', "invalid_text"),
        (b'{"text": "\xff"}', "invalid_utf8"),
        (b'{"text": " "}', "blank_text"),
        (b'{"text": null}', "blank_text"),
        (b'{"text": "a", "n": "n/a please call"}', "invalid_number"),
        (b'{"text": "a", "n": Infinity}', "invalid_number"),
        (b'{"text": "a", "n": 1e999}', "invalid_number"),
        (b'{"text": "a", "at": "0001-01-01T00:00+23:00"}', "invalid_time"),
        pytest.param(b"[" * 10_000 + b"]" * 10_000, "too_deep", id="brackets"),
        pytest.param(nested(MAX_NESTING + 1), "too_deep", id="nested"),
        pytest.param(b" " * (MAX_VALUE_BYTES + 1), "too_large", id="large"),
    ],
)
def test_a_bad_value_is_rejected_and_its_neighbour_is_not(value, code):
    bad, good = parse([value, nested(MAX_NESTING)])
    assert bad["_reason"].startswith(f"{code}: ")
    assert (bad["_text"], good["_text"], good["_reason"]) == (None, "a", None)


def test_a_renamed_field_is_told_from_a_blank_one():
    [row] = parse([b'{"id": 1, "ticket": {"body": "hi"}}'])
    assert row["_reason"] == "missing_field: no field 'text'. The fields are 'id', 'ticket.body'."


@pytest.mark.parametrize("digits", ["-9223372036854775809", "1" * 30, "7" * 1000], ids=len)
def test_a_huge_integer_id_keeps_every_digit(digits):
    assert parse([b'{"text": "a", "id": %s}' % digits.encode()])[0]["_doc_id"] == digits


def test_half_an_emoji_does_not_cost_the_text():
    assert parse([rb'{"text": "great \ud83d"}'])[0]["_text"] == "great \ufffd"


def test_plain_text_serves_any_text_column():
    rows = parse([b'{"a": 1}', b"\xff"], Columns(text=("title", "body")), "text")
    assert [row["_text"] for row in rows] == ['{"a": 1}', None]


def test_numbers_alone_make_a_document():
    good, renamed = parse([b'{"n": 1}', b'{"m": 1}'], Columns(text=(), numeric=("n",)))
    assert (good["_reason"], good["_numbers"]) == (None, [1.0])
    assert renamed["_reason"].startswith("missing_field: ")


def test_an_empty_batch_gives_an_empty_batch():
    assert parse([]) == []


any_text = st.text(st.characters(exclude_categories=()), max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(any_text, inner, max_size=2),
    max_leaves=3,
)
fields = st.sampled_from(["text", "TEXT", "id", "n", "at", "k", "label"]) | any_text
records = st.dictionaries(fields, any_json, max_size=5).map(lambda each: json.dumps(each).encode())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(records, st.integers(0, 80), st.binary(max_size=4), st.sampled_from(["json", "text"]))
def test_any_bytes_give_a_text_or_a_short_reason(value, cut, noise, format):
    values = [value, value[:cut], value[:cut] + noise + value[cut:], noise]
    rows = parse(values, format=format, key=noise, id_from_key=cut % 4 == 0)
    assert len(rows) == len(values)
    for row in rows:
        assert row["_doc_id"]
        assert (row["_text"] is None) != (row["_reason"] is None)
        assert len(row["_reason"] or "") < 2000


def test_an_accepted_record_carries_none_of_its_raw_bytes_further():
    values = [b'{"text": "%s"}' % (b"long " * 1000), b"{"]
    inputs = [[b"k"] * 2, values, list(map(len, values)), ["t"] * 2, [0, 0], [0, 1]]
    sent = pa.array([0, 0], pa.timestamp("us", "UTC"))
    *_, raw, _ = RecordParser(ValueParser(Columns())).compute(*map(pa.array, inputs), sent)
    assert raw.to_pylist() == [None, b"{"]
    assert raw.nbytes < 100

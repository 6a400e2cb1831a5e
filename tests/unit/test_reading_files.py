import csv
import gzip
import io
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.errors import TextshoalError
from textshoal_core.reading import documents, files, json_files
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.counts import is_counts_file, read_counts
from textshoal_core.reading.documents import (
    documents_from_arrow,
    read_documents,
    read_records,
)
from textshoal_core.reading.json_values import load_record
from textshoal_core.reading.rows import to_document
from textshoal_core.reading.tables import needed_fields, table_format

COLUMNS = Columns(numeric=("price",), time="day")
TEXT = Columns()
ROWS = [
    {"id": "007", "text": "late, again\nwhy?", "price": 1234.0, "day": "2024-02-01"},
    {"id": "008", "text": 'café "no"', "price": 12.5, "day": "2024-02-13"},
]
EXPECTED = [
    ("007", datetime(2024, 2, 1, tzinfo=UTC), "late, again\nwhy?", None, [], [1234.0]),
    ("008", datetime(2024, 2, 13, tzinfo=UTC), 'café "no"', None, [], [12.5]),
]
CSV = (
    "id,text,price,day\n"
    '007,"late, again\nwhy?",1234,2024-02-01\n'
    '008,"café ""no""",12.5,2024-02-13\n'
)
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SAVED = {
    "clean.csv": CSV,
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "titled.csv": "Tickets, February\n\n" + CSV.replace("id,text", "ID, Text ") + ",,,\n\n",
    "german.csv": "sep=;\nid;text;price;day\n"
    '007;"late, again\nwhy?";1.234;01.02.2024\n008;"café ""no""";12,5;13.02.2024\n',
    "american.tsv": "id\ttext\tprice\tday\n"
    '007\t"late, again\nwhy?"\t1,234\t2/1/2024\n008\tcafé "no"\t12.5\t2/13/2024\n',
    "british.csv": CSV.replace("2024-02-01", "01/02/2024").replace("2024-02-13", "13/02/2024"),
    "lines.jsonl": JSON_LINES + "\n",
    "dates.jsonl": JSON_LINES.replace("2024-02-01", "2/1/2024").replace("2024-02-13", "2/13/2024"),
    "array.json": json.dumps(ROWS),
    "pretty.json": json.dumps(ROWS, indent=2),
    "unnamed": JSON_LINES,
    "packed.csv.gz": gzip.compress(CSV.encode()),
}


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(*inputs, columns=COLUMNS, **options):
    batches = read_documents(inputs, columns, **options)
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def ids_and_texts(*inputs, columns=TEXT):
    return [(row[0], row[2]) for row in read(*inputs, columns=columns)]


def through_kafka(name):
    values = map(orjson.dumps, read_records([name]))
    return [to_document(load_record(value), COLUMNS, "") for value in values]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_clean_result_however_it_was_saved(name):
    assert read(save(name, SAVED[name])) == through_kafka(name) == EXPECTED


def test_a_workbook_gives_the_clean_result():
    book = openpyxl.Workbook()
    book.active.append(["Notes about this export"])
    sheet = book.create_sheet("Tickets")
    for cells in (["February"], [], list(ROWS[0])):
        sheet.append(cells)
    for row in ROWS:
        sheet.append(
            [int(row["id"]), row["text"], row["price"], datetime.fromisoformat(row["day"])]
        )
        sheet.cell(sheet.max_row, 1).number_format = "000"
    book.save("a.xlsx")
    assert read("a.xlsx") == through_kafka("a.xlsx") == EXPECTED


def test_tables_give_the_clean_result():
    table = pa.Table.from_pylist(
        [row | {"day": datetime.fromisoformat(row["day"])} for row in ROWS]
    )
    pq.write_table(table, "a.parquet")
    pq.write_to_dataset(table, "parts", partition_cols=["price"])
    for row in range(2):
        write_deltalake("delta", table.slice(row, 1), mode="append")
    for name, kind in {"a.parquet": "parquet", "parts": "parquet", "delta": "delta"}.items():
        assert table_format(name) == kind
        assert sorted(read(name)) == sorted(through_kafka(name)) == EXPECTED
    assert table_format(save("a.csv", CSV)) is None


def test_an_arrow_batch_is_read_like_a_file():
    batch = pa.RecordBatch.from_pylist([{"Post": {"Body": "hi"}, "other": 1}])
    columns = Columns(text=("post.body",))
    assert needed_fields(columns, batch.schema.names) == ["Post"]
    [row] = documents_from_arrow(batch, columns, "posts", 41).to_pylist()
    assert (row["_doc_id"], row["_text"]) == ("posts:41", "hi")
    with pytest.raises(TextshoalError, match=r"no column 'text'. Its columns are 'Post', 'other'"):
        needed_fields(TEXT, batch.schema.names)
    with pytest.raises(TextshoalError, match=r"no column 'post.title'.*'Post.Body'"):
        documents_from_arrow(batch, Columns(text=("post.title",)), "posts", 1)


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    assert read("-") == EXPECTED


def test_rows_without_ids_are_numbered_apart_across_inputs():
    inputs = save("a/x.txt", "one\n \n"), save("b/x.txt", "two"), save("c/y.txt", "three")
    assert ids_and_texts(*inputs) == [
        ("a/x.txt:1", "one"),
        ("a/x.txt:2", None),
        ("b/x.txt:1", "two"),
        ("y.txt:1", "three"),
    ]
    assert list(read_records(["c/y.txt"])) == [{"text": "three"}]


def test_a_folder_holds_documents_or_data_files():
    save("texts/sport/a.txt", "one\ntwo"), save("texts/.DS_Store", b"\xff")
    save("data/a.csv", "text\none, two\n"), save("data/b.jsonl", '{"text": "three"}')
    assert ids_and_texts("texts") == [("sport/a.txt", "one\ntwo")]
    assert ids_and_texts("data") == [("data/a.csv:1", "one, two"), ("data/b.jsonl:1", "three")]


def test_dots_reach_nested_fields_but_a_literal_name_wins():
    save("a.jsonl", '{"a": {"B": "inner"}}\n{"a": {"b": "inner"}, "a.b": "literal"}')
    texts = [text for _, text in ids_and_texts("a.jsonl", columns=Columns(text=("a.b",)))]
    assert texts == ["inner", "literal"]


def test_a_header_is_found_without_knowing_its_names():
    save("a.csv", "Tickets\nref;body\n1;late, again\n2;lost\n")
    assert next(read_records(["a.csv"])) == {"ref": "1", "body": "late, again"}
    with pytest.raises(TextshoalError, match="line 2: 3 cells under a header of 2"):
        list(read_records([save("b.csv", "ref,body\n1,late, again\n2,lost, again\n")]))


def test_a_list_of_ids_is_not_mistaken_for_a_decimal_comma():
    save("a.csv", 'text,related\nhi,"12,15"\n')
    assert list(read_records(["a.csv"])) == [{"text": "hi", "related": "12,15"}]


def test_a_tsv_without_quoting_keeps_its_quotes():
    save("a.tsv", 'id\ttext\n1\t"Open quote\n2\t"Quoted" start\n')
    assert ids_and_texts("a.tsv") == [("1", '"Open quote'), ("2", '"Quoted" start')]


def test_another_encoding_is_read_when_named():
    assert read(save("a.csv", CSV.encode("cp1252")), encoding="cp1252") == EXPECTED
    with pytest.raises(TextshoalError, match="--encoding 'klingon' is not known"):
        read("a.csv", encoding="klingon")


MISTAKES = {
    "latin.csv": (CSV.encode("cp1252"), "latin.csv is not utf-8 text.*--encoding"),
    "wide.csv": (CSV.replace("é", "e").encode("utf-16-le"), "--encoding"),
    "body.csv": (CSV.replace("text", "body"), "no column 'text'.*'id', 'body'.*--text-column"),
    "cost.jsonl": (JSON_LINES.replace("price", "cost"), "no column 'price'.*'cost'"),
    "number.csv": (
        CSV.replace("12.5", "n/a please call"),
        r"number.csv, row 2 \(line 4\), column 'price': 'n/a please call' is not a finite number",
    ),
    "day.csv": (CSV.replace("2024-02-01", "01/02/2024"), "row 1.*'day': '01/02/2024' is ambiguous"),
    "ragged.csv": (CSV + "9,a,b,1,2024-01-01\n", "line 5: 5 cells under a header of 4"),
    "open.csv": (CSV + '9,"never closed\n', "line 5: a quoted cell is not closed"),
    "twice.csv": ("text,text,price,day\n", "two columns named 'text'"),
    "cut.jsonl": (JSON_LINES[:-9], "cut.jsonl, line 2: Unterminated string"),
    "cut.json": (json.dumps(ROWS)[:-1], "the array is cut off"),
    "deep.json": ("[" * 10_000, "nested more than 100 levels"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cut-off gzip"),
    "cut.xlsx": (b"PK\x03\x04", "not a readable xlsx workbook"),
    "cut.parquet": (b"PAR1", "Cannot read the table cut.parquet"),
    "old.xls": (b"", r"is a \.xls file, which cannot be read"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_bad_file_gets_a_message_that_names_the_cause(name):
    content, message = MISTAKES[name]
    with pytest.raises(TextshoalError, match=message):
        read(save(name, content))


def test_a_missing_input_stops_the_reading_before_any_row():
    with pytest.raises(TextshoalError, match=r"b\.csv does not exist"):
        next(read_documents([save("a.csv", CSV), "b.csv"], TEXT))
    Path("empty").mkdir()
    with pytest.raises(TextshoalError, match="The folder empty is empty"):
        read("empty")


def test_records_and_batches_are_bounded(monkeypatch):
    monkeypatch.setattr(documents, "BATCH_ROWS", 3)
    monkeypatch.setattr(documents, "BATCH_CHARACTERS", 100)
    save("a.txt", "a\n" * 3 + "b" * 100 + "\nc\n")
    assert [len(batch) for batch in read_documents(["a.txt"], TEXT)] == [3, 1, 1]
    monkeypatch.setattr(files, "MAX_RECORD_CHARACTERS", 50)
    with pytest.raises(TextshoalError, match="line 4: the record is longer than the limit of 50"):
        read("a.txt", columns=TEXT)


texts = st.text(st.sampled_from([*'ab,;|\t"\n\\[]{} ', "é", "中"]), max_size=12).map("x{}".format)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_texts_survive_csv_and_a_json_array(tmp_path_factory, texts, separator):
    folder, rows = tmp_path_factory.mktemp("any"), [(str(n), t) for n, t in enumerate(texts)]
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator).writerows([("id", "text"), *rows])
    (folder / "a.json").write_text(json.dumps([{"id": n, "text": t} for n, t in rows], indent=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "_CHUNK", 5)
        assert ids_and_texts(str(folder / "a.csv")) == ids_and_texts(str(folder / "a.json")) == rows


def test_counts_are_read_as_a_matrix_and_as_texts():
    save("train.data.gz", gzip.compress(b"1 1 2\n1 3 1\n3 2 1\n"))
    with pytest.raises(TextshoalError, match=r"no vocabulary\.txt beside it"):
        read_counts("train.data.gz", None)
    save("vocabulary.txt", "ball\nvote\ngoal\n")
    save("train.label", "1\n1\n2\n"), save("train.map", "sport 1\npolitics 2\n")
    counts = read_counts("train.data.gz", None)
    assert is_counts_file("train.data.gz") and not is_counts_file("train.label")
    assert counts.matrix.toarray().tolist() == [[2, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert counts.labels == ["sport", "sport", "politics"]
    assert next(read_records(["train.data.gz"])) == {"text": "ball, ball, goal", "label": "sport"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1 1\n1 2\n", "line 2: '1 2' is not three whole numbers"),
        ("1 3 1\n", "names word 3, but the vocabulary allows 1 to 2"),
        ("0 1 1\n", "names document 0"),
        ("1 1 999999999\n", "counts a document of more than"),
    ],
)
def test_bad_counts_get_a_message(content, message):
    with pytest.raises(TextshoalError, match=message):
        read_counts(save("a.data", content), save("words.txt", "ball\nvote\n"))

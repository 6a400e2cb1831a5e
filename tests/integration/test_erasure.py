"""After an erasure, a search of the store's bytes finds no trace."""

import pytest
from pyarrow import parquet

from driving import STREAM_ROWS, TRAINING_ROWS, cli, count, json_lines, table, write_json_lines
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

SECRET = "My neighbour Quillonbrathe says the brakes squeal"


def traces(store, *needles):
    """The files that hold a needle in any letter case. Parquet is unpacked first."""

    def content(path):
        is_parquet = path.suffix == ".parquet"
        unpacked = repr(parquet.read_table(path).to_pylist()).encode() if is_parquet else b""
        return (path.read_bytes() + unpacked).lower()

    files = (path for path in store.rglob("*") if path.is_file())
    return [path for path in files if any(n.lower().encode() in content(path) for n in needles)]


@pytest.mark.parametrize("flags", [(), ("--features", "lda", "--topics", 4, "--lda-iterations", 3)])
def test_forget_leaves_no_trace_in_tables_examples_the_journal_or_old_models(
    spark, feed, tmp_path, flags
):
    store = tmp_path / "store"
    secrets = [{"id": f"private-{n}", "text": f"{SECRET} {n}"} for n in range(3)]
    corpus = write_json_lines(tmp_path / "corpus.jsonl", secrets[:2] + TRAINING_ROWS[:80])
    cli("train", corpus, "--store", store, "--k", 3, *flags)
    feed.send([secrets[2], {"id": "private-2", "text": [SECRET]}, *STREAM_ROWS[:20]])
    feed.drain(store)
    cli("snapshot", "--store", store)
    version = open_table(Store.open(str(store)), "assignments").version()
    assert len(traces(store, "quillonbrathe")) > 5

    said = cli("forget", "private-0", "private-1", "private-2", "unknown", "--store", store)

    assert said == "Erased 3 of 4 documents.\n"
    assert traces(store, "quillonbrathe", "private-") == []
    assert (count(store), count(store, "rejects"), count(store, "documents")) == (21, 1, 100)
    placed = sum(not row["is_outlier"] for row in table(store, "documents"))
    assert sum(row["size"] for row in table(store, "clusters")) == placed
    assert len(json_lines(cli("assign", corpus, "--store", store))) == 82
    behind = spark.read.option("versionAsOf", version).load(
        str(store / "tables/assignments"), "delta"
    )
    texts = [row.text for row in behind.orderBy("kafka_offset").collect()]
    assert texts == [None] + [row["text"] for row in STREAM_ROWS[:20]]


def test_a_tombstone_erases_what_came_before_it_and_nothing_after(store, feed):
    values = [{"text": SECRET}, {"text": SECRET}, None, None, {"text": "A new start"}, None]
    feed.send(values, [b"gone", b"back", b"gone", b"back", b"back", b"t001"])
    feed.drain(store, "--id-from-key")

    assert traces(store, "quillonbrathe", TRAINING_ROWS[0]["text"]) == []
    assert (count(store), count(store, "rejects")) == (6, 0)
    assert [row["text"] for row in table(store, "assignments") if row["doc_id"]] == ["A new start"]
    ids = {row["doc_id"] for row in table(store, "documents")}
    assert ids == {row["id"] for row in TRAINING_ROWS[1:]} | {"back"}


def test_retain_drops_old_text_and_keeps_the_rows(store, feed):
    feed.send(
        [{"id": "old", "text": SECRET, "at": "2020-01-01"}, {"id": "new", "text": "Flat tyre"}]
    )
    feed.drain(store, "--time-column", "at", "--retain", "30d")

    assert traces(store, "quillonbrathe") == []
    texts = {row["doc_id"]: row["text"] for row in table(store, "assignments")}
    assert texts == {"old": None, "new": "Flat tyre"}
    assert all(row["text"] for row in table(store, "training_assignments"))


def test_a_store_that_keeps_no_text_remembers_that_and_still_learns(spark, feed, tmp_path):
    store = tmp_path / "store"
    corpus = write_json_lines(tmp_path / "corpus.jsonl", [{"text": SECRET}, *TRAINING_ROWS])
    cli("train", corpus, "--store", store, "--k", 6, "--no-store-text")
    feed.send([*STREAM_ROWS, {"text": SECRET}, {"text": [SECRET]}])
    feed.drain(store)

    openings = [row["text"][:25] for row in (*TRAINING_ROWS[:15], *STREAM_ROWS[-15:])]
    assert traces(store, "quillonbrathe", *openings) == []
    assert any("battery" in row["keywords"] for row in table(store, "clusters"))

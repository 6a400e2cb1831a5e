"""New topics, edits, retraining and rollbacks, through the real broker."""

from collections import Counter

import pytest
from pyspark.ml import PipelineModel

import textshoal
from driving import (
    STREAM,
    STREAM_ROWS,
    TRAINING_ROWS,
    assert_exactly_once,
    cli,
    cli_json,
    count,
    json_lines,
    table,
    wait_for,
)
from families import training_words
from textshoal import TextshoalError


def usual_cluster(rows, topic):
    """The commonest cluster of a topic's documents, and its share of them."""
    ids = Counter(row["cluster_id"] for row in rows if row["topic"] == topic)
    [(cluster_id, size)] = ids.most_common(1)
    return cluster_id, size / ids.total()


def test_new_topics_are_born_and_their_earlier_outliers_join_them(store, feed):
    feed.send(STREAM_ROWS)
    feed.drain(store, "--max-batch-size", 45)

    assert_exactly_once(store, 220)
    documents = json_lines(cli("export", "--store", store))
    assert len(documents) == 520
    found = [usual_cluster(documents, topic) for topic in ("battery-fire", "phishing")]
    assert sorted(cluster_id for cluster_id, _ in found) == [6, 7]
    assert min(share for _, share in found) > 0.5
    assert "battery" in cli_json("clusters", found[0][0], "--store", store)["keywords"]
    first = {row["doc_id"]: row for row in table(store, "assignments")}
    present = {row["doc_id"]: row["cluster_id"] for row in documents}
    moves = table(store, "reassignments")
    assert moves
    assert all(first[move["doc_id"]]["is_outlier"] for move in moves)
    assert all(present[move["doc_id"]] == move["cluster_id"] for move in moves)


def test_a_ticket_edited_five_times_is_one_document_in_its_last_cluster(store, feed):
    texts = ["I was charged twice"] * 4 + ["The brakes squeal and the rear tyre is flat"]
    feed.send([{"id": "edited", "text": text} for text in texts])
    feed.drain(store, "--max-batch-size", 3)

    documents = table(store, "documents")
    [edited] = [row for row in documents if row["doc_id"] == "edited"]
    assert edited["cluster_id"] == usual_cluster(documents, "brakes-and-tyres")[0]
    assert count(store) == 5
    assert_exactly_once(store, 5)


def test_a_stream_on_an_empty_store_needs_no_training(spark, feed, tmp_path):
    feed.send(TRAINING_ROWS)
    feed.drain(tmp_path / "store", "--keep", "topic")

    assert_exactly_once(tmp_path / "store", 300)
    documents = table(tmp_path / "store", "documents")
    ids = {usual_cluster(documents, topic)[0] for topic in ("billing", "login", "brakes-and-tyres")}
    assert len(ids - {None}) == 3


def test_a_stream_from_nothing_picks_the_model_for_its_language(spark, feed, tmp_path):
    feed.send([{"text": text} for text in ("Я забыл пароль", "Не могу войти", "刹车坏了")])
    feed.drain(tmp_path / "store")

    [model] = cli_json("models", "--store", tmp_path / "store")
    assert "multilingual" in model["settings"]["model"]


def test_a_running_stream_takes_up_names_merges_other_families_and_rollbacks(
    spark, store, feed, tmp_path
):
    trained = table(store, "documents")
    billing, login, jobs = (usual_cluster(trained, t)[0] for t in ("billing", "login", "jobs"))
    probe = {"text": "I was charged twice on my card, please refund the payment"}
    query = textshoal.stream(spark, store, **feed.settings)
    try:
        cli("rename", billing, "Money", "--store", store)
        cli("merge", login, jobs, "--store", store)
        cli(*training_words("text-and-numbers", tmp_path), "--store", store)
        feed.send([probe | {"price": 10}])
        wait_for(lambda: count(store) == 1)
        assert cli_json("activate", 1, "--store", store)["summary"]["added"] == []
        feed.send([probe])
        wait_for(lambda: count(store) == 2)
    finally:
        query.stop()

    rows = sorted(table(store, "assignments"), key=lambda row: row["kafka_offset"])
    assert [(row["model_version"], row["cluster_id"]) for row in rows] == [
        (2, billing),
        (1, billing),
    ]
    clusters = {row["cluster_id"]: row for row in cli_json("clusters", "--store", store)}
    assert clusters[billing]["label"] == "Money"
    assert clusters[max(login, jobs)]["merged_into"] == min(login, jobs)
    assert [row["is_active"] for row in cli_json("models", "--store", store)] == [True, False]


def test_retraining_keeps_ids_and_a_snapshot_holds_what_was_learned(spark, store, feed):
    with pytest.raises(TextshoalError, match="no streamed text"):
        cli("retrain", "--store", store)
    feed.send(STREAM_ROWS)
    feed.drain(store)
    snapshot = cli_json("snapshot", "--store", store)
    learned = {
        r["doc_id"]: r["cluster_id"] for r in json_lines(cli("assign", STREAM, "--store", store))
    }
    rows = PipelineModel.load(snapshot["path"]).transform(spark.read.json(str(STREAM))).collect()
    assert {row.id: row.cluster_id for row in rows} == learned

    before = table(store, "documents")
    summary = cli_json("retrain", "--store", store, "--k", 8, "--reassign")["summary"]
    after = table(store, "documents")
    assert len(summary["kept"] + summary["carried"]) == 8
    for topic in {row["topic"] for row in STREAM_ROWS}:
        assert usual_cluster(after, topic)[0] == usual_cluster(before, topic)[0]
    assert_exactly_once(store, 220)

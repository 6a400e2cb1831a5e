"""The checks that every feature family and engine must pass."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import textshoal
from driving import Feed, cli, json_lines, table, write_json_lines
from families import FLAGS, TO_ASSIGN, training_words
from textshoal import TextshoalError

IN_A_FRESH_PROCESS = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
import textshoal

spark = SparkSession.builder.config(map=textshoal.spark_config(spark_nlp=True)).getOrCreate()
import sparknlp
documents, results = spark.read.json(sys.argv[1]), {}
for path in sys.argv[2:]:
    rows = PipelineModel.load(path).transform(documents).collect()
    results[path] = {row.id: [row.cluster_id, row.nearest_cluster_id, row.score] for row in rows}
print(json.dumps(results))
"""


def verdicts(rows):
    return {r["doc_id"]: [r["cluster_id"], r["nearest_cluster_id"], r["score"]] for r in rows}


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    return write_json_lines(tmp_path_factory.mktemp("documents") / "new.jsonl", TO_ASSIGN)


@pytest.fixture(scope="module")
def stores(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    for family in FLAGS:
        cli(*training_words(family, folder), "--store", folder / family)
    return {family: folder / family for family in FLAGS}


@pytest.fixture(scope="module")
def assigned(stores, documents):
    return {
        family: json_lines(cli("assign", documents, "--store", store, "--with-vector"))
        for family, store in stores.items()
    }


@pytest.fixture(scope="module")
def reloaded(stores, documents, tmp_path_factory):
    """From copies of the models alone, so that they must be self-contained."""
    folder = tmp_path_factory.mktemp("copies")
    copies = {
        name: shutil.copytree(store / "models/1", folder / name) for name, store in stores.items()
    }
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, documents, *copies.values()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    results = json.loads(done.stdout.splitlines()[-1])
    return {family: results[str(copy)] for family, copy in copies.items()}


@pytest.mark.parametrize("family", FLAGS)
def test_the_stream_assign_and_a_reloaded_pipeline_agree(
    family, stores, assigned, reloaded, broker
):
    feed = Feed.create(broker, partitions=2)
    feed.send(TO_ASSIGN)
    feed.drain(stores[family], "--frozen")

    assert [row["doc_id"] for row in assigned[family]] == [row["id"] for row in TO_ASSIGN]
    assert verdicts(table(stores[family], "assignments")) == verdicts(assigned[family])
    assert reloaded[family] == verdicts(assigned[family])
    assert len({row["cluster_id"] for row in assigned[family]}) > 3


@pytest.mark.parametrize("family", FLAGS)
def test_a_vector_is_dense_of_one_width_and_the_same_alone(family, stores, assigned, tmp_path):
    alone = write_json_lines(tmp_path / "one.jsonl", TO_ASSIGN[3:4])
    [row] = json_lines(cli("assign", alone, "--store", stores[family], "--with-vector"))

    assert row == assigned[family][3]
    assert np.isfinite(np.array([row["features"] for row in assigned[family]])).all()


@pytest.mark.parametrize("family", [name for name in FLAGS if name != "numbers"])
def test_a_text_with_no_usable_features_is_an_outlier_of_no_cluster(family, assigned):
    rows = {row["doc_id"]: row for row in assigned[family]}
    unusable = ["odd2", "odd3"] + ["odd0", "odd1"] * (family in ("lda", "vectors"))

    for doc_id in unusable:
        assert (rows[doc_id]["is_outlier"], rows[doc_id]["nearest_cluster_id"]) == (True, None)


def test_lda_stores_its_topics_mixtures_counts_and_fit(stores):
    store = stores["lda"]
    topics, mixtures = table(store, "topics"), table(store, "document_topics")

    assert sorted(row["topic_id"] for row in topics) == list(range(8))
    assert all(row["weights"] == sorted(row["weights"], reverse=True) for row in topics)
    assert len(mixtures) == 300
    assert {round(sum(row["mixture"]), 3) for row in mixtures} <= {0, 1}
    assert "the" not in {row["word"] for row in table(store, "word_counts")}
    metrics = json.loads(table(store, "models")[0]["metrics"])
    assert metrics["log_likelihood"] < 0 < metrics["perplexity"]


def test_a_number_that_cannot_be_cast_is_named(stores, feed, tmp_path):
    rows = [TO_ASSIGN[0], TO_ASSIGN[1] | {"price": "n/a please call"}]
    corpus = write_json_lines(tmp_path / "bad.jsonl", rows)
    with pytest.raises(TextshoalError, match="row 2, column 'price': 'n/a please call'"):
        cli("train", corpus, "--store", tmp_path / "store", *FLAGS["numbers"])
    store = shutil.copytree(stores["text-and-numbers"], tmp_path / "copy")
    feed.send(rows)
    feed.drain(store)

    [reject] = table(store, "rejects")
    assert reject["reason"].startswith("invalid_number: column 'price': 'n/a please call'")


def test_the_python_api_assigns_through_spark_nlp(stores, assigned):
    found = textshoal.load(stores["spark-nlp"]).assign([row["text"] for row in TO_ASSIGN[:5]])

    assert found["score"].tolist() == [row["score"] for row in assigned["spark-nlp"][:5]]

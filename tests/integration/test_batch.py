"""`train`, `tune`, `assign`, `evaluate` and the Python API."""

import csv
import json
import shlex
import sys

import pandas as pd
import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.clustering import KMeans
from pyspark.ml.linalg import Vectors

import textshoal
from driving import STREAM, STREAM_ROWS, TRAIN, TRAINING_ROWS, cli, cli_json, json_lines, run, table
from textshoal import TextshoalError
from textshoal.stages import TextCleaner, TextEncoder, VectorPooler, bert_folder

TEXTS = [row["text"] for row in TRAINING_ROWS]


def test_training_finds_the_topics_and_names_them(trained):
    scores = cli_json("evaluate", TRAIN, "--store", trained, "--label-column", "topic")
    clusters = cli_json("clusters", "--store", trained)

    assert scores["nmi"] > 0.85
    assert (scores["documents"], scores["labels"], scores["clusters"]) == (300, 6, 6)
    assert len({row["label"] for row in clusters}) == 6
    assert any("password" in row["keywords"] for row in clusters)
    assert len(table(trained, "training_assignments")) == 300
    assert "topic" in DeltaTable(trained / "tables/assignments").to_pyarrow_dataset().schema.names


def test_the_same_seed_gives_the_same_model_in_another_process_and_from_delta(trained, tmp_path):
    write_deltalake(tmp_path / "delta", pd.DataFrame(TRAINING_ROWS))
    done = run("train", tmp_path / "delta", "--store", tmp_path / "store", "--k", 6)

    assert done.returncode == 0, done.stderr
    assert "WARN" not in done.stderr
    assert cli("assign", STREAM, "--store", tmp_path / "store") == cli(
        "assign", STREAM, "--store", trained
    )


def test_another_k_does_not_embed_again_and_auto_names_its_neighbours(store, caplog):
    with caplog.at_level("INFO", "textshoal_batch"):
        said = cli("train", TRAIN, "--store", store, "--keep", "topic")

    assert "Reusing the embeddings of 300 documents" in caplog.text
    assert "Next best for --k: coarser" in said
    assert "Kept: " in said


def test_blank_rows_are_skipped_in_training_and_get_no_cluster(spark, tmp_path, caplog):
    texts = ["same text"] * 5 + [None, " "]
    with caplog.at_level("INFO", "textshoal_batch"):
        model = textshoal.train(texts, tmp_path / "store", k=3)

    assert "Skipped 2 rows with no text" in caplog.text
    assert len(model.clusters()) == 1
    assert model.assign(texts)["cluster_id"].isna().tolist() == [False] * 5 + [True] * 2
    with pytest.raises(TextshoalError, match="Cannot make 9 clusters from 5 documents"):
        textshoal.train(texts, tmp_path / "store", k=9)


def test_a_wrapped_ticket_gets_the_bare_texts_cluster(trained):
    bare = "The rear brake squeals and the tyre is flat."
    wrapped = (
        f"<html><p>{bare}</p><p>Best regards,<br>Ann Lee<br>+44 20 7946 0958</p>"
        "<blockquote>Your invoice and your card payment are attached.</blockquote></html>"
    )
    found = textshoal.load(trained).assign([bare, wrapped])

    assert found["cluster_id"][0] == found["cluster_id"][1]


def test_a_mixed_feed_gets_the_multilingual_model_and_one_cluster_a_topic(spark, tmp_path):
    chinese = {
        "billing": [
            "我的信用卡被重复扣款了",
            "请把多收的费用退给我",
            "发票上的金额不对",
            "这个月的账单为什么这么贵",
        ],
        "login": [
            "我忘记了密码，无法登录",
            "登录时收不到验证码",
            "账号被锁定了，登不上去",
            "重置密码的链接打不开",
        ],
    }
    rows = [row for row in TRAINING_ROWS if row["topic"] in chinese]
    rows += [{"text": text, "topic": topic} for topic, texts in chinese.items() for text in texts]
    frame = pd.DataFrame(rows).drop(columns="id")
    found = textshoal.train(frame, tmp_path / "store", k=2).assign(frame)

    assert (
        "multilingual" in cli_json("models", "--store", tmp_path / "store")[0]["settings"]["model"]
    )
    usual = found.groupby("topic")["nearest_cluster_id"].agg(lambda ids: ids.mode()[0])
    assert usual.nunique() == 2
    assert (found["nearest_cluster_id"] == found["topic"].map(usual))[-8:].all()


def test_tune_stores_its_sweep_resumes_and_prints_a_command_that_trains(spark, tmp_path, caplog):
    store, plot = tmp_path / "store", tmp_path / "curves.png"
    words = ("tune", TRAIN, "--store", store, "--features", "lda", "--lda-iterations", 3)
    words += ("--topics", "4-5", "--folds", 2, "--k", "2-4:2", "--clusterer", "spark-kmeans")
    first = cli_json(*words, "--plot", plot)
    with caplog.at_level("INFO", "textshoal_batch"):
        assert cli_json(*words, "--plot", plot)["points"] == first["points"]

    assert "Resuming: 4 of 4 fits are done already" in caplog.text
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert len(table(store, "sweeps")) == 2 * (4 + 2)
    trained = cli_json(*shlex.split(first["command"])[1:])
    assert (trained["settings"]["topics"], trained["clusters"]) == tuple(first["choice"].values())
    cli("report", "--store", store, "--output", tmp_path / "report.html")
    data = (tmp_path / "report.html").read_text().split('type="application/json">')[1]
    shown = json.loads(data.partition("</script>")[0])
    assert (len(shown["curves"]), len(shown["topics"])) == (3, first["choice"]["topics"])


def test_a_model_trained_on_counts_assigns_raw_text(spark, feed, tmp_path):
    (tmp_path / "vocabulary.txt").write_text("brake\ntyre\nwheel\ninvoice\nrefund\ncard\n")
    lines = (
        f"{doc + 1} {doc % 2 * 3 + word + 1} {2 + doc % 3 + word}\n"
        for doc in range(40)
        for word in range(3)
    )
    (tmp_path / "train.data").write_text("".join(lines))
    store = tmp_path / "store"
    cli(
        "train",
        tmp_path / "train.data",
        "--store",
        store,
        "--features",
        "lda",
        "--topics",
        2,
        "--k",
        2,
        "--lda-iterations",
        10,
    )
    feed.send(
        [{"text": "The brake rubs the tyre and wheel"}, {"text": "Refund this invoice to my card"}]
    )
    feed.drain(store)

    assert {row["nearest_cluster_id"] for row in table(store, "assignments")} == {0, 1}


def test_exported_csv_cannot_run_as_a_formula(trained, tmp_path):
    (tmp_path / "in.csv").write_text('id;Text\n=1+1;flat tyre\n007;"lost\nkeys"\n')
    cli("assign", tmp_path / "in.csv", "--store", trained, "--output", tmp_path / "out.csv")

    with (tmp_path / "out.csv").open(newline="") as file:
        assert [row["doc_id"] for row in csv.DictReader(file)] == ["'=1+1", "007"]


def test_the_python_api_gives_each_kind_of_frame_the_commands_answer(spark, trained):
    model, rows = textshoal.load(trained), STREAM_ROWS[:60]
    expected = [
        (r["cluster_id"], r["label"]) for r in json_lines(cli("assign", STREAM, "--store", trained))
    ][:60]
    by_pandas = model.assign(pd.DataFrame(rows).rename(columns={"topic": "label"}))

    assert model.assign(pl.DataFrame(rows)).select("cluster_id", "label").rows() == expected
    by_spark = model.assign(spark.createDataFrame(rows)).collect()
    assert [(row.cluster_id, row.label) for row in by_spark] == expected
    assert by_pandas["cluster_id"].fillna(-1).tolist() == [
        -1 if i is None else i for i, _ in expected
    ]
    assert by_pandas["kept_label"].tolist() == [row["topic"] for row in rows]
    assert model.assign([]).empty
    with pytest.raises(TextshoalError, match="Unknown setting kk"):
        textshoal.train(TEXTS, kk=3)


def test_training_from_a_spark_frame_keeps_its_ids(spark, tmp_path):
    textshoal.train(spark.createDataFrame(TRAINING_ROWS[:60]), tmp_path / "store", k=3)

    stored = {row["doc_id"] for row in table(tmp_path / "store", "documents")}
    assert stored == {row["id"] for row in TRAINING_ROWS[:60]}


def test_our_stages_work_in_a_users_pipeline_and_on_a_streaming_frame(spark, tmp_path):
    frame = spark.createDataFrame(
        [("flat tyre",), ("punctured tyre",), ("refund my card",)], ["text"]
    )
    stages = [TextCleaner(), TextEncoder(bert_folder("all-MiniLM-L6-v2"), outputCol="features")]
    Pipeline(stages=[*stages, KMeans(k=2, seed=1)]).fit(frame).save(str(tmp_path / "model"))
    frame.write.json(str(tmp_path / "in"))
    arriving = spark.readStream.schema(frame.schema).json(str(tmp_path / "in"))
    sink = PipelineModel.load(str(tmp_path / "model")).transform(arriving).writeStream
    sink.format("memory").queryName("own").trigger(availableNow=True).start().awaitTermination()

    found = {row.text: row.prediction for row in spark.table("own").collect()}
    assert found["flat tyre"] == found["punctured tyre"] != found["refund my card"]


def test_the_pooler_makes_one_vector_of_any_array_of_vectors(spark):
    rows = [([Vectors.dense(1, 2), Vectors.sparse(2, {0: 3})],), ([Vectors.dense(5, 6)],), ([],)]
    pooler = VectorPooler(inputCol="tokens", width=2, normalise=False)
    pooled = pooler.transform(spark.createDataFrame(rows, ["tokens"])).collect()

    assert [list(row.embedding) for row in pooled] == [[2, 1], [5, 6], [0, 0]]


def test_python_workers_have_no_archive_whose_index_each_task_would_read_again(spark):
    def archives(_):
        return [
            path for path, finder in sys.path_importer_cache.items() if hasattr(finder, "archive")
        ]

    assert spark.sparkContext.parallelize([0], 1).flatMap(archives).collect() == []

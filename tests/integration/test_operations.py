"""Faults at each step of the commit, health, and keeping files few."""

import json
import os
import shutil
import sys
import threading
import urllib.request
from datetime import UTC, datetime
from urllib.error import HTTPError

import pyarrow as pa
import pytest
from pyspark.sql import DataFrame

import dying
import textshoal
from driving import (
    STREAM,
    STREAM_ROWS,
    TRAIN,
    assert_exactly_once,
    cli,
    cli_json,
    count,
    json_lines,
    started,
    table,
    wait_for,
)
from textshoal import TextshoalError
from textshoal_core.location import Location
from textshoal_core.runtime.frames import read_plain, write_plain
from textshoal_core.store import columns, delta, files
from textshoal_core.store.changes import Activate
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import Lease
from textshoal_core.store.tables import open_table
from textshoal_core.store.writer import Writer
from textshoal_streaming.broker import free_port


def test_a_failure_after_each_step_of_the_commit_loses_and_doubles_nothing(
    store, feed, monkeypatch
):
    def fail():
        raise TextshoalError("broken on purpose")

    steps = ["learned", "journalled", "committed", "half-published", "published", "half-refreshed"]
    for place, step in enumerate(steps):
        feed.send([*STREAM_ROWS[place :: len(steps)], b"{"])
        with monkeypatch.context() as patch, pytest.raises(TextshoalError, match="on purpose"):
            patch.setattr(*dying.dying_after(step, fail))
            feed.drain(store)
    feed.drain(store)

    assert_exactly_once(store, 220 + len(steps))


def test_a_commit_that_fails_behind_the_next_batch_holds_that_one_back(store, feed, monkeypatch):
    def fail():
        threads.append(threading.current_thread().name)
        if len(threads) == 2:
            raise OSError("broken on purpose")

    threads = []
    feed.send(STREAM_ROWS)
    monkeypatch.setattr(*dying.dying_after("journalled", fail))
    feed.drain(store, "--max-batch-size", 50)

    assert_exactly_once(store, 220)
    assert [name.startswith("ThreadPool") for name in threads] == [True] * 5 + [False]


def test_a_model_that_comes_during_a_backlog_embeds_its_own_batches(store, feed, monkeypatch):
    def ask_for_the_first_model():
        if not asked:
            asked.append(store / "requests" / "back")
            Location.of(asked[0]).write(Activate(version=1).model_dump_json().encode())

    asked = []
    cli("train", TRAIN, "--store", store, "--k", 3, "--keep", "topic", "--max-tokens", 8)
    feed.send(STREAM_ROWS)
    monkeypatch.setattr(*dying.dying_after("published", ask_for_the_first_model))
    feed.drain(store, "--max-batch-size", 100, "--frozen")

    rows = sorted(table(store, "assignments"), key=lambda row: row["kafka_offset"])
    assert [row["model_version"] for row in rows] == [2] * 100 + [1] * 120
    expected = json_lines(cli("assign", STREAM, "--store", store))
    assert [row["score"] for row in rows[100:]] == [row["score"] for row in expected[100:]]


def test_a_kill_between_the_commit_and_the_checkpoint_leaves_nothing_to_clear(
    store, feed, tmp_path
):
    feed.send([*STREAM_ROWS, b"{"])
    command = (sys.executable, dying.__file__, "committed", "stream", "--store", store, *feed.flags)
    with started(tmp_path / "log", *command) as stream:
        assert stream.wait(180) == -9
    assert (count(store), count(store, "rejects")) == (220, 0)
    feed.drain(store)

    assert_exactly_once(store, 221)


def test_a_half_written_model_is_never_active(store, monkeypatch):
    monkeypatch.setattr(*dying.dying_after("model-saved", lambda: sys.exit(1)))
    cli("train", TRAIN, "--store", store, "--k", 3, "--keep", "topic")

    assert textshoal.load(store).version == 1
    with pytest.raises(TextshoalError, match="There is no version 2"):
        cli("activate", 2, "--store", store)


def test_a_writer_that_was_overtaken_cannot_commit(spark, store):
    opened = Store.open(str(store))
    with Lease.take(opened, "stream") as lease:
        stale = Writer(spark, opened, lease)
        stale.commit(stale.entry.following(), stale.state)
        rival = Writer(spark, opened, lease)
        rival.commit(rival.entry.following(), rival.state)
        with pytest.raises(TextshoalError, match="taken over"):
            stale.commit(stale.entry.following(), stale.state)

    assert textshoal.load(store)._assigner.entry.attempt == rival.entry.attempt


def test_a_renamed_field_fails_health_and_is_remapped_without_retraining(spark, store, feed):
    def get(path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    port, renamed = free_port(), [{"body": row["text"]} for row in STREAM_ROWS[:40]]
    feed.send(STREAM_ROWS[:5])
    query = textshoal.stream(spark, store, **feed.settings, metrics_port=port, group_id=feed.name)
    try:
        assert query.id in [active.id for active in spark.streams.active]
        wait_for(lambda: "textshoal_assigned_total 5.0" in get("metrics")[1])
        assert get("health")[0] == 200
        feed.send(renamed)
        wait_for(lambda: "textshoal_rejects_total 40.0" in get("metrics")[1])
        status, body = get("health")
        assert (status, "missing_field" in json.loads(body)["problems"][0]) == (503, True)
        wait_for(lambda: not cli_json("status", "--store", store)["healthy"])
    finally:
        query.stop()
    with feed.admin() as admin:
        [committed] = admin.list_group_offsets(feed.name)[feed.name].values()
    assert committed.offset == 45
    feed.send(renamed)
    assert cli_json("status", "--store", store)["lag"] == 40
    feed.drain(store, "--text-column", "body")

    assert (count(store), cli_json("status", "--store", store)["healthy"]) == (45, True)


def test_status_calls_for_retraining_when_outliers_rise(store, feed):
    feed.send([{"text": f"Photosynthesis in alpine ferns, specimen {n}"} for n in range(250)])
    feed.drain(store, "--frozen")

    assert "textshoal retrain" in cli_json("status", "--store", store)["advice"]


def test_tidying_removes_files_yet_a_reader_within_the_lag_misses_nothing(spark, store, tmp_path):
    def read_on():
        source = spark.readStream.load(str(store / "tables/rejects"), "delta").writeStream
        source = source.option("checkpointLocation", str(tmp_path / "reader"))
        source.trigger(availableNow=True).start(
            str(tmp_path / "copy"), "parquet"
        ).awaitTermination()
        return sorted(
            row.kafka_offset for row in spark.read.parquet(str(tmp_path / "copy")).collect()
        )

    def append(numbers):
        for number in numbers:
            row = columns.REJECTS.empty_table().from_pylist(
                [{"kafka_offset": number}], columns.REJECTS
            )
            writer.write(row, number)

    opened, folder = Store.open(str(store)), store / "tables/rejects"
    writer = delta.TableWriter(spark, opened, "rejects")
    append(range(26))
    files.compact(spark, opened, "rejects")
    append(range(26, 30))
    assert read_on() == list(range(30))
    for path in folder.rglob("*"):
        os.utime(path, (aged := path.stat().st_mtime - 86400 * (1 + ("part-" in path.name)), aged))
    append(range(30, 32))
    files.drop_history(opened, "rejects", lag=3600)

    assert (
        len(list(folder.glob("*.parquet"))) == len(open_table(opened, "rejects").file_uris()) == 7
    )
    assert min(path.name for path in (folder / "_delta_log").iterdir()).startswith(f"{26:020}")
    assert (
        read_on()
        == sorted(row["kafka_offset"] for row in table(store, "rejects"))
        == list(range(32))
    )


def test_spark_reads_the_rows_and_the_marker_from_our_own_checkpoint(spark, store):
    opened, log = Store.open(str(store)), store / "tables/rejects/_delta_log"
    writer = delta.TableWriter(spark, opened, "rejects")
    row = pa.Table.from_pylist([{"kafka_offset": 0}], columns.REJECTS)
    for number in range(52):
        writer.write(row, number)
    for version in range(50):
        (log / f"{version:020}.json").unlink()
    copy = Store.open(str(shutil.copytree(store, store.with_name("copy"))))

    assert delta.read(spark, copy, "rejects").count() == 52
    log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(
        spark._jsparkSession, copy.table("rejects").for_spark
    )
    assert log.startTransaction().txnVersion(copy.id) == 51
    assert not delta.TableWriter(spark, copy, "rejects").write(row, 51)
    assert delta.TableWriter(spark, copy, "rejects").write(row, 52)


def test_spark_at_its_defaults_finds_any_time_in_the_drivers_files(spark, tmp_path):
    times = [datetime(1500, 1, 1, tzinfo=UTC), datetime(2026, 1, 2, 3, 4, 5, 678_901, tzinfo=UTC)]
    opened = Store.open_or_create(str(tmp_path / "store"))
    writer = delta.TableWriter(spark, opened, "assignments")
    writer.write(pa.table({"event_time": times[:1]}), 0)
    writer.write(pa.table({"later": ["added"], "event_time": times[1:]}), 1)
    reader = spark.newSession()
    reader.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "EXCEPTION")
    rows = delta.read(reader, opened, "assignments")

    found = [
        rows.where(f"event_time = '{at.isoformat()}'").select("later").collect() for at in times
    ]
    assert found == [[(None,)], [("added",)]]
    assert len(rows.where("event_time > '2000-01-01'").inputFiles()) == 1


def test_one_large_value_repeated_does_not_pass_for_few_rows(spark, tmp_path):
    for rows, kind in ((2, pa.Table), (120, DataFrame)):
        folder = Location.of(tmp_path / str(rows))
        write_plain(spark.range(rows).selectExpr("repeat('x', 500000) AS value"), folder)
        assert isinstance(read_plain(spark, folder), kind)

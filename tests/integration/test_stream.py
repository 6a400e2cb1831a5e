"""From Kafka to Delta, exactly once."""

import json
import shutil
import signal
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

import textshoal
from driving import (
    PROGRAM,
    STREAM,
    STREAM_ROWS,
    Feed,
    assert_exactly_once,
    cli,
    cli_json,
    count,
    json_lines,
    run,
    started,
    table,
    wait_for,
    write_json_lines,
)
from textshoal import TextshoalError
from textshoal_core.runtime import frames
from textshoal_core.runtime.session import spark_log
from textshoal_streaming import embedded
from textshoal_streaming.broker import free_port

BAD_VALUES = {
    "tombstone": None,
    "empty_value": b"",
    "invalid_json": b'{"text": "cut off',
    "not_an_object": b"[1, 2]",
    "invalid_text": b'{"text": {"body": "nested"}}',
    "invalid_utf8": b'{"text": "\xff\xfe"}',
    "too_deep": b"[" * 10_000,
    "too_large": b'{"text": "' + b"word " * 300_000 + b'"}',
    "blank_text": b'{"text": "  "}',
    "missing_field": b'{"body": "My brakes squeal"}',
}


def test_every_record_is_stored_once_across_restarts_and_a_deleted_checkpoint(store, feed):
    assert cli("produce", STREAM, *feed.flags) == f"Published 220 documents to {feed.name}.\n"
    feed.drain(store, "--max-batch-size", 150)
    shutil.rmtree(store / "checkpoints")
    feed.send([{"id": 7, "text": "The lock will not open", "extra": [1]}, {"text": "👍"}])
    feed.drain(store)

    assert_exactly_once(store, 222)
    rows = sorted(table(store, "assignments"), key=lambda row: row["kafka_offset"])
    assert [(r["doc_id"], r["text"], r["topic"]) for r in rows[:220]] == [
        (row["id"], row["text"], row["topic"]) for row in STREAM_ROWS
    ]
    assert [row["doc_id"] for row in rows[220:]] == ["7", f"{feed.name}-0-221"]
    assert (rows[-1]["cluster_id"], rows[-1]["is_outlier"]) == (None, True)
    assert len({row["batch_number"] for row in rows}) == 3


def test_bad_records_become_rejects_that_can_be_mended_and_published_again(store, feed, tmp_path):
    feed.send(list(BAD_VALUES.values()), keys=[b"customer"] * len(BAD_VALUES))
    feed.drain(store)

    rejects = sorted(table(store, "rejects"), key=lambda row: row["kafka_offset"])
    assert [row["reason"].partition(":")[0] for row in rejects] == list(BAD_VALUES)
    assert rejects[5]["value"] == BAD_VALUES["invalid_utf8"]
    [row] = json_lines(cli("rejects", "--store", store, "--reason", "missing_field"))
    mended = write_json_lines(
        tmp_path / "mended.jsonl", [{"value": row["value"].replace("body", "text")}]
    )
    cli("republish", mended, *feed.flags)
    feed.drain(store)
    assert [row["text"] for row in table(store, "assignments")] == ["My brakes squeal"]
    assert_exactly_once(store, len(BAD_VALUES) + 1)


def test_a_batch_too_large_for_the_driver_gives_the_same_rows(store, feed, tmp_path, monkeypatch):
    feed.send(
        [*STREAM_ROWS, b"[1]", None],
        keys=[row["id"].encode() for row in STREAM_ROWS] + [b"a", b"b"],
    )
    other = shutil.copytree(store, tmp_path / "other")
    feed.drain(store, "--id-from-key")
    monkeypatch.setattr(embedded, "DRIVER_BYTES", 0)
    monkeypatch.setattr(frames, "DRIVER_BYTES", 0)
    feed.drain(other, "--id-from-key")

    def rows(path, name):
        found = ({**row, "assigned_at": 0, "rejected_at": 0} for row in table(path, name))
        return sorted(found, key=lambda row: row["kafka_offset"])

    assert [len(rows(store, name)) for name in ("assignments", "rejects")] == [221, 1]
    for name in ("assignments", "rejects"):
        assert rows(other, name) == rows(store, name)
        assert list((other / "tables" / name).glob("part-00000-*")), "Spark wrote no file"
    assert "UninterruptibleThread" not in spark_log().read_text()


def test_aborted_transactions_never_appear(store, feed):
    options = {"bootstrap_servers": feed.address, "transactional_id": feed.name}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        for text, end in (
            ("kept", producer.commit_transaction),
            ("lost", producer.abort_transaction),
        ):
            producer.begin_transaction()
            producer.send(feed.name, f"a {text} helmet".encode()).get(60)
            end()
    feed.drain(store, "--format", "text")

    assert [row["text"] for row in table(store, "assignments")] == ["a kept helmet"]


def test_a_batch_of_nothing_but_aborted_records_is_passed_over(store, feed):
    options = {"bootstrap_servers": feed.address, "transactional_id": feed.name}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(feed.name, b'{"text": "Never mind"}').get(60)
        producer.abort_transaction()
    feed.send(STREAM_ROWS[:1])
    feed.drain(store, "--max-batch-size", 1)

    assert_exactly_once(store, 1)
    assert table(store, "assignments")[0]["batch_number"] == 3


def test_a_pattern_feeds_several_topics_and_takes_up_new_ones(spark, store, broker):
    prefix = f"many{time.time_ns()}"
    first = Feed.create(broker, partitions=3, prefix=prefix)
    first.send(STREAM_ROWS[:20])
    query = textshoal.stream(spark, store, topic_pattern=f"{prefix}-.*", bootstrap_servers=broker)
    try:
        wait_for(lambda: count(store) == 20)
        with first.admin() as admin:
            admin.create_partitions({first.name: 6})
        first.send(STREAM_ROWS[20:40])
        Feed.create(broker, prefix=prefix).send(STREAM_ROWS[40:50])
        wait_for(lambda: count(store) >= 50)
    finally:
        query.stop()

    assert_exactly_once(store, 50)
    assert len({row["kafka_topic"] for row in table(store, "assignments")}) == 2


def test_missed_records_stop_the_stream_until_the_loss_is_accepted(store, feed):
    feed.send(STREAM_ROWS[:5])
    feed.drain(store)
    feed.send(STREAM_ROWS[5:15])
    with feed.admin() as admin:
        admin.delete_records({TopicPartition(feed.name, 0): 9})
        with pytest.raises(
            TextshoalError, match=r"offsets 5 to 8 of partition 0 .*--accept-data-loss"
        ):
            feed.drain(store)
        admin.delete_topics([feed.name])
        wait_for(lambda: feed.name not in admin.list_topics())
    cli("produce", STREAM, *feed.flags)
    with pytest.raises(TextshoalError, match="deleted and created again"):
        feed.drain(store)
    feed.drain(store, "--accept-data-loss")

    assert_exactly_once(store, 225)


def test_the_output_topic_gets_every_assignment_and_event_under_its_own_key(store, feed):
    feed.send(STREAM_ROWS)
    feed.drain(store, "--output-topic", f"{feed.name}-out")

    options = {"auto_offset_reset": "earliest", "consumer_timeout_ms": 1500}
    with closing(
        KafkaConsumer(f"{feed.name}-out", bootstrap_servers=feed.address, **options)
    ) as out:
        messages = {message.key: json.loads(message.value) for message in out}
    sent = {m["doc_id"]: m["cluster_id"] for m in messages.values() if m["type"] == "assignment"}
    assert sent == {row["doc_id"]: row["cluster_id"] for row in table(store, "assignments")}
    events = [m["cluster_id"] for m in messages.values() if m["type"] == "cluster_event"]
    assert sorted(events) == sorted(
        row["cluster_id"] for row in table(store, "cluster_events") if row["batch_number"]
    )


def test_sigterm_stops_cleanly_and_a_second_stream_is_refused(store, feed, tmp_path):
    feed.send(STREAM_ROWS[:30])
    log, command = tmp_path / "stream.log", ("stream", "--store", store, *feed.flags)
    with started(log, *PROGRAM, *command, "--log-format", "json") as stream:
        wait_for(lambda: count(store) == 30)
        with pytest.raises(TextshoalError, match=rf"Another stream \(process {stream.pid}"):
            cli(*command)
        children = stream.children(recursive=True)
        stream.send_signal(signal.SIGTERM)
        assert stream.wait(120) == 0

    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    assert_exactly_once(store, 30)
    assert [line["assigned"] for line in json_lines(log.read_text()) if "batch" in line] == [30]
    status = cli_json("status", "--store", store)
    assert (status["stream"], status["lag"], status["assigned"]) == ("stopped", 0, 30)


def test_mistakes_get_one_clear_message(store, feed, tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    failed = run("stream", "--store", store, "--topic", "t", "--bootstrap-servers", nowhere)
    assert failed.returncode == 1
    [line] = failed.stderr.splitlines()
    assert line.startswith(f"Error: No Kafka broker answers at {nowhere}")
    with pytest.raises(TextshoalError, match="The topic absent does not exist"):
        cli("stream", "--store", store, "--topic", "absent", "--bootstrap-servers", feed.address)
    with pytest.raises(TextshoalError, match=r"no column 'body'\. Its columns are 'id', 'text'"):
        cli("train", STREAM, "--store", tmp_path / "new", "--text-column", "body")
    with pytest.raises(TextshoalError, match="no column 'body'"):
        cli("produce", STREAM, *feed.flags, "--text-column", "body")
    huge = write_json_lines(tmp_path / "huge.jsonl", [{"text": "a"}, {"text": "b" * 2**21}])
    with pytest.raises(TextshoalError, match="did not take document 2"):
        cli("produce", huge, *feed.flags)


def test_a_store_of_a_newer_format_is_refused_untouched(store, feed):
    (store / "store.json").write_text('{"format_version": 99, "id": "x"}')
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    for command in (("stream", *feed.flags), ("train", STREAM), ("forget", "s001"), ("clusters",)):
        with pytest.raises(TextshoalError, match="format version 99"):
            cli(*command, "--store", store)

    assert {path: path.stat().st_mtime_ns for path in store.rglob("*")} == before

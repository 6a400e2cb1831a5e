"""Time, memory and files over a long run."""

import itertools
import json
import statistics
import time
from contextlib import closing

import orjson
import pytest
from kafka import KafkaProducer

from benchmarks.harness import memory
from driving import (
    PROGRAM,
    STREAM_ROWS,
    assert_exactly_once,
    cli,
    count,
    started,
    wait_for,
)
from families import training_words
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

pytestmark = pytest.mark.soak

WARM_UP, BATCHES, COMPARED, RECORDS_A_BATCH = 300, 1000, 200, 5


def test_a_thousand_batches_that_cross_clean_ups_stay_flat(spark, store, feed, tmp_path):
    log, rows, seconds, sizes = tmp_path / "stream.log", itertools.cycle(STREAM_ROWS), [], []
    flags = ("--reader-lag", "60s", "--log-format", "json", "--max-batch-size", RECORDS_A_BATCH)
    total = (WARM_UP + BATCHES) * RECORDS_A_BATCH
    with closing(KafkaProducer(bootstrap_servers=feed.address)) as producer:
        for number in range(total):
            producer.send(feed.name, orjson.dumps(next(rows) | {"id": number}))
    source = spark.readStream.load(str(store / "tables/assignments"), "delta").writeStream
    source = source.option("checkpointLocation", str(tmp_path / "reader"))
    reader = source.trigger(processingTime="30 seconds").start(str(tmp_path / "copy"), "parquet")
    command = (*PROGRAM, "stream", "--store", store, *feed.flags, *flags, "--until-caught-up")
    with started(log, *command) as stream, log.open() as lines:
        while stream.poll() is None:
            time.sleep(2)
            fresh = [line["seconds"] for line in map(json.loads, lines) if "batch" in line]
            seconds += fresh
            sizes += [memory(stream)] * len(fresh)
    reader.processAllAvailable()
    reader.stop()

    assert_exactly_once(store, total)
    assert spark.read.parquet(str(tmp_path / "copy")).count() == total
    growth = {}
    for name, figures in ("seconds", seconds), ("bytes", sizes):
        first, last = map(statistics.median, (figures[WARM_UP:][:COMPARED], figures[-COMPARED:]))
        growth[name] = last / first - 1
        print(f"\n{name}: {first:,.3f} after warm-up, {last:,.3f} at the end, {growth[name]:+.1%}")
    live = len(open_table(Store.open(str(store)), "assignments").file_uris())
    on_disk = sum(path.is_file() for path in (store / "tables/assignments").rglob("*"))
    print(f"{len(seconds):,} batches left {live} live files, and {on_disk:,} files in all")
    assert len(seconds) >= WARM_UP + BATCHES
    assert not (store / f"tables/assignments/_delta_log/{BATCHES // 2:020}.json").exists()
    assert live <= 25
    assert max(growth.values()) < 0.1


def test_twenty_swaps_leak_no_memory(store, feed, tmp_path):
    cli(*training_words("bert", tmp_path), "--store", store, "--precision", "fp32")
    sizes = []
    with started(tmp_path / "log", *PROGRAM, "stream", "--store", store, *feed.flags) as stream:
        wait_for(lambda: "Reading" in (tmp_path / "log").read_text())
        for swap in range(1, 27):
            cli("activate", 2 - swap % 2, "--store", store)
            feed.send(STREAM_ROWS[:10])
            wait_for(lambda swap=swap: count(store) == 10 * swap)
            sizes.append(memory(stream))

    first, last = max(sizes[4:6]), max(sizes[-2:])
    print(f"\n{first / 1e9:.2f} GB after 6 swaps, {last / 1e9:.2f} GB after 20 more")
    assert last < 1.1 * first

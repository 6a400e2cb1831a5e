"""Real faults, with learning on and a producer running."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import orjson
import psutil
import pytest
from kafka import KafkaProducer

import dying
import textshoal
from benchmarks.harness import memory
from driving import (
    PROGRAM,
    STREAM_ROWS,
    TRAIN,
    Feed,
    assert_exactly_once,
    cli,
    count,
    kill_tree,
    started,
    table,
    wait_for,
)
from textshoal_streaming.broker import free_port, running_broker

pytestmark = pytest.mark.chaos

KILLS = 50
STREAM_STEPS = [step for step in dying.STEPS if step != "model-saved"]


@contextmanager
def producing(feed, rate=20):
    """Every tenth record is bad. The list that it yields has each send, all taken by the end."""
    sent, stop = [], threading.Event()

    def send():
        for number, row in enumerate(itertools.cycle(STREAM_ROWS)):
            if stop.wait(1 / rate):
                return
            value = orjson.dumps(row | {"id": f"n{number}"}) if number % 10 else b"{"
            sent.append(producer.send(feed.name, value))

    with closing(
        KafkaProducer(bootstrap_servers=feed.address, metadata_max_age_ms=2000)
    ) as producer:
        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield sent
        finally:
            stop.set()
            thread.join()
        for future in sent:
            future.get(120)


def streaming(store, feed, log, *flags):
    return started(log, *PROGRAM, "stream", "--store", store, *feed.flags, *flags)


def wait_for_progress(store, stream):
    before = count(store)
    wait_for(lambda: stream.poll() is not None or count(store) > before + 20)
    assert stream.poll() is None


def test_fifty_kills_at_random_moments_and_at_each_step(store, feed, tmp_path):
    chance, log = random.Random(0), tmp_path / "stream.log"
    with producing(feed) as sent:
        for step in STREAM_STEPS:
            command = ("stream", "--store", store, *feed.flags, "--until-caught-up")
            with started(log, sys.executable, dying.__file__, step, *command) as stream:
                assert stream.wait(180) == -9
        for kill in range(KILLS - len(STREAM_STEPS)):
            starts = log.read_text().count("assigned")
            with streaming(store, feed, log, "--max-batch-size", 100) as stream:
                # Most fall among the batches, and every fifth in the start and its recovery.
                if kill % 5:
                    wait_for(lambda starts=starts: log.read_text().count("assigned") > starts)
                time.sleep(chance.uniform(0, 2) if kill % 5 else chance.uniform(2, 8))
                assert stream.poll() is None, log.read_text()[-2000:]
                # Alone, the driver leaves its JVM to finish whatever it was doing.
                stream.kill() if kill % 2 else kill_tree(stream)
                stream.wait()
    commits = len({row["batch_number"] for row in table(store, "assignments")})
    feed.drain(store)

    assert commits > KILLS
    assert_exactly_once(store, len(sent))
    print(f"\n{KILLS} kills among {commits} commits, {len(sent):,} records, each stored once")


def test_a_broker_restart_killed_workers_and_added_partitions(store, tmp_path):
    port, log = free_port(), tmp_path / "stream.log"
    with ExitStack() as broker:
        feed = Feed.create(broker.enter_context(running_broker(tmp_path / "kafka", port)).address)
        with streaming(store, feed, log) as stream:
            with producing(feed) as sent:
                wait_for_progress(store, stream)
                broker.close()
                time.sleep(20)
                broker.enter_context(running_broker(tmp_path / "kafka", port))
                wait_for_progress(store, stream)
                for _ in range(4):
                    [jvm] = stream.children()
                    for worker in (w for daemon in jvm.children() for w in daemon.children()):
                        with suppress(psutil.NoSuchProcess):
                            worker.kill()
                    wait_for_progress(store, stream)
                with feed.admin() as admin:
                    admin.create_partitions({feed.name: 4})
                time.sleep(8)
            wait_for(lambda: count(store) + count(store, "rejects") >= len(sent))
            stream.terminate()
            assert stream.wait(120) == 0

    assert len({future.value.partition for future in sent}) == 4
    assert_exactly_once(store, len(sent))


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_stops_the_stream_and_loses_nothing(trained, feed, tmp_path):
    disk, log = tmp_path / "disk", tmp_path / "stream.log"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], check=True)
    try:
        store = shutil.copytree(trained, disk / "store")
        with producing(feed) as sent, streaming(store, feed, log) as stream:
            wait_for_progress(store, stream)
            with (disk / "ballast").open("wb", buffering=0) as ballast:
                while stream.poll() is None:
                    with suppress(OSError):
                        ballast.write(bytes(2**22))
                    time.sleep(0.01)
        assert stream.returncode == 1
        assert "No space left on device" in log.read_text().splitlines()[-1]
        (disk / "ballast").unlink()
        feed.drain(store)
        assert_exactly_once(store, len(sent))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("step", ["model-saved", "journalled", "committed"])
def test_a_kill_in_the_middle_of_train_leaves_a_whole_model_active(step, store, feed, tmp_path):
    command = (sys.executable, dying.__file__, step, "train", TRAIN, "--store", store, "--k", 5)
    with started(tmp_path / "train.log", *command) as training:
        assert training.wait(180) == -9
    assert textshoal.load(store).version == (2 if step == "committed" else 1)
    feed.send(STREAM_ROWS)
    feed.drain(store)

    assert len(cli("assign", TRAIN, "--store", store).splitlines()) == 300
    assert_exactly_once(store, 220)


def test_a_backlog_of_very_large_records_fits_a_small_heap(store, feed, tmp_path):
    words = " ".join(row["text"] for row in STREAM_ROWS)
    large = (words * (10**6 // len(words)))[:950_000]
    odd = [b"[" * 10**6, b'{"text": "' + b"a" * 10**6 + b'"}', b'{"text": "' + b"<" * 10**6 + b'"}']
    for lot in range(15):
        feed.send([{"text": f"{lot} {number} {large}"} for number in range(100)])
    feed.send([*odd, b"x" * 5 * 2**20])
    peak, started_at = 0, time.monotonic()
    flags = ("--until-caught-up", "--driver-memory", "1g")
    with streaming(store, feed, tmp_path / "stream.log", *flags) as stream:
        while stream.poll() is None:
            peak = max(peak, memory(stream))
            time.sleep(0.5)

    assert stream.returncode == 0, (tmp_path / "stream.log").read_text()
    assert (count(store), count(store, "rejects")) == (1502, 2)
    assert peak < 3e9
    print(
        f"\n1.4 GB of records in {time.monotonic() - started_at:.0f} s, {peak / 1e9:.2f} GB at most"
    )

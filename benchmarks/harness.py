"""Run a streaming job as a process of its own, feed it through Kafka, and watch its table."""

import json
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from deltalake import DeltaTable
from kafka import KafkaProducer
from pyarrow import parquet

from textshoal_core.settings import ConnectionSettings
from textshoal_streaming.broker import free_port, running_broker
from textshoal_streaming.connection import admin_client
from textshoal_streaming.topics import create_topic

PROGRAM = (sys.executable, "-m", "textshoal")
_IDLE_SECONDS, _IDLE_SHARE = 0.4, 0.4


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)


def textshoal(*words):
    """Run a command in a process of its own, and give its output."""
    done = subprocess.run([*PROGRAM, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def timed(action, *arguments):
    started = time.monotonic()
    action(*arguments)
    return time.monotonic() - started


def ask(connection, path, body=None):
    method, headers = "POST" if body else "GET", {"Content-Type": "application/json"}
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    assert response.status == 200
    return response.read()


@contextmanager
def serving(store):
    """A connection to `serve`, once it answers."""
    connection = HTTPConnection("127.0.0.1", port := free_port())
    with subprocess.Popen([*PROGRAM, "serve", "--store", store, "--port", str(port)]) as server:
        try:
            while server.poll() is None and not _answers(connection):
                time.sleep(0.02)
            yield connection
        finally:
            server.terminate()


def _answers(connection):
    with suppress(ConnectionRefusedError):
        return ask(connection, "/clusters/0")
    connection.close()
    return None


def write_documents(path, texts, labels=None, prefix=""):
    rows = ({"id": f"{prefix}{n}", "text": text} for n, text in enumerate(texts))
    if labels is not None:
        rows = (row | {"label": label} for row, label in zip(rows, labels, strict=True))
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@dataclass(frozen=True)
class Bench:
    folder: Path
    address: str

    def new_folder(self):
        (folder := self.folder / uuid.uuid4().hex).mkdir()
        return folder

    def new_topic(self, partitions=2):
        with admin_client(ConnectionSettings(bootstrap_servers=self.address)) as admin:
            create_topic(admin, name := uuid.uuid4().hex, partitions)
        return name


@contextmanager
def bench():
    with TemporaryDirectory() as name, running_broker(Path(name, "kafka"), free_port()) as broker:
        yield Bench(Path(name), broker.address)


def memory(process):
    """Proportional set size of a process and all below it: a shared page counts once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_full_info().pss
    return total


def processor_shares(members, seconds):
    with suppress(psutil.NoSuchProcess):
        for member in members:
            member.cpu_percent()
        time.sleep(seconds)
        return [member.cpu_percent() / 100 for member in members]
    return []


@dataclass
class Job:
    """`seen` gives the time at which a reader of the table first saw each id."""

    process: psutil.Popen
    address: str
    topic: str
    table: Path
    log: Path
    seen: dict = field(default_factory=dict)
    sent: int = 0
    peak_memory: int = 0

    def watch(self, stop):
        table, files, version, measured = None, set(), -1, 0
        while not stop.wait(0.01):
            if time.monotonic() > measured + 3:
                self.peak_memory = max(self.peak_memory, memory(self.process))
                measured = time.monotonic()
            if (self.table / "_delta_log" / f"{version + 1:020}.json").exists():
                table = table or DeltaTable(self.table)
                table.update_incremental()
                version, fresh = table.version(), set(table.file_uris()) - files
                files |= fresh
                for file in fresh:
                    ids = parquet.ParquetFile(file).read(["doc_id"], use_threads=False)
                    for doc_id in ids[0].to_pylist():
                        self.seen.setdefault(doc_id, time.monotonic())

    def wait(self, ids):
        while ids[-1] not in self.seen or not all(each in self.seen for each in ids):
            if self.process.poll() is not None:
                raise SystemExit(f"The job ended early:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def backlog(self, texts, lull=0):
        """Seconds to store these texts, which one transaction shows to the job all at once."""
        lull_ends = time.monotonic() + lull
        options = {"transactional_id": self.topic, "linger_ms": 50, "batch_size": 2**19}
        options["transaction_timeout_ms"] = 600_000
        with closing(KafkaProducer(bootstrap_servers=self.address, **options)) as producer:
            producer.init_transactions()
            producer.begin_transaction()
            ids = [self._send(producer, text) for text in texts]
            producer.flush()
            time.sleep(max(0, lull_ends - time.monotonic()))
            self._wait_until_idle()
            started = time.monotonic()
            producer.commit_transaction()
        self.wait(ids)
        return max(self.seen[each] for each in ids) - started

    def live(self, texts, rate):
        """For each text, seconds from its scheduled send until a reader saw its row."""
        with closing(KafkaProducer(bootstrap_servers=self.address, linger_ms=5)) as producer:
            due, started = {}, time.monotonic()
            for place, text in enumerate(texts):
                time.sleep(max(0, started + place / rate - time.monotonic()))
                due[self._send(producer, text)] = started + place / rate
        self.wait(list(due))
        return [self.seen[doc_id] - at for doc_id, at in due.items()]

    def _wait_until_idle(self):
        """A job may use the lull to tidy or to compile, which is no part of the next backlog."""
        members = [self.process, *self.process.children(recursive=True)]
        while sum(processor_shares(members, _IDLE_SECONDS)) > _IDLE_SHARE:
            pass

    def _send(self, producer, text):
        self.sent += 1
        doc_id = f"sent-{self.sent}"
        producer.send(
            self.topic, json.dumps({"id": doc_id, "text": text}).encode(), doc_id.encode()
        )
        return doc_id


@contextmanager
def running(command, place, topic, table):
    log, stop = place.new_folder() / "job.log", threading.Event()
    with log.open("w") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output)
    job = Job(process, place.address, topic, table, log)
    watcher = threading.Thread(target=job.watch, args=[stop])
    watcher.start()
    try:
        yield job
    finally:
        stop.set()
        watcher.join()
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(signal.SIGKILL)
        process.wait()


def running_stream(place, store, *flags, program=PROGRAM):
    topic = place.new_topic()
    kafka = ("--topic", topic, "--bootstrap-servers", place.address)
    command = (*program, "stream", "--store", store, *kafka, *flags)
    return running(command, place, topic, store / "tables" / "assignments")

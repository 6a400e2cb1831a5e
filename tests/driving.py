"""Drive the product as a user does, and read back what it stored."""

import json
import signal
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import psutil
from kafka import KafkaAdminClient, KafkaProducer
from typer.testing import CliRunner

from textshoal.cli.main import app
from textshoal.demo import SAMPLE
from textshoal_core.store import journal
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

TRAIN, STREAM = SAMPLE / "train.jsonl", SAMPLE / "stream.jsonl"
PROGRAM = (sys.executable, "-m", "textshoal")


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


TRAINING_ROWS, STREAM_ROWS = json_lines(TRAIN.read_text()), json_lines(STREAM.read_text())


def cli(*words):
    """Run a command in this process, on the tests' Spark session, and give its output."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def cli_json(*words):
    return json.loads(cli(*words, "--json"))


def run(*words, **options):
    """Run a command in a process of its own."""
    command = [*PROGRAM, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


@contextmanager
def started(log, *command, **options):
    """A process that is gone after the block, with all that it started."""
    with log.open("ab") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        kill_tree(process)


def kill_tree(process):
    if process.poll() is None:
        family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s"
        time.sleep(0.1)
    return result


def table(store, name):
    found = open_table(Store.open(str(store)), name)
    return found.to_pyarrow_dataset().to_table().to_pylist() if found else []


def count(store, name="assignments"):
    found = open_table(Store.open(str(store)), name)
    return found.to_pyarrow_dataset().count_rows() if found else 0


def learned_state(store):
    return journal.committed(Store.open(str(store)))[1]


def assert_exactly_once(store, records):
    """Every record is in one table once, and every count agrees with the tables."""
    assigned, rejected = table(store, "assignments"), table(store, "rejects")
    places = Counter(
        (row["kafka_topic_id"], row["kafka_partition"], row["kafka_offset"])
        for row in assigned + rejected
    )
    assert (len(places), places.total()) == (records, records)
    state = learned_state(store)
    assert state.records_seen == len(assigned)
    sizes = Counter(row["cluster_id"] for row in table(store, "documents") if not row["is_outlier"])
    assert sizes == {
        row["cluster_id"]: row["size"] for row in table(store, "clusters") if row["size"]
    }
    events = table(store, "cluster_events")
    births = [row["cluster_id"] for row in events if row["event"] in ("born", "split")]
    assert sorted(births) == list(range(len(state.profiles)))


@dataclass(frozen=True)
class Feed:
    """A topic of one test's own."""

    address: str
    name: str

    @classmethod
    def create(cls, address, partitions=1, prefix="test"):
        feed = cls(address, f"{prefix}-{uuid.uuid4().hex}")
        with feed.admin() as admin:
            admin.create_topics({feed.name: {"num_partitions": partitions}}, wait_for_metadata=True)
        return feed

    @property
    def flags(self):
        return "--topic", self.name, "--bootstrap-servers", self.address

    @property
    def settings(self):
        return {"topic": self.name, "bootstrap_servers": self.address}

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def send(self, values, keys=None):
        """Dictionaries go as JSON, and anything else as it is."""
        options = {"max_request_size": 2**23, "compression_type": "gzip", "linger_ms": 5}
        with closing(KafkaProducer(bootstrap_servers=self.address, **options)) as producer:
            sent = [
                producer.send(self.name, json.dumps(v).encode() if isinstance(v, dict) else v, key)
                for v, key in zip(values, keys or [None] * len(values), strict=True)
            ]
            for future in sent:
                future.get(60)

    def drain(self, store, *flags):
        cli("stream", "--store", store, *self.flags, "--until-caught-up", *flags)

"""A real single-node Apache Kafka on loopback, with no Docker."""

import base64
import os
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.jars import JarSet
from textshoal_core.runtime.java import java

HOST = "127.0.0.1"
KAFKA_JARS = JarSet(
    "Apache Kafka", ("org.apache.kafka:kafka_2.13:4.3.2", "org.slf4j:slf4j-simple:1.7.36")
)
_JVM_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_START_SECONDS = 120
_STOP_SECONDS = 30


@dataclass(frozen=True)
class Broker:
    address: str
    process: subprocess.Popen[bytes]
    log: Path


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_broker(
    data: Path,
    port: int,
    host: str = HOST,
    overrides: Mapping[str, str] | None = None,
    format_options: Sequence[str] = (),
) -> Iterator[Broker]:
    """A broker that is ready inside the block and gone after it. Its topics stay in `data`.

    `overrides` are Kafka's own properties; their `listeners` come beside ours. `format_options`
    go to its storage tool.
    """
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise TextshoalError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from error
    data = data.absolute()
    data.mkdir(parents=True, exist_ok=True)
    properties, log = data / "server.properties", data / "broker.log"
    properties.write_text(_properties(data / "topics", f"{host}:{port}", overrides or {}))
    kafka = [java(), *_JVM_OPTIONS, "-cp", os.pathsep.join(map(str, KAFKA_JARS.paths()))]
    with log.open("wb") as output:
        if not (data / "topics" / "meta.properties").exists():
            cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            storage_tool = [
                "kafka.tools.StorageTool",
                "format",
                f"--cluster-id={cluster_id}",
                *format_options,
            ]
            subprocess.run([*kafka, *storage_tool, "-c", properties], stdout=output, stderr=output)
        tether = [sys.executable, "-m", "textshoal_streaming.tether"]
        process = subprocess.Popen(
            [*tether, *kafka, "kafka.Kafka", properties],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        _wait_until_ready(process, log)
        yield Broker(f"{host}:{port}", process, log)
    finally:
        process.communicate(timeout=_STOP_SECONDS)


def _properties(topics: Path, address: str, overrides: Mapping[str, str]) -> str:
    controller = f"{HOST}:{free_port()}"
    escaped = "".join(
        f"\\u{ord(letter):04x}" if ord(letter) > 126 else letter for letter in str(topics)
    )
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
        + ",".join(f"{name}:{name}" for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")),
        "controller.quorum.voters": f"1@{controller}",
        "log.dirs": escaped,
        # A mistyped topic should be an error, not a new empty topic.
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        # Kafka would expire a replayed backlog at once, going by its old timestamps.
        "log.retention.ms": -1,
    }
    if more := overrides.get("listeners"):
        overrides = {**overrides, "listeners": f"{settings['listeners']},{more}"}
    return "".join(f"{name}={value}\n" for name, value in {**settings, **overrides}.items())


def _wait_until_ready(process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while b"Kafka Server started" not in log.read_bytes():
        if process.poll() is not None or time.monotonic() > deadline:
            raise TextshoalError(f"Kafka did not start. Details are in {log}.")
        time.sleep(0.1)

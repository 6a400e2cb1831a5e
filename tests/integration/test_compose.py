"""docker-compose.yml's own commands and health checks, run as local processes."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from driving import assert_exactly_once, count, started, wait_for
from textshoal_streaming.broker import free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_the_services_take_the_sample_from_kafka_to_delta(tmp_path):
    kafka = free_port()
    # What a container's network and volumes would have given.
    local = {
        "kafka": "127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "kafka:9092": f"127.0.0.1:{kafka}",
        "9092": str(kafka),
        "9100": str(free_port()),
        "8080": str(free_port()),
        "/store": str(tmp_path / "store"),
        "/kafka": str(tmp_path / "kafka"),
        "${TEXTSHOAL_TOKEN:-}": "a token",
    }
    more = {"integration-test": ["-k", "aborted"]}

    def options(name):
        own = {key: local.get(value, value) for key, value in SERVICES[name]["environment"].items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return {"cwd": ROOT, "env": os.environ | own | {"PATH": path}}

    def is_ready(name):
        status, check = processes[name].poll(), SERVICES[name].get("healthcheck")
        assert not status, (tmp_path / f"{name}.log").read_text()
        if not check:
            return status == 0
        return not subprocess.run(
            check["test"][1:], capture_output=True, **options(name)
        ).returncode

    processes = {}
    with ExitStack() as running:
        for name, service in SERVICES.items():
            for needed in service.get("depends_on", ()):
                wait_for(lambda needed=needed: is_ready(needed), 600)
            command = service["command"] + more.get(name, [])
            process = started(tmp_path / f"{name}.log", *command, **options(name))
            processes[name] = running.enter_context(process)
        for name in SERVICES:
            wait_for(lambda name=name: is_ready(name), 600)
        wait_for(lambda: count(tmp_path / "store") == 220)
        for name in ("stream", "kafka"):
            processes[name].terminate()
            assert processes[name].wait(120) == 0

    assert_exactly_once(tmp_path / "store", 220)

"""The demo, installed outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from textshoal_core.runtime import java

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")

pytestmark = pytest.mark.chaos


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_and_leaves_no_process(source, tmp_path):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*UV, "build", "--wheel", "-q", "-o", tmp_path, ROOT], check=True)
        [target] = tmp_path.glob("*.whl")
    subprocess.run([*UV, "venv", "-q", "-p", sys.executable, tmp_path / "env"], check=True)
    subprocess.run([*UV, "pip", "install", "-q", "-p", tmp_path / "env", target], check=True)
    environment = os.environ | {"PYTHONPATH": "", "STARTED_BY_TEST": str(tmp_path)}
    command = [tmp_path / "env/bin/textshoal", "demo"]
    demo = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert demo.stdout.count("Born on the stream") == 2, demo.stderr
    assert (tmp_path / "textshoal-demo.html").exists()
    environments = (each.info["environ"] or {} for each in psutil.process_iter(["environ"]))
    assert str(tmp_path) not in [each.get("STARTED_BY_TEST") for each in environments]


def test_java_17_is_downloaded_where_there_is_none(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_CACHE", str(tmp_path))
    monkeypatch.setattr(java, "installed_homes", list)
    home = java.java_home.__wrapped__()

    assert home.is_relative_to(tmp_path)
    assert subprocess.check_output([home / "bin/java", "--version"]).startswith(b"openjdk 17.")

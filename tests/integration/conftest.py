"""One real broker, one Spark session and one trained store for each worker of the tests."""

import os
import shutil

import pytest

from driving import TRAIN, Feed, cli
from textshoal_core.runtime.needs import Needs
from textshoal_core.runtime.session import spark_session
from textshoal_core.settings import SparkSettings
from textshoal_streaming.broker import free_port, running_broker

# No test lives long enough to win back the optimising compiler's work.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if given := os.environ.get("TEXTSHOAL_TEST_BROKER"):
        yield given
        return
    with running_broker(tmp_path_factory.mktemp("kafka"), free_port()) as running:
        yield running.address


@pytest.fixture(scope="session")
def spark():
    with spark_session(SparkSettings(master="local[2]"), Needs(spark_nlp=True)) as session:
        yield session


@pytest.fixture(scope="session")
def trained(spark, tmp_path_factory):
    """Trained on the sample's six topics. Tests that write use `store`."""
    path = tmp_path_factory.mktemp("trained") / "store"
    cli("train", TRAIN, "--store", path, "--k", 6, "--keep", "topic")
    return path


@pytest.fixture
def store(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "store")


@pytest.fixture
def feed(broker):
    return Feed.create(broker)

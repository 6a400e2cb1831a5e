"""A standalone Spark cluster, spark-submit, and a store on S3."""

import gzip
import shutil
import socket
import sys
from contextlib import ExitStack, suppress
from importlib.resources import files

import pytest
from pyarrow import fs

from driving import (
    STREAM,
    STREAM_ROWS,
    TRAIN,
    Feed,
    assert_exactly_once,
    cli,
    count,
    json_lines,
    kill_tree,
    run,
    started,
    table,
    wait_for,
    write_json_lines,
)
from families import TO_ASSIGN, training_words
from textshoal_core.cache import cache_root
from textshoal_core.runtime.jars import PYSPARK_HOME
from textshoal_core.runtime.java import java_home
from textshoal_streaming.broker import free_port

pytestmark = pytest.mark.chaos

LOOPBACK = ("--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.ui.enabled=false")


def succeed(*words, **options):
    done = run(*words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def is_open(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def spark_environment(monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(java_home()))
    monkeypatch.setenv("SPARK_HOME", str(PYSPARK_HOME))
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)


@pytest.fixture
def cluster(spark_environment, tmp_path):
    """The master's URL and two workers, for which an empty folder covers the driver's cache."""
    port, program = free_port(), PYSPARK_HOME / "bin" / "spark-class"
    hiding = ("unshare", "--map-root-user", "--mount", "sh", "-c")
    hiding += ('mount -t tmpfs empty "$0" && exec "$@"', cache_root())
    url, on_loopback = f"spark://127.0.0.1:{port}", ("--host", "127.0.0.1", "--webui-port", 0)
    with ExitStack() as running:
        master = (program, "org.apache.spark.deploy.master.Master", *on_loopback, "--port", port)
        running.enter_context(started(tmp_path / "master.log", *master))
        wait_for(lambda: is_open(port))
        workers = []
        for name in "ab":
            worker = (program, "org.apache.spark.deploy.worker.Worker", *on_loopback, "--cores", 1)
            worker += ("--memory", "3g", "--work-dir", tmp_path / name, url)
            workers.append(
                running.enter_context(started(tmp_path / f"{name}.log", *hiding, *worker))
            )
        yield url, workers


@pytest.mark.parametrize("family", ["spark-nlp", "lda", "vectors", "text-and-numbers"])
def test_every_family_trains_and_streams_on_a_cluster(family, cluster, spark, broker, tmp_path):
    store, feed = tmp_path / "store", Feed.create(broker, partitions=2)
    on_cluster = ("--store", store, "--master", cluster[0], *LOOPBACK)
    (tmp_path / "words.txt").write_text("云计算 5 n\n")
    succeed(*training_words(family, tmp_path), *on_cluster, "--user-dict", tmp_path / "words.txt")
    feed.send(TO_ASSIGN)
    succeed("stream", *on_cluster, *feed.flags, "--until-caught-up", "--frozen")

    here = json_lines(
        cli("assign", write_json_lines(tmp_path / "new.jsonl", TO_ASSIGN), "--store", store)
    )
    streamed = {
        row["doc_id"]: (row["cluster_id"], row["score"]) for row in table(store, "assignments")
    }
    assert streamed == {row["doc_id"]: (row["cluster_id"], row["score"]) for row in here}


def test_under_spark_submit_a_worker_dies_in_the_middle_of_a_batch(cluster, store, feed, tmp_path):
    url, workers = cluster
    submit = (PYSPARK_HOME / "bin" / "spark-submit", "--master", url, *LOOPBACK)
    submit += ("--jars", cli("jars").strip(), files("textshoal") / "__main__.py")
    feed.send(STREAM_ROWS[:10])
    with started(tmp_path / "log", *submit, "stream", "--store", store, *feed.flags) as stream:
        wait_for(lambda: stream.poll() is not None or count(store) == 10, 300)
        assert stream.poll() is None, (tmp_path / "log").read_text()[-3000:]
        assert ["python" in each.name() for each in workers[0].children(recursive=True)].count(True)
        feed.send([{"text": f"{row['text']} {n}"} for n in range(30) for row in STREAM_ROWS])
        encoder = workers[0].children(recursive=True)[-1]
        before = encoder.cpu_times().user
        wait_for(lambda: encoder.cpu_times().user > before + 1)
        assert count(store) < 6610
        kill_tree(workers[0])
        wait_for(lambda: count(store) >= 6610, 300)
    feed.drain(store)

    assert_exactly_once(store, 6610)


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS's `weed` is not on the PATH")
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    flags = [f"-{name}.port={port}" for name, port in ports.items()]
    flags += [f"-{name}.port.grpc={free_port()}" for name in ports]
    settings = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    settings |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3']}", "AWS_REGION": "us-east-1"}
    for name, value in (settings | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "weed").mkdir()
    flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={tmp_path / 'weed'}", "-s3"]
    flags += ["-master.volumeSizeLimitMB=256", "-master.telemetry=false", "-s3.port.iceberg=0"]
    with started(tmp_path / "weed.log", weed, "server", *flags, cwd=tmp_path):
        wait_for(lambda: is_open(ports["s3"]))
        s3 = fs.S3FileSystem(
            endpoint_override=settings["AWS_ENDPOINT_URL"], allow_bucket_creation=True
        )
        s3.create_dir(name := f"bucket{ports['s3']}")
        with s3.open_output_stream(f"{name}/in/train.jsonl.gz", compression=None) as upload:
            upload.write(gzip.compress(TRAIN.read_bytes()))
        yield f"s3://{name}"


def test_a_store_and_its_input_on_s3(bucket, feed):
    store = f"{bucket}/store"
    succeed("train", f"{bucket}/in/train.jsonl.gz", "--store", store, "--k", 6)
    feed.send([*STREAM_ROWS, b"{"])
    succeed("stream", "--store", store, *feed.flags, "--until-caught-up", "--max-batch-size", 100)
    assert_exactly_once(store, 221)
    succeed("forget", "s001", "--store", store)

    assert len(json_lines(succeed("export", "--store", store))) == 519
    assert len(json_lines(succeed("assign", STREAM, "--store", store))) == 220

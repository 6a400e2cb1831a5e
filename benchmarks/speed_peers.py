"""The streaming peers: their models, their Spark settings, and how each is started."""

import json
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.harness import running
from textshoal_core.cache import cached_folder
from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.source import ENGLISH_MODEL, find_model
from textshoal_core.runtime.configuration import needed_jars, prepare_environment

SCRIPT = Path(__file__).parent / "peers" / "stream_peers.py"
MAX_TOKENS = 256
_NEEDED = {
    "spark.master": "local[*]",
    "spark.driver.memory": "4g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
_KRYO = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "2000M",
}
_TUNED = {
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.extraJavaOptions": "-Duser.timezone=UTC",
    "spark.jsl.settings.onnx.intraOpNumThreads": "1",
    "spark.ui.enabled": "false",
    "spark.delta.logStore.file.impl": "io.delta.storage.LocalLogStore",
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.FileSystemBasedCheckpointFileManager"
    ),
}


def spark_conf(own=_TUNED, spark_nlp=False):
    """Also points pyspark at Java."""
    jars = needed_jars(s3=False, spark_nlp=spark_nlp)
    conf = _NEEDED | own | {"spark.driver.extraClassPath": ":".join(map(str, jars))}
    prepare_environment(conf)
    return conf


@dataclass(frozen=True)
class Peer:
    kind: str
    model: object = ""
    conf: dict = field(default_factory=dict)
    batch_size: int = 8
    python: object = sys.executable

    def running(self, place, training, k):
        topic, table = place.new_topic(os.cpu_count()), place.new_folder() / "table"
        conf = spark_conf(self.conf, spark_nlp=self.kind == "spark_nlp")
        kafka = {
            "kafka.bootstrap.servers": place.address,
            "kafka.isolation.level": "read_committed",
            "subscribe": topic,
            "startingOffsets": "earliest",
        }
        task = vars(self) | {"conf": conf, "kafka": kafka, "k": k, "max_tokens": MAX_TOKENS}
        task = json.dumps(task | {"table": table, "training": training}, default=str)
        return running([self.python, SCRIPT, task], place, topic, table)


def textbook_spark_nlp():
    return Peer("spark_nlp", _published_graph(int8=False), _KRYO)


def tuned_spark_nlp():
    return Peer("spark_nlp", _published_graph(int8=True), _KRYO | _TUNED, batch_size=1)


def sentence_transformers_udf(python):
    return Peer("sentence_transformers", find_model(ENGLISH_MODEL).folder, _TUNED, python=python)


def stock_job():
    """Our own encoder before Delta's streaming sink at its defaults."""
    return Peer("our_encoder", bert_folder(ENGLISH_MODEL, max_tokens=MAX_TOKENS))


def word_vector_udf(vectors, python):
    return Peer("word_vector_udf", vectors, _TUNED, python=python)


def stock_lda():
    return Peer("stock_lda", conf=_TUNED)


def _published_graph(int8):
    def build(folder):
        from onnxruntime.quantization import quantize_dynamic

        graph = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        shutil.copyfile(graph, folder / "model.onnx")
        if int8:
            own = folder / "model.onnx"
            quantize_dynamic(own, own, op_types_to_quantize=["MatMul"], per_channel=True)
        (folder / "assets").mkdir()
        shutil.copy(find_model(ENGLISH_MODEL).folder / "vocab.txt", folder / "assets")

    return cached_folder("benchmarks", f"spark-nlp-{'int8' if int8 else 'fp32'}", build)

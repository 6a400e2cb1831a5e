"""Jars, fetched once by the Ivy that pyspark ships, so that nobody needs Maven."""

import logging
import subprocess
from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, ElementTree, SubElement

from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.progress import progress
from textshoal_core.runtime.java import java

PYSPARK_HOME = Path(str(distribution("pyspark").locate_file("pyspark")))
_IN_SPARK = ("org.scala-lang:*", "org.slf4j:*", "org.xerial.snappy:*", "*:lz4-java")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JarSet:
    title: str
    coordinates: tuple[str, ...]
    excluded: tuple[str, ...] = ()

    def paths(self) -> list[Path]:
        key = fingerprint(self.coordinates, self.excluded)
        return sorted(cached_folder("jars", key, self._download).glob("*.jar"))

    def _download(self, folder: Path) -> None:
        log.info("Downloading the jars of %s, once", self.title)
        ivy_log = folder / "ivy.log"
        with TemporaryDirectory() as scratch, ivy_log.open("w") as output:
            self._ivy_module().write(f"{scratch}/ivy.xml")
            command = [
                *(java(), "-jar", str(_spark_jar("ivy")), "-ivy", f"{scratch}/ivy.xml"),
                *("-cache", f"{scratch}/cache", "-types", "jar", "bundle"),
                *("-retrieve", f"{folder}/[organisation]-[artifact]-[revision](-[classifier]).jar"),
            ]
            ivy = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=output, text=True)
            with ivy, progress(f"Jars of {self.title}") as advance:
                found = 0
                for line in ivy.stdout or ():
                    output.write(line)
                    found += line.startswith("\tfound ")
                    advance(found)
        if ivy.returncode:
            raise TextshoalError(
                f"Could not download the jars of {self.title} from Maven Central. "
                f"The first run needs the network. Details are in {ivy_log}."
            )

    def _ivy_module(self) -> ElementTree:
        module = Element("ivy-module", version="2.0")
        SubElement(module, "info", organisation="textshoal", module="jars")
        needs = SubElement(module, "dependencies")
        for coordinate in self.coordinates:
            group, name, revision = coordinate.split(":")
            SubElement(needs, "dependency", org=group, name=name, rev=revision, conf="*->default")
        for exclusion in self.excluded:
            group, name = exclusion.split(":")
            SubElement(needs, "exclude", org=group, module=name)
        return ElementTree(module)


def _spark_jar(name: str) -> Path:
    return next((PYSPARK_HOME / "jars").glob(f"{name}-[0-9]*.jar"))


def _bundled_version(name: str) -> str:
    return _spark_jar(name).stem.removeprefix(f"{name}-")


def _scala() -> str:
    return _bundled_version("scala-library").rpartition(".")[0]


def delta_and_kafka_jars() -> JarSet:
    return JarSet(
        "Delta and Spark's Kafka source",
        (
            f"io.delta:delta-spark_{_scala()}:{version('delta-spark')}",
            f"org.apache.spark:spark-sql-kafka-0-10_{_scala()}:{version('pyspark')}",
        ),
        (*_IN_SPARK, "org.apache.hadoop:*", "org.antlr:*"),
    )


def s3_jars() -> JarSet:
    hadoop = _bundled_version("hadoop-client-api")
    return JarSet("Hadoop's S3 client", (f"org.apache.hadoop:hadoop-aws:{hadoop}",), _IN_SPARK)


def spark_nlp_jars() -> JarSet:
    # Its TensorFlow, llama.cpp and OpenVINO back ends are large, and ONNX needs none of them.
    back_ends = ("tensorflow-cpu", "jsl-llamacpp-cpu", "jsl-openvino-cpu")
    return JarSet(
        "Spark NLP",
        (
            f"com.johnsnowlabs.nlp:spark-nlp_{_scala()}:{version('spark-nlp')}",
            "org.tensorflow:tensorflow-core-api:0.4.2",
        ),
        (*_IN_SPARK, *(f"com.johnsnowlabs.nlp:{name}_{_scala()}" for name in back_ends)),
    )

"""`--engine spark-nlp`: the classic pipeline of Spark NLP's own JVM stages."""

import shutil
from pathlib import Path

import onnx
from pyspark.ml import Transformer
from pyspark.sql import SparkSession
from sparknlp.annotator import BertEmbeddings, RegexTokenizer, SentenceDetector, SentenceEmbeddings
from sparknlp.base import DocumentAssembler, EmbeddingsFinisher

from textshoal_core.cache import cached_folder, file_identity, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.features.bert.convert import RECIPE, describe
from textshoal_core.features.bert.export import onnx_graph
from textshoal_core.features.bert.session import GRAPH
from textshoal_core.features.bert.source import ModelSource, find_model
from textshoal_core.features.families import Features
from textshoal_core.settings import FeatureSettings
from textshoal_core.stages import TextWindows, VectorPooler

# Only a token's first word piece is kept, so punctuation and ideographs stand alone, as in BERT.
_BETWEEN_TOKENS = r"\s+|(?=[\p{P}\p{IsHan}])|(?<=[\p{P}\p{IsHan}])"


def spark_nlp_features(spark: SparkSession, model: str, settings: FeatureSettings) -> Features:
    source = find_model(model)
    pooling = settings.pooling or source.pooling
    if pooling == "cls":
        raise TextshoalError(
            "Spark NLP drops the [CLS] token, so it cannot pool by cls. "
            "Use --pooling mean, max or attention, or --engine onnx."
        )
    folder = _export(source, settings)
    width = source.config["hidden_size"]
    stages: list[Transformer] = [
        TextWindows(folder / "windows"),
        DocumentAssembler().setInputCol("windows").setOutputCol("whole"),
        _lines_as_documents(),
        _chained(RegexTokenizer(), "token", "document").setPattern(_BETWEEN_TOKENS),
        _chained(_bert(spark, folder, source), "token_vectors", "document", "token"),
    ]
    if pooling == "mean":
        stages.append(_chained(SentenceEmbeddings(), "window_vectors", "document", "token_vectors"))
    finished = "window_vectors" if pooling == "mean" else "token_vectors"
    stages.append(EmbeddingsFinisher().setInputCols(finished).setOutputCols("vectors"))
    stages[-1].setCleanAnnotations(True)  # type: ignore[attr-defined]
    stages.append(VectorPooler(inputCol="vectors", width=width, pooling=pooling))
    return Features(stages, width, chosen={"model": model, "pooling": pooling})


def _chained(annotator: RegexTokenizer, output: str, *inputs: str) -> RegexTokenizer:
    return annotator.setInputCols(list(inputs)).setOutputCol(output)


def _lines_as_documents() -> SentenceDetector:
    """BertEmbeddings reads one window of each."""
    lines = _chained(SentenceDetector(), "document", "whole")
    return lines.setCustomBounds(["\n"]).setUseCustomBoundsOnly(True)


def _bert(spark: SparkSession, folder: Path, source: ModelSource) -> BertEmbeddings:
    lower_case = source.description("tokenizer_config.json").get("do_lower_case", True)
    return (
        BertEmbeddings.loadSavedModel(str(folder), spark)
        .setDimension(source.config["hidden_size"])
        .setCaseSensitive(not lower_case)
        .setMaxSentenceLength(min(source.window, 512))
        # Alone in its batch, a text has no padding and its vector depends on nothing else.
        .setBatchSize(1)
        .setStorageRef(folder.name)
    )


def _export(source: ModelSource, settings: FeatureSettings) -> Path:
    vocabulary = source.folder / "vocab.txt"
    if source.config.get("model_type") != "bert" or not vocabulary.exists():
        raise TextshoalError(
            f"Spark NLP cannot run {source.name}: it needs a BERT with a WordPiece vocab.txt. "
            "Use --engine onnx, or another --model."
        )

    def build(folder: Path) -> None:
        onnx.save(onnx_graph(source, settings.precision), folder / GRAPH)
        for part in ("assets", "windows"):
            (folder / part).mkdir()
        shutil.copyfile(vocabulary, folder / "assets" / "vocab.txt")
        describe(folder / "windows", source, settings.max_tokens, width=0)

    key = fingerprint(
        RECIPE, file_identity(source.weights), settings.precision, settings.max_tokens
    )
    return cached_folder("spark-nlp", key, build)

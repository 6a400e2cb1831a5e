"""`--features lda`: cluster each document's mixture of topics."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame

from textshoal_core.arrays import to_column, to_matrix
from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.features.encoder import read_manifest, write_manifest
from textshoal_core.features.families import Features, Texts
from textshoal_core.features.lda.encoder import LdaEncoder, save_topics
from textshoal_core.features.lda.fitting import counted, fit_topics, likelihood_bound
from textshoal_core.runtime.frames import distribute, map_batches
from textshoal_core.runtime.job_progress import job_progress
from textshoal_core.settings import FeatureSettings
from textshoal_core.stages import TextEncoder

_WORDS_SHOWN = 30
_MIXTURES = pa.schema({"doc_id": pa.string(), "mixture": pa.list_(pa.float64())})
_ENCODER = "encoder"
_WORD_COUNTS = "word_counts.parquet"

log = logging.getLogger(__name__)
load_encoder = LdaEncoder


def build(texts: Texts, settings: FeatureSettings) -> Features:
    if settings.pooling:
        raise TextshoalError("LDA has no token vectors to pool: leave out --pooling.")
    recipe = (settings.topics, settings.lda_iterations, settings.lda_recipe, texts.user_dict)
    key = fingerprint(texts.key, texts.seed, *recipe)
    folder = cached_folder("topics", key, partial(_fit, texts, settings))
    manifest = read_manifest(folder / _ENCODER)
    return Features(
        [TextEncoder(folder / _ENCODER)],
        settings.topics,
        unit_length=not manifest["stock"],
        metrics=manifest["metrics"],
        tables=partial(_tables, folder),
    )


def _fit(texts: Texts, settings: FeatureSettings, folder: Path) -> None:
    with counted(texts, settings) as corpus:
        log.info("Fitting %s topics to %s words", settings.topics, f"{len(corpus.vocabulary):,}")
        with job_progress(texts.spark, "Fitting topics", settings.lda_iterations):
            topics = fit_topics(corpus, settings, texts.seed)
        log_likelihood = likelihood_bound(corpus, topics)
    tokens = corpus.word_counts["count"].to_numpy().sum()
    (folder / _ENCODER).mkdir()
    save_topics(folder / _ENCODER, topics)
    parquet.write_table(corpus.word_counts, folder / _WORD_COUNTS)
    write_manifest(
        folder / _ENCODER,
        family="lda",
        width=settings.topics,
        stock=settings.lda_recipe == "stock",
        user_dict=list(texts.user_dict),
        metrics={"log_likelihood": log_likelihood, "perplexity": np.exp(-log_likelihood / tokens)},
    )


def _tables(folder: Path, embedded: DataFrame) -> dict[str, DataFrame]:
    encoder = LdaEncoder(folder / _ENCODER)
    weights = encoder.topics.word_probabilities.T
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :_WORDS_SHOWN]
    topics = {
        "topic_id": range(encoder.width),
        "words": [[encoder.topics.vocabulary[index] for index in row] for row in heaviest],
        "weights": np.take_along_axis(weights, heaviest, axis=1).tolist(),
    }
    power, width = 1 if encoder.is_stock else 2, encoder.width

    def mixtures(batch: pa.RecordBatch) -> pa.RecordBatch:
        mixture = to_column(to_matrix(batch["embedding"], width) ** power)
        return pa.record_batch({"doc_id": batch["_doc_id"], "mixture": mixture})

    return {
        "topics": distribute(embedded.sparkSession, pa.table(topics)),
        "word_counts": distribute(embedded.sparkSession, parquet.read_table(folder / _WORD_COUNTS)),
        "document_topics": map_batches(
            embedded.select("_doc_id", "embedding"), mixtures, _MIXTURES
        ),
    }

"""Count words and fit topics, with Spark's own CountVectorizer and LDA."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizerModel
from pyspark.sql import DataFrame, functions

from textshoal_core.errors import TextshoalError
from textshoal_core.features.families import Texts
from textshoal_core.features.lda.encoder import split_words
from textshoal_core.features.lda.topics import Topics
from textshoal_core.features.lda.trial import Schedule
from textshoal_core.runtime.frames import collect, map_batches
from textshoal_core.settings import FeatureSettings

_WORDS = pa.schema([("_row", pa.int64()), ("words", pa.list_(pa.string()))])
_LARGEST_VOCABULARY = 2**17


@dataclass(frozen=True)
class CountedCorpus:
    """`frame` has `_row`, `words` and `counts`. `word_counts` has the vocabulary, in order."""

    frame: DataFrame
    documents: int
    word_counts: pa.Table

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.word_counts["word"].to_pylist()


@contextmanager
def counted(texts: Texts, settings: FeatureSettings) -> Iterator[CountedCorpus]:
    if texts.frame is None:
        raise TextshoalError("LDA learns its topics from a corpus: run `textshoal train` first.")
    stock = settings.lda_recipe == "stock"
    split = partial(split_words, texts.user_dict, stock)

    def tokenise(batch: pa.RecordBatch) -> pa.RecordBatch:
        words = split(batch["clean_text"].to_pylist())
        return pa.record_batch([batch["_row"], words.as_lists()], schema=_WORDS)

    tasks = texts.spark.sparkContext.defaultParallelism
    words = map_batches(texts.frame, tokenise, _WORDS).coalesce(tasks).persist()
    try:
        documents = words.count()
        word_counts = _vocabulary(words, documents, stock)
        counter = CountVectorizerModel.from_vocabulary(
            word_counts["word"].to_pylist(), inputCol="words", outputCol="counts"
        )
        yield CountedCorpus(counter.transform(words), documents, word_counts)
    finally:
        words.unpersist()


def _vocabulary(words: DataFrame, documents: int, stock: bool) -> pa.Table:
    """Rare words cannot link documents, and common ones fill every topic.

    Ties are broken by spelling, which CountVectorizer's own fit leaves to chance.
    """
    in_documents = words.select("_row", functions.explode("words").alias("word"))
    totals = (
        in_documents.groupBy("word", "_row")
        .count()
        .groupBy("word")
        .agg(functions.sum("count").alias("count"), functions.count("*").alias("documents"))
    )
    if not stock:
        fewest = min(5, max(2, documents // 1000)) if documents > 50 else 1
        totals = totals.where(totals["documents"].between(fewest, max(documents // 4, 50)))
    ranked = collect(totals.orderBy(functions.desc("count"), "word").limit(_LARGEST_VOCABULARY))
    if ranked.num_rows < 2:
        raise TextshoalError(
            f"LDA found {ranked.num_rows} usable words in {documents} documents, once stop words "
            "and very rare or common words were dropped. Give more text, or use --features bert."
        )
    return ranked


def fit_topics(corpus: CountedCorpus, settings: FeatureSettings, seed: int) -> Topics:
    lda = LDA(featuresCol="counts", k=settings.topics, maxIter=settings.lda_iterations, seed=seed)
    schedule = Schedule.of(settings, corpus.documents)
    lda.setLearningOffset(schedule.offset).setLearningDecay(schedule.decay)
    lda.setSubsamplingRate(schedule.share)
    model = lda.fit(corpus.frame.select("counts"))
    prior = np.array(model.estimatedDocConcentration().toArray())
    return Topics(corpus.vocabulary, model.topicsMatrix().toArray(), prior)


def likelihood_bound(corpus: CountedCorpus, topics: Topics) -> float:
    """Spark's logLikelihood, which there goes through the whole topic matrix for each document."""
    shared = corpus.frame.sparkSession.sparkContext.broadcast(topics)

    def bound(batch: pa.RecordBatch) -> pa.RecordBatch:
        counts = shared.value.count(batch["words"])
        return pa.record_batch({"bound": [shared.value.documents_bound(counts)]})

    parts = map_batches(corpus.frame.select("words"), bound, pa.schema({"bound": pa.float64()}))
    total = collect(parts)["bound"].to_numpy().sum()
    shared.destroy()
    return float(total + topics.own_bound())

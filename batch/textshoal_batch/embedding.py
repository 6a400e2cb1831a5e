"""Embed a corpus once. The result stays in the store, so another k does not embed again."""

import logging
from dataclasses import dataclass
from importlib.metadata import version

import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import DataFrame, functions

from textshoal_batch.corpus import spread
from textshoal_batch.numbers import fit_scaler
from textshoal_core.cache import fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.features.families import Features, Texts, family
from textshoal_core.model import for_documents
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import collect, write_plain
from textshoal_core.runtime.job_progress import task_progress
from textshoal_core.stages.chain import run_on_batch, run_on_frame
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import running_jobs

_TEXTS_TO_JUDGE_LANGUAGE = 3000
_CHARACTERS_SAMPLED = 20_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """The documents that training can use. `key` changes whenever they do."""

    frame: DataFrame
    count: int
    tasks: int
    key: str

    @classmethod
    def of(cls, documents: DataFrame, recipe: Recipe) -> "Corpus":
        has_text = functions.col("_text").isNotNull() | functions.lit(not recipe.columns.text)
        lacks_number = functions.exists("_numbers", functions.isnan)
        usable = has_text & ~(lacks_number & functions.lit(recipe.features.fill == "drop"))
        [(rows, with_text, count, digest)] = documents.select(
            functions.count("*"),
            functions.count_if(has_text),
            functions.count_if(usable),
            functions.bit_xor(functions.xxhash64(*documents.columns)),
        ).collect()
        if rows > with_text:
            log.info("Skipped %s rows with no text", f"{rows - with_text:,}")
        if with_text > count:
            log.info("Dropped %s rows with a missing number", f"{with_text - count:,}")
        if count < 2:
            raise TextshoalError(f"Found {count} usable documents; training needs at least 2.")
        frame, tasks = spread(documents.where(usable), count)
        return cls(frame, count, tasks, fingerprint(digest, count, recipe.features.clean))

    def texts(self, recipe: Recipe, seed: int) -> Texts:
        spark, cleaner = self.frame.sparkSession, for_documents([recipe.cleaner])
        raw = sample(self.frame.select("_row", "_text"), self.count, _TEXTS_TO_JUDGE_LANGUAGE, 0)
        cleaned = run_on_batch(pa.record_batch({"_text": raw["_text"].combine_chunks()}), cleaner)
        frame = run_on_frame(self.frame.select("_row", "_text"), cleaner, ["_row", "clean_text"])
        texts = cleaned["clean_text"].to_pylist()
        return Texts(spark, texts, recipe.user_dict(spark), frame, self.key, seed)


@dataclass(frozen=True)
class Embedded:
    """`frame` has the documents' columns, then whatever `stages` gave."""

    frame: DataFrame
    count: int
    key: str
    stages: list[Transformer]
    features: Features
    user_dict: list[str]
    is_reused: bool


def embed(store: Store, corpus: Corpus, recipe: Recipe, seed: int) -> Embedded:
    spark, stages, outputs = corpus.frame.sparkSession, [], []
    features, user_dict = Features([], width=0), []
    if recipe.columns.text:
        texts = corpus.texts(recipe, seed)
        features = family(recipe.features.features).build(texts, recipe.features)
        stages, outputs = [recipe.cleaner, *features.stages], ["clean_text", "embedding"]
        user_dict = list(texts.user_dict)
    if recipe.columns.numeric:
        stages.append(fit_scaler(corpus.frame, recipe.columns.numeric, recipe.features.fill))
        outputs.append("scaled_numbers")
    bundles = [getattr(stage, "bundle", None) for stage in stages]
    key = fingerprint(version("textshoal"), corpus.key, recipe.features, bundles)
    saved = store.root / "embeddings" / key
    if is_reused := (saved / "_SUCCESS").exists():
        log.info("Reusing the embeddings of %s documents", f"{corpus.count:,}")
    else:
        log.info("Embedding %s documents", f"{corpus.count:,}")
        (saved if len(running_jobs(store)) > 1 else store.root / "embeddings").delete()
        keep = corpus.frame.columns + outputs
        rows = run_on_frame(corpus.frame, for_documents(stages), keep, pack=True)
        with task_progress(spark, "Embedding", corpus.tasks):
            write_plain(rows, saved)
    return Embedded(
        spark.read.parquet(saved.for_spark),
        corpus.count,
        key,
        stages,
        features,
        user_dict,
        is_reused,
    )


def sample(frame: DataFrame, count: int, size: int, seed: int) -> pa.Table:
    """At most `size` rows in a random order, the same however the frame is partitioned."""
    lottery = functions.pmod(functions.xxhash64("_row", functions.lit(seed)), functions.lit(2**40))
    shortened = {
        name: functions.substring(name, 1, _CHARACTERS_SAMPLED)
        for name in {"_text", "clean_text"} & set(frame.columns)
    }
    drawn = frame.withColumns({**shortened, "_lot": lottery})
    rows = collect(drawn.where(drawn["_lot"] < 1.1 * 2**40 * size / count))
    return rows.sort_by([("_lot", "ascending"), ("_row", "ascending")]).slice(0, size)

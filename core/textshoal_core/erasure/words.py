"""Words that only the forgotten documents held, which vocabularies and keywords may repeat."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa
from delta import DeltaTable
from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_core.location import Location
from textshoal_core.runtime.frames import collect, distribute
from textshoal_core.store.files import dead_files
from textshoal_core.store.layout import Store
from textshoal_core.text.words import Tokeniser


def private_words(gone: DataFrame, staying: DataFrame, tokeniser: Tokeniser) -> set[str]:
    """Both frames have `text`."""
    words = _words_in(gone, tokeniser, None)
    return words and words - _words_in(staying, tokeniser, words)


def _words_in(texts: DataFrame, tokeniser: Tokeniser, among: set[str] | None) -> set[str]:
    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found: set[str] = set()
        for batch in batches:
            words = {word for text in batch[0].to_pylist() for word in tokeniser.words(text)}
            found |= words if among is None else words & among
        yield pa.record_batch({"word": pa.array(found, pa.string())})

    present = texts.select("text").where("text IS NOT NULL")
    return set(collect(present.mapInArrow(find, "word string"))["word"].to_pylist())


def scrub_vocabularies(model: Location, words: set[str]) -> None:
    """A word's place stays, under a name that no text has, because weights go by place."""
    marked = words | {f"<{word}>" for word in words}

    def scrubbed(terms: list[str]) -> list[str]:
        return [f" {place}" if term in marked else term for place, term in enumerate(terms)]

    for stage in (model / "stages").children():
        for file in (stage / "data").children():
            if file.name == "vocabulary.json":
                _rewrite(file, before := json.loads(file.read()), scrubbed(before))
            elif file.name == "feature_map.json" and (before := json.loads(file.read()))["terms"]:
                _rewrite(file, before, before | {"terms": scrubbed(before["terms"])})


def _rewrite(file: Location, before: object, after: object) -> None:
    if after != before:
        file.write(json.dumps(after).encode())


def scrub_topic_tables(spark: SparkSession, store: Store, words: set[str]) -> None:
    if "word_counts" not in store.table_names():
        return
    counts, topics = (
        DeltaTable.forPath(spark, store.table(name).for_spark) for name in ("word_counts", "topics")
    )
    # Through frames, because a condition's literals are written into the table's log.
    gone = distribute(spark, pa.table({"gone": sorted(words)}))
    counts.merge(gone, "word = gone").whenMatchedDelete().execute()
    all_gone = gone.agg(functions.collect_list("gone").alias("gone"))
    blanked = "transform(words, word -> IF(array_contains(gone, word), '', word))"
    topics.merge(all_gone, "arrays_overlap(words, gone)").whenMatchedUpdate(
        set={"words": blanked}
    ).execute()
    for file in dead_files(store, "word_counts") + dead_files(store, "topics"):
        file.delete()

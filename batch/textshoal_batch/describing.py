"""Names, examples and exemplars for freshly fitted clusters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window, functions

from textshoal_batch.fitting import FittingSample
from textshoal_core.arrays import to_matrix
from textshoal_core.clustering.centres import Centres, Verdicts
from textshoal_core.naming.examples import pick_examples, snippet
from textshoal_core.naming.names import name_clusters
from textshoal_core.naming.terms import terms
from textshoal_core.runtime.frames import collect
from textshoal_core.state.records import Sample
from textshoal_core.state.trained import EXEMPLARS, TrainedCluster
from textshoal_core.text.words import Tokeniser

_TERMS_A_CLUSTER = 400
# Far more than are kept, so that a term which is common overall is common in each task too.
_TERMS_A_TASK = 4000
_EXAMPLE_CANDIDATES = 50
# Every document holds this term, so its count is the cluster's size.
_ANY = ""


def describe(
    featured: DataFrame,
    centres: Centres,
    sample: FittingSample,
    verdicts: Verdicts,
    numeric: Sequence[str],
) -> dict[int, TrainedCluster]:
    """Terms are counted over the whole corpus. Texts to show and to keep come from the sample."""
    counts = _term_counts(featured, centres, sample.tokeniser)
    sizes = {cluster_id: counts[cluster_id].pop(_ANY, 0) for cluster_id in centres.ids.tolist()}
    names = name_clusters(counts, sizes)
    clusters = {}
    for cluster_id, size in sizes.items():
        members = np.flatnonzero((verdicts.nearest == cluster_id) & ~verdicts.is_outlier)
        best = members[np.argsort(-verdicts.score[members], kind="stable")[:_EXAMPLE_CANDIDATES]]
        typical = [sample.texts[row] for row in best]
        clusters[cluster_id] = TrainedCluster(
            label=names[cluster_id].label,
            keywords=list(names[cluster_id].keywords),
            term_counts=counts[cluster_id],
            size=int(size),
            exemplars=[_exemplar(sample, row, numeric) for row in members[:EXEMPLARS]],
            examples=[snippet(typical[index]) for index in pick_examples(typical)],
        )
    return clusters


def _exemplar(sample: FittingSample, row: int, numeric: Sequence[str]) -> Sample:
    numbers = dict(zip(numeric, sample.rows["_numbers"][row].as_py(), strict=True))
    return Sample(sample.rows["_doc_id"][row].as_py(), sample.texts[row], numbers)


def _term_counts(
    featured: DataFrame, centres: Centres, tokeniser: Tokeniser
) -> dict[int, dict[str, float]]:
    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        counters: dict[int, Counter[str]] = defaultdict(Counter)
        for batch in batches:
            verdicts = centres.assign(to_matrix(batch["features"], centres.vectors.shape[1]))
            texts = batch["clean_text"].to_pylist()
            for row in np.flatnonzero(~verdicts.is_outlier):
                counters[verdicts.nearest[row]].update((_ANY, *terms(texts[row], tokeniser)))
        for cluster_id, counter in counters.items():
            top = sorted(counter.items(), key=lambda item: (-item[1], item[0]))[:_TERMS_A_TASK]
            found, totals = zip(*top, strict=True)
            yield pa.record_batch({"id": [cluster_id] * len(top), "term": found, "n": totals})

    parts = featured.select("features", "clean_text").mapInArrow(
        count, "id long, term string, n long"
    )
    totals = parts.groupBy("id", "term").agg(functions.sum("n").alias("n"))
    rank = functions.row_number().over(
        Window.partitionBy("id").orderBy(functions.desc("n"), "term")
    )
    commonest = collect(totals.withColumn("rank", rank).where(f"rank <= {_TERMS_A_CLUSTER}"))
    counts: dict[int, dict[str, float]] = {cluster_id: {} for cluster_id in centres.ids.tolist()}
    for row in commonest.sort_by("rank").to_pylist():
        counts[row["id"]][row["term"]] = row["n"]
    return counts

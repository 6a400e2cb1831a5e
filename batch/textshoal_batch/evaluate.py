"""Score assignments against labels."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa
from scipy.sparse import coo_array

from textshoal_core.clustering.metrics import agreement
from textshoal_core.errors import TextshoalError

_MOST_LABELS = 10_000


def evaluate(assigned: Iterable[pa.RecordBatch]) -> dict[str, float]:
    """By the nearest cluster. Documents with no features form a group, and unlabelled ones none."""
    labels: dict[str, int] = {}
    clusters: dict[int | None, int] = {}
    pairs: Counter[tuple[int, int]] = Counter()
    outliers = 0
    for batch in assigned:
        columns = (
            batch[name].to_pylist() for name in ("_label", "nearest_cluster_id", "is_outlier")
        )
        for label, nearest, is_outlier in zip(*columns, strict=True):
            if label is not None:
                row = labels.setdefault(label, len(labels))
                pairs[row, clusters.setdefault(nearest, len(clusters))] += 1
                outliers += is_outlier
        if len(labels) > _MOST_LABELS:
            raise TextshoalError(
                f"The label column has over {_MOST_LABELS:,} different values. Is it the right one?"
            )
    if not pairs:
        raise TextshoalError("No document has a label. Check --label-column.")
    contingency = coo_array((list(pairs.values()), tuple(zip(*pairs, strict=True)))).toarray()
    counts = {
        "documents": pairs.total(),
        "labels": len(labels),
        "clusters": len(clusters.keys() - {None}),
    }
    return {**agreement(contingency), "outlier_share": outliers / pairs.total(), **counts}

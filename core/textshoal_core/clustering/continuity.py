"""Many partitions are about equally good. Of those, users want the one that they know."""

from sklearn.metrics.cluster import contingency_matrix

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.hierarchy import lloyd
from textshoal_core.clustering.metrics import agreement, cluster_means

_LEAST_NMI = 0.85
_MOST_TIMES_AS_MANY = 1.5
_LARGEST_SHARE_MISSED = 0.02


def familiar_or_fresh(rows: Floats, earlier: Ints, fresh: Ints) -> Ints:
    """The earlier clusters, refitted, unless the fresh ones tell another story."""
    familiar = lloyd(rows, cluster_means(rows, earlier), steps=1)
    table = contingency_matrix(familiar, fresh)
    # A fresh cluster is missed if no familiar one is mostly its own.
    is_missed = (table / table.sum(axis=1, keepdims=True)).max(axis=0) < 0.5
    is_alike = (
        agreement(table)["nmi"] >= _LEAST_NMI
        and max(table.shape) <= _MOST_TIMES_AS_MANY * min(table.shape)
        and table.sum(axis=0)[is_missed].max(initial=0) < _LARGEST_SHARE_MISSED * len(rows)
    )
    return familiar if is_alike else fresh

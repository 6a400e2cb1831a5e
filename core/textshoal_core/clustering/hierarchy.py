"""k-means at any k from one tree. Ward's merges start it near a far better optimum than chance."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.metrics import cluster_means

_SEEDING_ROWS = 4000


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` gives each row's small cluster; `merges` joins those, the closest pair first."""

    rows: Floats
    leaves: Ints
    merges: list[tuple[int, int]]

    @classmethod
    def build(cls, rows: Floats, leaf_count: int, seed: int) -> "Hierarchy":
        some = np.random.default_rng(seed).permutation(rows)[: max(_SEEDING_ROWS, leaf_count)]
        seeds, _ = kmeans_plusplus(
            some.astype(np.float64), leaf_count, random_state=seed, n_local_trials=1
        )
        leaves = lloyd(rows, seeds, steps=5)
        return cls(rows, leaves, _ward(cluster_means(rows, leaves), np.bincount(leaves)))

    @property
    def leaf_count(self) -> int:
        return len(self.merges) + 1

    def cut(self, k: int, steps: int) -> Ints:
        groups = np.arange(self.leaf_count)
        for kept, absorbed in self.merges[: max(self.leaf_count - k, 0)]:
            groups[groups == absorbed] = kept
        return lloyd(self.rows, cluster_means(self.rows, renumber(groups)[self.leaves]), steps)


def renumber(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def lloyd(rows: Floats, start: Floats, steps: int) -> Ints:
    model = KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0)
    return renumber(model.fit_predict(rows))


def _ward(means: Floats, counts: Ints) -> list[tuple[int, int]]:
    """SciPy's linkage cannot weigh its points, so this is the Lance-Williams update itself."""
    means, sizes = means.astype(np.float64), counts.astype(np.float64)
    lengths = (means**2).sum(axis=1)
    costs = lengths[:, None] + lengths - 2 * means @ means.T
    costs *= np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(costs, np.inf)
    merges = []
    for _ in range(len(sizes) - 1):
        kept, absorbed = divmod(int(costs.argmin()), len(sizes))
        joined = (
            (sizes[kept] + sizes) * costs[kept]
            + (sizes[absorbed] + sizes) * costs[absorbed]
            - sizes * costs[kept, absorbed]
        ) / (sizes[kept] + sizes[absorbed] + sizes)
        costs[kept] = costs[:, kept] = joined
        costs[absorbed] = costs[:, absorbed] = np.inf
        sizes[kept] += sizes[absorbed]
        merges.append((kept, absorbed))
    return merges

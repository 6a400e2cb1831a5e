"""The linear maps that best tell given clusters apart: one for embeddings, one for terms."""

import numpy as np

from textshoal_core.arrays import Floats, Ints
from textshoal_core.clustering.feature_map import Whitening
from textshoal_core.clustering.metrics import cluster_means
from textshoal_core.clustering.terms import TermMatrix

_SHRINKAGE = 0.3
_RIDGE = 1.5
_SOLVER_STEPS = 8
_TINY = 1e-12


def fit_whitening(embeddings: Floats, labels: Ints) -> Whitening:
    """By the within-cluster covariance, shrunk the more, the fewer the documents a dimension."""
    size, width = embeddings.shape
    residuals = embeddings - cluster_means(embeddings, labels)[labels]
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64) / size)
    floor = (_SHRINKAGE + 2 * width / size) * variances.sum() / max(width, 1) + _TINY
    matrix = axes / np.sqrt(np.maximum(variances, 0) + floor)
    return Whitening(embeddings.mean(axis=0), matrix.astype(np.float32))


def fit_term_votes(terms: TermMatrix, labels: Ints, k: int) -> Floats:
    """Ridge regression from terms to cluster membership.

    By preconditioned conjugate gradients on all k targets at once, which SciPy's solvers and
    scikit-learn's Ridge would take one by one.
    """
    targets = (labels[:, None] == np.arange(k)).astype(np.float32)
    residual = terms.transposed_times(targets - targets.mean(axis=0))
    scale = 1 / (terms.column_energy()[:, None] + _RIDGE)
    votes = np.zeros_like(residual)
    direction = residual * scale
    progress = _column_dots(residual, direction)
    for _ in range(_SOLVER_STEPS):
        image = terms.transposed_times(terms.times(direction)) + _RIDGE * direction
        step = progress / (_column_dots(direction, image) + _TINY)
        votes += step * direction
        residual -= step * image
        scaled = residual * scale
        previous, progress = progress, _column_dots(residual, scaled)
        direction = scaled + progress / (previous + _TINY) * direction
    return votes


def _column_dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)

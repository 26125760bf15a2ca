"""Kaiser's varimax: turning the axes until each loads on few columns."""

import numpy as np

from lowdim._core.numerics.eigen import signs
from lowdim._core.types import Floats

# The criterion is flat at its top: this tolerance gives the loadings seven digits.
MAX_ITER, TOL = 1000, 1e-12


def varimax(loadings: Floats) -> Floats:
    """The orthogonal T for which T @ loadings is simplest, for (p, d) loadings.

    Its rows come by falling variance, with each one's largest loading positive. Axes
    without variance stay as they are, at the end.
    """
    rank = np.count_nonzero(loadings.any(axis=1))
    turn = np.eye(len(loadings))
    if rank > 1:
        lengths = np.linalg.norm(loadings, axis=0)
        best = _best_turn(loadings[:rank, lengths > 0] / lengths[lengths > 0])
        turned = best @ loadings[:rank]
        order = np.argsort(-np.sum(turned**2, axis=1), kind="stable")
        turn[:rank, :rank] = (best * signs(turned)[:, None])[order]
    return turn


def _best_turn(loadings: Floats) -> Floats:
    """Each step takes the orthogonal matrix nearest to the criterion's gradient."""
    turn, criterion = np.eye(len(loadings)), 0.0
    for _ in range(MAX_ITER):
        turned = turn @ loadings
        gradient = turned * (turned**2 - np.mean(turned**2, axis=1, keepdims=True))
        left, sizes, right = np.linalg.svd(gradient @ loadings.T)
        if sizes[0] <= 1e-12:  # No direction is better than another.
            break
        turn, before, criterion = left @ right, criterion, sizes.sum()
        if criterion < before * (1 + TOL):
            break
    return turn

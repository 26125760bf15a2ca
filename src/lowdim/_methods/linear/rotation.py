"""Kaiser's varimax: turning the axes until each loads on few columns."""

from collections.abc import Iterator

import numpy as np

from lowdim._core.numerics.eigen import signs
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._core.warnings import ConvergenceWarning, warn

# The sweeps end once no pair of axes turns by more than this angle.
MAX_SWEEPS, TOL = 1000, 1e-9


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
    """Kaiser's sweeps: each pair of axes in turn is rotated by its best angle.

    No rotation can lower the criterion. The usual iteration by the SVD of its gradient
    has no such guarantee, and on two axes it can swing about the optimum for ever.
    """
    p, turned = len(loadings), loadings.copy()
    turn = np.eye(p)
    for sweep in range(MAX_SWEEPS):
        tick("rotating", sweep)
        largest = 0.0
        for first, second in _rounds_of_pairs(p):
            # With a pair's loadings as complex numbers z, the best angle is a quarter
            # of the argument of the variance of z².
            squares = (turned[first] + 1j * turned[second]) ** 2
            variances = np.mean(squares**2, axis=1) - np.mean(squares, axis=1) ** 2
            is_flat = np.abs(variances) < ROUNDING
            angles = np.where(is_flat, 0, np.angle(variances) / 4)[:, None]
            cos, sin = np.cos(angles), np.sin(angles)
            for rows in (turned, turn):
                x, y = rows[first], rows[second]
                rows[first], rows[second] = cos * x + sin * y, cos * y - sin * x
            largest = max(largest, np.abs(angles).max())
        if largest <= TOL:
            return turn
    warn(
        f"Varimax was still turning the axes after {MAX_SWEEPS} sweeps, because many "
        "rotations are nearly as simple as the best. Lower p.",
        ConvergenceWarning,
    )
    return turn


def _rounds_of_pairs(p: int) -> Iterator[tuple[Ints, Ints]]:
    """Every pair of p axes once, in rounds in which no axis occurs twice."""
    axes = np.arange(p)
    for total in range(p):
        partners = (total - axes) % p
        if (is_first := axes < partners).any():
            yield axes[is_first], partners[is_first]

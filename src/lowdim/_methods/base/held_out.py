"""How much larger a row's residual would be, had the model not been fitted to it.

Axes bend towards the rows that made them, the more so the fewer and wider those are.
Fitting every model again would cost too much, so principal axes stand in for it: as
many as reconstruct the rows as well as it does. Those are refitted without each fold.
"""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats, Ints

# A smaller fold is nearer to the real fit, and takes more refits.
FOLDS = 10

# This many held-out rows put the share of new rows above 1 within about 1.5% of 5%.
HELD_OUT = 200

# Subspace iteration. Axes that it leaves mixed explain new rows equally well.
STEPS, EXTRA_AXES = 3, 8


def held_out_squares(
    rows: Any, places: Floats, chosen: Ints, squares: Floats, most_axes: int
) -> Floats:
    """The squared residuals of some of the chosen rows, as if each had been left out.

    `squares` are those that the model leaves, and `places` its map of all `rows`.
    """
    n, d = rows.shape
    if not issparse(rows):
        rows = _in_own_span(rows) if d > 2 * n else rows - rows.mean(axis=0)
    rng, everyone = np.random.default_rng(0), np.ones(n, bool)
    most_axes = min(most_axes, n - n // FOLDS - 2, rows.shape[1])
    start = rng.standard_normal((n, most_axes + EXTRA_AXES))

    known = np.column_stack([places, start])[:, : start.shape[1]]
    steps = 1 if most_axes <= places.shape[1] else STEPS  # The map has found them.
    seen = _residuals(rows, everyone, known, chosen, steps)[:, : most_axes + 1]
    is_worse = seen.mean(axis=0) > squares.mean() * (1 + 1e-4)  # Beyond rounding.
    count = min(int(is_worse.sum()), most_axes)

    def of_fold(own: Ints) -> Floats:
        kept = everyone.copy()
        kept[chosen[own]] = False
        unseen = _residuals(rows, kept, start[:, : count + EXTRA_AXES], chosen[own])
        return np.maximum(squares[own] + unseen[:, count] - seen[own, count], 0)

    return np.concatenate(each(of_fold, folds(len(chosen), n // FOLDS)))


def folds(n: int, size: int) -> list[Ints]:
    """Random groups of at most `size` numbers below n, with `HELD_OUT` in all."""
    order = np.random.default_rng(0).permutation(n)[:HELD_OUT]
    return np.array_split(order, -(-len(order) // max(size, 1)))


def _in_own_span(rows: Floats) -> Floats:
    """n columns that give wide rows, once centred, the same inner products."""

    def products(columns: slice) -> Any:
        strip = rows[:, columns] - rows[:, columns].mean(axis=0)
        return strip @ strip.T

    gram = fold(products, np.add, spans(rows.shape[1], 4 * len(rows), least=256))
    gram.flat[:: len(gram) + 1] += 1e-14 * gram.trace() or 1
    return np.linalg.cholesky(gram)


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the columns, padded with zeros. QR would take most of the time."""
    columns = columns / np.linalg.norm(columns, axis=0).clip(1e-300)
    values, turn = np.linalg.eigh(columns.T @ columns)
    return columns @ (turn / np.sqrt(np.where(values > 1e-12, values, np.inf)))


def _residuals(
    rows: Any, kept: Any, scores: Floats, chosen: Ints, steps: int = STEPS
) -> Floats:
    """The chosen rows' squared distances from the kept rows' first 0, 1, 2, … axes."""
    mean = kept @ rows / kept.sum()
    scores = scores - scores[kept].mean(axis=0)
    for _ in range(steps):
        axes = _orthonormal(rows.T @ _orthonormal(scores * kept[:, None]))
        scores = rows @ axes - mean @ axes
    turn = np.linalg.eigh(scores[kept].T @ scores[kept])[1][:, ::-1]
    own = rows[chosen]
    whole = (own * own).sum(axis=1) - 2 * (own @ mean) + mean @ mean
    explained = np.cumsum((scores[chosen] @ turn) ** 2, axis=1)
    return whole[:, None] - np.pad(explained, ((0, 0), (1, 0)))

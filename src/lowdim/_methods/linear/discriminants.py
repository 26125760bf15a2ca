"""Fisher's discriminants: the solutions of S_b·w = λ·S_w·w.

Columns are first given unit variance, so that neither the test for a singular S_w
nor the shrinkage that mends it depends on their units.
"""

import operator
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import of_matrix, signs
from lowdim._core.numerics.rounding import ROUNDING, without_rounding
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._methods.base.calibration import FEWEST_PROBES, probes
from lowdim._methods.linear.moments import Moments, moments
from lowdim._methods.linear.scatter import of_wide
from lowdim._methods.linear.validation import NO_SPREAD, validated_share

Shrinkage = Literal["auto"] | float

# A column is collinear if the others leave less than this share of its variance.
SINGULAR = 1e-10

# NumPy has no triangular solver, so substitution takes this many rows at a time.
STRIP_ROWS = 48


class Discriminants(NamedTuple):
    """Scores are (x − mean) @ directions.T, and `patterns` regress x on them.

    `left_out` has the scores that the probe rows would get, each from a fit without it.
    """

    mean: Floats
    directions: Floats
    patterns: Floats
    shares: Floats
    left_out: Floats


class _Within(NamedTuple):
    """S_w, perhaps written in a subspace of its d columns, outside which it is 0.

    `fourths` makes a pass for Σ|t|⁴, over the rows' deviations t from their classes.
    `deviations` are those of the probe rows, and `codes` their classes.
    """

    matrix: Floats
    d: int
    classes: Moments
    fourths: Callable[[], float]
    deviations: Floats
    codes: Ints

    @property
    def freedom(self) -> int:
        return int(self.classes.counts.sum()) - len(self.classes.counts)


def discriminants(
    table: Table, codes: Ints, p: int, shrinkage: Shrinkage
) -> Discriminants:
    """The leading p, scaled to unit variance within classes. Any it lacks are zero."""
    wide = table.in_memory and table.n < table.d
    side = table.n if wide else table.d
    require_memory(
        48 * side**2, f"A scatter matrix of side {side:,}", "Reduce X with pca first."
    )
    found = (_of_wide if wide else _of_tall)(table, codes, p, shrinkage)
    directions, patterns, shares, left_out = (
        np.concatenate([part, np.zeros((p - len(part), *part.shape[1:]))])
        for part in (found.directions, found.patterns, found.shares, found.left_out.T)
    )
    flips = signs(directions)[:, None]
    return Discriminants(
        found.mean, directions * flips, patterns * flips, shares, (left_out * flips).T
    )


def _of_tall(table: Table, codes: Ints, p: int, shrinkage: Shrinkage) -> Discriminants:
    summary = moments(table, codes, products=True)
    assert summary.products is not None
    mean, between = summary.between()
    squares = summary.squares + np.sum(between**2, axis=0)
    sizes = np.sqrt(without_rounding(squares, mean, table.n, table.dtype))
    varied = np.flatnonzero(sizes)
    sizes = sizes[varied]
    within = summary.products[varied][:, varied] / sizes
    within /= sizes[:, None]
    weights = np.zeros(table.d)
    weights[varied] = 1 / sizes
    fourths, at = (
        _fourths(table, codes, summary, weights),
        probes(table.n, FEWEST_PROBES),
    )
    deviations = (table.take(at) - summary.means[codes[at]])[:, varied] / sizes
    found, regressions, shares, left_out = _solve(
        _Within(within, len(varied), summary, fourths, deviations, codes[at]),
        between[:, varied] / sizes,
        p,
        shrinkage,
    )
    directions, patterns = np.zeros((2, len(found), table.d))
    directions[:, varied], patterns[:, varied] = found / sizes, regressions * sizes
    return Discriminants(mean, directions, patterns, shares, left_out)


def _of_wide(table: Table, codes: Ints, p: int, shrinkage: Shrinkage) -> Discriminants:
    """The solutions lie in the span of the rows, so solve on principal scores."""
    scatter = of_wide(table, center=True)
    sizes = np.sqrt(
        without_rounding(scatter.squares, scatter.mean, table.n, table.dtype)
    )
    weights = 1 / np.where(sizes > 0, sizes, np.inf)
    gram = scatter.gram(weights)
    assert isinstance(gram, np.ndarray)
    values, vectors = of_matrix(gram, table.n)
    kept, at = values > ROUNDING * values[0], probes(table.n, FEWEST_PROBES)
    if not kept.any():
        nothing = np.empty((0, table.d))
        return Discriminants(
            scatter.mean, nothing, nothing, np.empty(0), np.empty((len(at), 0))
        )
    roots, vectors = np.sqrt(values[kept])[:, None], vectors[kept]
    scores = Table((vectors * roots).T)
    summary = moments(scores, codes, products=True)
    assert summary.products is not None
    d = int(np.count_nonzero(sizes))
    fourths = _fourths(scores, codes, summary, np.ones(scores.d))
    deviations = scores.take(at) - summary.means[codes[at]]
    within = _Within(summary.products, d, summary, fourths, deviations, codes[at])
    if shrinkage == "auto" and d > within.freedom:
        shrinkage = validated_share(
            scores.values,
            codes,
            summary.means,
            within.matrix,
            d,
            _estimated_share(within),
        )
    found, regressions, shares, left_out = _solve(
        within, summary.between()[1], p, shrinkage
    )
    both = scatter.loadings(np.vstack([found, regressions]) @ (vectors / roots))
    directions, patterns = np.split(both, 2)
    return Discriminants(
        scatter.mean, directions * weights * weights, patterns, shares, left_out
    )


def _fourths(
    table: Table, codes: Ints, summary: Moments, weights: Floats
) -> Callable[[], float]:
    means = summary.means

    def of_block(block: Floats, rows: slice) -> float:
        deviations = means[codes[rows]]
        deviations -= block
        deviations *= weights
        return np.sum(np.einsum("ij,ij->i", deviations, deviations) ** 2)

    return lambda: table.reduce(of_block, operator.add, cost=16 * table.d)


def _solve(
    within: _Within, between: Floats, p: int, shrinkage: Shrinkage
) -> tuple[Floats, Floats, Floats, Floats]:
    """With S_w = LLᵀ and S_b = BᵀB, w is L⁻ᵀ times a left singular vector of L⁻¹Bᵀ."""
    if within.d == 0:
        return np.empty((0, 0)), np.empty((0, 0)), np.empty(0), within.deviations
    lower, share = _regular_factor(within, shrinkage)
    whitened = _substitute(lower, between.T)
    turns, roots, _ = np.linalg.svd(whitened, full_matrices=False)
    found = _substitute(lower.T[::-1, ::-1], turns[::-1, :p])[::-1].T
    found *= np.sqrt(within.freedom)
    covariances = found @ within.matrix + (found @ between.T) @ between
    patterns = np.linalg.solve(covariances @ found.T, covariances)
    shares = roots[:p] ** 2 / (np.sum(roots**2) or 1)

    # Leaving a row out takes it from its class's mean and from S_w. Sherman and
    # Morrison's formula then gives its scores, for the same scores of the classes.
    sizes = within.classes.counts[within.codes, None]
    growth = sizes / np.maximum(sizes - 1, 1)
    centres = (between @ found.T)[within.codes] / np.sqrt(sizes)
    leverage = growth * np.sum(_substitute(lower, within.deviations.T) ** 2, 0)[:, None]
    offsets = within.deviations @ found.T
    offsets -= leverage * centres / np.where(shares > ROUNDING, roots[:p] ** 2, np.inf)
    offsets *= growth / np.maximum(1 - (1 - share) * leverage, 0.01)
    return found, patterns, shares, centres + offsets


def _substitute(lower: Floats, right: Floats) -> Floats:
    """lower⁻¹·right, a strip of rows at a time.

    SciPy's triangular solver runs on a second copy of BLAS, whose threads wait for
    NumPy's to fall idle. On a small table that takes longer than the whole fit.
    """
    solution = np.empty(right.shape)
    for at in range(0, len(lower), STRIP_ROWS):
        rows = slice(at, at + STRIP_ROWS)
        rest = right[rows] - np.ascontiguousarray(lower[rows, :at]) @ solution[:at]
        solution[rows] = np.linalg.solve(lower[rows, rows], rest)
    return solution


def _regular_factor(within: _Within, shrinkage: Shrinkage) -> tuple[Floats, float]:
    """The Cholesky factor of (1 − s)·S_w + s·(its mean eigenvalue)·I, and s."""
    matrix, d = within.matrix, within.d
    if shrinkage in ("auto", 0) and d <= min(within.freedom, len(matrix)):
        lower = _cholesky(matrix)
        if lower is not None and np.all(
            lower.diagonal() ** 2 > SINGULAR * matrix.diagonal()
        ):
            return lower, 0.0
    share = _estimated_share(within) if shrinkage == "auto" else shrinkage
    level = np.trace(matrix) / d
    shrunk = (1 - share) * matrix
    # If no class has any spread, shrink towards the columns' total variance.
    shrunk.flat[:: len(matrix) + 1] += share * (level if level > NO_SPREAD else 1)
    lower = _cholesky(shrunk) if share else None
    if lower is None:
        raise ValueError(
            "The scatter within classes is singular: X has too few rows, or columns "
            "that others or the labels determine. Raise shrinkage, or use 'auto'."
        )
    return lower, share


def _cholesky(matrix: Floats) -> Floats | None:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None


def _estimated_share(within: _Within) -> float:
    """Ledoit and Wolf's: the sampling error of S_w over its distance from the target.

    The error is floored near that of Gaussian rows, so that the share is never 0.
    """
    trace, squares = np.trace(within.matrix), np.vdot(within.matrix, within.matrix)
    n = within.classes.counts.sum()
    error = max(within.fourths() - squares / n, trace**2 / n)
    distance = squares - trace**2 / within.d
    return 1.0 if distance <= error else float(error / distance)

"""Fisher's discriminants: the solutions of S_b·w = λ·S_w·w.

Columns are first given unit variance, so that neither the test for a singular S_w
nor the shrinkage that mends it depends on their units.
"""

from typing import Literal, NamedTuple

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.table import Table
from lowdim._core.types import Floats, Ints
from lowdim._solvers.eigen import of_matrix, signs
from lowdim._solvers.moments import moments
from lowdim._solvers.scatter import of_wide

Shrinkage = Literal["auto"] | float

# A column with less than this share of its spread unexplained by others is theirs.
SINGULAR = 1e-10


class Discriminants(NamedTuple):
    """Scores are (x − mean) @ directions.T, and `patterns` regress x on them."""

    mean: Floats
    directions: Floats
    patterns: Floats
    shares: Floats


def discriminants(
    table: Table, codes: Ints, p: int, shrinkage: Shrinkage
) -> Discriminants:
    """The leading p, scaled to unit variance within classes. Any it lacks are zero."""
    wide = table.in_memory and table.n < table.d
    side = table.n if wide else table.d
    require_memory(
        48 * side**2, f"A scatter matrix of side {side:,}", "Reduce X with pca first."
    )
    mean, *parts = (_of_wide if wide else _of_tall)(table, codes, p, shrinkage)
    directions, patterns, shares = (
        np.concatenate([part, np.zeros((p - len(part), *part.shape[1:]))])
        for part in parts
    )
    flips = signs(directions)[:, None]
    return Discriminants(mean, directions * flips, patterns * flips, shares)


def _of_tall(table: Table, codes: Ints, p: int, shrinkage: Shrinkage) -> Discriminants:
    summary = moments(table, codes, products=True)
    assert summary.products is not None
    mean, between = summary.between()
    sizes = np.sqrt(summary.squares + np.sum(between**2, axis=0))
    varied = np.flatnonzero(sizes)
    sizes = sizes[varied]
    within = summary.products[varied][:, varied] / sizes
    within /= sizes[:, None]
    found, regressions, shares = _solve(
        within, between[:, varied] / sizes, table.n, len(varied), p, shrinkage
    )
    directions, patterns = np.zeros((2, len(found), table.d))
    directions[:, varied], patterns[:, varied] = found / sizes, regressions * sizes
    return Discriminants(mean, directions, patterns, shares)


def _of_wide(table: Table, codes: Ints, p: int, shrinkage: Shrinkage) -> Discriminants:
    """The solutions lie in the span of the rows, so solve on principal scores."""
    scatter = of_wide(table, center=True)
    sizes = np.sqrt(scatter.squares)
    weights = 1 / np.where(sizes > 0, sizes, np.inf)
    gram = scatter.gram(weights)
    assert isinstance(gram, np.ndarray)
    values, vectors = of_matrix(gram, table.n)
    kept = values > 1e-13 * values[0]
    if not kept.any():
        nothing = np.empty((0, table.d))
        return Discriminants(scatter.mean, nothing, nothing, np.empty(0))
    roots, vectors = np.sqrt(values[kept])[:, None], vectors[kept]
    summary = moments(Table((vectors * roots).T), codes, products=True)
    assert summary.products is not None
    d = int(np.count_nonzero(sizes))
    found, regressions, shares = _solve(
        summary.products, summary.between()[1], table.n, d, p, shrinkage
    )
    both = scatter.loadings(np.vstack([found, regressions]) @ (vectors / roots))
    directions, patterns = np.split(both, 2)
    return Discriminants(scatter.mean, directions * weights * weights, patterns, shares)


def _solve(
    within: Floats, between: Floats, n: int, d: int, p: int, shrinkage: Shrinkage
) -> tuple[Floats, Floats, Floats]:
    """With S_w = LLᵀ and S_b = BᵀB, w is L⁻ᵀ times a left singular vector of L⁻¹Bᵀ.

    `within` may be written in a subspace of the d columns, outside which it is 0.
    """
    from scipy.linalg import solve_triangular

    if d == 0:
        return np.empty((0, 0)), np.empty((0, 0)), np.empty(0)
    freedom = n - len(between)
    lower = _regular_factor(within, freedom, d, shrinkage)
    whitened = solve_triangular(lower, between.T, lower=True, check_finite=False)
    turns, roots, _ = np.linalg.svd(whitened, full_matrices=False)
    found = solve_triangular(lower.T, turns[:, :p], check_finite=False).T
    found *= np.sqrt(freedom)
    covariances = found @ within + (found @ between.T) @ between
    patterns = np.linalg.solve(covariances @ found.T, covariances)
    return found, patterns, roots[:p] ** 2 / (np.sum(roots**2) or 1)


def _regular_factor(
    within: Floats, freedom: int, d: int, shrinkage: Shrinkage
) -> Floats:
    """The Cholesky factor of (1 − s)·S_w + s·(its mean eigenvalue)·I."""
    if shrinkage in ("auto", 0) and d <= min(freedom, len(within)):
        lower = _cholesky(within)
        if lower is not None and np.all(
            lower.diagonal() ** 2 > SINGULAR * within.diagonal()
        ):
            return lower
    share = _oracle_share(within, freedom, d) if shrinkage == "auto" else shrinkage
    level = np.trace(within) / d
    shrunk = (1 - share) * within
    # If each class is a single point, the spread of the columns stands in.
    shrunk.flat[:: len(within) + 1] += share * (level if level > 1e-20 else 1)
    lower = _cholesky(shrunk) if share else None
    if lower is None:
        raise ValueError(
            "The scatter within classes is singular: X has too few rows, or columns "
            "that others or the labels determine. Raise shrinkage, or use 'auto'."
        )
    return lower


def _cholesky(matrix: Floats) -> Floats | None:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None


def _oracle_share(within: Floats, freedom: int, d: int) -> float:
    """Oracle approximating shrinkage, which needs no second pass over the rows."""
    trace, squares = np.trace(within), np.vdot(within, within)
    excess = (freedom + 1) * (squares - trace**2 / d)
    return 1.0 if excess <= squares + trace**2 else float((squares + trace**2) / excess)

"""The principal axes of a table.

An eigensolver's error is a share of the largest eigenvalue, so a column in
nanoseconds would drown one in metres. Axes are therefore found in rounds. A round
keeps the axes that stand clear of its error, and subtracts them. The columns that
they explain in full then leave, and take their rounding errors with them. Most
tables need one round.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.eigen import Operator, leading_eigenpairs, of_matrix, signs
from lowdim._core.numerics.rounding import without_rounding
from lowdim._core.types import Floats
from lowdim._data.options import check_count
from lowdim._data.table import Table
from lowdim._methods.linear.scatter import (
    ByColumns,
    ByRows,
    Scatter,
    reflected,
    scatter_of,
)

# Shares of a sum of squares: what a round resolves well, and what is only rounding.
CLEAR = 1e-7
ROUNDING = 1e-13

# Given weights for the columns, a count and a tolerance, this finds leading axes of
# what earlier rounds left. Each row of its answer is an axis times the root of its
# sum of squares. The weighted columns' squares add up to 1.
Round = Callable[[Floats, int, float], Floats]


class Axes(NamedTuple):
    """`components` are orthonormal rows, and `variances` have the divisor N − 1.

    They describe the rows (x − mean) / scale, as do `column_variances`.
    """

    components: Floats
    variances: Floats
    column_variances: Floats
    mean: Floats
    scale: Floats

    @property
    def total_variance(self) -> float:
        return float(self.column_variances.sum())


def check_axis_count(p: object, table: Table) -> int:
    why = f"X has {table.n} rows and {table.d} columns"
    return check_count("p", p, most=min(table.n, table.d), why=why)


def principal_axes(
    table: Table, p: int, *, center: bool = True, scale: bool = False
) -> Axes:
    """The first min(p, N, d) axes. Variances beyond the rank are exactly 0."""
    p = min(p, table.n, table.d)
    return axes_of(table, scatter_of(table, p, center, scale), p, scale)


def axes_explaining(table: Table, share: float, *, center: bool, scale: bool) -> Axes:
    """The fewest axes that hold this share of the variance."""
    most = min(table.n, table.d)
    p = most if most <= 256 else 32
    scatter = scatter_of(table, p, center, scale)
    while True:
        axes = axes_of(table, scatter, p, scale)
        wanted = share * axes.total_variance * (1 - ROUNDING)
        count = int(np.searchsorted(np.cumsum(axes.variances), wanted)) + 1
        if count <= p or p == most or axes.variances[-1] == 0:
            count = min(count, max(1, int(np.count_nonzero(axes.variances))))
            return axes._replace(
                components=axes.components[:count].copy(),
                variances=axes.variances[:count],
            )
        p = min(4 * p, most)
        if table.is_sparse or (
            isinstance(scatter, ByColumns) and scatter.matrix is None
        ):
            scatter = scatter_of(table, p, center, scale)


def axes_of(table: Table, scatter: Scatter, p: int, scale: bool) -> Axes:
    """The first p axes of a scatter of the table's rows, which may be weighted."""
    divisor = max(table.n - 1, 1)
    units, squares = np.ones(table.d), scatter.squares
    if scale:
        squares = without_rounding(squares, scatter.mean, table.n, table.dtype)
        units = np.where(squares > 0, np.sqrt(squares / divisor), 1.0)
    squares = squares / units**2
    coarseness = table.n * (np.finfo(table.dtype).eps * scatter.mean / units) ** 2
    noise = ROUNDING * squares + np.minimum(coarseness, CLEAR * squares)

    next_round = _rounds(scatter, table.n)
    found, left = np.empty((0, table.d)), squares
    while len(found) < p and np.any(left > noise):
        live = (squares > 0) & (squares <= squares[left > noise].max())
        total = squares[live].sum()
        tol = min(1e-9 * total / left[left > noise].sum(), 1e-2)
        size = np.sqrt(total)
        new = size * next_round(live / (units * size), p - len(found), tol)
        if not len(new):
            break
        found, left = np.vstack([found, new]), left - np.einsum("kj,kj->j", new, new)

    sums = np.einsum("kj,kj->k", found, found)
    components = _completed(found / np.sqrt(sums)[:, None], p)
    if isinstance(scatter, ByColumns) and scatter.mirror is not None:
        assert scatter.matrix is not None
        components = reflected(components, scatter.mirror)
        matrix = reflected(reflected(scatter.matrix, scatter.mirror).T, scatter.mirror)
        squares = np.maximum(matrix.diagonal(), 0)
    variances = np.zeros(p)
    variances[: len(sums)] = np.minimum.accumulate(sums) / divisor
    components *= signs(components)[:, None]
    return Axes(components, variances, squares / divisor, scatter.mean, units)


def _rounds(scatter: Scatter, n: int) -> Round:
    if isinstance(scatter, ByRows):
        return _rounds_by_rows(scatter, n)
    assert isinstance(scatter, ByColumns)
    return _rounds_by_columns(scatter)


def _rounds_by_columns(scatter: ByColumns) -> Round:
    taken = np.empty((0, len(scatter.mean)))

    def next_round(weights: Floats, count: int, tol: float) -> Floats:
        nonlocal taken
        known = taken * weights

        def times(v: Floats) -> Floats:
            return scatter.times(v * weights) * weights - (v @ known.T) @ known

        if scatter.matrix is None:
            vectors = _clear(*leading_eigenpairs(times, len(weights), count, tol))
        else:
            matrix = scatter.matrix * weights
            matrix *= weights[:, None]
            if len(known):
                matrix -= known.T @ known
            vectors = _clear(*of_matrix(matrix, count, tol))
        # One more product makes each entry accurate in its own column's units.
        images = times(vectors)
        new = _divided(images, images @ vectors.T)
        taken = np.vstack([taken, new / np.where(weights > 0, weights, 1)])
        return new

    return next_round


def _rounds_by_rows(scatter: ByRows, n: int) -> Round:
    taken = np.empty((0, n))

    def rest(u: Floats) -> Floats:
        return u - (u @ taken.T) @ taken if len(taken) else u

    def deflated(times: Operator) -> Operator:
        return lambda u: rest(times(rest(u)))

    def next_round(weights: Floats, count: int, tol: float) -> Floats:
        nonlocal taken
        gram = scatter.gram(weights)
        if isinstance(gram, np.ndarray):
            pairs = of_matrix(rest(rest(gram).T), count, tol)
        else:
            pairs = leading_eigenpairs(deflated(gram), n, count, tol)
        scores = rest(_clear(*pairs))
        taken = np.vstack([taken, scores])
        return scatter.loadings(scores) * weights

    return next_round


def _clear(values: Floats, vectors: Floats) -> Floats:
    """The eigenvectors that a round resolves: at least one, unless all is noise."""
    return vectors[values > max(min(CLEAR, values[0] / 100), ROUNDING / 10)]


def _divided(rows: Floats, products: Floats) -> Floats:
    """L⁻¹·rows, where LLᵀ = products: Gram-Schmidt under that inner product."""
    return np.linalg.inv(np.linalg.cholesky(products)) @ rows


def _completed(axes: Floats, p: int) -> Floats:
    """p orthonormal rows: these nearly orthonormal ones, and then arbitrary others."""
    axes = _divided(axes, axes @ axes.T)
    if len(axes) == p:
        return axes
    others = np.random.default_rng(0).standard_normal((p - len(axes), axes.shape[1]))
    for _ in range(2):
        others = np.linalg.qr((others - (others @ axes.T) @ axes).T)[0].T
    return np.vstack([axes, others])

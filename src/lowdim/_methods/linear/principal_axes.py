"""The principal axes of a table.

An eigensolver's error is a share of the largest eigenvalue, so a column in
nanoseconds would drown one in metres. Axes are therefore found in rounds. A round
keeps the axes that stand clear of its error, and subtracts them. The columns that
they explain in full then leave, and take their rounding errors with them. Most
tables need one round.

A float32 table is first tried in float32, which is twice as quick. That result is
checked in float64, and kept only if its variances are good to five digits.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.eigen import (
    Operator,
    is_small,
    leading_eigenpairs,
    of_matrix,
    orthonormal,
    signs,
    times_matrix,
)
from lowdim._core.numerics.products import inner, mixed
from lowdim._core.numerics.rounding import ROUNDING, without_rounding
from lowdim._core.types import Floats
from lowdim._data.options import check_count
from lowdim._data.table import Table
from lowdim._methods.linear.scatter import (
    ByColumns,
    ByRows,
    Scatter,
    is_formed,
    reflected,
    scatter_in_float32,
    scatter_of,
)

# One round of the solver resolves the eigenvalues down to this share of the total.
# Smaller ones are found in a later round, after deflation.
CLEAR = 1e-7

# An eigenvalue's error is about the square of this residual, over its gap.
FLOAT32_TOL = 1e-4

# Products in float32 err by about 1e-7 of the columns' variances. An axis that has at
# least this share of its own columns' variance is then accurate.
LEAST_SHARE = 0.05

# With fewer multiplications than this, float32 would save only milliseconds.
MANY_PRODUCTS = 2**30

# A search for the number of axes starts with this many, and asks for more if need be.
FIRST_AXES = 16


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
    return axis_finder(table, center=center, scale=scale)(min(p, table.n, table.d))


def axis_finder(table: Table, *, center: bool, scale: bool) -> Callable[[int], Axes]:
    """A function from p to the first p axes, which keeps its sums for the next call."""
    exact = functools.cache(lambda formed: scatter_of(table, formed, center, scale))
    rough = functools.cache(lambda: scatter_in_float32(table, center))
    n, d = table.n, table.d
    suits_float32 = (
        table.dtype is np.float32
        and table.in_memory
        and not table.is_sparse
        and 64 < d <= n
        and n * d * d >= MANY_PRODUCTS
    )

    def find(p: int) -> Axes:
        formed = is_formed(table, p)
        if formed and suits_float32 and 2 * p <= d and rough().fits_float32:
            axes = axes_of(table, rough(), p, scale)
            of_columns = axes.components**2 @ axes.column_variances
            if np.all(axes.variances > LEAST_SHARE * of_columns):
                return axes
        return axes_of(table, exact(formed), p, scale)

    return find


def axes_explaining(find: Callable[[int], Axes], share: float, table: Table) -> Axes:
    """The fewest axes that hold this share of the variance. `find` gives p axes."""
    p, most = FIRST_AXES, min(table.n, table.d)
    while True:
        axes = find(min(p, most))
        wanted = share * axes.total_variance * (1 - ROUNDING)
        count = int(np.searchsorted(np.cumsum(axes.variances), wanted)) + 1
        if count <= p or p >= most or axes.variances[-1] == 0:
            count = min(count, max(1, int(np.count_nonzero(axes.variances))))
            return axes._replace(
                components=axes.components[:count].copy(),
                variances=axes.variances[:count],
            )
        p *= 4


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

    rounds = _Rounds(scatter, table)
    found: Floats = np.empty((0, table.d))
    left = squares
    while len(found) < p and np.any(left > noise):
        live = (squares > 0) & (squares <= squares[left > noise].max())
        total = squares[live].sum()
        tol = min(1e-9 * total / left[left > noise].sum(), 1e-2)
        size = np.sqrt(total)
        new = rounds.next(
            live / (units * size), found * live / size, p - len(found), tol
        )
        if not len(new):
            break
        new *= size
        found = np.vstack([found, new]) if len(found) else new
        left = left - np.einsum("kj,kj->j", new, new)

    components, sums = _completed(found, p)
    if isinstance(scatter, ByColumns) and scatter.mirror is not None:
        components = reflected(components, scatter.mirror)
        matrix = np.asarray(scatter.gram(np.ones(table.d)))
        matrix = reflected(reflected(matrix, scatter.mirror).T, scatter.mirror)
        squares = np.maximum(matrix.diagonal(), 0)
    variances = np.zeros(p)
    variances[: len(sums)] = np.minimum.accumulate(sums) / divisor
    components *= signs(components)[:, None]
    return Axes(components, variances, squares / divisor, scatter.mean, units)


class _Rounds:
    """Finds the leading axes of what earlier rounds left."""

    def __init__(self, scatter: Scatter, table: Table) -> None:
        self._scatter = scatter
        self._scores = np.empty((0, table.n))  # Those found so far, if by rows.
        self._tries_float32 = (
            table.dtype is np.float32 and table.in_memory and scatter.fits_float32
        )

    def next(self, factors: Floats, known: Floats, count: int, tol: float) -> Floats:
        """Up to `count` axes, each times the root of its sum of squares.

        With the columns times their `factors`, the table's squares add up to 1.
        `known` has the earlier answers on that scale.
        """
        gram = self._scatter.gram(factors)
        if isinstance(self._scatter, ByRows):
            gram = self._without_scores(gram) if len(known) else gram
            n = self._scores.shape[1]
            scores = self._rest(self._solved(gram, n, count, tol)[0])
            self._scores = np.vstack([self._scores, scores])
            new = self._scatter.loadings(scores)
            new *= factors
            return new
        gram = _without_axes(gram, known) if len(known) else gram
        vectors, images = self._solved(gram, len(factors), count, tol)
        # That last product makes each entry accurate in its own column's units.
        return mixed(_inverse_root(inner(images, vectors)), images, out=images)

    def _solved(
        self, gram: Floats | Operator, n: int, count: int, tol: float
    ) -> tuple[Floats, Floats]:
        """The eigenvectors that stand clear of the error, and their images."""
        times = gram if callable(gram) else times_matrix(gram)
        width = self._scatter.width
        if self._tries_float32 and (callable(gram) or not is_small(n, count)):
            self._tries_float32 = False
            values, vectors = leading_eigenpairs(
                times, n, count, FLOAT32_TOL, width=width, dtype=np.float32
            )
            images = times(vectors := vectors.astype(np.float64))
            if values[-1] > CLEAR and all(map(_is_eigenpair, values, vectors, images)):
                return vectors, images
        if callable(gram):
            values, vectors = leading_eigenpairs(gram, n, count, tol, width=width)
        else:
            values, vectors = of_matrix(gram, count, tol)
        # At least one is kept, unless all is noise.
        least = max(min(CLEAR, values[0] / 100), ROUNDING / 10)
        vectors = vectors[: np.count_nonzero(values > least)]
        return vectors, times(vectors)

    def _rest(self, u: Floats) -> Floats:
        return u - (u @ self._scores.T) @ self._scores if len(self._scores) else u

    def _without_scores(self, gram: Floats | Operator) -> Floats | Operator:
        if callable(gram):
            return lambda u: self._rest(gram(self._rest(u)))
        return self._rest(self._rest(gram).T)


def _is_eigenpair(value: float, vector: Floats, image: Floats) -> bool:
    return bool(np.linalg.norm(image - value * vector) <= 2 * FLOAT32_TOL * value)


def _without_axes(gram: Floats | Operator, known: Floats) -> Floats | Operator:
    if callable(gram):
        return lambda v: gram(v) - (v @ known.T) @ known
    return gram - known.T @ known


def _inverse_root(products: Floats) -> Floats:
    """L⁻¹, where LLᵀ = products. It is Gram-Schmidt under that inner product."""
    return np.linalg.inv(np.linalg.cholesky(products))


def _completed(axes: Floats, p: int) -> tuple[Floats, Floats]:
    """p orthonormal rows: these nearly orthogonal ones, and then arbitrary others.

    Also the squared lengths that they had. They are overwritten.
    """
    products = inner(axes, axes)
    lengths = np.sqrt(sums := products.diagonal())
    mixed(
        _inverse_root(products / np.outer(lengths, lengths)) / lengths, axes, out=axes
    )
    if len(axes) < p:
        others = np.random.default_rng(0).normal(size=(p - len(axes), axes.shape[1]))
        axes = np.vstack([axes, orthonormal(others, axes)[0]])
    return axes, sums

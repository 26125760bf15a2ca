"""The scatter AᵀA of a centred table A, in whichever form is cheapest to hold.

A tall table gives the d×d matrix itself, and a wide one the N×N matrix AAᵀ, which
has the same eigenvalues. If both are large, the table is only multiplied by vectors.
"""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import Operator
from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats
from lowdim._data.table import Table
from lowdim._methods.linear.moments import NUMBERS_A_GROUP, Moments, centred, moments

# Up to these sizes, forming the matrix costs less than Lanczos's passes would.
DENSE_SIDE = 4000
SPARSE_SIDE = 300


@dataclasses.dataclass(frozen=True)
class Scatter:
    """`mean` was subtracted from the rows, and `squares` is the diagonal of AᵀA."""

    mean: Floats
    squares: Floats


@dataclasses.dataclass(frozen=True)
class ByColumns(Scatter):
    """`times` takes V to V·AᵀA. `matrix` is AᵀA, if it was formed.

    With a `mirror`, the rows of A were reflected along that unit vector.
    """

    times: Operator
    matrix: Floats | None = None
    mirror: Floats | None = None


@dataclasses.dataclass(frozen=True)
class ByRows(Scatter):
    """`loadings` takes U to U·A, and `gram` takes column weights w to A·diag(w)²·Aᵀ."""

    loadings: Operator
    gram: Callable[[Floats], Floats | Operator]


def scatter_of(table: Table, p: int, center: bool, scale: bool) -> Scatter:
    """The form that suits finding p axes. `scale` says if columns will be weighted."""
    side = min(table.n, table.d) if table.in_memory else table.d
    formed = side <= max(SPARSE_SIDE if table.is_sparse else DENSE_SIDE, 12 * (p + 4))
    if formed:
        require_memory(
            40 * side**2, f"Finding {p:,} axes among {side:,}", "Ask for a lower p."
        )
    if table.is_sparse:
        table.require_columns(numbers_a_column(p))
        return _of_sparse(table, center, formed)
    if not formed:
        return _by_passes(table, center)
    may_mirror = not (center or scale) and table.d <= DENSE_SIDE
    if side == table.d or (may_mirror and _is_far_out(moments(table))):
        return _of_tall(table, center, may_mirror)
    return of_wide(table, center)


def numbers_a_column(p: int) -> int:
    """The sums, several copies of a block of p axes, and a model's padded weights."""
    return NUMBERS_A_GROUP + 8 * (p + 4)


def reflected(rows: Floats, mirror: Floats) -> Floats:
    return rows - np.outer(rows @ mirror, 2 * mirror)


def _is_far_out(summary: Moments) -> bool:
    return summary.counts[0] * np.sum(summary.means**2) > 1e4 * summary.squares.sum()


def _mean_and_squares(table: Table, center: bool) -> tuple[Floats, Floats]:
    summary = moments(table)
    mean = summary.means[0]
    if center:
        return mean, summary.squares
    return np.zeros(table.d), summary.squares + table.n * mean**2


def _of_tall(table: Table, center: bool, may_mirror: bool) -> ByColumns:
    summary = moments(table, products=True)
    mean, matrix, mirror = summary.means[0], summary.products, None
    assert matrix is not None
    if may_mirror and _is_far_out(summary):
        # Adding N·mean·meanᵀ would round the spread away. Reflected onto one column,
        # the mean touches a single entry.
        column, length = np.abs(mean).argmax(), np.linalg.norm(mean)
        mirror = mean.copy()
        mirror[column] += np.copysign(length, mean[column])
        mirror /= np.linalg.norm(mirror)
        matrix = reflected(reflected(matrix, mirror).T, mirror)
        matrix[column, column] += table.n * length**2
    elif not center:
        matrix += np.outer(table.n * mean, mean)
    squares = np.maximum(matrix.diagonal(), 0)
    mean = mean if center else np.zeros(table.d)
    return ByColumns(mean, squares, lambda v: v @ matrix, matrix, mirror)


def of_wide(table: Table, center: bool) -> ByRows:
    strips = spans(table.d, 4 * table.n, least=min(4 * table.n, 2048))
    mean, squares = _mean_and_squares(table, center)

    def strip(columns: slice) -> Floats:
        if not center:
            return np.array(table.values[:, columns], np.float64, order="C")
        return centred(Table(table.values[:, columns]).whole())

    def gram(weights: Floats) -> Floats:
        def of_strip(columns: slice) -> Floats:
            part = strip(columns)
            part *= weights[columns]
            return part @ part.T

        return fold(of_strip, operator.iadd, strips, "sums")

    def loadings(scores: Floats) -> Floats:
        return np.hstack(each(lambda c: scores @ strip(c), strips, "axes"))

    return ByRows(mean, squares, loadings, gram)


def _by_passes(table: Table, center: bool) -> ByColumns:
    mean, squares = _mean_and_squares(table, center)

    def times(vectors: Floats) -> Floats:
        def part(block: Floats, _: slice) -> Floats:
            block = block - mean
            return (vectors @ block.T) @ block

        return table.reduce(part, operator.add, cost=4 * table.d, least=64)

    return ByColumns(mean, squares, times)


def _of_sparse(table: Table, center: bool, formed: bool) -> Scatter:
    """A is X − 1·restᵀ, and the second term is applied to the products."""
    mean, squares = _mean_and_squares(table, center)
    X = table.whole().astype(np.float64, copy=False)
    # Only a column without zeros can have a mean that dwarfs its spread, and such
    # a column can be centred as it stands.
    full = np.bincount(X.indices, minlength=table.d) == table.n
    rest = np.where(full, 0, mean)
    if mean[full].any():
        X = _with_data(X, X.data - (mean - rest)[X.indices])

    def scores(vectors: Floats) -> Floats:
        return (X @ vectors.T - vectors @ rest).T

    def loadings(scores: Floats) -> Floats:
        return (X.T @ scores.T).T - np.outer(scores.sum(axis=1), rest)

    def gram(weights: Floats) -> Floats | Operator:
        if not formed:
            return lambda u: scores(loadings(u) * weights * weights)
        weighted = _with_data(X, X.data * weights[X.indices])
        matrix = (weighted @ weighted.T).toarray()
        if center:
            matrix -= matrix.mean(axis=0)
            matrix -= matrix.mean(axis=1, keepdims=True)
        return matrix

    if table.n < table.d:
        return ByRows(mean, squares, loadings, gram)
    if not formed:
        return ByColumns(mean, squares, lambda v: loadings(scores(v)))
    sums = X.sum(axis=0) * center
    matrix = (X.T @ X).toarray() - np.outer(sums / table.n, sums)
    return ByColumns(mean, squares, lambda v: v @ matrix, matrix)


def _with_data(X: Any, data: Floats) -> Any:
    return type(X)((data, X.indices, X.indptr), shape=X.shape)

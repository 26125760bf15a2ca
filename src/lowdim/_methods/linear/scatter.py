"""The scatter AᵀA of a centred table A, in whichever form is cheapest to hold.

A tall table gives the d×d matrix itself, and a wide one the N×N matrix AAᵀ, which
has the same eigenvalues. If both are large, the table is only multiplied by vectors.
"""

import dataclasses
import operator
from collections.abc import Callable

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import WIDTH, Operator
from lowdim._core.numerics.rounding import fits_float32
from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats
from lowdim._data.table import Table
from lowdim._methods.base.calibration import probes
from lowdim._methods.linear.centred_sparse import CentredSparse
from lowdim._methods.linear.moments import (
    NUMBERS_A_GROUP,
    Moments,
    centred,
    moments,
    products_about,
)

# Up to these sizes, forming the matrix costs less than Lanczos's passes would.
DENSE_SIDE = 4000
SPARSE_SIDE = 300


@dataclasses.dataclass(frozen=True)
class Scatter:
    """`mean` was subtracted from the rows, and `squares` is the diagonal of AᵀA.

    `gram` takes a factor for each column of A, and gives the scatter with those
    applied: a new matrix, or an operator that works in the precision of its vectors,
    and is best given `width` of them.
    """

    mean: Floats
    squares: Floats
    gram: Callable[[Floats], Floats | Operator]
    width: int | None = dataclasses.field(default=None, kw_only=True)

    @property
    def fits_float32(self) -> bool:
        return fits_float32(self.squares[self.squares != 0])


@dataclasses.dataclass(frozen=True)
class ByColumns(Scatter):
    """Its `gram` is AᵀA. With a `mirror`, A was reflected along that unit vector."""

    mirror: Floats | None = None

    @classmethod
    def of_matrix(
        cls, mean: Floats, matrix: Floats, mirror: Floats | None = None
    ) -> "ByColumns":
        def gram(factors: Floats) -> Floats:
            weighted = matrix * factors
            weighted *= factors[:, None]
            return weighted

        return cls(mean, np.maximum(matrix.diagonal(), 0), gram, mirror)


@dataclasses.dataclass(frozen=True)
class ByRows(Scatter):
    """Its `gram` is AAᵀ, and `loadings` takes U to U·A."""

    loadings: Operator


def is_formed(table: Table, p: int) -> bool:
    """Whether p axes are found sooner from the matrix than from products."""
    side = min(table.n, table.d) if table.in_memory else table.d
    formed = side <= max(SPARSE_SIDE if table.is_sparse else DENSE_SIDE, 6 * (p + 4))
    if formed:
        job = f"Finding {p:,} axes among {side:,}"
        require_memory(40 * side**2, job, "Ask for a lower p.")
    if table.is_sparse:
        table.require_columns(numbers_a_column(p))
    return formed


def scatter_of(table: Table, formed: bool, center: bool, scale: bool) -> Scatter:
    """`scale` says whether the columns will be standardised."""
    if table.is_sparse:
        return _of_sparse(table, center, formed)
    if not formed:
        return _by_passes(table, center)
    may_mirror = not (center or scale) and table.d <= DENSE_SIDE
    is_tall = table.d <= table.n or not table.in_memory
    if is_tall or (may_mirror and _is_far_out(moments(table))):
        return _of_tall(table, center, may_mirror)
    return of_wide(table, center)


def scatter_in_float32(table: Table, center: bool) -> ByColumns:
    """AᵀA of a tall, dense float32 table, with each block's products in float32."""
    # An origin near the mean keeps the digits that an offset would take.
    origin = table.take(probes(table.n, 128)).mean(axis=0, dtype=np.float64) * center
    origin = origin.astype(np.float32)
    with np.errstate(invalid="ignore"):  # After an overflow, it fails `fits_float32`.
        sums, matrix = products_about(table, origin)
        offset = sums / table.n * center
        matrix -= np.outer(table.n * offset, offset)
        return ByColumns.of_matrix(origin + offset, matrix)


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
        # Adding N·mean·meanᵀ to every entry would round the spread away. A Householder
        # reflection turns the mean onto one axis, so that it is added to one entry
        # alone.
        column, length = np.abs(mean).argmax(), np.linalg.norm(mean)
        mirror = mean.copy()
        mirror[column] += np.copysign(length, mean[column])
        mirror /= np.linalg.norm(mirror)
        matrix = reflected(reflected(matrix, mirror).T, mirror)
        matrix[column, column] += table.n * length**2
    elif not center:
        matrix += np.outer(table.n * mean, mean)
    return ByColumns.of_matrix(mean if center else np.zeros(table.d), matrix, mirror)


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

    return ByRows(mean, squares, gram, loadings)


def _by_passes(table: Table, center: bool) -> ByColumns:
    mean, squares = _mean_and_squares(table, center)

    def gram(factors: Floats) -> Operator:
        def times(vectors: Floats) -> Floats:
            origin, own = (x.astype(vectors.dtype) for x in (mean, factors))
            vectors = vectors * own

            def part(block: Floats, _: slice) -> Floats:
                block = block - origin
                return (vectors @ block.T) @ block

            return table.reduce(part, operator.add, cost=4 * table.d, least=64) * own

        return times

    # A pass over rows that are not in memory takes as long for many vectors as for few.
    return ByColumns(mean, squares, gram, width=None if table.in_memory else 2 * WIDTH)


def _of_sparse(table: Table, center: bool, formed: bool) -> Scatter:
    rows = CentredSparse(table.whole(), np.ones(table.n), center)
    if table.n < table.d:
        gram = rows.row_products if formed else rows.by_rows
        return ByRows(rows.mean, rows.squares, gram, rows.loadings, width=rows.width)
    if formed:
        scatter = ByColumns.of_matrix(rows.mean, rows.column_products())
        return dataclasses.replace(scatter, squares=rows.squares)
    return ByColumns(rows.mean, rows.squares, rows.by_columns, width=rows.width)

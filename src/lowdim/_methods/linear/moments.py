"""Means and sums of squares in one pass, right under any offset."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.alignment import aligned_zeros
from lowdim._core.numerics.csr import Csr
from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import fold
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._kernels.algebra import moments as kernel

# Up to this many columns, our kernel is quicker than BLAS in float64, and in float32.
NARROW, NARROW_FLOAT32 = 400, 800

# Summing and merging hold about this many numbers for each column of each group.
NUMBERS_A_GROUP = 16


class Moments(NamedTuple):
    """The size and mean of each group of rows, and the spread about those means.

    A mean is origin + offset, kept apart so that the difference of two loses
    nothing. `squares` has each column's sum of squared deviations, and `products`
    the d×d sums of their products, if those were asked for.
    """

    counts: Floats
    origins: Floats
    offsets: Floats
    squares: Floats
    products: Floats | None

    @property
    def means(self) -> Floats:
        return self.origins + self.offsets

    def between(self) -> tuple[Floats, Floats]:
        """The mean of all rows, and B such that BᵀB is the between-group scatter."""
        shifts = self.origins - self.origins[0]
        shifts += self.offsets
        shifts -= (centre := self.counts @ shifts / self.counts.sum())
        shifts *= np.sqrt(self.counts)[:, None]
        return self.origins[0] + centre, shifts


def moments(
    table: Table, groups: Ints | None = None, *, products: bool = False
) -> Moments:
    """The moments of a table whose rows are in the `groups` 0, 1, …, or all in one.

    Only a dense table gives `products`.
    """
    n_groups = 1 if groups is None else int(groups.max()) + 1
    table.require_columns(NUMBERS_A_GROUP * n_groups)
    if table.is_sparse:
        return _of_sparse(table.whole(), groups, n_groups)
    summarize = functools.partial(_of_block, groups, n_groups, products)
    # A block should be larger than the sums that it yields, yet fit in the cache.
    cost = table.d * (1 + products * table.d / 50)
    least = max(16 * min(n_groups, 256), products * min(16 * table.d, 3072))
    return table.reduce(summarize, _merge, cost=cost, least=least, stage="sums")


def products_about(table: Table, origin: Floats) -> tuple[Floats, Floats]:
    """Σt and Σt·tᵀ, for float32 rows t less an origin. Blocks add up in float64."""
    n, d = table.n, table.d

    def of_block(block: Floats, _: slice) -> tuple[Floats, Floats]:
        if d <= NARROW_FLOAT32:
            sums, products = np.zeros(d, np.float32), aligned_zeros((d, d), np.float32)
            kernel.products_about(products, block, origin, sums)
            return sums, products
        with np.errstate(over="ignore", invalid="ignore"):
            block = block - origin
            return block.sum(axis=0), block.T @ block

    def merge(totals: tuple[Floats, ...], parts: tuple[Floats, ...]) -> Any:
        totals = tuple(total.astype(np.float64, copy=False) for total in totals)
        with np.errstate(invalid="ignore"):
            return tuple(map(operator.iadd, totals, parts))

    # A block should be larger than its matrix of products. An even count of blocks
    # keeps two workers equally busy.
    least = math.ceil(n / (2 * math.ceil(n / 8192)))
    return table.reduce(of_block, merge, cost=d * d, least=least, stage="sums")


def centred(rows: Floats, groups: Ints | None = None) -> Floats:
    """The float64 deviations of a C-contiguous block from its groups' means."""
    codes = np.zeros(len(rows), np.intp) if groups is None else groups
    _, *means = _means(rows, codes, int(codes.max()) + 1)
    return _deviations(kernel.DEVIATIONS, len(rows), rows, codes, *means)


def _of_block(
    groups: Ints | None, n_groups: int, products: bool, block: Floats, rows: slice
) -> Moments:
    n, d = block.shape
    codes = np.zeros(n, np.intp) if groups is None else groups[rows]
    counts, origins, offsets = _means(block, codes, n_groups)
    if not products:
        squares = _deviations(kernel.SQUARES, 1, block, codes, origins, offsets)[0]
        return Moments(counts, origins, offsets, squares, None)
    if d <= NARROW:
        matrix = _deviations(kernel.PRODUCTS, d, block, codes, origins, offsets)
    else:
        deviations = _deviations(kernel.DEVIATIONS, n, block, codes, origins, offsets)
        matrix = deviations.T @ deviations
    return Moments(counts, origins, offsets, matrix.diagonal().copy(), matrix)


def _means(block: Floats, codes: Ints, n_groups: int) -> tuple[Floats, Floats, Floats]:
    counts = np.zeros(n_groups)
    origins, offsets = np.zeros((2, n_groups, block.shape[1]))
    kernel.group_means(counts, origins, offsets, block, codes)
    return counts, origins, offsets


def _deviations(kind: int, height: int, block: Floats, *grouping: Any) -> Floats:
    allocate = np.empty if kind == kernel.DEVIATIONS else np.zeros
    out = allocate((height, block.shape[1]))
    kernel.deviations(out, kind, block, *grouping)
    return out


def _of_sparse(rows: csr_array, groups: Ints | None, n_groups: int) -> Moments:
    """A group at a time, so that its sums stay in the cache."""
    n, d = rows.shape
    codes = np.zeros(n, np.intp) if groups is None else groups
    counts, (origins, offsets) = np.bincount(codes), np.zeros((2, n_groups, d))
    members = np.split(order_by_label(codes), np.cumsum(counts)[:-1])

    def of_group(at: int) -> Floats:
        own = Csr.of(rows if n_groups == 1 else rows[members[at]])
        origins[at], offsets[at], squares, _ = own.column_moments(np.ones(own.n), d)
        return squares

    squares = fold(of_group, operator.iadd, np.flatnonzero(counts).tolist(), "sums")
    return Moments(counts.astype(np.float64), origins, offsets, squares, None)


def _merge(a: Moments, b: Moments) -> Moments:
    """Chan's rule: a union has the spread of its parts, and that of their means."""
    counts = a.counts + b.counts
    origins = np.where(a.counts[:, None] > 0, a.origins, b.origins)
    shifts = (b.origins - origins) + (b.offsets - a.offsets)
    shares = (b.counts / np.maximum(counts, 1))[:, None]
    between = np.sqrt(a.counts[:, None] * shares) * shifts
    squares = a.squares + b.squares + np.einsum("gj,gj->j", between, between)
    products = None
    if a.products is not None and b.products is not None:
        products = between.T * between if len(counts) == 1 else between.T @ between
        products += a.products
        products += b.products
    return Moments(counts, origins, a.offsets + shares * shifts, squares, products)

"""Means and sums of squares in one pass, right under any offset."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.alignment import aligned_zeros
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
        shifts = (self.origins - self.origins[0]) + (self.offsets - self.offsets[0])
        centre = self.counts @ shifts / self.counts.sum()
        return self.means[0] + centre, np.sqrt(self.counts)[:, None] * (shifts - centre)


def moments(
    table: Table, groups: Ints | None = None, *, products: bool = False
) -> Moments:
    """The moments of a table whose rows are in the `groups` 0, 1, …, or all in one.

    Only a dense table gives `products`.
    """
    n_groups = 1 if groups is None else int(groups.max()) + 1
    table.require_columns(NUMBERS_A_GROUP * n_groups)
    summarize = functools.partial(_of_block, groups, n_groups, products)
    if table.is_sparse:
        stored = table.values.nnz / table.n + 1
        cost, least = 20 * stored, int(4 * n_groups * table.d / stored) + 1
    else:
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
    groups: Ints | None, n_groups: int, products: bool, block: Any, rows: slice
) -> Moments:
    n, d = block.shape
    codes = np.zeros(n, np.intp) if groups is None else groups[rows]
    if issparse(block):
        return _of_sparse(block, codes, n_groups)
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


def _of_sparse(block: Any, codes: Ints, n_groups: int) -> Moments:
    d = block.shape[1]
    cells = np.repeat(codes * d, np.diff(block.indptr)) + block.indices

    def sums(values: Floats | None) -> Any:
        return np.bincount(cells, values, n_groups * d).reshape(n_groups, d)

    counts = np.bincount(codes, minlength=n_groups).astype(np.float64)
    sizes, zeros = np.maximum(counts, 1)[:, None], counts[:, None] - sums(None)
    origins = sums(block.data) / sizes
    shifts = block.data - origins.ravel()[cells]
    offsets = (sums(shifts) - zeros * origins) / sizes
    shifts -= offsets.ravel()[cells]
    squares = sums(shifts**2) + zeros * (origins + offsets) ** 2
    return Moments(counts, origins, offsets, squares.sum(axis=0), None)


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

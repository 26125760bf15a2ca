"""Large products, on all workers and without a copy of the large factor."""

import functools
import itertools
import operator
from collections.abc import Sequence

import numpy as np

from lowdim._core.threads import each, fold, spans
from lowdim._core.types import Floats
from lowdim._kernels.algebra import gram, matrices

# The lower half of a symmetric matrix: blocks of its rows in order, each of which
# reaches at least to the diagonal entry of its last row.
Strips = Sequence[Floats]

# A whole number of the kernel's tiles.
STRIP_ROWS = 48
# The strips are shared among at most this many tasks, since each needs its own output.
MOST_GROUPS = 16


def inner(a: Floats, b: Floats) -> Floats:
    """a @ b.T, for a few long rows. It is quickest if `a` has fewer of them."""
    strips = _strips(a.shape[1], len(a), len(b))
    return fold(lambda at: b[:, at] @ a[:, at].T, operator.iadd, strips).T


def mixed(mixes: Floats, rows: Floats, out: Floats | None = None) -> Floats:
    """mixes @ rows, for long rows and in their precision. `out` may overlap them."""
    mixes = mixes.astype(rows.dtype, copy=False)
    out = np.empty((len(mixes), rows.shape[1]), rows.dtype) if out is None else out
    strips = _strips(rows.shape[1], *mixes.shape)
    each(lambda at: np.matmul(mixes, rows[:, at], out=out[:, at]), strips)
    return out


def subtract_mixed(target: Floats, mixes: Floats, rows: Floats) -> None:
    """target −= mixes @ rows."""

    def subtract(at: slice) -> None:
        target[:, at] -= mixes @ rows[:, at]

    each(subtract, _strips(rows.shape[1], *mixes.shape))


def _strips(length: int, a: int, b: int) -> list[slice]:
    """Runs of columns, in a product whose two other sides are a and b.

    They are short, since a solver waits for one such product after another.
    """
    return spans(length, a * b / 5 + 2 * (a + b), least=256)


def product(matrix: Floats, vectors: Floats, *, squared: bool) -> Floats:
    """matrix @ vectors.T in float64, with the matrix's entries squared if asked."""
    vectors = np.ascontiguousarray(vectors, matrix.dtype)
    out = np.empty((len(matrix), len(vectors)))
    blocks = spans(len(matrix), vectors.size * max(1, 4 / len(vectors)) / 2, 2)
    each(
        lambda rows: matrices.product(matrix[rows], vectors, squared, out[rows]), blocks
    )
    return out


def strips_of(matrix: Floats) -> Strips:
    """Views of a whole symmetric matrix."""
    height = STRIP_ROWS * max(2, len(matrix) // 1000)
    return [matrix[at : at + height] for at in range(0, len(matrix), height)]


def symmetric_product(strips: Strips, vectors: Floats, *, squared: bool) -> Floats:
    """vectors @ matrix in float64, with the matrix's entries squared if asked."""
    (b, m), dtype = vectors.shape, strips[0].dtype
    padded = np.zeros((b + -b % gram.VECTORS, m), dtype)
    padded[:b] = vectors
    stops = list(itertools.accumulate(map(len, strips)))

    def of_group(group: range) -> Floats:
        total = np.zeros(padded.shape)
        for at in group:
            gram.add_symmetric_product(strips[at], stops[at], padded, squared, total)
        return total[:b]

    count = min(max(m * m // 500_000, 1), MOST_GROUPS, len(strips))
    groups = [range(first, len(strips), count) for first in range(count)]
    return functools.reduce(np.add, each(of_group, groups[::-1]))

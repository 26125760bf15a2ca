"""The leading eigenpairs of a symmetric operator."""

import functools
from collections.abc import Callable

import numpy as np

from lowdim._core.numerics.products import inner, mixed, subtract_mixed
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Precision
from lowdim._core.warnings import ConvergenceWarning, warn

# Takes vectors as the rows of a (b, n) array, and returns their images likewise.
Operator = Callable[[Floats], Floats]

# The limit on steps, which only eigenvalues that are nearly tied come close to.
MAX_STEPS = 500

# A block of this many vectors is multiplied efficiently. A wider one needs more
# products in all, since it gives a polynomial of a lower degree for the same work.
WIDTH = 16


def leading_eigenpairs(
    operator: Operator,
    n: int,
    p: int,
    tol: float = 1e-9,
    *,
    width: int | None = None,
    dtype: Precision = np.float64,
) -> tuple[Floats, Floats]:
    """The p largest algebraic eigenvalues, descending, with eigenvectors as rows.

    Each has a residual of at most `tol` times its eigenvalue. The operator is given
    `width` vectors of `dtype` at a time.
    """
    width = width or min(4 * (p // 4 + 1), WIDTH)
    while n > 2 * (room := max(64, 2 * p + 10 * width)):
        values, vectors = _lanczos(operator, np.empty((room, n), dtype), p, tol, width)
        if not _may_lack_copies(values, _allowed(values, tol), width):
            return values, vectors
        width *= 4
    return _descending(operator(np.eye(n, dtype=dtype)), p)


def of_matrix(matrix: Floats, p: int, tol: float = 1e-9) -> tuple[Floats, Floats]:
    """As `leading_eigenpairs`, for a matrix at hand, which LAPACK may solve sooner."""
    if is_small(len(matrix), p):
        return _descending(matrix, p)
    return leading_eigenpairs(times_matrix(matrix), len(matrix), p, tol)


def is_small(n: int, p: int) -> bool:
    """Whether LAPACK finds all n eigenvectors sooner than Lanczos finds p."""
    return n <= 250 + 8 * p


def times_matrix(matrix: Floats) -> Operator:
    """A symmetric matrix as an operator, in the precision of the vectors."""
    cast = functools.cache(lambda dtype: matrix.astype(dtype, copy=False))
    return lambda vectors: mixed(vectors, cast(vectors.dtype))


def signs(rows: Floats) -> Floats:
    """±1 for each row, to make its entry of largest magnitude positive.

    Among entries that tie but for rounding, the first decides.
    """
    sizes = np.abs(rows)
    first = (sizes >= (1 - 1e-9) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(rows[np.arange(len(rows)), first] < 0, -1.0, 1.0)


def orthonormal(block: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows for what the block has outside an orthonormal basis.

    Also the length that each of its rows has there. Where it has nothing, any other
    direction fills in. The block is overwritten.
    """
    eps, outside = np.finfo(block.dtype).eps, []
    for attempt in range(8):
        inside = inner(block, basis)
        subtract_mixed(block, inside, basis)
        gram = inner(block, block).astype(np.float64)
        outside.append(np.sqrt(gram.diagonal()))
        lengths = np.hypot(outside[-1], np.linalg.norm(inside, axis=1))
        if (is_lost := outside[-1] <= eps * lengths).any():
            rng = np.random.default_rng([len(basis), attempt])
            block[is_lost] = rng.uniform(-1, 1, block[is_lost].shape)
            continue
        squares, axes = np.linalg.eigh(gram / np.outer(lengths, lengths))
        block = mixed((axes / np.sqrt(np.maximum(squares, eps))).T / lengths, block)
        if squares[0] > eps**0.2:  # Otherwise cancellation took too many digits.
            break
    return block, outside[0]


def _lanczos(
    operator: Operator, basis: Floats, p: int, tol: float, width: int
) -> tuple[Floats, Floats]:
    """Block Lanczos from a fixed start, with thick restarts (Wu and Simon, 2000).

    `basis` is the room for its vectors Q, and `projected` is the lower half of Q·A·Qᵀ.
    """
    room, n = basis.shape
    start = np.random.default_rng(0).random((width, n), basis.dtype) - 0.5
    block, projected = orthonormal(start, basis[:0])[0], np.zeros((room, room))
    steps, size, coupled, next_test = MAX_STEPS * -(-p // width), 0, 0, 0
    for step in range(steps):
        tick("eigenvectors", step)
        new, size = slice(size, size + width), size + width
        basis[new] = block
        # But for rounding, the images lie in the span of the last two blocks and the
        # next. A pass against the whole basis then removes that rounding.
        rest, near = np.array(operator(block), order="C"), basis[coupled:size]
        projected[new, coupled:size] = overlaps = inner(rest, near)
        subtract_mixed(rest, overlaps, near)
        block, coupled = orthonormal(rest.copy(), basis[:size])[0], new.start

        is_full, is_last = size + width > room, step == steps - 1
        if not (is_full or is_last or (step >= next_test and size >= p)):
            continue
        ascending, columns = np.linalg.eigh(projected[:size, :size])
        values, mixes = ascending[::-1], columns.T[::-1]
        # A Ritz vector's residual is its weight on the last block, times the remainder.
        residuals = np.linalg.norm(mixes[:p, new] @ inner(rest, block), axis=1)
        excess = np.max(residuals / _allowed(values, tol)[:p])
        if excess <= 1 or is_last:
            break
        # Testing for convergence can cost more than a step, so test rarely at first.
        next_test = step + 1 + min(int(2 * np.log10(excess)), step // 4)
        if is_full:
            kept = p + (size - p) // 3
            mixed(mixes[:kept], basis[:size], out=basis[:kept])
            projected[:] = 0
            projected[:kept, :kept], size, coupled = np.diag(values[:kept]), kept, 0
    if excess > 1:
        warn(
            "The leading eigenvalues lie so close together that their axes did not "
            "settle. The result is as good as any other, but its axes are arbitrary.",
            ConvergenceWarning,
        )
    return values[:p].copy(), mixed(mixes[:p], basis[:size])


def _allowed(values: Floats, tol: float) -> Floats:
    """Residuals. Rounding keeps those of tiny eigenvalues from being as tiny."""
    sizes = np.abs(values)
    return tol * np.maximum(sizes, 1e-4 * sizes.max()) + np.finfo(float).tiny


def _may_lack_copies(values: Floats, allowed: Floats, width: int) -> bool:
    """A block finds only `width` copies of a repeated eigenvalue.

    So if one has that many, more of them may belong in place of the later eigenvalues.
    """
    firsts, margins = values[:-width], allowed[:-width]
    is_repeated = firsts - values[width - 1 : -1] <= 10 * margins
    return bool(np.any(is_repeated & (firsts - values[-1] > margins)))


def _descending(matrix: Floats, p: int) -> tuple[Floats, Floats]:
    ascending, columns = np.linalg.eigh((matrix + matrix.T) / 2)
    return ascending[::-1][:p].copy(), columns.T[::-1][:p].copy()

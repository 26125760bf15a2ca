"""The lowest eigenpairs of a sparse positive semidefinite matrix."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import orthonormal
from lowdim._core.numerics.preconditioners import Preconditioner
from lowdim._core.numerics.products import inner, mixed
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._core.warnings import ConvergenceWarning, warn

# With a preconditioner, a solve that has not settled by then will not.
MAX_STEPS = 200
# The limit on products with the matrix. It matters only where a Cholesky factor would
# not fit in memory, and a polynomial is the preconditioner.
MAX_PASSES = 50_000
# The largest correction to a unit eigenvector that counts as settled.
TOLERANCE = 1e-6
# The basis holds this many blocks before it restarts.
BLOCKS = 6


def lowest_eigenpairs(
    matrix: csr_array, null: Floats, p: int, tol: float = TOLERANCE
) -> tuple[Floats, Floats]:
    """The p lowest eigenvalues, ascending, with unit eigenvectors as rows.

    `null` is a known eigenvector of eigenvalue 0, which is left out. So p < n.
    """
    n, width = len(null), 4 * ((p + 5) // 4)
    null = null / np.sqrt(np.square(null).sum())
    is_small = n <= 150 + 2 * BLOCKS * width
    size = 16 * n * (2 * n if is_small else BLOCKS * width)
    require_memory(size, f"Finding {p:,} eigenvectors of {n:,} rows", "Lower p.")
    if is_small:
        dense = matrix.toarray()
        dense += (1 + 2 * np.abs(dense).sum(axis=1).max()) * np.outer(null, null)
        values, columns = np.linalg.eigh(dense)
        return np.maximum(values[:p], 0), columns.T[:p]
    order = _nearby_order(matrix)
    rank = np.empty_like(order)
    rank[order] = np.arange(n)
    matrix = matrix[order]
    matrix = csr_array((matrix.data, rank[matrix.indices], matrix.indptr), (n, n))
    values, vectors = _davidson(Preconditioner(matrix), null[order], p, width, tol)
    return np.maximum(values, 0), vectors[:, rank]


def _nearby_order(matrix: csr_array) -> Ints:
    """Breadth first, so that linked rows lie close together in memory."""
    from scipy.sparse.csgraph import breadth_first_order

    reached = breadth_first_order(matrix, 0, return_predecessors=False)
    left = np.ones(matrix.shape[0], bool)
    left[reached] = False
    return np.concatenate([reached, np.flatnonzero(left)], dtype=reached.dtype)


def _davidson(
    matrix: Preconditioner, null: Floats, p: int, width: int, tol: float
) -> tuple[Floats, Floats]:
    """Block Davidson: grow a basis by the preconditioned residuals of its best vectors.

    A block finds both copies of a ring's double eigenvalue, which one vector need not.
    A restart keeps the previous step's vectors too (Stathopoulos and Saad, 1998).
    """
    n, most = len(null), BLOCKS * width
    known = np.empty((1 + most, n))
    known[0], basis, size = null, known[1:], 0
    projected, previous = np.empty((most, most)), np.empty((width, 0))
    residuals = np.random.default_rng(0).uniform(-1, 1, (width, n))
    values = np.full(width, np.inf)
    for step in range(MAX_STEPS):
        tick("eigenvectors", step)
        # Remove the null vector first, or the preconditioner would magnify what
        # rounding left of it.
        residuals -= (residuals @ null)[:, None] * null
        # The block has only to be told from the first eigenvalue beyond it.
        corrections = matrix.solve(residuals, values[: width + 1][-1])
        new = slice(size, size + width)
        basis[new], errors = orthonormal(corrections, known[: 1 + size])
        size += width
        projected[new, :size] = inner(matrix.times(basis[new]), basis[:size])
        values, columns = np.linalg.eigh(projected[:size, :size])
        best = columns.T[:width]
        vectors = mixed(best, basis[:size])

        # Eigenvalues near the matrix's rounding leave their vectors that uncertain.
        noise = matrix.rounding / max(values[p], matrix.rounding) / np.sqrt(n)
        settled = errors[:p].max() <= max(tol, noise / 10)
        if settled or matrix.passes > MAX_PASSES:
            break
        residuals = matrix.times(vectors) - values[:width, None] * vectors
        if size == most:
            earlier = np.pad(previous, [(0, 0), (0, width)])
            kept = np.linalg.qr(np.vstack([columns.T[: 2 * width], earlier]).T)[0].T
            size, best = len(kept), best @ kept.T
            mixed(kept, basis, out=basis[:size])
            projected[:size, :size] = (kept @ columns * values) @ (kept @ columns).T
        previous = best
    # If more than p are hidden by rounding, any mixture of them would have settled.
    if not settled or values[p] < matrix.rounding / 100:
        warn(
            "The lowest eigenvalues lie so close together that their axes did not "
            "converge, so the map may be a mixture of several. Raise k.",
            ConvergenceWarning,
        )
    return values[:p], vectors[:p]

"""The leading eigenpairs of a symmetric operator."""

from collections.abc import Callable

import numpy as np

from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._core.warnings import ConvergenceWarning, warn
from lowdim._kernels.algebra import matrices

# Takes vectors as the rows of a (b, n) array, and returns their images likewise.
Operator = Callable[[Floats], Floats]

# Only eigenvalues that are all but tied take this long.
MAX_STEPS = 500
# Up to this many vectors at once, BLAS gains nothing over plain loops.
FEW = 4
# On a matrix this small, testing for convergence costs more than a product. So every
# other test is left out while a residual is this many times too large.
SMALL, FAR = 600, 100


def leading_eigenpairs(
    operator: Operator, n: int, p: int, tol: float = 1e-9
) -> tuple[Floats, Floats]:
    """The p largest algebraic eigenvalues, descending, with eigenvectors as rows.

    This is block Lanczos from a fixed start. Unlike ARPACK's single vector, a block
    finds every copy of a repeated eigenvalue, and it needs fewer passes over a
    matrix that does not fit in cache.
    """
    width = 4 * (p // 4 + 1)
    if n <= max(64, 10 * width):
        return _descending(operator(np.eye(n)), p)

    rng = np.random.default_rng(0)
    basis, images = np.empty((2, min(max(64, 6 * width), n - width), n))
    block: Floats = rng.standard_normal((width, n))
    projected = np.empty((len(basis), len(basis)))
    size, is_far = 0, False
    for step in range(MAX_STEPS):
        tick("eigenvectors", step)
        new = slice(size, size + width)
        basis[new] = block
        _orthonormalize(basis[: size + width], size, rng)
        images[new] = operator(basis[new])
        size += width
        projected[new, :size] = basis[new] @ images[:size].T
        projected[:size, new] = projected[new, :size].T
        if is_far and size + width <= len(basis) and step < MAX_STEPS - 1:
            block, is_far = _without(images[new], basis[:size]), False
            continue
        values, mixes = _descending(projected[:size, :size], size)

        # What an image has outside the basis is its Ritz vector's residual.
        block = _without(mixes[:width] @ images[:size], basis[:size])
        allowed = tol * np.maximum(np.abs(values[:p]), 1e-4 * np.abs(values).max())
        residuals = np.linalg.norm(block[:p], axis=1)
        converged = np.all(residuals <= allowed)
        is_far = n <= SMALL and bool(np.any(residuals > FAR * allowed))
        if converged or step == MAX_STEPS - 1:
            break
        if size + width > len(basis):
            kept = mixes[: size // 2]
            basis[: len(kept)], images[: len(kept)] = (
                kept @ basis[:size],
                kept @ images[:size],
            )
            size = len(kept)
            projected[:size, :size] = np.diag(values[:size])
    if not converged:
        warn(
            "The leading eigenvalues lie so close together that their axes did not "
            "settle. The result is as good as any other, but its axes are arbitrary.",
            ConvergenceWarning,
        )
    return values[:p], mixes[:p] @ basis[:size]


def of_matrix(matrix: Floats, p: int, tol: float = 1e-9) -> tuple[Floats, Floats]:
    """As `leading_eigenpairs`, for a matrix at hand, which LAPACK may solve sooner."""
    if len(matrix) <= 250 + 20 * p:
        return _descending(matrix, p)
    return leading_eigenpairs(lambda v: v @ matrix, len(matrix), p, tol)


def signs(rows: Floats) -> Floats:
    """±1 for each row, to make its entry of largest magnitude positive.

    Among entries that tie but for rounding, the first decides.
    """
    sizes = np.abs(rows)
    first = (sizes >= (1 - 1e-9) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(rows[np.arange(len(rows)), first] < 0, -1.0, 1.0)


def _descending(matrix: Floats, p: int) -> tuple[Floats, Floats]:
    ascending, columns = np.linalg.eigh((matrix + matrix.T) / 2)
    return ascending[::-1][:p].copy(), columns.T[::-1][:p].copy()


def _without(block: Floats, basis: Floats) -> Floats:
    return block - (block @ basis.T) @ basis


def _orthonormalize(rows: Floats, first: int, rng: np.random.Generator) -> None:
    """Extend the orthonormal rows[:first] by the rest, or where those are 0, by any."""
    if len(rows) - first <= FEW:
        while (first := matrices.orthonormalize(rows, first)) < len(rows):
            rows[first] = rng.standard_normal(rows.shape[1])
        return
    basis, block = rows[:first], rows[first:]
    blank = ~block.any(axis=1)
    block[blank] = rng.standard_normal(block[blank].shape)
    for _ in range(2):  # The second pass removes what rounding left after the first.
        block[:] = np.linalg.qr(_without(block, basis).T)[0].T

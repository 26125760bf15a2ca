"""Two ways to invert a sparse positive semidefinite matrix, and the choice of one.

On a sheet the lowest eigenvalues crowd against 0, so a polynomial needs a degree of
thousands, while a Cholesky factor stays sparse. In many dimensions it is the
reverse. Work is counted in passes over the matrix, never timed, so the choice is
the same in each run.
"""

import functools
import math

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import available_memory
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels.algebra import definite

# The degree of the polynomial. Each costs one pass over the matrix.
LEAST_DEGREE, MOST_DEGREE = 8, 3000
# About how many times a solver applies its preconditioner.
USES = 12
# A Cholesky factorisation does this many multiply-adds in the time that a sparse
# product takes for one entry.
FACTOR_RATE = 15
# A factorisation is always made if it costs no more than this many products.
CHEAP_PASSES = 300
# In multiply-adds: the size of one task of a factor, and the overhead of a supernode.
TASK_WORK, UPKEEP = 2e7, 3e4


class Preconditioner:
    """Acts on vectors that are the rows of a (b, n) array."""

    def __init__(self, matrix: csr_array) -> None:
        self._matrix = matrix
        self._pattern = (
            matrix.indices.astype(np.int32, copy=False),
            matrix.indptr.astype(np.intp, copy=False),
        )
        self._kernel = definite.Matrix(matrix.data, *self._pattern)
        self._blocks = spans(matrix.shape[0], 6 * matrix.nnz / matrix.shape[0])
        # Eigenvalues below this are lost in the rounding of the entries.
        diagonal = matrix.diagonal()
        self.rounding = 4 * float(np.finfo(float).eps * diagonal.max())
        # A few rows with a large diagonal would set the polynomial's degree for all.
        self._damping = np.maximum(diagonal / diagonal.mean(), 1) ** -0.5
        self._factor: definite.Factor | None = None
        self._refused = 0.0
        self.passes = 0

    def times(self, vectors: Floats) -> Floats:
        """The matrix itself, applied."""
        return self._product(self._kernel, vectors.T.copy()).T.copy()

    def solve(self, vectors: Floats, scale: float) -> Floats:
        """Roughly the inverse, applied. It may blur eigenvalues below `scale`."""
        columns = vectors.T.copy()
        self._consider_factor(CHEAP_PASSES)
        if self._factor is None:
            degree = math.sqrt(self._largest / max(scale, self.rounding))
            self._consider_factor(USES * degree)
        if self._factor is not None:
            return self._factor.solve(columns).T.copy()
        degree = np.clip(degree, LEAST_DEGREE, MOST_DEGREE)
        columns *= self._damping[:, None]
        return np.multiply(
            self._chebyshev(columns, int(degree)).T, self._damping, order="C"
        )

    def _consider_factor(self, passes: float) -> None:
        """Make the factor, if that takes less than so many passes and memory allows."""
        if self._factor is not None or passes < 2 * self._refused:
            return
        self._refused, factor = passes, definite.Factor(self._kernel)
        if not factor.plan(FACTOR_RATE * passes * self._matrix.nnz):
            return
        if factor.size > 2**22 and 10 * factor.size > available_memory():
            self._refused = math.inf
            return
        decompose(factor, self.rounding)
        self._factor = factor

    def _chebyshev(self, target: Floats, degree: int) -> Floats:
        """Chebyshev iteration (Golub and Varga, 1961) on the damped M, plus σI.

        The shift σ is the least for which this degree cuts every error to a quarter.
        """
        shift, radius = self._largest / degree**2, self._largest / 2
        centre = radius + shift
        previous, current = np.zeros_like(target), target / centre
        weight = 2.0
        for _ in range(degree - 1):
            weight = 1 / (1 - weight * (radius / centre) ** 2 / 4)
            step = weight / centre
            weights = -step, weight - step * shift, step, 1 - weight
            self._recur(self._damped, current, target, previous, weights)
            previous, current = current, previous
        return current

    def _product(self, kernel: "definite.Matrix", columns: Floats) -> Floats:
        out = np.zeros_like(columns)
        self._recur(kernel, columns, columns, out, (1, 0, 0, 0))
        return out

    def _recur(
        self,
        kernel: "definite.Matrix",
        x: Floats,
        y: Floats,
        out: Floats,
        by: tuple[float, float, float, float],
    ) -> None:
        self.passes += 1
        each(lambda at: kernel.recur(x, y, out, by, at.start, at.stop), self._blocks)

    @functools.cached_property
    def _damped(self) -> "definite.Matrix":
        """Each row and each column times its damping, as in Jacobi's scaling."""
        columns, starts = self._pattern
        factors = self._damping.repeat(np.diff(starts))
        factors *= self._damping[columns]
        factors *= self._matrix.data
        return definite.Matrix(factors, columns, starts)

    @functools.cached_property
    def _largest(self) -> float:
        """A little over the damped matrix's largest eigenvalue, by Lanczos."""
        current = np.random.default_rng(0).standard_normal(self._matrix.shape[0])
        current /= math.sqrt(np.square(current).sum())
        previous, projected = np.zeros_like(current), np.zeros((21, 21))
        for at in range(len(projected) - 1):
            image = self._product(self._damped, current[:, None])[:, 0]
            image -= projected[at, at - 1] * previous
            projected[at, at] = (image * current).sum()
            image -= projected[at, at] * current
            projected[at + 1, at] = length = math.sqrt(np.square(image).sum())
            previous, current = current, image / max(length, self.rounding)
        return 1.05 * float(np.linalg.eigvalsh(projected[:-1, :-1])[-1])


def decompose(factor: "definite.Factor", shift: float) -> None:
    """Compute a planned factor. The supernodes of one level are independent."""
    levels, work = factor.allocate()
    by_level = np.argsort(levels, kind="stable")
    work, done = work + UPKEEP, 0.0
    for level in np.split(by_level, np.cumsum(np.bincount(levels))[:-1]):
        tick("factoring", int(100 * done / work.sum()), 100)
        totals = np.cumsum(work[level])
        groups = np.split(level, np.flatnonzero(np.diff(totals // TASK_WORK)) + 1)
        tasks = [task for group in groups for task in _shared(group, work)]
        each(lambda task: factor.update(*task), tasks)
        each(lambda group: factor.eliminate(group, shift), groups)
        done += totals[-1]


def _shared(group: Ints, work: Floats) -> list[tuple[Ints, int, int]]:
    """Near the top a level is a single wide supernode, so its columns are shared."""
    shares = int(np.clip(2 * work[group].min() / TASK_WORK, 1, 32))
    return [(group, share, shares) for share in range(shares)]

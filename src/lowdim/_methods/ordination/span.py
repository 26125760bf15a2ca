"""The span of some regressors, among vectors with an entry for each row.

Each vector is multiplied by the roots of the rows' masses, so that a weighted
regression is an orthogonal projection.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.numerics.permutations import is_constant_within
from lowdim._core.types import Floats, Ints

# A category's codes, of shape (N,), or standardised columns, of shape (N, k).
Regressor: TypeAlias = Any

# A column is collinear with others if they leave less than this share of its length.
# R uses 1e-7, which the rounding of a float32 sum would exceed.
COLLINEAR = 1e-6

# Up to this many levels, dense indicators are quicker than the levels' means.
FEW_LEVELS = 16


@dataclasses.dataclass(frozen=True)
class Span:
    """The span of the intercept and the `regressors`.

    The category with the most levels is absorbed, as fixed effects are: projecting on
    it only takes the means of its levels. `codes` are its levels, or all 0 if there is
    only the intercept to absorb. `basis` has orthonormal rows for the rest of the span.
    """

    roots: Floats
    regressors: tuple[Regressor, ...]
    codes: Ints
    basis: Floats

    @classmethod
    def of(cls, roots: Floats, regressors: Sequence[Regressor] = ()) -> "Span":
        n = len(roots)
        intercept = cls(roots, (), np.zeros(n, np.intp), np.empty((0, n)))
        return intercept.plus(regressors)

    def plus(self, regressors: Sequence[Regressor]) -> "Span":
        """If the same category stays absorbed, the new basis begins with this one."""
        everything = (*self.regressors, *regressors)
        categories = [each for each in regressors if each.ndim == 1]
        widest = max(categories, key=np.max, default=self.codes)
        if widest.max() < max(FEW_LEVELS, self.n_levels):
            basis = np.vstack([self.basis, self.added(regressors)])
            return Span(self.roots, everything, self.codes, basis)
        absorbed = Span(self.roots, everything, widest.astype(np.intp), self.basis[:0])
        return dataclasses.replace(absorbed, basis=absorbed.added(everything))

    def added(self, regressors: Sequence[Regressor]) -> Floats:
        """Orthonormal rows for what the regressors have outside this span."""
        rows = np.vstack([self.basis[:0], *map(self._as_rows, regressors)])
        # The second pass removes what rounding left after the first.
        rest = self.without(self.without(rows))
        _, lengths, rows = np.linalg.svd(rest, full_matrices=False)
        return self.without(rows[lengths > COLLINEAR])

    def without(self, vectors: Floats) -> Floats:
        """The residuals of (k, N) vectors, regressed on this span."""
        if self.n_levels == 1:
            vectors = vectors - np.outer(vectors @ self.roots, self.roots)
        else:
            vectors = vectors - (self.levels.T @ (self.levels @ vectors.T)).T
        return vectors - (vectors @ self.basis.T) @ self.basis

    @functools.cached_property
    def n_levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def rank(self) -> int:
        return self.n_levels + len(self.basis)

    @functools.cached_property
    def levels(self) -> csr_array:
        return indicators(self.codes, self.roots)

    def _as_rows(self, regressor: Regressor) -> Floats:
        if regressor.ndim == 2:
            return regressor.T * self.roots
        if is_constant_within(regressor, self.codes):
            return self.basis[:0]
        count = int(regressor.max()) + 1
        job, remedy = f"A category of {count:,} levels", "Merge levels, or drop it."
        require_memory(48 * count * len(regressor), job, remedy)
        return indicators(regressor, self.roots).toarray()


def indicators(codes: Ints, roots: Floats) -> csr_array:
    """A unit vector for each level, as the orthonormal rows of a sparse matrix."""
    entries = roots / np.sqrt(np.bincount(codes, roots**2))[codes]
    return csr_array((entries, (codes, np.arange(len(codes)))))


def averaging(codes: Ints, weights: Floats) -> csr_array:
    """The matrix that takes the weighted mean of each level's rows."""
    shares = weights / np.bincount(codes, weights)[codes]
    return csr_array((shares, (codes, np.arange(len(codes)))))

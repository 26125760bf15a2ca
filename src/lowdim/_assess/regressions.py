"""Fitting numbers and categories to a map, in a form that is quick to shuffle.

With the centred map written as U·S·Vᵀ, every r² is a sum of squares of DᵀU. A column
of D is a number, centred and of length 1, or the indicator of a class over the root of
its size. Shuffling the rows changes only U, so a batch of shuffles is one product.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._assess.permutations import p_values
from lowdim._assess.reading import centred_places
from lowdim._input.table import Table
from lowdim._input.variables import Variable
from lowdim._numerics.rounding import is_rounding
from lowdim._runtime.types import Floats


class Regressions:
    """Of variables that are known for the same rows. `_basis` is U, on those rows."""

    def __init__(self, points: Floats, variables: dict[str, Variable]) -> None:
        known = next(iter(variables.values())).known
        self._places, self._centre = centred_places(Table(points[known]))
        U, S, Vt = np.linalg.svd(self._places, full_matrices=False)
        real = ~is_rounding(S, 10 * S[0], points.dtype)
        self._basis, self._sizes, self._axes = U[:, real], S[real], Vt[real]

        self._levels = {
            name: each.levels for name, each in variables.items() if each.levels
        }
        self._numbers = [name for name in variables if name not in self._levels]
        self._standard = np.reshape(
            [_standardized(variables[name].values[known]) for name in self._numbers],
            (-1, len(U)),
        )
        self._members = [
            _membership(variables[name].values[known]) for name in self._levels
        ]

    def r2(self) -> dict[str, float]:
        return self._by_name(self._r2(self._basis.T[:, None])[0])

    def p_values(self, permutations: int, seed: int) -> dict[str, float]:
        rng = np.random.default_rng(seed)
        found = p_values(self._r2, self._basis, permutations, rng)
        return self._by_name(found) if permutations else {}

    def _r2(self, bases: Floats) -> Floats:
        """(b, variables), for b shuffles of the basis given as (rank, b, n)."""
        rank, b, n = bases.shape
        flat = bases.reshape(-1, n)
        along = (flat @ self._standard.T).reshape(rank, b, len(self._numbers))
        columns = [np.sum(along**2, axis=0)]
        shares = (self._sizes / np.linalg.norm(self._sizes)) ** 2
        by_row = np.ascontiguousarray(flat.T) if self._members else None
        for members in self._members:
            between = (1 / np.diff(members.indptr)) @ (members @ by_row) ** 2
            columns.append(shares @ between.reshape(rank, b))
        return np.minimum(np.column_stack(columns), 1)

    def _by_name(self, figures: Floats) -> dict[str, float]:
        """One row of figures, in the order that `_r2` gives them."""
        return dict(zip([*self._numbers, *self._levels], figures.tolist(), strict=True))

    def directions(self) -> dict[str, Floats]:
        slopes = (self._standard @ self._basis / self._sizes) @ self._axes
        return dict(zip(self._numbers, map(_of_unit_length, slopes), strict=True))

    def centroids(self) -> dict[str, dict[Any, Floats]]:
        found = {}
        for name, members in zip(self._levels, self._members, strict=True):
            means = members @ self._places / np.diff(members.indptr)[:, None]
            found[name] = dict(
                zip(self._levels[name], means + self._centre, strict=True)
            )
        return found


def _standardized(values: Floats) -> Floats:
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])  # Safe to square.
    return _of_unit_length(centred_places(Table(values[:, None]))[0][:, 0])


def _of_unit_length(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1)


def _membership(codes: Floats) -> csr_array:
    """A row for each class, with a 1 for each of its members."""
    n = len(codes)
    return csr_array((np.ones(n), (codes.astype(np.intp), np.arange(n))))

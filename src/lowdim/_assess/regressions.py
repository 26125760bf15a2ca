"""Fitting numbers and categories to a map, in a form that is quick to shuffle.

With U an orthonormal basis of the centred map, every r² is a sum of squares of DᵀU. A
column of D is a number, centred and of length 1, or the indicator of a class over the
root of its size. Shuffling the rows changes only U, so a batch of shuffles is one
product. A row's weight stays with its place, so it is shuffled along with U.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._assess.reading import centred_places, setting
from lowdim._core.numerics.permutations import Exchange, p_values
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.table import Table

# A variable's values, and if it is a category the levels that they are positions in.
Coded: TypeAlias = tuple[Floats, tuple[Any, ...]]


def row_weights(Y: Data) -> Floats | None:
    """How much each row counted in a result, if they did not all count alike."""
    weights = setting(Y, "_row_weights")
    return None if weights is None else weights.astype(np.float64)


def real_axes(points: Floats, Y: Data) -> Floats:
    """An axis to which a result gives no variance holds only rounding, so becomes 0."""
    shares = setting(Y, "explained_variance_ratio")
    return points if shares is None else points * (shares != 0)


class Regressions:
    """Of variables that are known for the same rows."""

    def __init__(
        self,
        points: Floats,
        variables: dict[str, Coded],
        weights: Floats | None,
        strata: Ints | None,
    ) -> None:
        known = ~np.isnan(next(iter(variables.values()))[0])
        self._strata = None if strata is None else strata[known]
        self._values = {name: values[known] for name, (values, _) in variables.items()}
        self._weighted = weights is not None
        self._weights = np.ones(known.sum()) if weights is None else weights[known]
        self._weights /= self._weights.mean()
        self._fit_basis(points[known])

        self._numbers = [name for name, (_, levels) in variables.items() if not levels]
        self._standard = np.reshape(
            [_standardized(variables[name][0][known]) for name in self._numbers],
            (-1, len(self._weights)),
        )
        self._classes = {
            name: _membership(values[known], levels)
            for name, (values, levels) in variables.items()
            if levels
        }

    def _fit_basis(self, points: Floats) -> None:
        """U lies along the map's principal axes, which hold `_shares` of its variance.

        `_basis` is U times the weights' roots, and `_slopes` takes U's coefficients to
        the map's.
        """
        places, centre = centred_places(Table(points))
        shift, roots = self._weights @ places / len(places), np.sqrt(self._weights)
        self._places, self._centre = places - shift, centre + shift
        # The rank is found on axes of equal length, so that their units play no part.
        lengths = np.linalg.norm(self._places * roots[:, None], axis=0)
        units = np.where(lengths > 0, lengths, np.inf)
        U, S, Vt = np.linalg.svd(self._places * roots[:, None] / units, False)
        offset = np.linalg.norm(centre / units) * np.sqrt(len(U))
        real = ~is_rounding(S, max(10 * S[0], min(offset, 1e3)), points.dtype)
        U, S, Vt = U[:, real], S[real, None], Vt[real]
        turn, sizes, _ = np.linalg.svd(S * Vt * lengths, full_matrices=False)
        self._basis = U @ turn * roots[:, None]
        self._slopes = turn.T @ (Vt / S / units)
        self._shares = _of_unit_length(sizes) ** 2

    @property
    def _shuffled(self) -> Floats:
        if not self._weighted:
            return self._basis
        return np.column_stack([self._basis, self._weights])

    def counts(self) -> dict[str, int]:
        return dict.fromkeys([*self._numbers, *self._classes], len(self._weights))

    def r2(self) -> dict[str, float]:
        return self._by_name(self._r2(self._shuffled.T[:, None])[0])

    def r2_as_in_envfit(self) -> dict[str, float]:
        """Under masses, vegan correlates a number with its fit, both times the roots.

        That centres them again, and so differs from `r2` in about the third digit.
        """
        roots = np.sqrt(self._weights)
        means = self._standard @ self._weights / len(roots)
        given = (self._standard - means[:, None]) * roots
        fitted = self._standard @ self._basis @ self._basis.T / roots
        return self.r2() | {
            name: min(float(_standardized(a) @ _standardized(b)) ** 2, 1.0)
            for name, a, b in zip(self._numbers, given, fitted, strict=True)
        }

    def p_values(self, permutations: int, seed: int) -> dict[str, float]:
        found: dict[str, float] = {}
        exchanges = self.exchanges() if permutations else {}
        columns = np.ascontiguousarray(self._shuffled.T)
        for name, exchange in exchanges.items():
            if name in found:
                continue
            # One run serves all the variables that are shuffled in the same way.
            figures = p_values(
                lambda orders: self._r2(columns.take(orders, axis=1)),
                exchange,
                permutations,
                np.random.default_rng(seed),
            )
            for other, p_value in self._by_name(figures).items():
                if (exchanges[other].units is None) == (exchange.units is None):
                    found[other] = p_value
        return found

    def exchanges(self) -> dict[str, Exchange]:
        return {
            name: Exchange.for_variable(values, self._strata, repr(name))
            for name, values in self._values.items()
        }

    def _r2(self, shuffled: Floats) -> Floats:
        """(b, variables), for b shuffles given as (columns, b, n)."""
        (k, b, n), rank = shuffled.shape, len(self._shares)
        flat = shuffled.reshape(-1, n)
        along = (flat @ self._standard.T).reshape(k, b, len(self._numbers))
        explained = np.sum(along[:rank] ** 2, axis=0)
        if self._weighted:
            squares = shuffled[rank] @ self._standard.T**2 - along[rank] ** 2 / n
            explained /= np.where(squares > 0, squares, 1)
        columns = [explained]
        by_row = np.ascontiguousarray(flat.T) if self._classes else None
        for _, members in self._classes.values():
            sums = (members @ by_row).reshape(members.shape[0], k, b)
            sizes = sums[:, rank] if self._weighted else members.sum(axis=1)[:, None]
            between = np.sum(sums[:, :rank] ** 2 / sizes[:, None], axis=0)
            columns.append(self._shares @ between)
        return np.minimum(np.column_stack(columns), 1)

    def _by_name(self, figures: Floats) -> dict[str, float]:
        """One row of figures, in the order that `_r2` gives them."""
        names = [*self._numbers, *self._classes]
        return dict(zip(names, figures.tolist(), strict=True))

    def directions(self) -> dict[str, Floats]:
        slopes = self._standard @ self._basis @ self._slopes
        return dict(zip(self._numbers, map(_of_unit_length, slopes), strict=True))

    def centroids(self) -> dict[str, dict[Any, Floats]]:
        found = {}
        for name, (levels, members) in self._classes.items():
            sums = members @ (self._places * self._weights[:, None])
            means = sums / (members @ self._weights)[:, None] + self._centre
            found[name] = dict(zip(levels, means, strict=True))
        return found


def _standardized(values: Floats) -> Floats:
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])  # Safe to square.
    return _of_unit_length(centred_places(Table(values[:, None]))[0][:, 0])


def _of_unit_length(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1)


def _membership(codes: Floats, levels: tuple[Any, ...]) -> tuple[list[Any], csr_array]:
    """The levels that occur, and a row for each with a 1 for each of its members."""
    present, own = np.unique(codes.astype(np.intp), return_inverse=True)
    members = csr_array((np.ones(len(codes)), (own, np.arange(len(codes)))))
    return [levels[at] for at in present], members

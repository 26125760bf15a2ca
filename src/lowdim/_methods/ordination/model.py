"""A response regressed on variables: the sums of squares, and the axes of the fit."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.eigen import leading_eigenpairs, of_matrix, signs
from lowdim._core.types import Data, Floats
from lowdim._core.warnings import warn
from lowdim._data.table import Table
from lowdim._methods.ordination.design import COLLINEAR, Terms, bases, without
from lowdim._methods.ordination.response import Response

# An eigenvalue below this share of the total is rounding.
ROUNDING = 1e-12


class Axes(NamedTuple):
    """`vectors` are unit eigenvectors as rows, the first `constrained` of the fit.

    Those that follow are the residual's, and zero beyond its rank.
    """

    eigenvalues: Floats
    vectors: Floats
    constrained: int

    @property
    def coefficients(self) -> Floats:
        """These times G give the rows' weighted places."""
        roots = np.sqrt(self.eigenvalues)
        return self.vectors / np.where(roots > 0, roots, 1)[:, None]


@dataclasses.dataclass(frozen=True)
class Model:
    """`design` has the columns of `given`, and then those of the `terms`."""

    response: Response
    design: Floats
    terms: Terms
    given: Terms | None

    @classmethod
    def read(
        cls, response: Response, table: Table, variables: Data, given: Data
    ) -> "Model":
        masses = response.weights / response.weights.sum()
        terms, design = Terms.of(variables, table, masses, "variables")
        conditions = None
        if given is not None:
            conditions, columns = Terms.of(given, table, masses, "given")
            design = np.hstack([columns, design])
        model = cls(response, design, terms, conditions)
        model._check()
        return model

    @functools.cached_property
    def roots(self) -> Floats:
        """Those of the rows' masses, which add up to 1."""
        return np.sqrt(self.response.weights / self.response.weights.sum())

    @property
    def n_given(self) -> int:
        return self.design.shape[1] - len(self.terms.means)

    @property
    def blocks(self) -> list[Floats]:
        """The columns of all that is given, and then those of each term."""
        given, own = np.split(self.design, [self.n_given], axis=1)
        return [given, *self.terms.split(own)]

    @functools.cached_property
    def term_bases(self) -> list[Floats]:
        """The basis of the intercept and `given`, and what each term adds in turn."""
        intercept, given, *added = bases(self.blocks, self.roots)
        return [np.vstack([intercept, given]), *added]

    @property
    def reduced(self) -> Floats:
        return self.term_bases[0]

    @functools.cached_property
    def explaining(self) -> Floats:
        return np.vstack(self.term_bases[1:])

    @property
    def residual_df(self) -> int:
        return len(self.design) - len(self.reduced) - len(self.explaining)

    def share(self, basis: Floats) -> float:
        """Of the total, the part that lies in the span of these orthonormal rows."""
        explained = np.vdot(self.response.times(basis), basis) if len(basis) else 0
        return float(explained / self.response.total)

    @functools.cached_property
    def constrained(self) -> tuple[Floats, Floats]:
        """The fit's eigenvalues, descending, and its unit eigenvectors as rows."""
        basis = self.explaining
        values, turn = of_matrix(self.response.times(basis) @ basis.T, len(basis))
        return values, turn @ basis

    @property
    def rank(self) -> int:
        return int(np.sum(self.constrained[0] > ROUNDING * self.response.total))

    def axes(self, p: int) -> Axes:
        """Each is signed so that the largest of the rows' places on it is positive."""
        count, (n, _) = min(p, self.rank), self.design.shape
        values, vectors = np.zeros(p), np.zeros((p, n))
        values[:count], vectors[:count] = (part[:count] for part in self.constrained)
        if more := min(p - count, self.residual_df):
            rest = slice(count, count + more)
            values[rest], vectors[rest] = self._residual_axes(more)
        axes = Axes(values, vectors, count)
        places = self.raw_places(axes)
        places -= self.design @ self.effects(places, count)
        return axes._replace(vectors=vectors * signs(places.T)[:, None])

    def raw_places(self, axes: Axes) -> Floats:
        """The rows projected on the axes, before any variable's effect is removed."""
        places = self.response.times(axes.coefficients)
        return (places / np.sqrt(self.response.weights)).T

    def effects(self, places: Floats, constrained: int) -> Floats:
        """The slopes on `given` of all axes, and on the terms of the residual ones."""
        design, places = (x * self.roots[:, None] for x in (self.design, places))
        slopes = np.zeros((design.shape[1], places.shape[1]))
        for columns, axes in (
            (slice(self.n_given), slice(constrained)),
            (slice(None), slice(constrained, None)),
        ):
            if slopes[columns, axes].size:
                own = design[:, columns]
                limit = COLLINEAR / max(float(np.linalg.norm(own, 2)), 1)
                slopes[columns, axes] = np.linalg.lstsq(own, places[:, axes], limit)[0]
        return slopes

    def _residual_axes(self, count: int) -> tuple[Floats, Floats]:
        basis, total = np.vstack(self.term_bases), self.response.total
        shares, vectors = leading_eigenpairs(
            lambda v: without(self.response.times(without(v, basis)), basis) / total,
            len(self.design),
            count,
        )
        real = shares > ROUNDING
        return np.where(real, shares * total, 0), vectors * real[:, None]

    def _check(self) -> None:
        n, (_, *added) = len(self.design), self.term_bases
        if not self.response.total > 0:
            raise ValueError(
                "The rows of X are all equal: there is nothing to explain."
            )
        if not len(self.explaining):
            raise ValueError(
                "The variables are constant, or are determined by given, so they can "
                "explain nothing. Pass others."
            )
        if self.residual_df < 1:
            raise ValueError(
                f"The variables and their levels span all {n} rows, so they would "
                "explain any table in full. Use fewer, merge levels, or reduce them "
                "with pca or famd first."
            )
        pairs = zip(self.terms.names, added, strict=True)
        if idle := [repr(name) for name, basis in pairs if not len(basis)]:
            warn(
                f"The fit gains nothing from {', '.join(idle)}: each is constant, or "
                "is determined by the variables before it and by given. Drop it."
            )

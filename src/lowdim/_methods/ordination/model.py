"""A response regressed on variables: the sums of squares, and the axes of the fit."""

import dataclasses
import functools
from itertools import chain
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.eigen import leading_eigenpairs, of_matrix, signs
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.types import Data, Floats
from lowdim._core.warnings import warn
from lowdim._data.table import Table
from lowdim._methods.ordination.design import Terms
from lowdim._methods.ordination.response import Response, share
from lowdim._methods.ordination.span import COLLINEAR, Regressor, Span, averaging


class Axes(NamedTuple):
    """`vectors` are unit eigenvectors as rows, the first `constrained` of the fit.

    Those that follow are the residual's, and zero beyond its rank.
    """

    eigenvalues: Floats
    vectors: Floats
    constrained: int

    @property
    def coefficients(self) -> Floats:
        """Multiplied by G, these give the rows' places times their weights' roots."""
        roots = np.sqrt(self.eigenvalues)
        return self.vectors / np.where(roots > 0, roots, 1)[:, None]


@dataclasses.dataclass(frozen=True)
class Model:
    """`design` has a column for each variable of `given`, and then of the `terms`."""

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
    def parts(self) -> list[tuple[Terms, Floats]]:
        """What is given, if anything is, and then the terms: each with its design."""
        given, own = np.split(self.design, [-len(self.terms.names)], axis=1)
        return [*([(self.given, given)] if self.given else []), (self.terms, own)]

    @functools.cached_property
    def by_term(self) -> dict[str, list[Regressor]]:
        return self.terms.regressors(self.parts[-1][1])

    @property
    def regressors(self) -> list[Regressor]:
        return list(chain(*self.by_term.values()))

    @functools.cached_property
    def reduced(self) -> Span:
        """The span of the intercept and `given`."""
        given = self.given.regressors(self.parts[0][1]) if self.given else {}
        return Span.of(self.roots, list(chain(*given.values())))

    @functools.cached_property
    def term_bases(self) -> list[Floats]:
        """Orthonormal rows for what each term adds in its turn."""
        span, found = self.reduced, []
        for regressors in self.by_term.values():
            found.append(span.added(regressors))
            span = dataclasses.replace(span, basis=np.vstack([span.basis, found[-1]]))
        return found

    @functools.cached_property
    def explaining(self) -> Floats:
        return np.vstack(self.term_bases)

    @functools.cached_property
    def whole(self) -> Span:
        span = self.reduced
        basis = np.vstack([span.basis, self.explaining])
        return Span(self.roots, (*span.regressors, *self.regressors), span.codes, basis)

    @property
    def residual_df(self) -> int:
        return len(self.design) - self.whole.rank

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
        places -= self.times(self.effects(places, count))
        return axes._replace(vectors=vectors * signs(places.T)[:, None])

    def raw_places(self, axes: Axes) -> Floats:
        """The rows projected on the axes, before any variable's effect is removed."""
        places = self.response.times(axes.coefficients)
        return (places / np.sqrt(self.response.weights)).T

    def effects(self, places: Floats, constrained: int) -> Floats:
        """The slopes on `given` of all axes, and on the terms of the residual ones."""
        slopes = np.zeros(
            (sum(len(terms.means) for terms, _ in self.parts), places.shape[1])
        )
        for parts, axes in (
            (self.parts[:-1], slice(constrained)),
            (self.parts, slice(constrained, None)),
        ):
            if parts and places[:, axes].size:
                found = self._slopes(parts, places[:, axes])
                slopes[: len(found), axes] = found
        return slopes

    def times(self, effects: Floats) -> Floats:
        """The standardised columns of `given` and of the terms, times their effects."""
        split = np.split(effects, [-len(self.terms.means)])[-len(self.parts) :]
        pairs = zip(self.parts, split, strict=True)
        return np.sum([terms.times(design, own) for (terms, design), own in pairs], 0)

    def _slopes(self, parts: list[tuple[Terms, Floats]], places: Floats) -> Floats:
        """Least squares, with the absorbed category's effects as its levels' means."""
        codes, roots = self.reduced.codes, self.roots[:, None]
        variables = [(*part, at) for part in parts for at in range(len(part[0].names))]
        is_absorbed = [
            np.array_equal(design[:, at], codes) for _, design, at in variables
        ]
        absorbed = is_absorbed.index(True) if codes.any() else None
        blocks = [
            design[:, :0] if number == absorbed else terms.columns(design, at)
            for number, (terms, design, at) in enumerate(variables)
        ]
        columns, means = np.hstack(blocks), averaging(codes, self.roots**2)
        within = (columns - (means @ columns)[codes]) * roots
        left, lengths, right = np.linalg.svd(within, full_matrices=False)
        lengths = np.where(lengths > COLLINEAR, lengths, np.inf)
        slopes = (right.T / lengths) @ (left.T @ (places * roots))
        found = np.split(slopes, np.cumsum([block.shape[1] for block in blocks])[:-1])
        if absorbed is not None:
            terms, _, at = variables[absorbed]
            factors = terms.factors[terms.slices[at], None]
            found[absorbed] = means @ (places - columns @ slopes) / factors
        return np.vstack(found)

    def _residual_axes(self, count: int) -> tuple[Floats, Floats]:
        without, total = self.whole.without, self.response.total
        shares, vectors = leading_eigenpairs(
            lambda v: without(self.response.times(without(v))) / total,
            len(self.design),
            count,
        )
        real = shares > ROUNDING
        return np.where(real, shares * total, 0), vectors * real[:, None]

    def _check(self) -> None:
        n = len(self.design)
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
        explained = share(self.response, self.whole)
        if max(explained, explained - share(self.response, self.reduced)) > 1 + 1e-6:
            raise ValueError(
                "The distances are too far from Euclidean: their negative eigenvalues "
                "outweigh the residual, so R² would exceed 1. Take their square roots "
                "and pass metric='precomputed', or use a metric such as 'hellinger'."
            )
        pairs = zip(self.by_term, self.term_bases, strict=True)
        if idle := [repr(name) for name, basis in pairs if not len(basis)]:
            warn(
                f"The fit gains nothing from {', '.join(idle)}: each is constant, or "
                "is determined by the variables before it and by given. Drop it."
            )

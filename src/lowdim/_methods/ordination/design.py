"""Explanatory variables, read as the terms of a regression."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import Record, record
from lowdim._core.types import Bools, Data, Floats, Ints
from lowdim._data.columns import label_of
from lowdim._data.covariates import read_variables
from lowdim._data.frames import is_frame
from lowdim._data.table import Table
from lowdim._data.variables import Variable
from lowdim._methods.ordination.span import Regressor


@record("terms")
class Terms(Record):
    """Named variables, each of which belongs to one of the `terms`.

    A number has no `levels`, and one column in the regression. A category has an
    indicator for each level. A column is standardised by its `means` and its `factors`,
    which are 0 for a constant. `counts` are how many rows have each level, and are None
    in a model of an early format.

    A design is stored with one column for each variable: a standardised number, or the
    position of a level.
    """

    names: Annotated[tuple[str, ...], "t"]
    terms: Annotated[tuple[str, ...], "t"]
    levels: Annotated[tuple[tuple[str, ...], ...], "t"]
    means: Annotated[Floats, "k"]
    factors: Annotated[Floats, "k"]
    counts: Annotated[Ints | None, "l"]

    @classmethod
    def of(
        cls, variables: Data, table: Table, masses: Floats, argument: str
    ) -> tuple["Terms", Floats]:
        """The terms, and their design. The masses add up to 1."""
        named, terms = _read_blocks(variables, table, argument)
        _require_complete(named, argument)
        moments = [_moments(each, masses) for each in named.values()]
        means, spreads = np.concatenate(moments, axis=1)
        codes = [each.values.astype(np.intp) for each in named.values() if each.levels]
        found = cls(
            names=tuple(named),
            terms=terms,
            levels=tuple(tuple(map(label_of, each.levels)) for each in named.values()),
            means=means,
            factors=1 / np.where(spreads > 0, spreads, np.inf),
            counts=np.concatenate([np.zeros(0, np.intp), *map(np.bincount, codes)]),
        )
        return found, found._design([each.values for each in named.values()])

    def read(self, variables: Data, table: Table, argument: str) -> Floats:
        """The design of new rows. Variables are matched by name."""
        named = _read_blocks(variables, table, argument)[0]
        if list(named) == [f"x{at}" for at in range(len(self.names))]:  # A plain array.
            named = dict(zip(self.names, named.values(), strict=True))
        if absent := [name for name in self.names if name not in named]:
            raise ValueError(f"{argument} lacks {absent[0]!r}, which the fit had.")
        _require_complete({name: named[name] for name in self.names}, argument)
        pairs = zip(self.names, self.levels, strict=True)
        return self._design([_recoded(named[name], own, name) for name, own in pairs])

    def regressors(self, design: Floats) -> dict[str, list[Regressor]]:
        """Those of each term, by its name."""
        found: dict[str, list[Regressor]] = {term: [] for term in self.terms}
        for term, levels, column in zip(self.terms, self.levels, design.T, strict=True):
            found[term].append(column.astype(np.intp) if levels else column[:, None])
        return found

    def times(self, design: Floats, effects: Floats) -> Floats:
        """The (N, k) standardised columns times (k, p) effects, never formed."""
        total = np.zeros((len(design), effects.shape[1]))
        for own, levels, column in zip(self.slices, self.levels, design.T, strict=True):
            if levels:
                steps = effects[own] * self.factors[own, None]
                total += steps[column.astype(np.intp)] - self.means[own] @ steps
            else:
                total += column[:, None] * effects[own]
        return total

    def columns(self, design: Floats, at: int) -> Floats:
        """The standardised columns of one variable."""
        column, own = design[:, at, None], self.slices[at]
        if not self.levels[at]:
            return column
        is_member = column == np.arange(len(self.levels[at]))
        return (is_member - self.means[own]) * self.factors[own]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.means),)

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(
            label
            for name, levels in zip(self.names, self.levels, strict=True)
            for label in [f"{name}={level}" for level in levels] or [name]
        )

    @property
    def is_level(self) -> Bools:
        return np.repeat(list(map(bool, self.levels)), self._widths)

    @property
    def slices(self) -> list[slice]:
        """Where each variable's columns are."""
        stops = np.cumsum(self._widths).tolist()
        return list(map(slice, [0, *stops[:-1]], stops))

    @property
    def _widths(self) -> list[int]:
        return [len(levels) or 1 for levels in self.levels]

    def _design(self, values: list[Floats]) -> Floats:
        return np.column_stack(
            [
                column if levels else (column - self.means[own]) * self.factors[own]
                for own, levels, column in zip(
                    self.slices, self.levels, values, strict=True
                )
            ]
        ).astype(np.float64)

    def _is_consistent(self) -> bool:
        counted = self.counts is None or len(self.counts) == self.is_level.sum()
        return counted and sum(self._widths) == len(self.means)


def _read_blocks(
    variables: Data, table: Table, argument: str
) -> tuple[dict[str, Variable], tuple[str, ...]]:
    """Each variable by name, and its term. A table in a dict is one term."""
    if not (isinstance(variables, Mapping) and variables):
        named = read_variables(variables, table, table.n, argument)
        return named, tuple(named)
    named, terms = {}, []
    for term, entries in variables.items():
        is_block = is_frame(entries) or np.ndim(entries) == 2
        own = entries if is_block else {term: entries}
        for column, variable in read_variables(own, table, table.n, argument).items():
            if (name := f"{term}[{column}]" if is_block else column) in named:
                raise ValueError(f"Two variables are named {name!r}. Rename one.")
            named[name] = variable
            terms.append(str(term))
    return named, tuple(terms)


def _require_complete(named: dict[str, Variable], argument: str) -> None:
    for name, variable in named.items():
        if not variable.known.all():
            raise ValueError(
                f"The variable {name!r} of {argument} is missing at row "
                f"{variable.known.argmin()}. Drop that row from X too, or fill it in."
            )


def _moments(variable: Variable, masses: Floats) -> Floats:
    """The means and the standard deviations of a variable's columns, as two rows."""
    if variable.levels:
        totals = np.bincount(variable.values.astype(np.intp), masses)
        shares = totals / totals.sum()
        return np.array([shares, np.sqrt(shares * (1 - shares))])
    values = variable.values.astype(np.float64)
    mean = values[0] + masses @ (values - values[0])
    size = np.abs(values - mean).max().clip(1e-300)  # Dividing by it avoids overflow.
    spread = size * np.sqrt(masses @ ((values - mean) / size) ** 2)
    is_constant = is_rounding(spread, mean, variable.values.dtype)
    return np.array([[mean], [0 if is_constant else spread]])


def _recoded(variable: Variable, levels: tuple[str, ...], name: str) -> Floats:
    """The values of new rows, with a category's as positions among the fit's levels."""
    if not levels:
        if variable.levels:
            raise TypeError(
                f"The variable {name!r} held numbers at the fit, and now holds "
                "labels. Convert it."
            )
        return variable.values
    variable, known = variable.as_category(), {x: at for at, x in enumerate(levels)}
    labels = list(map(label_of, variable.levels))
    if unseen := [label for label in labels if label not in known]:
        raise ValueError(
            f"The variable {name!r} has the level {unseen[0]!r}, whose effect the fit "
            "never saw. Drop those rows, or fit with them."
        )
    codes = np.array([known[label] for label in labels], np.float64)
    return codes[variable.values.astype(np.intp)]

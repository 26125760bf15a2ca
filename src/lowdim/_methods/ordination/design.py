"""Explanatory variables as the columns of a regression, and bases for their spans."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import Record, record
from lowdim._core.types import Bools, Data, Floats
from lowdim._data.columns import label_of
from lowdim._data.covariates import read_variables
from lowdim._data.table import Table
from lowdim._data.variables import Variable

# A column is collinear with others if they leave less than this share of its length.
# R uses 1e-7, which the rounding of a float32 sum would exceed.
COLLINEAR = 1e-6


@record("terms")
class Terms(Record):
    """A column for each number and for each level, centred and standardised.

    A number has no `levels`. `factors` are 0 for a column that is constant.
    """

    names: Annotated[tuple[str, ...], "t"]
    levels: Annotated[tuple[tuple[str, ...], ...], "t"]
    means: Annotated[Floats, "k"]
    factors: Annotated[Floats, "k"]

    @classmethod
    def of(
        cls, variables: Data, table: Table, masses: Floats, argument: str
    ) -> tuple["Terms", Floats]:
        """The terms, and their (N, k) columns. The masses add up to 1."""
        named = _read_complete(variables, table, argument)
        levels = tuple(tuple(map(label_of, each.levels)) for each in named.values())
        width = sum(len(own) or 1 for own in levels)
        require_memory(
            48 * table.n * width,
            f"A design of {width:,} columns",
            f"Drop the categories with many levels from {argument}.",
        )
        blocks = [_columns(each, len(each.levels)) for each in named.values()]
        columns = np.hstack(blocks, dtype=np.float64)
        means = columns[0] + masses @ (columns - columns[0])
        sizes = np.abs(columns - means).max(axis=0).clip(1e-300)  # Safe to square.
        spreads = sizes * np.sqrt(masses @ ((columns - means) / sizes) ** 2)
        dtypes = [block.dtype for block in blocks for _ in block.T]
        constant = list(map(is_rounding, spreads, means, dtypes))
        factors = 1 / np.where(constant, np.inf, spreads)
        terms = cls(names=tuple(named), levels=levels, means=means, factors=factors)
        return terms, (columns - means) * factors

    def read(self, variables: Data, table: Table, argument: str) -> Floats:
        """The columns for new rows. Variables are matched by name."""
        named = _read_complete(variables, table, argument, self.names)
        blocks = []
        for (name, variable), levels in zip(named.items(), self.levels, strict=True):
            if levels:
                variable = _recoded(variable.as_category(), levels, name)
            elif variable.levels:
                raise TypeError(
                    f"The variable {name!r} held numbers at the fit, and now holds "
                    "labels. Convert it."
                )
            blocks.append(_columns(variable, len(levels)))
        return (np.hstack(blocks) - self.means) * self.factors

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

    def split(self, columns: Floats) -> list[Floats]:
        """The columns of each term."""
        return np.split(columns, np.cumsum(self._widths)[:-1], axis=1)

    @property
    def _widths(self) -> list[int]:
        return [len(levels) or 1 for levels in self.levels]

    def _is_consistent(self) -> bool:
        return sum(self._widths) == len(self.means)


def bases(blocks: list[Floats], roots: Floats) -> list[Floats]:
    """Orthonormal rows for the intercept, and for what each block adds in its turn.

    The blocks hold standardised columns, and `roots` are those of the rows' masses.
    """
    found = [roots[None]]
    for block in blocks:
        known = np.vstack(found)
        # The second pass removes what rounding left after the first.
        rest = without(without(block.T * roots, known), known)
        _, lengths, rows = np.linalg.svd(rest, full_matrices=False)
        found.append(without(rows[lengths > COLLINEAR], known))
    return found


def without(vectors: Floats, basis: Floats) -> Floats:
    """What is left of the vectors outside the span of the orthonormal rows."""
    return vectors - (vectors @ basis.T) @ basis


def _read_complete(
    variables: Data, table: Table, argument: str, names: tuple[str, ...] | None = None
) -> dict[str, Variable]:
    named = read_variables(variables, table, table.n, argument)
    if names is not None:
        if list(named) == [f"x{at}" for at in range(len(names))]:  # A plain array.
            named = dict(zip(names, named.values(), strict=True))
        if absent := [name for name in names if name not in named]:
            raise ValueError(f"{argument} lacks {absent[0]!r}, which the fit had.")
        named = {name: named[name] for name in names}
    for name, variable in named.items():
        if not variable.known.all():
            raise ValueError(
                f"The variable {name!r} of {argument} is missing at row "
                f"{variable.known.argmin()}. Drop that row from X too, or fill it in."
            )
    return named


def _columns(variable: Variable, n_levels: int) -> Any:
    values = variable.values[:, None]
    return (values == np.arange(n_levels)) * 1.0 if n_levels else values


def _recoded(variable: Variable, levels: tuple[str, ...], name: str) -> Variable:
    labels = list(map(label_of, variable.levels))
    if unseen := [label for label in labels if label not in levels]:
        raise ValueError(
            f"The variable {name!r} has the level {unseen[0]!r}, whose effect the fit "
            "never saw. Drop those rows, or fit with them."
        )
    codes = np.array([levels.index(label) for label in labels], np.float64)
    return Variable("category", codes[variable.values.astype(np.intp)], levels)

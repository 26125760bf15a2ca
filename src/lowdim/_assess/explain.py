"""How variables from outside a map relate to it."""

import dataclasses
from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lowdim._assess.regressions import Regressions
from lowdim._input.frames import is_pandas
from lowdim._input.matching import axis_names, match_rows
from lowdim._input.options import check_count, check_rng
from lowdim._input.rows import read_table
from lowdim._input.variables import Variable, read_variable, split_variables
from lowdim._runtime.extras import import_extra
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Floats, Seed


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` found, by the variables' names. It prints as a table.

    Attributes
    ----------
    r2 : dict of str to float
        For a number, the share of its variance that a plane over the map explains. For
        a category, the share of the map's variance that lies between its classes.
    p_value : dict of str to float
        The share of the permutations of the rows that reach as high an `r2`. It is
        empty if none were made.
    directions : dict of str to ndarray of shape (p,)
        For each number, the unit vector along which it rises most steeply on the map.
        It is zero for a constant.
    centroids : dict of str to dict
        For each category, the mean place of each class, of shape (p,).
    """

    r2: dict[str, float]
    p_value: dict[str, float]
    directions: dict[str, Floats]
    centroids: dict[str, dict[Any, Floats]]
    _counts: dict[str, int]
    _map: Data

    def to_frame(self) -> Any:
        """The printed table as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each variable, with its ``kind``, the number ``n`` of its known
            entries, ``r2`` and ``p_value``. A number's direction follows, as ``axis1``,
            ``axis2`` and so on, which are NaN for a category.
        """
        frame = import_extra("pandas").DataFrame(self._rows(), columns=self._header())
        return frame.set_index("variable")

    def _header(self) -> list[str]:
        axes = axis_names(np.shape(self._map)[1])
        return ["variable", "kind", "n", "r2", "p_value", *axes]

    def _rows(self) -> list[list[Any]]:
        nowhere = np.full(np.shape(self._map)[1], np.nan)
        return [
            [
                name,
                "number" if name in self.directions else "category",
                self._counts[name],
                r2,
                self.p_value.get(name, np.nan),
                *self.directions.get(name, nowhere),
            ]
            for name, r2 in self.r2.items()
        ]

    def __repr__(self) -> str:
        rows = [self._header(), *([*map(_cell, row)] for row in self._rows())]
        first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
            for name, *cells in rows
        )


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:.0e}" if 0 < value < 0.001 else f"{value:.3f}"


def explain(
    Y: Data, variables: Data, *, permutations: int = 999, rng: Seed = 0
) -> Explanation:
    """Relate variables that did not make a map to it, each on its own.

    A number is regressed on the map's axes, and a category compared with the spread
    of its classes. Each is tested by shuffling the rows, which takes them to be
    independent. The p-values are not corrected for testing several variables.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        Any map.
    variables : DataFrame, Series, dict of name to entries, or array-like
        An entry for each row. Text, booleans and categoricals are categories, and
        dates are numbers. A row with a missing entry is left out for that variable.
    permutations : int, default 999
        How many shuffles to make. The least possible p-value is 1 / (1 + that).
    $rng

    Returns
    -------
    Explanation

    See Also
    --------
    lowdim.plot.biplot : Draws it.

    References
    ----------
    Jongman, ter Braak and van Tongeren (1987), "Data analysis in community and
    landscape ecology", chapter 5. The figures are those of ``envfit`` in R's vegan.

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> found = lowdim.explain(box.data[:, 1:], {"height": box.target})
    >>> round(found.r2["height"], 9), found.p_value["height"]
    (1.0, 0.001)
    """
    with running(progress="auto"):
        permutations = check_count("permutations", permutations, least=0)
        # With one seed for all, a variable's p-value does not depend on the others.
        seed = int(check_rng(rng).integers(2**63))
        points = read_table(Y, name="Y", min_rows=3).whole()
        named = _read_variables(variables, Y, len(points))

        fits = [Regressions(points, group) for group in _known_together(named)]

        def gathered(
            figures: Callable[[Regressions], dict[str, Any]],
        ) -> dict[str, Any]:
            found = ChainMap(*map(figures, fits))
            return {name: found[name] for name in named if name in found}

        return Explanation(
            r2=gathered(Regressions.r2),
            p_value=gathered(lambda fit: fit.p_values(permutations, seed)),
            directions=gathered(Regressions.directions),
            centroids=gathered(Regressions.centroids),
            _counts={name: int(each.known.sum()) for name, each in named.items()},
            _map=Y if hasattr(Y, "to_frame") or is_pandas(Y) else points.copy(),
        )


def _read_variables(variables: Data, Y: Data, n: int) -> dict[str, Variable]:
    named = {}
    for name, entries in split_variables(match_rows(variables, Y, "variables")):
        if name in named:
            raise ValueError(f"Two variables are named {name!r}. Rename one.")
        if np.shape(entries) != (n,):
            raise ValueError(
                f"The variable {name!r} needs an entry for each of the {n} rows of Y, "
                f"but has shape {np.shape(entries)}. The map comes first."
            )
        if isinstance(variables, Mapping):
            entries = match_rows(entries, Y, name)
        named[name] = _checked(read_variable(entries), f"The variable {name!r}")
    if not named:
        raise ValueError("variables is empty. Give at least one.")
    return named


def _checked(variable: Variable, subject: str) -> Variable:
    odd = [each for each in variable.levels if isinstance(each, str | complex)]
    if odd and any(isinstance(each, float | complex) for each in variable.levels):
        raise TypeError(
            f"{subject} has {odd[0]!r} among its numbers. Make such entries NaN, or "
            "for classes make all of them text."
        )
    if (infinite := np.isinf(variable.values)).any():
        raise ValueError(
            f"{subject} is infinite at row {infinite.argmax()}. Make it NaN to leave "
            "that row out."
        )
    if variable.known.sum() < 3:
        raise ValueError(f"{subject} is known for under 3 rows. Drop it.")
    return variable


def _known_together(named: dict[str, Variable]) -> list[dict[str, Variable]]:
    """The variables, in groups that lack the same rows and so can share shuffles."""
    groups: dict[bytes, dict[str, Variable]] = {}
    for name, variable in named.items():
        groups.setdefault(variable.known.tobytes(), {})[name] = variable
    return list(groups.values())

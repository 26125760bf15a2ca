"""How variables from outside a map relate to it."""

import dataclasses
from collections import ChainMap
from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._assess.reading import own_metric
from lowdim._assess.regressions import Coded, Regressions, real_axes, row_weights
from lowdim._core.printing import as_text
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Seed
from lowdim._data.covariates import read_strata, read_variables
from lowdim._data.frames import is_frame
from lowdim._data.labelled import as_frame
from lowdim._data.matching import axis_names
from lowdim._data.options import check_count, check_rng
from lowdim._data.rows import read_table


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
    # The inputs, so that a biplot can repeat the fit on its two axes. They are plain
    # values, so that pickles name no private class.
    _question: dict[str, Any] | None = None
    _by_whole_strata: tuple[str, ...] = ()

    def to_frame(self) -> Frame:
        """The printed table as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each variable, with its ``kind``, the number ``n`` of its known
            entries, ``r2`` and ``p_value``. A number's direction follows, as ``axis1``,
            ``axis2`` and so on, which are NaN for a category.
        """
        return as_frame(self._rows(), None, self._header()).set_index("variable")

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
        table = as_text(self._header(), self._rows())
        if names := ", ".join(self._by_whole_strata):
            return f"{table}\nTested by shuffling whole strata: {names}."
        return table


def explain(
    Y: Data,
    variables: Data,
    *,
    permutations: int = 999,
    strata: Data = None,
    rng: Seed = 0,
) -> Explanation:
    """Relate variables that did not make a map to it, each on its own.

    A number is regressed on the map's axes, and a category compared with the spread
    of its classes. Each is tested by shuffling the rows, which takes them to be
    independent but for their `strata`. The p-values are not corrected for testing
    several variables.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        Any map. If it is a result whose rows counted unequally, as in correspondence
        analysis or with ``sample_weight``, they count so here too.
    variables : DataFrame, Series, dict of name to entries, or array-like
        An entry for each row. Text, booleans and categoricals are categories, and
        dates are numbers. A row with a missing entry is left out for that variable.
    permutations : int, default 999
        How many shuffles to make. The least possible p-value is 1 / (1 + that).
    $strata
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
        points = real_axes(read_table(Y, name="Y", min_rows=3).whole(), Y)
        named = read_variables(variables, Y, len(points), "variables", of="Y")
        question = {
            "variables": {
                name: (each.values, each.levels) for name, each in named.items()
            },
            "weights": row_weights(Y),
            "strata": read_strata(strata, Y, len(points), of="Y"),
            "permutations": permutations,
            "seed": seed,
        }
        is_labelled = hasattr(Y, "to_frame") or is_frame(Y)
        return _explained(points, Y if is_labelled else points.copy(), question)


def on_axes(found: Explanation, axes: list[int]) -> Explanation:
    """What `explain` finds on just these axes of the same map. The others are 0."""
    points = real_axes(read_table(found._map, name="Y").whole(), found._map)
    drawn = np.isin(np.arange(points.shape[1]), axes)
    if drawn.all() or found._question is None:
        return found
    return _explained(points * drawn, found._map, found._question)


def _explained(points: Floats, Y: Data, question: dict[str, Any]) -> Explanation:
    named, weights = question["variables"], question["weights"]
    fits = [
        Regressions(points, group, weights, question["strata"])
        for group in _known_together(named, weights)
    ]

    def gathered(figures: Callable[[Regressions], dict[str, Any]]) -> dict[str, Any]:
        found = ChainMap(*map(figures, fits))
        return {name: found[name] for name in named if name in found}

    has_masses = weights is not None and own_metric(Y) == "chisquare"
    shuffling = question["permutations"], question["seed"]
    exchanges = gathered(Regressions.exchanges) if question["permutations"] else {}
    return Explanation(
        r2=gathered(Regressions.r2_as_in_envfit if has_masses else Regressions.r2),
        p_value=gathered(lambda fit: fit.p_values(*shuffling)),
        directions=gathered(Regressions.directions),
        centroids=gathered(Regressions.centroids),
        _counts=gathered(Regressions.counts),
        _map=Y,
        _question=question,
        _by_whole_strata=tuple(
            name for name, own in exchanges.items() if own.units is not None
        ),
    )


def _known_together(
    named: dict[str, Coded], weights: Floats | None
) -> list[dict[str, Coded]]:
    """The variables, in groups that lack the same rows and so can share shuffles."""
    groups: dict[bytes, dict[str, Coded]] = {}
    for name, (values, levels) in named.items():
        if weights is not None:
            values = np.where(weights > 0, values, np.nan)
        if np.count_nonzero(known := ~np.isnan(values)) < 3:
            raise ValueError(
                f"The variable {name!r} is known for under 3 rows. Drop it."
            )
        groups.setdefault(known.tobytes(), {})[name] = values, levels
    return list(groups.values())

"""How far the features of some rows differ from those of the rest."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.threads import one_by_one, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._data import frames
from lowdim._data.columns import read_column
from lowdim._data.mixed import coding_of, read_mixed
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._data.table import Table

# Effects that agree to this many decimals are tied, whatever the order of the sums.
DECIMALS = 9


class Contrast(NamedTuple):
    """For each feature. A mean over no known cell is NaN, and so is its effect."""

    effect: Floats
    inside: Floats
    outside: Floats


def read_features(X: Data) -> Table:
    """Any table: dense, sparse or mixed, and with missing values."""
    if issparse(X):
        return read_table(X, sparse=True)
    if frames.is_frame(X):
        try:  # A frame of sparse columns must stay sparse.
            return read_table(X, sparse=True, missing=True)
        except TypeError:
            pass
    return read_mixed(X)


class Features:
    """A table's numbers, and then a 0 or 1 for each level of each category.

    Of sparse rows, only the columns that have an entry are features.
    """

    def __init__(self, X: Data, table: Table, names: Sequence[Any] | None) -> None:
        """`table` is what `read_features` made of X."""
        self.table, self.n, self.is_sparse = table, table.n, table.is_sparse
        self._names = _check_names(names, table)
        self.levels: dict[int, tuple[str, ...]] = {}
        self.dates: set[int] = set()
        self.booleans: set[int] = set()
        if self.is_sparse:
            rows = table.whole()
            self.numbers, columns = np.unique(rows.indices, return_inverse=True)
            shape = (self.n, len(self.numbers))
            self.sparse = csr_array((rows.data, columns, rows.indptr), shape, float)
        else:
            coding = coding_of(table)
            is_category = coding.is_any("category", "ordered")
            self.numbers = np.flatnonzero(~is_category)
            categories = np.flatnonzero(is_category).tolist()
            self.levels = {at: coding.levels[at] for at in categories}
            self.dates = _dates_among(X, np.flatnonzero(coding.is_any("date")).tolist())
            self.booleans = set(np.flatnonzero(coding.is_any("boolean")))
        widths = [1] * len(self.numbers) + [len(own) for own in self.levels.values()]
        self.column_of = np.repeat([*self.numbers, *self.levels], widths).astype(int)
        self._find_moments()

    @property
    def default_metric(self) -> Metric:
        if not (self.is_sparse or coding_of(self.table).is_numeric):
            return "gower"
        return "nan_euclidean" if np.any(self.known < self.n) else UNSTATED

    def column_name(self, column: int) -> str:
        return f"x{column}" if self._names is None else str(self._names[column])

    def name(self, feature: int) -> str:
        column = int(self.column_of[feature])
        if column not in self.levels:
            return self.column_name(column)
        level = feature - self._first_level[column]
        return f"{self.column_name(column)}={self.levels[column][level]}"

    def contrast(self, rows: Ints) -> Contrast:
        """effect = (mean inside − mean outside) / the deviation over all rows."""
        sums, known = self._sums(rows)
        with np.errstate(invalid="ignore", divide="ignore"):
            inside = np.where(known > 0, sums / known, np.nan)
            others = self.known - known
            outside = np.where(others > 0, (self._totals - sums) / others, np.nan)
        effect = (inside - outside) / np.where(self.deviation, self.deviation, np.inf)
        means = np.array([inside, outside]) + self.origin
        means[np.abs(means) < 10.0**-DECIMALS * self.deviation] = 0
        return Contrast(effect, *means)

    def leading(self, effect: Floats, top: int) -> Ints:
        """The features with the largest effects. Of equal ones, the positive is first.

        That a word is absent says little, so sparse rows give only positive effects.
        """
        effect = effect.round(DECIMALS)
        chosen = np.flatnonzero(effect > 0 if self.is_sparse else ~np.isnan(effect))
        sizes = np.abs(effect[chosen])
        if len(chosen) > top:
            chosen = chosen[sizes >= np.partition(sizes, -top)[-top]]
        return chosen[np.lexsort((effect[chosen] < 0, -np.abs(effect[chosen])))][:top]

    @functools.cached_property
    def _first_level(self) -> dict[int, int]:
        return {at: int(np.argmax(self.column_of == at)) for at in self.levels}

    def _find_moments(self) -> None:
        """Dense numbers are summed from their mean, so that no offset costs digits."""
        everything, count = np.arange(self.n), len(self.numbers)
        self.origin = np.zeros(len(self.column_of))
        self._totals, self.known = self._sums(everything)
        divisor = np.maximum(self.known, 1)
        self.mean = self._totals / divisor
        if self.is_sparse:
            columns = self.sparse.indices
            stored = np.bincount(columns, (self.sparse.data - self.mean[columns]) ** 2)
            squares = stored + (self.n - np.bincount(columns)) * self.mean**2
        else:
            self.origin[:count] = self.mean[:count]
            self._totals, _ = self._sums(everything)
            squares = self._sums(everything, power=2)[0] - self._totals**2 / divisor
        deviation = np.sqrt(np.maximum(squares, 0) / divisor)
        is_constant = is_rounding(deviation, self.mean, self.table.dtype)
        self.deviation = np.where(is_constant, 0, deviation)

    def _sums(self, rows: Ints, power: int = 1) -> tuple[Floats, Floats]:
        """Each feature's sum over these rows, and how many of its cells are known."""
        size = len(self.column_of)
        if self.is_sparse:
            own = self.sparse[rows]
            sums = np.bincount(own.indices, own.data, size).astype(float)
            return sums, np.full(size, float(len(rows)))
        totals = np.zeros((2, size))

        def add(span: slice) -> None:
            block = self.table.take(rows[span])
            numbers = block[:, self.numbers] - self.origin[: len(self.numbers)]
            is_missing = np.isnan(numbers)
            numbers[is_missing] = 0
            sums = [(numbers**power).sum(axis=0)]
            known = [len(block) - is_missing.sum(axis=0)]
            for column, levels in self.levels.items():
                codes = block[~np.isnan(block[:, column]), column].astype(np.intp)
                sums.append(np.bincount(codes, minlength=len(levels)))
                known.append(np.full(len(levels), len(codes)))
            totals[:] += np.concatenate(sums), np.concatenate(known)

        one_by_one(add, spans(len(rows), 5 * self.table.d))
        return totals[0], totals[1]


def _dates_among(X: Data, columns: list[int]) -> set[int]:
    """A table's coding calls durations dates too."""
    if not (columns and frames.is_frame(X)):
        return set(columns)
    cells = frames.columns_of(X)
    return {at for at in columns if read_column(cells[at], "X").kind == "date"}


def _check_names(names: Any, table: Table) -> Sequence[Any] | None:
    if names is None:
        return table.columns
    if isinstance(names, str | dict | set) or not np.iterable(names):
        raise TypeError(
            "feature_names must be a list of texts in the order of the columns, not "
            f"{type(names).__name__}."
        )
    if len(names := list(names)) != table.d:
        raise ValueError(
            f"feature_names has {len(names)} entries, but needs one for each of the "
            f"{table.d} columns of X."
        )
    return names

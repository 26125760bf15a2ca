"""The features of a table or of texts, and how far some rows differ in them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.threads import one_by_one, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._core.warnings import argument
from lowdim._data import frames
from lowdim._data.columns import read_column
from lowdim._data.mixed import CATEGORIES, coding_of, read_mixed
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import UNSTATED, Metric, straight, takes_any_column
from lowdim._data.spaces.standard_columns import is_identifier
from lowdim._data.table import Table
from lowdim._data.texts import Words, as_prose, as_texts, words_of
from lowdim._methods.linear.missing import has_missing

# A "gap" is the absence of a column's value, and an "amount" a column of sparse rows.
Kind: TypeAlias = Literal["number", "date", "boolean", "level", "gap", "amount", "word"]

# Effects that agree to this many decimals are tied, whatever the order of the sums.
DECIMALS = 9

# A word or a gap counts only for a group that has it this many times as often as the
# other rows do. That leaves out words such as "the", with no list for each language.
LEAST_LIFT = 2.5


@dataclasses.dataclass(frozen=True)
class FeatureTable:
    """A caller's columns: any prose as `texts`, and the others as `table`."""

    table: Table | None
    names: Sequence[Any] | None = None
    dates: frozenset[int] = frozenset()
    texts: list[str] | None = None

    @property
    def n(self) -> int:
        return len(self.texts or ()) if self.table is None else self.table.n

    @functools.cached_property
    def words(self) -> Words:
        words = words_of(self.texts or [])
        if not words.vocabulary:
            raise ValueError(f"The texts of {argument('X')} hold no words.")
        return words

    def subset(self, rows: Ints) -> "FeatureTable":
        table = self.table and dataclasses.replace(
            self.table, values=self.table.take(rows), index=None
        )
        texts = self.texts and [self.texts[row] for row in rows.tolist()]
        return dataclasses.replace(self, table=table, texts=texts)

    def measurable(self, X: Data, metric: Metric | None) -> tuple[Data, Metric]:
        """The rows between which to measure distances, and a metric that suits them."""
        takes_labels = metric is not None and takes_any_column(straight(metric))
        if self.table is None and takes_labels:
            raise ValueError(
                f"X holds only prose, and metric={metric!r} compares columns. Leave "
                "metric out, to compare the texts by their words."
            )
        if self.table is None or (self.texts and not takes_labels):
            return self.words.weighted(), metric or "cosine"
        if metric is not None:
            return X, metric
        if not (self.table.is_sparse or coding_of(self.table).is_numeric):
            return X, "gower"
        return X, "nan_euclidean" if has_missing(self.table) else UNSTATED


def read_features(X: Data, names: Sequence[Any] | None = None) -> FeatureTable:
    """Texts, or any table: dense, sparse or mixed, and with missing values."""
    X = frames.native_table(X, argument("X"))
    if (texts := as_texts(X)) is not None:
        if names is not None:
            raise ValueError(
                "The features of texts are their words. Omit feature_names."
            )
        return FeatureTable(None, texts=texts)
    if not frames.is_frame(X):
        table = read_table(X, sparse=True) if issparse(X) else read_mixed(X)
        dates = (
            () if table.is_sparse else np.flatnonzero(coding_of(table).is_any("date"))
        )
        return FeatureTable(table, _checked(names, table.d), frozenset(dates))

    names = _checked(names, X.shape[1]) or frames.column_names(X)
    try:  # A frame of sparse columns must stay sparse.
        return FeatureTable(read_table(X, sparse=True, missing=True), names)
    except TypeError:
        return _read_columns(X, names)


def _read_columns(frame: Any, names: Sequence[Any]) -> FeatureTable:
    cells = frames.columns_of(frame)
    prose = [as_prose(column) for column in cells]
    texts = ["\n".join(row) for row in zip(*filter(None, prose), strict=True)] or None
    if not (kept := [at for at, own in enumerate(prose) if own is None]):
        return FeatureTable(None, texts=texts)
    table = read_mixed(frames.take_columns(frame, kept))
    # A table's coding does not tell dates from durations.
    times = np.flatnonzero(coding_of(table).is_any("date")).tolist()
    dates = (at for at in times if read_column(cells[kept[at]], "X").kind == "date")
    return FeatureTable(table, [names[at] for at in kept], frozenset(dates), texts)


def _checked(names: Any, d: int) -> list[Any] | None:
    if names is None:
        return None
    if isinstance(names, str | dict | set) or not np.iterable(names):
        raise TypeError(
            "feature_names must be a list of texts in the order of the columns, not "
            f"{type(names).__name__}."
        )
    if len(listed := list(names)) != d:
        raise ValueError(
            f"feature_names has {len(listed)} entries, but needs one for each of the "
            f"{d} columns of {argument('X')}."
        )
    return listed


class Contrast(NamedTuple):
    """Some rows against others, with an entry for each `feature` that can be compared.

    effect = (mean inside − mean outside) / the standard deviation over all rows.
    `stored` is the share of the rows that have an entry, or 1 for a dense feature.
    """

    feature: Ints
    effect: Floats
    inside: Floats
    outside: Floats
    stored: Floats

    def leading(self, top: int, sizes: Floats | None = None) -> "Contrast":
        """By `sizes`, or else those of the effects. Of equals, the positive leads."""
        sizes = (np.abs(self.effect) if sizes is None else sizes).round(DECIMALS)
        chosen = np.arange(len(sizes))
        if len(sizes) > top:
            chosen = chosen[sizes >= np.partition(sizes, -top)[-top]]
        order = np.lexsort((self.effect[chosen] < 0, -sizes[chosen]))
        return self.take(chosen[order[:top]])

    def take(self, entries: Any) -> "Contrast":
        return Contrast(*(part[entries] for part in self))


class Features:
    """Numbers, a 0 or 1 for each level and for each column's gaps, and then `sparse`.

    That last part holds the words, or the columns of sparse rows that have an entry.
    `column_of` gives each feature's column, where words follow the table's columns.
    """

    def __init__(self, source: FeatureTable) -> None:
        self.source, self.n, table = source, source.n, source.table
        self.dense = None if table is None or table.is_sparse else table
        self.levels: dict[int, tuple[str, ...]] = {}
        self._serials: dict[int, bool] = {}
        self._n_columns = 0 if table is None else table.d
        self._numbers = self._gappy = np.empty(0, np.intp)
        kinds = [] if self.dense is None else self._read_dense(self.dense)
        levels = np.repeat([*self.levels], [len(own) for own in self.levels.values()])
        self.n_dense = len(kinds)

        self.sparse, columns = csr_array((self.n, 0)), np.empty(0, np.intp)
        if source.texts:
            self.sparse = source.words.matrix
            columns = self._n_columns + np.arange(self.sparse.shape[1])
        elif table is not None and table.is_sparse:
            self.sparse, columns = _without_empty_columns(table.whole())
        self.kinds = kinds + ["word" if source.texts else "amount"] * len(columns)
        parts = self._numbers, levels.astype(np.intp), self._gappy, columns
        self.column_of = np.concatenate(parts)
        self._needs_lift = np.isin(self.kinds, ("gap", "word"))
        self._find_moments()

    def column_name(self, column: int) -> str:
        if column >= self._n_columns:
            return self.source.words.vocabulary[column - self._n_columns]
        names = self.source.names
        return f"x{column}" if names is None else str(names[column])

    def name(self, feature: int) -> str:
        column, kind = int(self.column_of[feature]), self.kinds[feature]
        name = self.column_name(column)
        if kind == "level":
            return f"{name}={self.levels[column][self._level_of(feature)]}"
        return f"missing {name}" if kind == "gap" else name

    def cells(self, column: int, rows: Ints | slice = slice(None)) -> Floats:
        """Of a dense column. A level is its position, and a gap is NaN."""
        assert self.dense is not None
        return np.asarray(self.dense.values[:, column][rows], np.float64)

    def values(self, feature: int, rows: Ints) -> Floats:
        """Of a dense feature, with NaN where it is unknown."""
        cells = self.cells(self.column_of[feature], rows)
        if self.kinds[feature] == "level":
            return np.where(np.isnan(cells), np.nan, cells == self._level_of(feature))
        return np.isnan(cells) * 1.0 if self.kinds[feature] == "gap" else cells

    def counts_rows(self, feature: int) -> bool:
        """Whether it is a serial number, which says nothing about a row."""
        if feature not in self._serials:
            self._serials[feature] = self.kinds[feature] == "number" and is_identifier(
                self.cells(self.column_of[feature]), is_label=False
            )
        return self._serials[feature]

    def contrast(self, rows: Ints, among: Ints | None = None) -> Contrast:
        """The rows against all others, or against the others of `among`.

        That a word is absent says little, so sparse features count only where their
        effect is positive. A gap counts only if most of the rows have it.
        """
        at, sums, known, stored = self._sums(rows)
        totals, counts = self._totals, self._known
        if among is not None:
            totals, counts = self._all_sums(among)
        with np.errstate(invalid="ignore", divide="ignore"):
            inside = np.where(known > 0, sums / known, np.nan)
            others = counts[at] - known
            outside = np.where(others > 0, (totals[at] - sums) / others, np.nan)
        deviation, is_sparse = self.deviation[at], at >= self.n_dense
        effect = (inside - outside) / np.where(deviation, deviation, np.inf)

        kept = np.where(is_sparse, effect.round(DECIMALS) > 0, ~np.isnan(effect))
        is_lifted = (inside >= LEAST_LIFT * outside) & (is_sparse | (inside > 0.5))
        kept &= is_lifted | ~self._needs_lift[at]
        means = np.array([inside, outside]) + self._origin[at]
        means[np.abs(means) < 10.0**-DECIMALS * deviation] = 0
        return Contrast(at, effect, means[0], means[1], stored).take(kept)

    def _read_dense(self, table: Table) -> list[Kind]:
        coding = coding_of(table)
        is_category = coding.is_any(*CATEGORIES)
        self._numbers = np.flatnonzero(~is_category)
        self._gappy = np.flatnonzero(
            table.reduce(lambda x, _: np.isnan(x).any(axis=0), np.maximum, cost=table.d)
        )
        self.levels = {
            at: coding.levels[at] for at in np.flatnonzero(is_category).tolist()
        }
        kinds: list[Kind] = ["number"] * len(self._numbers)
        for feature, column in enumerate(self._numbers.tolist()):
            if column in self.source.dates:
                kinds[feature] = "date"
            elif coding.kinds[column] == "boolean":
                kinds[feature] = "boolean"
        kinds += ["level"] * sum(map(len, self.levels.values()))
        return kinds + ["gap"] * len(self._gappy)

    def _level_of(self, feature: int) -> int:
        return feature - int(np.argmax(self.column_of == self.column_of[feature]))

    def _find_moments(self) -> None:
        """Dense numbers are summed from their mean, so that no offset costs digits."""
        everything, count = np.arange(self.n), len(self._numbers)
        self._origin = np.zeros(len(self.kinds))
        totals, self._known = self._all_sums(everything)
        divisor = np.maximum(self._known, 1)
        mean = totals / divisor
        self._origin[:count] = mean[:count]
        self._totals = self._all_sums(everything)[0] if count else totals

        dense, width = slice(self.n_dense), self.sparse.shape[1]
        squares = self._dense_sums(everything, power=2)[0]
        squares -= self._totals[dense] ** 2 / divisor[dense]
        columns, centre = self.sparse.indices, mean[self.n_dense :]
        stored = np.bincount(columns, (self.sparse.data - centre[columns]) ** 2, width)
        zeros = (self.n - np.bincount(columns, minlength=width)) * centre**2
        deviation = np.sqrt(np.append(squares, stored + zeros).clip(0) / divisor)
        dtype = np.float64 if self.source.table is None else self.source.table.dtype
        self.deviation = np.where(is_rounding(deviation, mean, dtype), 0, deviation)

    def _all_sums(self, rows: Ints) -> tuple[Floats, Floats]:
        at, sums, known, _ = self._sums(rows)
        totals, counts = np.zeros(len(self.kinds)), np.full(len(self.kinds), len(rows))
        totals[at], counts[at] = sums, known
        return totals, counts

    def _sums(self, rows: Ints) -> tuple[Ints, Floats, Floats, Floats]:
        """The features that these rows have, their sums, known cells and `stored`."""
        own = self.sparse[rows]
        counts = np.bincount(own.indices)
        present = np.flatnonzero(counts)
        sums, known = self._dense_sums(rows)
        return (
            np.append(np.arange(self.n_dense), self.n_dense + present),
            np.append(sums, np.bincount(own.indices, own.data)[present]),
            np.append(known, np.full(len(present), len(rows))),
            np.append(np.ones(self.n_dense), counts[present] / len(rows)),
        )

    def _dense_sums(self, rows: Ints, power: int = 1) -> Floats:
        """Each dense feature's sum over these rows, and how many cells are known."""
        totals = np.zeros((2, self.n_dense))
        if (table := self.dense) is None:
            return totals

        def add(span: slice) -> None:
            block = table.take(rows[span])
            numbers = block[:, self._numbers] - self._origin[: len(self._numbers)]
            is_missing = np.isnan(numbers)
            numbers[is_missing] = 0
            sums = [(numbers**power).sum(axis=0)]
            known = [len(block) - is_missing.sum(axis=0)]
            for column, levels in self.levels.items():
                codes = block[~np.isnan(block[:, column]), column].astype(np.intp)
                sums.append(np.bincount(codes, minlength=len(levels)))
                known.append(np.full(len(levels), len(codes)))
            sums.append(np.isnan(block[:, self._gappy]).sum(axis=0))
            known.append(np.full(len(self._gappy), len(block)))
            totals[:] += np.concatenate(sums), np.concatenate(known)

        one_by_one(add, spans(len(rows), 5 * table.d))
        return totals


def _without_empty_columns(rows: Any) -> tuple[csr_array, Ints]:
    """Also gives the columns that are left."""
    if rows.shape[1] > rows.nnz:  # Hashed features may have billions of columns.
        columns, renumbered = np.unique(rows.indices, return_inverse=True)
    else:
        is_used = np.bincount(rows.indices) > 0
        columns = np.flatnonzero(is_used)
        renumbered = (is_used.cumsum(dtype=rows.indices.dtype) - 1)[rows.indices]
    shape = rows.shape[0], len(columns)
    return csr_array((rows.data, renumbered, rows.indptr), shape), columns

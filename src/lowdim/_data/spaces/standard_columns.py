"""`metric="mixed"`: the transform that gives each column of a raw table a like say."""

import dataclasses
from typing import Annotated, Any, NamedTuple

import numpy as np

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import Record, record
from lowdim._core.types import Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.mixed import coding_of
from lowdim._data.spaces.formulas import TELLING_ROWS, Averaging
from lowdim._data.table import Table

# The distance between two levels. Two random values of a standardised number are about
# 1.4 apart. At 2, the categories would cut the map into pieces that hide the numbers.
LEVELS_APART = 1.7

# A number counts as at most this many standard deviations from its mean.
CLIP = 4.0

# Only the commonest levels of a category get an indicator. The others lie between them.
MOST_LEVELS = 50

# So many rows are read of a table that is not in memory.
FITTED_ROWS = 100_000


class Feature(NamedTuple):
    """One coordinate: (t − mean) · factor, or 0 for a missing cell x.

    For a `level` of 0 or more, t is whether x is that level, which `size` rows have.
    Otherwise t is x, or asinh((x − median) / spread) if there is a `spread`.
    """

    mean: float
    factor: float
    level: int = -1
    size: int = 0
    median: float = 0.0
    spread: float = 0.0


@record("features")
class Features(Record):
    """The fields of each `Feature`, and the column that it comes from.

    `usual` has a value for each column that has no feature.
    """

    sources: Annotated[Ints, "f < d"]
    means: Annotated[Floats, "f"]
    factors: Annotated[Floats, "f"]
    levels: Annotated[Ints, "f"]
    sizes: Annotated[Ints, "f"]
    medians: Annotated[Floats, "f"]
    spreads: Annotated[Floats, "f"]
    usual: Annotated[Floats, "d"]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.usual),)

    def scores(self, rows: Floats) -> Floats:
        """The coordinates before they are clipped."""
        values = rows.take(self.sources, axis=1).astype(np.float64, copy=False)
        is_level, is_skewed = self.levels >= 0, self.spreads > 0
        is_missing = np.isnan(values)
        values[:, is_level] = values[:, is_level] == self.levels[is_level]
        offsets = values[:, is_skewed] - self.medians[is_skewed]
        values[:, is_skewed] = np.arcsinh(offsets / self.spreads[is_skewed])
        return np.where(is_missing, 0, (values - self.means) * self.factors)

    def rows(self, scores: Floats) -> Floats:
        """The nearest rows. A category gets −1 if none of its named levels leads."""
        values, is_skewed = scores / self.factors + self.means, self.spreads > 0
        offsets = np.sinh(values[:, is_skewed]) * self.spreads[is_skewed]
        values[:, is_skewed] = offsets + self.medians[is_skewed]
        rows = np.tile(self.usual, (len(scores), 1))
        rows[:, self.sources] = values
        for column in np.unique(self.sources[self.levels >= 0]):
            shares = values[:, self.sources == column]
            shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
            levels = np.append(self.levels[self.sources == column], -1)
            rows[:, column] = levels[shares.argmax(axis=1)]
        return rows


@dataclasses.dataclass(frozen=True)
class Mixed(Averaging):
    """Euclidean between the rows' `features`, which the fit supplies."""

    features: Any = None
    sparse_order = None

    def review(self, table: Table) -> None:
        values, is_label = table.values, coding_of(table).is_any("category")
        names = [
            at if table.columns is None else table.columns[at]
            for at in range(table.d)
            if is_identifier(_known(values[:, at]), is_label[at])
        ]
        if names:
            warn(
                f"These columns of X only identify its rows, so they are left out: "
                f"{', '.join(map(repr, names))}. Drop them, or make them the index."
            )

    def lift(self, rows: Floats) -> Floats:
        scores: Floats = self.features.scores(rows)
        return scores.clip(-CLIP, CLIP, out=scores)

    def unlift(self, lifted: Floats) -> Floats:
        rows: Floats = self.features.rows(lifted)
        return rows


def features_of(table: Table) -> Features:
    step = 1 if table.in_memory else 1 + table.n // FITTED_ROWS
    values = table.take(slice(0, table.n, step))
    is_label = coding_of(table).is_any("category")
    sources, features, usual = [], [], np.zeros(table.d)
    for at in range(table.d):
        known = _known(values[:, at])
        if not len(known) or is_identifier(known, is_label[at]):
            continue
        own = _indicators(known) if is_label[at] else _standardized(known, table.dtype)
        usual[at] = 0 if own else known[0]
        sources += [at] * len(own)
        features += own
    if not features:
        raise ValueError(
            "Each column of X is constant or only identifies the rows, so under "
            "metric='mixed' all rows are equal. Add columns, or use another metric."
        )
    means, factors, levels, sizes, medians, spreads = map(
        np.array, zip(*features, strict=True)
    )
    return Features(
        sources=np.array(sources),
        means=means,
        factors=factors,
        levels=levels,
        sizes=sizes,
        medians=medians,
        spreads=spreads,
        usual=usual,
    )


def _known(column: Any) -> Floats:
    values = np.asarray(column, np.float64)
    return values[~np.isnan(values)]


def is_identifier(values: Floats, is_label: bool) -> bool:
    """Labels that are mostly distinct, or whole numbers that count the rows."""
    n = len(values)
    if is_label:
        return len(np.unique(values)) - 1 > n / 2
    if n <= TELLING_ROWS or np.any(values % 1) or len(np.unique(values)) < n:
        return False
    # Measurements that lay this densely would have repeated about five times.
    never_repeats = n * n > 10 * np.ptp(values)
    rises = np.all(np.diff(values) > 0)
    return bool(never_repeats or (rises and np.corrcoef(values, range(n))[0, 1] > 0.99))


def _indicators(codes: Floats) -> list[Feature]:
    counts = np.bincount(codes.astype(np.intp))
    least = np.sort(counts)[-MOST_LEVELS - 1] if len(counts) > MOST_LEVELS else 0
    return [
        Feature(count / len(codes), LEVELS_APART / np.sqrt(2), level, count)
        for level, count in enumerate(counts.tolist())
        if least < count < len(codes)
    ]


def _standardized(values: Floats, dtype: Any) -> list[Feature]:
    low, high, mean = values.min(), values.max(), values.mean()
    if is_rounding((high - low) / 2, high, dtype):
        return []
    if np.all((values == low) | (values == high)):
        return [Feature(mean, LEVELS_APART / (high - low))]
    deviation = values.std()
    if abs(np.mean(((values - mean) / deviation) ** 3)) <= 1:
        return [Feature(mean, 1 / deviation)]
    # Offsets of 0 are left out, since an amount such as debt is often 0 in most rows.
    offsets = values - (median := float(np.median(values)))
    spread = float(np.median(np.abs(offsets[offsets != 0])))
    evened = np.arcsinh(offsets / spread)
    return [Feature(evened.mean(), 1 / evened.std(), median=median, spread=spread)]

"""How large a new row's residual usually is, for a model that keeps no rows.

The training rows lie too near the model that they made. Where that matters little, a
formula corrects it. Elsewhere rows are held out.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._core.threads import spans
from lowdim._core.types import Floats, Ints
from lowdim._data.sparse import stored
from lowdim._data.table import Table
from lowdim._methods.base.held_out import folds, held_out_squares

if TYPE_CHECKING:
    from lowdim._methods.base.novelty import Residual
    from lowdim._methods.base.placer import Placer

USUAL_SHARE = 0.95

# The percentile is of an eighth of the rows, within these bounds.
FEWEST_PROBES, MOST_PROBES = 250, 1000

# A row is far along the axes once it is a fifth farther out than 99% of the rows. That
# flags few, which leaves the 5% to the residual, where most odd rows show.
FAR_SHARE, FAR_MARGIN = 0.99, 1.2

# Rows are held out if the fit may have shrunk their squared residuals by this share of
# their interquartile range. Up to that, about 7% of new rows are flagged at worst.
NOTICEABLE, QUARTILES = 0.1, np.arange(1, 4)

# A row that makes an axis alone has a leverage of 1, which would leave nothing.
LEAST_LEFT = 0.01

# Holding rows out needs a copy of the table. A larger one hardly bends the axes.
MOST_COPIED = 2**25

# Nor does one with this many rows for each column, even if its axes are pure noise.
ROWS_A_COLUMN = 200

# Calibration is left until it is needed if a copy of the rows costs less: always for
# the first number of cells, and up to the second if rows are to be held out.
ALWAYS_DEFERRED, MOST_DEFERRED = 2**17, 3 * 2**20

# A model that fits itself again does so this often, each time without a sixth of its
# rows, since that is dear.
REFITS, REFIT_FOLDS = 3, 6

# With this many rows for each parameter of a column, a model learns none by heart.
ROWS_A_PARAMETER = 25

# Fits a model to some training rows, given with their numbers. A method gives one if
# its model may have learned rows by heart in a way that principal axes cannot mimic.
# It runs after the fit, so it must use nothing that the caller can change.
Refit: TypeAlias = Callable[[Table, Ints], "Placer"]


class Reach(NamedTuple):
    """The distance along a map's axes: from its `centre`, times each one's `stretch`.

    That makes it comparable to a residual. An axis without spread has none.
    """

    centre: Floats
    stretch: Floats

    def lengths(self, places: Floats) -> Floats:
        offsets = (places - self.centre) * self.stretch
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


class _Summary(NamedTuple):
    """Of n rows that a model sees as d numbers of some `size`, good to `rounding`.

    `along` are the lengths of some rows' `reach`, in standard deviations.
    """

    n: int
    d: int
    size: float
    rounding: float
    reach: Reach
    along: Floats


class Calibration:
    def __init__(self, scorer: "Residual") -> None:
        self.scorer = scorer

    def thorough(
        self, table: Table, places: Floats, refit: Refit | None = None
    ) -> tuple[float, Reach]:
        """The usual residual of a new row, and a reach on the same scale."""
        fit = self._summarize(table, places)
        if refit and table.n >= 2 * REFIT_FOLDS:
            return self._scales(fit, *self._after_refits(table, refit, fit.rounding))
        lengths = self._by_leverage(fit, table, places)
        if lengths is None:
            lengths = self._held_out(table, places, probes(table.n))
        return self._scales(fit, lengths, fit.along)

    def quick(self, table: Table, places: Floats) -> tuple[float, Reach] | None:
        """As `thorough`, or None if that would hold rows out."""
        fit = self._summarize(table, places)
        lengths = self._by_leverage(fit, table, places)
        return None if lengths is None else self._scales(fit, lengths, fit.along)

    def _summarize(self, table: Table, places: Floats) -> _Summary:
        few = self.scorer.scaled(self.scorer.placer.as_seen(table.take(slice(0, 4))))
        rounding = 1e-12 if table.dtype is np.float64 and not issparse(few) else 1e-6
        size = float(np.fmax.reduce(np.abs(stored(few)), None, initial=0))
        sample = places if table.n <= MOST_PROBES else places[probes(table.n)]
        reach = _standardized(sample, rounding)
        along = reach.lengths(sample)
        # A training row widened the spread that it is measured by, by its leverage.
        along /= np.sqrt(np.maximum(1 - (1 + along**2) / table.n, LEAST_LEFT))
        return _Summary(table.n, few.shape[1], size, rounding, reach, along)

    def _scales(
        self, fit: _Summary, lengths: Floats, along: Floats
    ) -> tuple[float, Reach]:
        # Each column's unit is one more parameter.
        usual = percentile(lengths) * (1 + (self.scorer.units is not None) / fit.n)
        # A subspace that holds all the rows leaves only rounding, which is no scale.
        usual = max(usual, fit.size * math.sqrt(fit.d) * fit.rounding) or 1e-30
        centre, stretch = fit.reach
        far = FAR_MARGIN * percentile(along, FAR_SHARE)
        if len(centre) >= fit.d:  # No row can have a residual, so all 5% are here.
            far = percentile(along)
        return usual, Reach(centre, stretch * (usual / (far or 1)))

    def _by_leverage(
        self, fit: _Summary, table: Table, places: Floats
    ) -> Floats | None:
        """Some rows' residuals as if each were left out, if a formula can tell."""
        # Wide rows are dear, and the lengths of their residuals differ little.
        chosen = probes(table.n, min(max(40, 200_000 // table.d), FEWEST_PROBES))
        lengths = self._lengths_of(table, chosen, places[chosen])
        if self._may_be_optimistic(table, lengths, fit.reach, fit.d):
            return None
        # Leaving a row out divides its residual by 1 less its leverage, as in PRESS.
        return lengths / max(1 - self.scorer.rank / table.n, 1 / table.n)

    def _after_refits(
        self, table: Table, refit: Refit, rounding: float
    ) -> tuple[Floats, Floats]:
        """The residuals and the reaches of rows that were left out of a refit."""
        found = []
        for held_out in folds(table.n, table.n // REFIT_FOLDS)[:REFITS]:
            kept = np.delete(np.arange(table.n), held_out)
            placer, rows = refit(Table(table.take(kept)), kept), table.take(held_out)
            sample = table.take(kept[probes(len(kept))])
            reach = _standardized(placer.place(sample), rounding)
            scorer = type(self.scorer)(placer, self.scorer.units, self.scorer.rank)
            places = placer.place(rows)
            found.append([scorer.lengths(rows, places), reach.lengths(places)])
        lengths, along = np.hstack(found)
        return lengths, along

    def _lengths_of(self, table: Table, chosen: Ints, places: Floats) -> Floats:
        if not table.in_memory:  # One read is far quicker than one for each block.
            table, chosen = Table(table.take(chosen)), np.arange(len(chosen))
        blocks = spans(len(chosen), 0 if table.is_sparse else 50 * table.d, least=2)
        parts = [self.scorer.lengths(table.take(chosen[b]), places[b]) for b in blocks]
        return np.concatenate(parts)

    def _may_be_optimistic(
        self, table: Table, lengths: Floats, reach: Reach, d: int
    ) -> bool:
        """Whether PRESS may fail, as it does for axes that hardly stand above noise."""
        n, cells = table.n, cell_count(table)
        if not (1 < self.scorer.rank <= d and n > 4 and table.in_memory):
            return False
        if cells <= MOST_DEFERRED and n < 2 * ROWS_A_PARAMETER * (self.scorer.rank - 1):
            return True  # The fit does not wait for it, so it is done even in doubt.
        if cells > MOST_DEFERRED and n > ROWS_A_COLUMN * d:
            return False
        low, middle, high = np.sort(lengths)[len(lengths) * QUARTILES // 4].tolist()
        weak = float(self.scorer.rank - 1)
        if self.scorer.axes is not None:
            # Marchenko and Pastur's edge: the spread of the first axis of pure noise.
            edge = middle * (1 + math.sqrt(d / n)) / math.sqrt(d - self.scorer.rank + 1)
            axes = self.scorer.scaled(self.scorer.axes)
            sizes = np.sqrt(np.einsum("ij,ij->i", axes, axes))
            pairs = zip((edge * reach.stretch).tolist(), sizes.tolist(), strict=True)
            weak = sum(min(noise / size, 1) for noise, size in pairs if size)
        # An axis takes 2/N of a squared residual, and up to 3/d more if it is noise.
        doubt = weak * (2 / n + 3 * min(math.sqrt(d / n), 1) / d) * middle**2
        is_doubtful = doubt > NOTICEABLE * (high**2 - low**2)
        return cells <= MOST_COPIED and (is_doubtful or n < ROWS_A_PARAMETER * weak)

    def _held_out(self, table: Table, places: Floats, chosen: Ints) -> Floats:
        squares = self._lengths_of(table, chosen, places[chosen]) ** 2
        rows = self.scorer.scaled(self.scorer.placer.as_seen(table.whole()))
        rows = rows.astype(np.float64, copy=False)
        if np.isnan(stored(rows).min(initial=0)):
            restored = self.scorer.scaled(self.scorer.placer.restore(places))
            rows = np.where(np.isnan(rows), restored, rows)
        return np.sqrt(
            held_out_squares(rows, places, chosen, squares, self.scorer.rank - 1)
        )


def cell_count(table: Table) -> int:
    return int(table.values.nnz) if table.is_sparse else table.n * table.d


def _standardized(places: Floats, rounding: float) -> Reach:
    """In units of each axis's standard deviation, unless that is only rounding."""
    centre = np.einsum("ij->j", places, dtype=np.float64) / len(places)
    offsets = places - centre
    spreads = np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / len(places))
    is_real = spreads > rounding * spreads.max()
    return Reach(centre, is_real / np.where(is_real, spreads, 1))


def probes(n: int, fewest: int = FEWEST_PROBES) -> Ints:
    """Rows spread evenly by the golden ratio, which keeps step with no period."""
    count = min(max(fewest, n // 8), MOST_PROBES)
    if n <= count:
        return np.arange(n)
    offsets = np.arange(count) * 0.6180339887498949 % 1
    return ((np.arange(count) + offsets) * (n / count)).astype(np.intp).clip(max=n - 1)


def percentile(measures: Floats, share: float = USUAL_SHARE) -> float:
    """A new measure from the same source is under this one this share of the time."""
    rank = min(len(measures), math.ceil(share * (len(measures) + 1))) - 1
    # Rows of a few distinct values tie with it, and should count as under.
    return float(np.partition(measures, rank)[rank]) * (1 + 1e-6)

"""How far a row lies from what a model has seen, and how far is usual.

A placer's `Gauge` measures rows, and the fit keeps the 95th percentile of its
training rows' measures. A training row helped to make the model and so lies too near
it, which each gauge corrects in its own way.
"""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._input.sparse import reduce_rows, stored, with_entries
from lowdim._input.table import Table
from lowdim._model.held_out import folds, held_out_squares
from lowdim._runtime.threads import spans
from lowdim._runtime.types import Floats, Ints
from lowdim._storage.records import Record, record

if TYPE_CHECKING:
    from lowdim._model.placer import Placer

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

# A model that fits itself again does so this often, each time without a sixth of its
# rows, since that is dear.
REFITS, REFIT_FOLDS = 2, 6

# With this many rows for each parameter of a column, a model learns none by heart.
ROWS_A_PARAMETER = 25

# Fits a model to just these training rows. A method gives one if its model may have
# learned the rows by heart in a way that principal axes cannot mimic.
Refit: TypeAlias = Callable[[Ints], "Placer"]


class Reach(NamedTuple):
    """The distance along a map's axes: from its `centre`, times each one's `stretch`.

    That makes it comparable to a residual. An axis without spread has none.
    """

    centre: Floats
    stretch: Floats

    def lengths(self, places: Floats) -> Floats:
        offsets = (places - self.centre) * self.stretch
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


@record("novelty")
class Novelty(Record):
    """The `usual` measure, or None where the model's own rows can give it later.

    `units` divide the columns of a residual, if the fit scaled them. `centre` and
    `stretch` are the `Reach` of a model that keeps no rows.
    """

    usual: float | None
    units: Annotated[Floats | None, "d"]
    width: int
    centre: Annotated[Floats | None, "p"] = None
    stretch: Annotated[Floats | None, "p"] = None

    @classmethod
    def of_fit(
        cls,
        placer: "Placer",
        table: Table,
        places: Floats,
        units: Floats | None,
        averaged: bool,
        refit: Refit | None,
    ) -> "Novelty":
        usual, reach = placer.gauge(units).calibrate(table, places, averaged, refit)
        along = reach._asdict() if reach else {}
        return cls(usual=usual, units=units, width=placer.shape[0], **along)

    def gauge(self, placer: "Placer") -> "Gauge":
        gauge = placer.gauge(self.units)
        if self.centre is None or self.stretch is None:
            return gauge
        return gauge.with_reach(Reach(self.centre, self.stretch))

    @property
    def shape(self) -> tuple[int]:
        return (self.width,)

    def _is_consistent(self) -> bool:
        fits = self.units is None or len(self.units) == self.width
        return fits and (self.usual is None or self.usual > 0)


class Gauge:
    """Measures a block of rows, in float64 and in any unit of its own."""

    def measure(self, table: Table) -> Floats:
        raise NotImplementedError

    def usual_at_fit(
        self, table: Table, places: Floats, averaged: bool
    ) -> float | None:
        """`averaged` says that the model keeps prototypes of the rows, and no rows."""
        raise NotImplementedError

    def calibrate(
        self, table: Table, places: Floats, averaged: bool, refit: Refit | None
    ) -> tuple[float | None, Reach | None]:
        return self.usual_at_fit(table, places, averaged), None

    def with_reach(self, reach: Reach) -> "Gauge":
        return self

    def usual_among_own(self) -> float:
        """What `usual_at_fit` left for later, so as not to slow the fit."""
        raise ValueError(
            "This model is damaged: it has no scale for novelty. Refit it."
        )


class Residual(Gauge):
    """The distance from a row to its reconstruction, over the cells that it has.

    That is blind along the map's own axes, so the row's `reach` counts if it is larger.
    """

    def __init__(
        self,
        placer: "Placer",
        units: Floats | None,
        rank: int,
        axes: Floats | None = None,
    ) -> None:
        """`rank` is the number of parameters that were fitted to each column.

        `axes` are the steps in data space for a unit on the map, if the model is flat.
        """
        self.placer, self.units, self.rank, self.axes = placer, units, rank, axes
        self.reach: Reach | None = None

    def with_reach(self, reach: Reach) -> Gauge:
        self.reach = reach
        return self

    def measure(self, table: Table) -> Floats:
        blocking = self.placer.blocking(table)._asdict()
        blocking["cost"] += 0 if table.is_sparse else 4 * table.d
        return table.map(self._measure, **blocking)

    def _measure(self, rows: Any) -> Floats:
        if self.reach is None:
            return self.lengths(rows, None)
        places = self.placer.place(rows)
        # The training rows did not use an axis without spread, so it explains nothing.
        used = np.where(self.reach.stretch > 0, places, self.reach.centre)
        return np.maximum(self.lengths(rows, used), self.reach.lengths(places))

    def calibrate(
        self, table: Table, places: Floats, averaged: bool, refit: Refit | None
    ) -> tuple[float, Reach]:
        few = self._scaled(self.placer.as_seen(table.take(slice(0, 4))))
        d, p = few.shape[1], places.shape[1]
        rounding = 1e-12 if table.dtype is np.float64 and not issparse(few) else 1e-6
        sample = places if table.n <= MOST_PROBES else places[probes(table.n)]
        reach = _standardized(sample, rounding)
        if refit and table.n >= 2 * REFIT_FOLDS and table.in_memory:
            lengths, along = self._after_refits(table, refit, rounding)
        else:
            lengths = self._as_if_unseen(table, places, reach, d)
            along = reach.lengths(sample)
            # A training row widened the spread that it is measured by, by its leverage.
            along /= np.sqrt(np.maximum(1 - (1 + along**2) / table.n, LEAST_LEFT))

        # A subspace that holds all the rows leaves only rounding, which is no scale.
        size = float(np.fmax.reduce(np.abs(stored(few)), None, initial=0))
        usual = max(percentile(lengths), size * math.sqrt(d) * rounding) or 1e-30
        far = percentile(along) if p >= d else FAR_MARGIN * percentile(along, FAR_SHARE)
        return usual, Reach(reach.centre, reach.stretch * (usual / (far or 1)))

    def _as_if_unseen(
        self, table: Table, places: Floats, reach: Reach, d: int
    ) -> Floats:
        """The residuals of some training rows, at the size that new rows' would be."""
        # Wide rows are dear, and the lengths of their residuals differ little.
        chosen = probes(table.n, min(max(40, 200_000 // table.d), FEWEST_PROBES))
        lengths = self._lengths_of(table, chosen, places[chosen])
        if self._may_be_optimistic(table, lengths, reach, d):
            lengths = self._held_out(table, places, probes(table.n))
        else:
            # Leaving a row out divides its residual by 1 less its leverage: PRESS.
            lengths /= max(1 - self.rank / table.n, 1 / table.n)
        # Each column's unit is one more parameter.
        return lengths if self.units is None else lengths * (1 + 1 / table.n)

    def _after_refits(
        self, table: Table, refit: Refit, rounding: float
    ) -> tuple[Floats, Floats]:
        """The residuals and the reaches of rows that were left out of a refit."""
        found = []
        for held_out in folds(table.n, table.n // REFIT_FOLDS)[:REFITS]:
            kept = np.delete(np.arange(table.n), held_out)
            placer, rows = refit(kept), table.take(held_out)
            sample = table.take(kept[probes(len(kept))])
            reach, places = (
                _standardized(placer.place(sample), rounding),
                placer.place(rows),
            )
            lengths = type(self)(placer, self.units, self.rank).lengths(rows, places)
            found.append([lengths, reach.lengths(places)])
        lengths, along = np.hstack(found)
        return lengths, along

    def _lengths_of(self, table: Table, chosen: Ints, places: Floats) -> Floats:
        if not table.in_memory:  # One read is far quicker than one for each block.
            table, chosen = Table(table.take(chosen)), np.arange(len(chosen))
        blocks = spans(len(chosen), 0 if table.is_sparse else 50 * table.d, least=2)
        parts = [self.lengths(table.take(chosen[b]), places[b]) for b in blocks]
        return np.concatenate(parts)

    def _may_be_optimistic(
        self, table: Table, lengths: Floats, reach: Reach, d: int
    ) -> bool:
        """Whether PRESS may fail, as it does for axes that hardly stand above noise."""
        n, cells = table.n, table.values.nnz if table.is_sparse else table.n * table.d
        if not (1 < self.rank <= d and n > 4 and table.in_memory):
            return False
        low, middle, high = np.sort(lengths)[len(lengths) * QUARTILES // 4].tolist()
        weak = float(self.rank - 1)
        if self.axes is not None:
            # Marchenko and Pastur's edge: the spread of the first axis of pure noise.
            edge = middle * (1 + math.sqrt(d / n)) / math.sqrt(d - self.rank + 1)
            axes = self._scaled(self.axes)
            sizes = np.sqrt(np.einsum("ij,ij->i", axes, axes))
            pairs = zip((edge * reach.stretch).tolist(), sizes.tolist(), strict=True)
            weak = sum(min(noise / size, 1) for noise, size in pairs if size)
        # An axis takes 2/N of a squared residual, and up to 3/d more if it is noise.
        doubt = weak * (2 / n + 3 * min(math.sqrt(d / n), 1) / d) * middle**2
        is_doubtful = doubt > NOTICEABLE * (high**2 - low**2)
        return cells <= MOST_COPIED and (is_doubtful or n < ROWS_A_PARAMETER * weak)

    def _held_out(self, table: Table, places: Floats, chosen: Ints) -> Floats:
        squares = self._lengths_of(table, chosen, places[chosen]) ** 2
        rows = self._scaled(self.placer.as_seen(table.whole()))
        rows = rows.astype(np.float64, copy=False)
        if np.isnan(stored(rows).min(initial=0)):
            restored = self._scaled(self.placer.restore(places))
            rows = np.where(np.isnan(rows), restored, rows)
        return np.sqrt(held_out_squares(rows, places, chosen, squares, self.rank - 1))

    def lengths(self, rows: Any, places: Floats | None) -> Floats:
        """`places` spares placing the rows again."""
        places = self.placer.place(rows) if places is None else places
        rows = self.placer.as_seen(rows)
        if issparse(rows):
            return np.sqrt(np.maximum(self._sparse_squares(rows, places), 0))
        misses = self.placer.restore(places.astype(np.float64, copy=False))
        misses -= rows
        misses = self._scaled(misses)
        squares = np.einsum("ij,ij->i", misses, misses)
        if math.isnan(squares.sum()):
            known = np.count_nonzero(rows == rows, axis=1)
            squares = np.nansum(misses**2, axis=1) * rows.shape[1] / known.clip(1)
        return np.sqrt(squares)

    def _sparse_squares(self, rows: Any, places: Floats) -> Floats:
        """|x − r|² = |x|² − 2x·r + |r|², with r never formed."""
        terms, rows = (
            np.column_stack([np.ones(len(places)), places]),
            self._scaled(rows),
        )
        axes, gram = self._flat
        own = reduce_rows(np.add, rows, np.square(rows.data, dtype=np.float64))
        return own + np.einsum("ij,ij->i", terms, terms @ gram - 2 * (rows @ axes))

    @functools.cached_property
    def _flat(self) -> tuple[Floats, Floats]:
        """The origin and the axes, as columns, of a placer that takes sparse rows."""
        p = self.placer.shape[1]
        origin = self.placer.restore(np.zeros((1, p)))
        # Long steps keep the axes' digits beside an origin in any units.
        step = 2.0 ** np.frexp(np.abs(origin).max() or 1)[1]
        steps = (self.placer.restore(step * np.eye(p)) - origin) / step
        axes = self._scaled(np.vstack([origin, steps]))
        return np.ascontiguousarray(axes.T), axes @ axes.T

    def _scaled(self, rows: Any) -> Any:
        if self.units is None:
            return rows
        units = self.units[rows.indices] if issparse(rows) else self.units
        return with_entries(rows, stored(rows) / units)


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


def scores(gauge: Gauge, usual: float, table: Table) -> Floats:
    """As one column. A row too far away to measure gets the largest number there is."""
    if table.n == 0:
        return np.empty((0, 1), table.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = np.fmin(gauge.measure(table) / usual, np.finfo(table.dtype).max)
    return ratios.astype(table.dtype)[:, None]

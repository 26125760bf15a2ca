"""How far a row lies from what a model has seen, and how far is usual.

A placer's `Gauge` measures rows, and the fit keeps the 95th percentile of its
training rows' measures. A training row helped to make the model and so lies too near
it, which each gauge corrects in its own way.
"""

import functools
import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from scipy.sparse import issparse

from lowdim._input.sparse import reduce_rows, stored, with_entries
from lowdim._input.table import Table
from lowdim._runtime.threads import spans
from lowdim._runtime.types import Floats, Ints
from lowdim._storage.records import Record, record

if TYPE_CHECKING:
    from lowdim._model.placer import Placer

USUAL_SHARE = 0.95

# The percentile is of an eighth of the rows, within these bounds.
FEWEST_PROBES, MOST_PROBES = 250, 1000


@record("novelty")
class Novelty(Record):
    """The `usual` measure, or None where the model's own rows can give it later.

    `units` divide the columns of a residual, if the fit scaled them.
    """

    usual: float | None
    units: Annotated[Floats | None, "d"]
    width: int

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

    def usual_among_own(self) -> float:
        """What `usual_at_fit` left for later, so as not to slow the fit."""
        raise ValueError(
            "This model is damaged: it has no scale for novelty. Refit it."
        )


class Residual(Gauge):
    """The distance from a row to its reconstruction, over the cells that it has."""

    def __init__(self, placer: "Placer", units: Floats | None, rank: int) -> None:
        """`rank` is the number of parameters that were fitted to each column."""
        self.placer, self.units, self.rank = placer, units, rank

    def measure(self, table: Table) -> Floats:
        blocking = self.placer.blocking(table)._asdict()
        blocking["cost"] += 0 if table.is_sparse else 4 * table.d
        return table.map(lambda rows: self.lengths(rows, None), **blocking)

    def usual_at_fit(self, table: Table, places: Floats, averaged: bool) -> float:
        # Wide rows are dear, and the lengths of their residuals differ little.
        fewest = min(max(40, 200_000 // table.d), FEWEST_PROBES)
        chosen: Any = probes(table.n, fewest) if table.n > fewest else slice(0, table.n)
        rows, places = table.take(chosen), places[chosen]
        blocks = spans(len(places), 0 if table.is_sparse else 50 * table.d, least=2)
        lengths = np.concatenate([self.lengths(rows[b], places[b]) for b in blocks])
        # Leaving a row out divides its residual by 1 less its leverage, as in PRESS.
        usual = percentile(lengths) / max(1 - self.rank / table.n, 1 / table.n)
        # A subspace that holds all the rows leaves only rounding, which is no scale.
        few = np.abs(stored(self._scaled(self.placer.as_seen(rows[:4]))))
        size = float(np.fmax.reduce(few, None, initial=0)) * math.sqrt(few.shape[-1])
        exact = table.dtype is np.float64 and not table.is_sparse
        return max(usual, size * (1e-12 if exact else 1e-6)) or 1e-30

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


def probes(n: int, fewest: int = FEWEST_PROBES) -> Ints:
    """Rows spread evenly by the golden ratio, which keeps step with no period."""
    count = min(max(fewest, n // 8), MOST_PROBES)
    if n <= count:
        return np.arange(n)
    offsets = np.arange(count) * 0.6180339887498949 % 1
    return ((np.arange(count) + offsets) * (n / count)).astype(np.intp).clip(max=n - 1)


def percentile(measures: Floats) -> float:
    """A new measure from the same source is under this one 95 times in 100."""
    rank = min(len(measures), math.ceil(USUAL_SHARE * (len(measures) + 1))) - 1
    # Rows of a few distinct values tie with it, and should count as under.
    return float(np.partition(measures, rank)[rank]) * (1 + 1e-6)


def scores(gauge: Gauge, usual: float, table: Table) -> Floats:
    """As one column. A row too far away to measure gets the largest number there is."""
    if table.n == 0:
        return np.empty((0, 1), table.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = np.fmin(gauge.measure(table) / usual, np.finfo(table.dtype).max)
    return ratios.astype(table.dtype)[:, None]

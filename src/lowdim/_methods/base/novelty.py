"""How far a row lies from what a model has seen, and how far is usual.

A placer's `Scorer` measures rows, and the fit keeps the 95th percentile of its
training rows' measures. A training row helped to make the model and so lies too near
it, which each scorer corrects in its own way.
"""

import functools
import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import Record, record
from lowdim._core.threads import running
from lowdim._core.types import Floats
from lowdim._data.sparse import reduce_rows, stored, with_entries
from lowdim._data.table import Table
from lowdim._methods.base.calibration import (
    ALWAYS_DEFERRED,
    MOST_DEFERRED,
    Calibration,
    Reach,
    Refit,
    cell_count,
)

if TYPE_CHECKING:
    from lowdim._methods.base.placer import Placer


@record("novelty")
class Novelty(Record):
    """The `usual` measure, or None where the model's own rows can give it later.

    `units` divide the columns of a residual, if the fit scaled them. `centre` and
    `stretch` are the `Reach` of a model that keeps no rows.

    Those two and `usual` may be pending, with a copy of the rows. They are found, and
    the copy dropped, when they are first read, as by a save or a pickle.
    """

    usual: float | None
    units: Annotated[Floats | None, "d"]
    width: int
    centre: Annotated[Floats | None, "p"]
    stretch: Annotated[Floats | None, "p"]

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
        scorer, width = placer.scorer(units), placer.shape[0]

        def of(usual: float | None, reach: Reach | None) -> "Novelty":
            centre, stretch = reach or (None, None)
            return cls(
                usual=usual, units=units, width=width, centre=centre, stretch=stretch
            )

        if not isinstance(scorer, Residual):
            return of(scorer.usual_at_fit(table, places, averaged), None)
        calibration = Calibration(scorer)
        if not table.in_memory or cell_count(table) > MOST_DEFERRED:
            return of(*calibration.thorough(table, places))
        is_due = not refit and cell_count(table) > ALWAYS_DEFERRED
        if is_due and (found := calibration.quick(table, places)):
            return of(*found)
        rows, own = Table(table.whole().copy()), places.copy()
        pending = object.__new__(cls)
        vars(pending)["_finish"] = lambda: of(*calibration.thorough(rows, own, refit))
        return pending

    def __getattr__(self, name: str) -> Any:
        if name in self.__dataclass_fields__ and (finish := vars(self).get("_finish")):
            with running(workers=1):
                vars(self).update(vars(finish()))
            vars(self).pop("_finish", None)
        return object.__getattribute__(self, name)

    def scorer(self, placer: "Placer") -> "Scorer":
        scorer = placer.scorer(self.units)
        centre, stretch = self.centre, self.stretch
        if isinstance(scorer, Residual) and centre is not None and stretch is not None:
            scorer.reach = Reach(centre, stretch)
        return scorer

    @property
    def shape(self) -> tuple[int]:
        return (self.width,)

    def _is_consistent(self) -> bool:
        fits = self.units is None or len(self.units) == self.width
        return fits and (self.usual is None or self.usual > 0)


class Scorer:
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


class Residual(Scorer):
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

    def lengths(self, rows: Any, places: Floats | None) -> Floats:
        """`places` spares placing the rows again."""
        places = self.placer.place(rows) if places is None else places
        rows = self.placer.as_seen(rows)
        if issparse(rows):
            return np.sqrt(np.maximum(self._sparse_squares(rows, places), 0))
        misses = self.placer.restore(places.astype(np.float64, copy=False))
        misses -= rows
        misses = self.scaled(misses)
        squares = np.einsum("ij,ij->i", misses, misses)
        if math.isnan(squares.sum()):
            known = np.count_nonzero(rows == rows, axis=1)
            squares = np.nansum(misses**2, axis=1) * rows.shape[1] / known.clip(1)
        return np.sqrt(squares)

    def _sparse_squares(self, rows: Any, places: Floats) -> Floats:
        """|x − r|² = |x|² − 2x·r + |r|², with r never formed."""
        terms, rows = (
            np.column_stack([np.ones(len(places)), places]),
            self.scaled(rows),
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
        axes = self.scaled(np.vstack([origin, steps]))
        return np.ascontiguousarray(axes.T), axes @ axes.T

    def scaled(self, rows: Any) -> Any:
        if self.units is None:
            return rows
        units = self.units[rows.indices] if issparse(rows) else self.units
        return with_entries(rows, stored(rows) / units)


def scores(scorer: Scorer, usual: float, table: Table) -> Floats:
    """As one column. A row too far away to measure gets the largest number there is."""
    if table.n == 0:
        return np.empty((0, 1), table.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = np.fmin(scorer.measure(table) / usual, np.finfo(table.dtype).max)
    return ratios.astype(table.dtype)[:, None]

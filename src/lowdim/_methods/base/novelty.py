"""Novelty: how far a row lies from what a model has seen.

A placer's `Scorer` measures rows. A result divides that measure by its 95th percentile
among new rows, which the fit estimates and keeps in a `Novelty`.
"""

import functools
import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.numerics.products import inner
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.records import Record, record
from lowdim._core.types import Floats
from lowdim._data.sparse import reduce_rows, stored, with_entries
from lowdim._data.table import Table

if TYPE_CHECKING:
    from lowdim._methods.base.placer import Placer


@record("novelty")
class Novelty(Record):
    """`usual` is the 95th percentile. It is None if the model's own rows give it.

    `units` divide the columns of a residual, if the fit scaled them. `centre` and
    `stretch` are the `Reach` of a model that keeps no rows.
    """

    usual: float | None
    units: Annotated[Floats | None, "d"]
    width: int
    centre: Annotated[Floats | None, "p"]
    stretch: Annotated[Floats | None, "p"]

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


class Reach(NamedTuple):
    """The distance within a map: from its `centre`, with each axis times a `stretch`.

    An axis without spread has a stretch of 0.
    """

    centre: Floats
    stretch: Floats

    @classmethod
    def of(cls, places: Floats, precision: float = ROUNDING) -> "Reach":
        """In standard deviations of these places."""
        centre = places.mean(axis=0, dtype=np.float64)
        spreads = np.sqrt(np.mean((places - centre) ** 2, axis=0))
        is_real = spreads > precision * spreads.max()
        return cls(centre, is_real / np.where(is_real, spreads, 1))

    def lengths(self, places: Floats) -> Floats:
        offsets = (places - self.centre) * self.stretch
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


class Scorer:
    """Measures a block of rows, in float64 and in any unit of its own."""

    def measure(self, table: Table) -> Floats:
        raise NotImplementedError

    def usual_at_fit(
        self, table: Table, places: Floats, averaged: bool
    ) -> float | None:
        """The 95th percentile of the measure, or None to leave it to `usual_among_own`.

        `averaged` says that the model keeps prototypes of the rows, and no rows.
        """
        raise NotImplementedError

    def usual_among_own(self) -> float:
        """The same percentile, from the training rows that the model keeps."""
        raise ValueError(
            "This model is damaged: it has no scale for novelty. Refit it."
        )


class Residual(Scorer):
    """The distance from a row to its reconstruction, over the cells that it has.

    A row that lies far out along the map's own axes is reconstructed well. So the
    measure is its `reach`, where that is the larger.
    """

    def __init__(
        self,
        placer: "Placer",
        units: Floats | None,
        rank: int,
        axes: Floats | None = None,
    ) -> None:
        """`rank` is the number of parameters that were fitted to each column.

        `axes` are the steps in data space for a unit on the map, if the model is linear
        and chose them to fit the rows.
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
        terms = np.column_stack([np.ones(len(places)), places])
        rows = self.scaled(rows)
        own = reduce_rows(np.add, rows, np.square(rows.data, dtype=np.float64))
        crossed = terms @ self.flat_gram - 2 * (rows @ self.flat.T)
        return own + np.einsum("ij,ij->i", terms, crossed)

    @functools.cached_property
    def flat(self) -> Floats:
        """The origin of a linear model and then its axes, as rows in scaled units."""
        p, axes = self.placer.shape[1], self.axes
        origin = self.placer.restore(np.zeros((1, p)))
        if axes is None:
            # A step as long as the origin is not lost in the origin's rounding.
            step = power_of_two(np.abs(origin).max())
            axes = (self.placer.restore(step * np.eye(p)) - origin) / step
        flat = np.empty((p + 1, axes.shape[1]), order="F")
        flat[:1], flat[1:] = origin, axes
        return self.scaled(flat)

    @functools.cached_property
    def flat_gram(self) -> Floats:
        return inner(self.flat, self.flat)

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

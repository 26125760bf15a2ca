"""Placing each row on the plane of its cell."""

import functools
import math
from typing import Annotated

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.kmeans.voronoi import Voronoi
from lowdim._methods.base.novelty import Residual
from lowdim._methods.base.placer import Placer
from lowdim._methods.prototypes.planes import Planes


@record("mosaic")
class Mosaic(Placer):
    """A row's cell is that of `voronoi`, or without one, that of the nearest plane."""

    means: Annotated[Floats, "m d"]
    axes: Annotated[Floats, "m p d"]
    scale: float
    voronoi: Annotated[Voronoi | None, "m d"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.axes.shape[2], self.axes.shape[1]

    @property
    def cost(self) -> float:
        return self._planes.cost

    def locate(self, rows: Floats) -> tuple[Ints, Floats, Floats]:
        """Each row's cell, its coordinates there, and its squared residual."""
        if rows.dtype == self.means.dtype:
            labels, points, squares = self._locate(rows, self._planes)
            far = ~(squares + np.abs(points).max(axis=1) < 1e15)  # float32 overflows.
            if rows.dtype == np.float32 and far.any():
                labels[far], points[far], squares[far] = self._locate_widely(rows[far])
        else:
            labels, points, squares = self._locate_widely(rows)
        return labels, points * self.scale, squares * self.scale**2

    def locate_all(self, table: Table) -> tuple[Ints, Floats, Floats]:
        return table.map(
            self.locate, **self.blocking(table)._asdict(), stage="placing rows"
        )

    def place(self, rows: Floats) -> Floats:
        return self.locate(rows)[1]

    def scorer(self, units: Floats | None) -> Residual:
        return _OwnPlane(self, None, rank=len(self.means) * (self.shape[1] + 1))

    def restore(self, points: Floats) -> Floats:
        """The last column of `points` holds their cells."""
        labels = points[:, -1].astype(np.intp)
        rows = self.means.take(labels, axis=0).astype(
            np.result_type(points, self.means)
        )
        for k in range(self.shape[1]):
            rows += points[:, k, None] * self.axes[labels, k]
        return rows

    def _locate(self, rows: Floats, planes: Planes) -> tuple[Ints, Floats, Floats]:
        if self.voronoi is None:
            labels = planes.nearest(rows)
        else:
            labels = self.voronoi.nearest(rows)[1].ravel()
        return labels, *planes.project(rows, labels)

    def _locate_widely(self, rows: Floats) -> tuple[Ints, Floats, Floats]:
        return self._locate(rows.astype(np.float64), self._wide_planes)

    @functools.cached_property
    def _planes(self) -> Planes:
        return Planes(self.means, self.axes, self.scale)

    @functools.cached_property
    def _wide_planes(self) -> Planes:
        means, axes = (x.astype(np.float64) for x in (self.means, self.axes))
        return Planes(means, axes, self.scale)

    def _is_consistent(self) -> bool:
        alike = self.means.dtype == self.axes.dtype
        return alike and self.axes.size > 0 and 0 < self.scale < math.inf


class _OwnPlane(Residual):
    placer: Mosaic

    def lengths(self, rows: Floats, places: Floats | None) -> Floats:
        return np.sqrt(self.placer.locate(rows)[2], dtype=np.float64)

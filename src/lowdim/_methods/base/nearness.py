"""The novelty of a row to a model that keeps rows or prototypes."""

import functools
from typing import Any

import numpy as np

from lowdim._core.types import Floats
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.geodesics import vertex_index
from lowdim._graph.search.index import Index
from lowdim._graph.ties import nearest_known
from lowdim._methods.base.calibration import MOST_PROBES, percentile, probes
from lowdim._methods.base.novelty import Scorer

# Novelty is the mean distance to this many nearest rows. One alone would be misled by
# near copies, and many would reach beyond a small cluster.
NEAREST = 3

# A neighbour that is this much nearer than the others is the row itself.
SAME = 1e-4

# A floor under 1 − prototypes / rows, which is 0 if each row has its own prototype.
LEAST_SHARE = 1e-3

# The scale of novelty if nearly every row has copies. Any other row is then novel.
ALL_TWINS = 1e-6


def nearness_in(space: Space) -> "Nearness":
    """A graph's vertices are all measured, and straight, as a new row enters it."""
    return Nearness(vertex_index(space))


class Nearness(Scorer):
    """The mean distance to the nearest few, in the unit of their space."""

    def __init__(self, index: Index, k: int = NEAREST) -> None:
        self._given, self.space = index, index.space
        self.k = max(1, min(k, len(self.space) - 1))

    @functools.cached_property
    def index(self) -> Index:
        if not self.space.skips_missing:
            return self._given
        # Fill the gaps. Otherwise a row with one odd value would be nearest to the rows
        # that lack that column, and look ordinary.
        return self._given.filled()

    def measure(self, table: Table) -> Floats:
        unmeasured = table.map(self.space.unmeasured, cost=0)
        return np.maximum(_mean_of_known(self._nearest_to(table, self.k)), unmeasured)

    def usual_at_fit(
        self, table: Table, places: Floats, averaged: bool
    ) -> float | None:
        share = len(self.space) / table.n
        if share > 0.9 and self.space.vectors is not None and not averaged:
            return None
        return self._usual(table.take(probes(table.n)), share if averaged else 0)

    def usual_of_unseen(self, rows: Any) -> float:
        """From rows that the model was not made of."""
        return self._usual(rows, 0)

    def usual_among_own(self) -> float:
        return self._own

    @functools.cached_property
    def _own(self) -> float:
        if self.space.vectors is None:
            return super().usual_among_own()
        return self._usual(self.space.own_rows(probes(len(self.space), MOST_PROBES)), 0)

    def _usual(self, rows: Any, pull: float) -> float:
        """Each training row is left out of its own neighbours.

        As one of the 1 / `pull` rows of its cell, it also drew its prototype nearer.
        """
        distances = self._nearest_to(Table(rows), min(self.k + 1, len(self.space)))
        is_kept = distances[:, :1] <= SAME * np.minimum(distances[:, -1:], 1)
        others = np.where(is_kept, distances[:, -self.k :], distances[:, : self.k])
        if pull:
            others[:, 0] = np.minimum(
                others[:, 0] / max(1 - pull, LEAST_SHARE), distances[:, -1]
            )
        means = _mean_of_known(others)
        usual = percentile(np.where(means < np.inf, means, 0))
        return usual or ALL_TWINS

    def _nearest_to(self, table: Table, k: int) -> Floats:
        cost, least = self.index.cost, self.index.least_block
        return table.map(
            lambda rows: self.nearest_distances(rows, k), cost=cost, least=least
        )

    def nearest_distances(self, rows: Any, k: int) -> Floats:
        """To the k nearest, ascending, with infinity for any that are not known."""
        if self.space.takes_edges:
            return nearest_known(self.space, rows, k)[0]
        return self.index.nearest(rows, k)[0].astype(np.float64, copy=False)


def _mean_of_known(distances: Floats) -> Floats:
    counts = np.isfinite(distances).sum(axis=1)
    sums = distances.sum(axis=1, where=np.isfinite(distances))
    return np.divide(
        sums, counts, out=np.full(len(distances), np.inf), where=counts > 0
    )

"""The base of the placers that put a row among its nearest training rows."""

import dataclasses
import functools
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.copies import Originals
from lowdim._graph.geodesics import straightened
from lowdim._graph.informative import IdleLinks
from lowdim._graph.search.index import Index
from lowdim._methods.base.nearness import Nearness
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.placer import KeptRows, Placer


@record()
class ByNeighbors(Placer):
    """A copy of one of the index's rows gets that row's place.

    A row that is like none of them, such as an empty document, goes to the middle.
    """

    index: Annotated[Index, "m d"]
    places: Annotated[Floats, "m p"]
    k: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.index.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self.index.cost + 200 * self.k

    @property
    def least_block(self) -> int:
        return self.index.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        return Nearness(self.index)

    def kept_rows(self) -> KeptRows:
        return KeptRows(straightened(self.index.space), self.places)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.index.read(X, columns)

    def place(self, rows: Any) -> Floats:
        distances, nearest = self.index.nearest(rows, self.k)
        copied = self._originals.of(rows, distances, nearest)
        places = self.places[copied].astype(np.float64)
        idle = self._idle_links.of_new(rows, distances)
        distances[idle] = np.inf
        unlinked = idle[:, 0]
        if self.index.space.takes_edges and issparse(rows):
            unlinked = np.diff(rows.indptr) == 0
        if (unlinked := unlinked & (copied < 0)).any():
            places[unlinked] = self._middle
        if len(new := np.flatnonzero((copied < 0) & ~unlinked)):
            places[new] = self.place_among(rows[new], distances[new], nearest[new])
        return places

    @functools.cached_property
    def _originals(self) -> Originals:
        return Originals(straightened(self.index.space))

    @functools.cached_property
    def _idle_links(self) -> IdleLinks:
        return IdleLinks(self.index.space)

    @functools.cached_property
    def _middle(self) -> Floats:
        return self.places.mean(axis=0, dtype=np.float64)

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        """The places of rows that are new, given their k nearest.

        A row may have fewer, and its list then ends at infinity.
        """
        raise NotImplementedError

    def with_places(self, vertices: Ints, places: Floats) -> Self:
        """The same placer, with some of the training rows moved."""
        moved = self.places.copy()
        moved[vertices] = places
        return dataclasses.replace(self, places=moved)

    def _is_consistent(self) -> bool:
        return 1 <= self.k <= len(self.places)

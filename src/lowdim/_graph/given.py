"""Neighbours that the caller brings, as a sparse matrix of distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.graphs import degrees, read_new_affinities
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.ties import Keys, number_keys, shortest_edges
from lowdim._data.table import Table
from lowdim._graph.neighborhoods import Neighborhoods
from lowdim._graph.search.index import Index

# Other libraries work in float32, from products that cancel. So a given distance may be
# out by this share, and all but this share of them by more.
LEEWAY = 0.02
LEAST_AGREEING = 0.9


def lists_of(graph: csr_array, k: int, keys: Keys) -> tuple[Floats, Ints]:
    """From each vertex of a square graph to its k nearest others."""
    n = graph.shape[0]
    distances, indices = np.empty((n, k)), np.empty((n, k), np.int32)

    def fill(rows: slice) -> None:
        own = np.arange(rows.start, rows.stop)
        distances[rows], indices[rows] = shortest_edges(
            graph[rows], k, keys[rows], keys, own
        )

    each(fill, spans(n, 20 * max(k, np.diff(graph.indptr).max())))
    return distances, indices


def graph_neighborhoods(
    graph: csr_array, k: int, *, affinities: bool = False
) -> Neighborhoods:
    """When the graph is all that is known. Lists are as long as it allows, up to k."""
    counts, n = degrees(graph), graph.shape[0]
    if counts.min() == 0:
        raise ValueError(
            f"Row {counts.argmin()} of X has no edge to another row, so nothing says "
            "where it lies. Give it one, or drop it."
        )
    distances, indices = lists_of(
        graph, min(k, counts.max()), number_keys(np.arange(n))
    )
    # The reciprocals of faint strengths are huge, and would dwarf the others.
    unit = power_of_two(
        float(np.median(distances[:, 0]) if affinities else graph.data.max())
    )
    space = MatrixSpace(unit=unit, columns=np.arange(n), width=n)
    return Neighborhoods(
        (AffinityIndex if affinities else EdgeIndex)(space=space),
        np.arange(n),
        distances / unit,
        indices,
    )


@record("edge_index")
class EdgeIndex(Index):
    """A new row brings its own neighbours, as edges or as distances to all rows."""

    def _is_consistent(self) -> bool:
        return self.space.takes_edges

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.space.read_edges(X) if issparse(X) else super().read(X, columns)

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        return self.space.nearest_known(rows, k)


@record("affinity_index")
class AffinityIndex(EdgeIndex):
    """A new row brings its strengths, whose reciprocals serve as its distances."""

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_new_affinities(X, self.shape[1], columns)


def check_lengths(
    space: Space, distances: Floats, indices: Ints, rows: Sequence[int]
) -> None:
    """Refuse lists whose distances are not those of the space, judging by some rows."""
    given, true = [], []
    for row in rows:
        listed = np.isfinite(distances[row])
        others = space.subset(indices[row, listed])
        true.append(others.distances(space.own_rows(np.array([row])), np.float64)[0])
        given.append(distances[row, listed])
    stated, measured = np.concatenate(given), np.concatenate(true) * space.unit
    agree = np.abs(stated - measured) <= LEEWAY * (measured + np.median(measured))
    if agree.mean() < LEAST_AGREEING:
        at = agree.argmin()
        raise ValueError(
            f"neighbors has a distance of {stated[at]:g} between two rows that are "
            f"{measured[at]:g} apart in X. It is of other rows, or of another metric, "
            "or holds affinities. Pass the rows and the metric that it was made from."
        )

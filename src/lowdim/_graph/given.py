"""A graph that is all there is: X holds each row's edges, or its affinities."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.graphs import degrees, read_new_affinities, reciprocals
from lowdim._data.source import Source
from lowdim._data.spaces.keys import Keys
from lowdim._data.spaces.precomputed import MatrixSpace
from lowdim._data.table import Table
from lowdim._graph.graph import Graph
from lowdim._graph.search.index import Index
from lowdim._graph.ties import nearest_known, shortest_edges


def given_graph(source: Source, k: int) -> Graph:
    """Each row is a vertex, and its list is as long as its edges allow, up to k."""
    edges, n = source.table.values, source.table.n
    counts = degrees(edges)
    if counts.min() == 0:
        _review_unlinked(np.flatnonzero(counts + degrees(edges.T.tocsr()) == 0), n)
    space = MatrixSpace(unit=1.0, columns=np.arange(n), width=n)
    distances, indices = lists_of(edges, min(k, counts.max()), space.keys)
    if source.kind == "affinities":
        # The reciprocals of faint strengths are huge, and would dwarf the others.
        usual, strengths = np.median(distances[counts > 0, 0]), reciprocals(edges)
    else:
        usual, strengths = edges.data.max(), None
    space = MatrixSpace(unit=power_of_two(float(usual)), columns=space.columns, width=n)
    index = (EdgeIndex if strengths is None else AffinityIndex)(space=space)
    rows = np.arange(n)
    return Graph(index, rows, rows, distances / space.unit, indices, strengths)


def _review_unlinked(rows: Ints, n: int) -> None:
    if 2 * len(rows) >= n:
        raise ValueError(
            f"{len(rows):,} of the {n:,} rows of X have no link to another row, so "
            "nothing says where they lie. Add links, or drop those rows."
        )
    if len(rows):
        warn(
            f"{len(rows):,} rows of X have no link to another row, such as row "
            f"{rows[0]}. Nothing says where they lie, so they are set apart from the "
            "others. Add links, or drop them."
        )


def lists_of(edges: csr_array, k: int, keys: Keys) -> tuple[Floats, Ints]:
    """From each vertex of a square matrix of edges to its k nearest others."""
    n = edges.shape[0]
    distances, indices = np.empty((n, k)), np.empty((n, k), np.int32)

    def fill(rows: slice) -> None:
        own = np.arange(rows.start, rows.stop)
        distances[rows], indices[rows] = shortest_edges(
            edges[rows], k, keys[rows], keys, own
        )

    each(fill, spans(n, 20 * max(k, np.diff(edges.indptr).max())))
    return distances, indices


@record("edge_index")
class EdgeIndex(Index):
    """A new row brings its own neighbours, as edges or as distances to all rows."""

    def _is_consistent(self) -> bool:
        return self.space.takes_edges

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        assert isinstance(self.space, MatrixSpace)
        return self.space.read_edges(X) if issparse(X) else super().read(X, columns)

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        return nearest_known(self.space, rows, k)


@record("affinity_index")
class AffinityIndex(EdgeIndex):
    """A new row brings its strengths, whose reciprocals serve as its distances."""

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_new_affinities(X, self.shape[1], columns)

"""From a caller's X and `metric` to a Table and a Space."""

import dataclasses
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._core.machine import require_memory
from lowdim._core.types import Data, Ints
from lowdim._data import frames
from lowdim._data.graphs import as_dense_if_complete, read_affinities, read_graph
from lowdim._data.matrices import read_pairs, refuse_distances_as_rows
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    UNSTATED,
    Curvilinear,
    Metric,
    check_metric,
    formula_of,
    straight,
)
from lowdim._data.spaces.precomputed import matrix_space
from lowdim._data.spaces.rows import all_pairs_known, fit_space, read_rows
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.graph_space import given_graph_space, graph_space

Kind: TypeAlias = Literal["rows", "distances", "graph", "affinities"]


@dataclasses.dataclass(frozen=True)
class Source:
    """X, checked once: its values and labels, its metric, and what kind of thing it is.

    `given` is the space of all rows, if X held their distances or paths. `missing`
    admits pairs without a distance, and `complete` says that none was found.
    """

    table: Table
    metric: Metric
    kind: Kind = "rows"
    given: Space | None = None
    missing: bool = False
    complete: bool = True

    @property
    def is_graph(self) -> bool:
        """Whether X was itself a graph, so that its rows are vertices already."""
        return self.kind in ("graph", "affinities")

    @property
    def lists_neighbors(self) -> bool:
        """Whether each row's edges are all that is known, and no paths are followed."""
        return self.is_graph and self.given is None

    @property
    def learns_scales(self) -> bool:
        """Whether the metric is fitted to the spread of the rows that it is given."""
        return self.kind == "rows" and formula_of(straight(self.metric)).standardizes

    def straight_space(self, rows: Ints) -> Space:
        """These rows under the metric, or under the base of a curvilinear one."""
        if self.given is not None:
            return self.given.subset(rows)
        table, metric = self.table, straight(self.metric)
        return fit_space(table.take(rows), metric, table, missing=self.missing)

    def space(self, rows: Ints | None = None) -> Space:
        """These rows, or all, under the metric. A graph links only these rows."""
        space = self.straight_space(np.arange(self.table.n) if rows is None else rows)
        if isinstance(self.metric, Curvilinear) and not self.is_graph:
            return graph_space(space, self.metric.k, self.metric.radius)
        return space


def read_source(
    X: Data,
    metric: Metric,
    *,
    missing: bool = False,
    graph: bool = False,
) -> Source:
    """`missing` admits pairs without a distance, as NaN in a precomputed matrix is.

    `graph` says that each row's nearest neighbours are all that the caller needs.
    """
    if graph and isinstance(metric, str) and metric == AFFINITY:
        return Source(read_affinities(X), metric, "affinities")
    metric = check_metric(metric)
    if straight(metric) is UNSTATED and frames.is_distance_matrix(X):
        metric = _with_base(metric, PRECOMPUTED)
    base, curved = straight(metric), isinstance(metric, Curvilinear)
    missing = missing and not curved
    if base != PRECOMPUTED:
        table = read_rows(X, base)
        if base is UNSTATED:
            refuse_distances_as_rows(table)
            metric = _with_base(metric, "euclidean")
        complete = all_pairs_known(table, base, required=not missing)
        return Source(table, metric, missing=missing, complete=complete)
    if issparse(X):
        table = read_graph(X, "X")
        if (X := as_dense_if_complete(table)) is None:
            return _graph_source(table, metric, graph)
    table, largest, complete = read_pairs(X, missing=missing)
    space = matrix_space(table, largest, missing=missing, complete=complete)
    return Source(table, metric, "distances", space, missing, complete)


def _with_base(metric: Metric, base: str) -> Metric:
    if isinstance(metric, Curvilinear):
        return dataclasses.replace(metric, base=base)
    return base


def _graph_source(table: Table, metric: Metric, lists_suffice: bool) -> Source:
    if not isinstance(metric, Curvilinear):
        if not lists_suffice:
            raise TypeError(
                "A sparse precomputed matrix is a graph, which this metric does not "
                "follow. Use metric=Curvilinear(base='precomputed'), or pass all the "
                "distances."
            )
        return Source(table, metric, "graph")
    if metric.k or metric.radius:
        raise ValueError(
            "A sparse precomputed matrix is the graph itself, so k and radius have no "
            "links to choose. Leave them out, or pass dense distances."
        )
    table, paths = given_graph_space(table)
    return Source(table, metric, "graph", paths)


def kept_space(source: Source, rows: Ints) -> Space:
    """A search holds a copy of its rows, and another laid out in cells."""
    table = source.table
    if source.given is None and not table.is_sparse:
        size = len(rows) * table.d * np.dtype(table.dtype).itemsize
        job = f"Searching {len(rows):,} rows of {table.d:,} columns"
        require_memory(1.5 * size, job, "Use float32, or reduce them with pca first.")
    return source.space(rows)

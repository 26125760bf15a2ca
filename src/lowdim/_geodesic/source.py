"""From a caller's X and `metric` to a Table and a Space."""

import dataclasses
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._geodesic.graph_space import given_graph_space, graph_space
from lowdim._input.graphs import read_graph
from lowdim._input.matrices import read_pairs
from lowdim._input.table import Table
from lowdim._runtime.types import Data, Ints
from lowdim._spaces.metrics import (
    PRECOMPUTED,
    Curvilinear,
    Metric,
    check_metric,
    formula_of,
    straight,
)
from lowdim._spaces.precomputed import matrix_space
from lowdim._spaces.rows import all_pairs_known, fit_space, read_rows
from lowdim._spaces.space import Space

Kind: TypeAlias = Literal["rows", "distances", "graph"]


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
        return self.kind == "graph"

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
    X: Data, metric: Metric, *, missing: bool = False, graph: bool = False
) -> Source:
    """`missing` admits pairs without a distance, as NaN in a precomputed matrix is.

    `graph` says that each row's nearest neighbours are all that the caller needs.
    """
    metric = check_metric(metric)
    base, curved = straight(metric), isinstance(metric, Curvilinear)
    missing = missing and not curved
    if base != PRECOMPUTED:
        table = read_rows(X, base)
        complete = all_pairs_known(table, base, required=not missing)
        return Source(table, metric, missing=missing, complete=complete)
    if not issparse(X):
        table, largest, complete = read_pairs(X, missing=missing)
        space = matrix_space(table, largest, missing=missing, complete=complete)
        return Source(table, metric, "distances", space, missing, complete)
    if isinstance(metric, Curvilinear):
        if metric.k or metric.radius:
            raise ValueError(
                "A sparse precomputed matrix is the graph itself, so k and radius "
                "have no links to choose. Leave them out, or pass dense distances."
            )
        table, paths = given_graph_space(read_graph(X, "X"))
        return Source(table, metric, "graph", paths)
    if not graph:
        raise TypeError(
            "A sparse precomputed matrix is a graph, which this metric does not "
            "follow. Use metric=Curvilinear(base='precomputed'), or dense distances."
        )
    return Source(read_graph(X, "X"), metric, "graph")

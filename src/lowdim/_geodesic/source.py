"""From a caller's X and `metric` to a Table and a Space."""

import dataclasses

import numpy as np
from scipy.sparse import issparse

from lowdim._geodesic.graph_space import GraphSpace, given_graph_space, graph_space
from lowdim._input.table import Table
from lowdim._runtime.types import Data, Ints
from lowdim._spaces.metrics import (
    PRECOMPUTED,
    Curvilinear,
    Metric,
    check_metric,
    straight,
)
from lowdim._spaces.precomputed import MatrixSpace, matrix_space
from lowdim._spaces.rows import all_pairs_known, fit_space, read_rows
from lowdim._spaces.space import Space


@dataclasses.dataclass(frozen=True)
class Source:
    """Checked input. `given` is the space of all rows, if X was not vectors.

    `missing` admits pairs of rows that have no column in common, and `overlapping`
    says that none was found.
    """

    table: Table
    metric: Metric
    given: Space | None = None
    missing: bool = False
    overlapping: bool = True

    @property
    def complete(self) -> bool:
        """Whether every pair has a distance."""
        return (
            self.given.complete
            if isinstance(self.given, MatrixSpace)
            else self.overlapping
        )

    @property
    def is_graph(self) -> bool:
        """Whether X was itself a graph, so that its rows are vertices already."""
        return isinstance(self.given, GraphSpace)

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


def read_source(X: Data, metric: Metric, *, missing: bool = False) -> Source:
    """`missing` admits pairs without a distance, as NaN in a precomputed matrix is."""
    metric = check_metric(metric)
    base, curved = straight(metric), isinstance(metric, Curvilinear)
    missing = missing and not curved
    if base != PRECOMPUTED:
        table = read_rows(X, base)
        overlapping = all_pairs_known(table, base, required=not missing)
        return Source(table, metric, missing=missing, overlapping=overlapping)
    given: Space
    if issparse(X) and isinstance(metric, Curvilinear):
        if metric.k or metric.radius:
            raise ValueError(
                "A sparse precomputed matrix is the graph itself, so k and radius "
                "have no links to choose. Leave them out, or pass dense distances."
            )
        table, given = given_graph_space(X)
    elif issparse(X):
        raise TypeError(
            "A sparse precomputed matrix is a graph, which this metric does not "
            "follow. Use metric=Curvilinear(base='precomputed'), or dense distances."
        )
    else:
        table, given = matrix_space(X, missing=missing)
    return Source(table, metric, given)

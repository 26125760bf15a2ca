"""The input gate: from a caller's X and `metric` to a checked Source."""

import dataclasses
from typing import Literal, TypeAlias

from scipy.sparse import issparse

from lowdim._core.types import Data, Ints
from lowdim._data import frames
from lowdim._data.graphs import (
    as_connected_graph,
    as_dense_if_complete,
    read_affinities,
    read_graph,
)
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

Kind: TypeAlias = Literal["rows", "distances", "graph", "affinities"]


@dataclasses.dataclass(frozen=True)
class Source:
    """X, checked once: its values and labels, its metric, and what kind of thing it is.

    `given` is the space of all rows, if X held all their distances. `missing` admits
    pairs without a distance, and `complete` says that none was found.
    """

    table: Table
    metric: Metric
    kind: Kind = "rows"
    given: Space | None = None
    missing: bool = False
    complete: bool = True

    @property
    def paths(self) -> Curvilinear | None:
        """How rows are linked, if a distance is the length of a shortest path."""
        return self.metric if isinstance(self.metric, Curvilinear) else None

    @property
    def is_graph(self) -> bool:
        """Whether X was itself a graph, so that its rows are vertices already."""
        return self.kind in ("graph", "affinities")

    @property
    def lists_neighbors(self) -> bool:
        """Whether each row's edges are all that is known, and no paths are followed."""
        return self.is_graph and not self.paths

    @property
    def learns_scales(self) -> bool:
        """Whether the metric is fitted to the spread of the rows that it is given."""
        return self.kind == "rows" and formula_of(straight(self.metric)).standardizes

    def straight_space(self, rows: Ints) -> Space:
        """These rows, under the metric or under the base of a curvilinear one."""
        assert not self.is_graph
        if self.given is not None:
            return self.given.subset(rows)
        table, metric = self.table, straight(self.metric)
        return fit_space(table.take(rows), metric, table, missing=self.missing)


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
    base = straight(metric)
    paths = metric if isinstance(metric, Curvilinear) else None
    missing = missing and not paths

    is_unstated = base is UNSTATED
    if is_unstated:
        base = PRECOMPUTED if frames.is_distance_matrix(X) else "euclidean"
        metric = dataclasses.replace(paths, base=base) if paths else base
    if base != PRECOMPUTED:
        table = read_rows(X, base)
        if is_unstated:
            refuse_distances_as_rows(table)
        complete = all_pairs_known(table, base, required=not missing)
        return Source(table, metric, missing=missing, complete=complete)
    if issparse(X):
        table = read_graph(X, "X")
        if (X := as_dense_if_complete(table)) is None:
            return Source(_as_graph(table, paths, graph), metric, "graph")
    table, largest, complete = read_pairs(X, missing=missing)
    space = matrix_space(table, largest, missing=missing, complete=complete)
    return Source(table, metric, "distances", space, missing, complete)


def _as_graph(table: Table, paths: Curvilinear | None, lists_suffice: bool) -> Table:
    if paths is None:
        if not lists_suffice:
            raise TypeError(
                "A sparse precomputed matrix is a graph, which this metric does not "
                "follow. Use metric=Curvilinear(base='precomputed'), or pass all the "
                "distances."
            )
        return table
    if paths.k or paths.radius:
        raise ValueError(
            "A sparse precomputed matrix is the graph itself, so k and radius have no "
            "links to choose. Leave them out, or pass dense distances."
        )
    return as_connected_graph(table)

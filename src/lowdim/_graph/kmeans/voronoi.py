"""The cells of fitted prototypes: which prototype is nearest to a row."""

import functools
from typing import Annotated

import numpy as np
from scipy.sparse import issparse

from lowdim._core.records import Record, record
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.matrices import refuse_distances_as_rows
from lowdim._data.rows import first_cell, read_table
from lowdim._data.source import Source
from lowdim._data.spaces.formulas import Norm
from lowdim._data.spaces.metrics import (
    PRECOMPUTED,
    UNSTATED,
    Curvilinear,
    Metric,
    check_metric,
    formula_of,
    straight,
    takes_any_column,
)
from lowdim._data.spaces.rows import all_pairs_known, read_rows
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._data.table import Table
from lowdim._graph.kmeans.winners import Winners
from lowdim._graph.search.exact import exact_search
from lowdim._kernels.distances import pairwise


def read_vectors(X: Data, metric: Metric, *, missing: bool = False) -> Source:
    """Rows to fit prototypes to. `missing` admits NaN, if the metric can skip it."""
    metric = check_metric(metric)
    if straight(metric) == PRECOMPUTED:
        raise ValueError(
            "Prototypes are vectors, so they cannot be fitted to precomputed "
            "distances. Pass the rows, with the metric that made the distances."
        )
    base = straight(metric)
    missing = missing and not (
        issparse(X) or formula_of(base).skips_missing or takes_any_column(base)
    )
    sparse = not missing and has_sparse_centres(metric)
    table = read_rows(X, straight(metric), missing=missing, sparse=sparse)
    if missing:
        table = table.checked(
            _refuse_blank_rows if skips_missing(metric) else _refuse_missing
        )
    if straight(metric) is UNSTATED:
        refuse_distances_as_rows(table)
    all_pairs_known(table, straight(metric), required=True)
    return Source(table, metric)


def has_sparse_centres(metric: Metric) -> bool:
    """Whether centres are medoids, or means or medians that sparse rows can give."""
    formula = formula_of(straight(metric))
    if isinstance(metric, Curvilinear) or formula.averaged is None:
        return True
    return formula.sparse_order in (1, 2) and not formula.centres_rows


def skips_missing(metric: Metric) -> bool:
    """Whether a distance can be taken over the known columns alone."""
    return not isinstance(metric, Curvilinear) and formula_of(metric).is_plain


def search_norm(formula: Norm) -> int:
    """The norm that picks the same winners, and is not a square."""
    return pairwise.EUCLIDEAN if formula.norm == pairwise.SQUARES else formula.norm


@record("voronoi")
class Voronoi(Record):
    """The prototypes are the reference rows of `space`. `missing` admits NaN."""

    space: Annotated[Space, "m d"]
    missing: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape

    @property
    def cost(self) -> float:
        return 30 + self.space.cost

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        if issparse(X) or not self.missing:
            return self.space.read(X, columns)
        table = read_table(
            X, min_rows=0, missing=True, columns=columns, width=self.shape[1]
        )
        return table.checked(_refuse_blank_rows)

    def nearest(self, rows: Floats, k: int = 1) -> tuple[Floats, Ints]:
        """Each row's k nearest: their distances in the data's units, and numbers."""
        if (space := self.space.normed) is None:
            distances, labels = exact_search(self.space).nearest(rows, k)
            return distances * self.space.unit, labels
        if space.norm.is_plain:
            rows = rows.astype(np.result_type(rows, space.rows), copy=False)
        else:
            rows = space.coordinates(rows, np.float64)
        distances, labels = self._winners(space, rows.dtype).find(rows, k)
        if space.norm.norm == pairwise.SQUARES:
            distances *= distances
        space.norm.finish(distances, space.scale)
        return distances * space.unit, labels

    def nearest_all(self, table: Table, k: int = 1) -> tuple[Floats, Ints]:
        if table.n == 0:
            return np.empty((0, k)), np.empty((0, k), np.intp)
        return table.map(
            functools.partial(self.nearest, k=k),
            cost=self.cost,
            least=self.space.least_block,
            stage="assigning rows",
        )

    @functools.cached_property
    def _searches(self) -> dict[np.dtype, Winners]:
        return {}

    def _winners(self, space: NormSpace, dtype: np.dtype) -> Winners:
        if dtype not in self._searches:
            if space.norm.is_plain:
                points, scale = space.rows.astype(dtype), space.scale
            else:
                points, scale = space.coordinates(space.rows, np.float64), 1.0
            self._searches[dtype] = Winners(points, scale, search_norm(space.norm))
        return self._searches[dtype]

    def _is_consistent(self) -> bool:
        space = self.space
        plain = space.normed is not None and space.normed.norm.is_plain
        return space.vectors is not None and (plain or not self.missing)


def _refuse_missing(rows: Floats, first_row: int) -> None:
    if (blank := np.isnan(rows)).any():
        row, column = first_cell(rows, blank)
        raise ValueError(
            f"X has NaN at row {first_row + row}, column {column}, which this metric "
            "cannot skip. Fill it in, or use 'euclidean', 'manhattan', 'chebyshev' or "
            "'gower'."
        )


def _refuse_blank_rows(rows: Floats, first_row: int) -> None:
    suspects = np.flatnonzero(np.isnan(rows[:, 0]))
    if len(suspects) and (blank := np.isnan(rows[suspects]).all(axis=1)).any():
        raise ValueError(
            f"Row {first_row + suspects[blank.argmax()]} of X is all NaN, so it has no "
            "nearest unit. Drop it."
        )

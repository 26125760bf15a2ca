"""The X of `explore`, under its metric."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import squareform

from lowdim._assess.compare import Comparison
from lowdim._assess.effects import Features, read_features
from lowdim._assess.reading import own_metric, setting
from lowdim._core.types import Data, Ints
from lowdim._data import frames
from lowdim._data.matching import match_rows
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    UNSTATED,
    Metric,
    straight,
)
from lowdim._data.table import Table

# Under these, X holds a value for each pair of rows, and no features.
OF_PAIRS = (PRECOMPUTED, AFFINITY)


@dataclasses.dataclass(frozen=True)
class Rows:
    """`X` is in the form that the search takes. A `metric` of None is the default.

    `is_fitted` says that a method took X as rows, however like distances it looks.
    """

    X: Data
    table: Table | None
    metric: Metric | None
    is_fitted: bool = False

    def subset(self, rows: Ints) -> "Rows":
        if self.table is None:
            return dataclasses.replace(self, X=self.X[rows][:, rows])
        table = dataclasses.replace(
            self.table, values=self.table.take(rows), index=None
        )
        return dataclasses.replace(self, X=frames.take_rows(self.X, rows), table=table)

    def for_search(self, features: Features | None) -> tuple[Data, Metric]:
        """After `pca(scale=True, missing=...)`, rows differ by their known cells."""
        default = "euclidean" if features is None else features.default_metric
        if default is UNSTATED and self.is_fitted:
            default = "euclidean"
        if features and self.metric == "seuclidean" and default == "nan_euclidean":
            scale = np.where(features.deviation > 0, features.deviation, 1)
            return features.table.whole() / scale, default
        return self.X, self.metric or default


def read_data(
    X: Data,
    maps: Any,
    first: Data,
    of: Data,
    n: int,
    metric: Metric | None,
) -> Rows:
    """X in the order of the n rows `of` the maps, the `first` of which has a metric."""
    if metric is None:
        metric = _maps_metric(X, maps, first, n)
    if metric is not None and straight(metric) in OF_PAIRS:
        X = match_rows(X, of, "X", square=True)
        X = squareform(X) if np.ndim(X) == 1 else X
        X = read_table(X, sparse=True).whole()
        if X.shape != (n, n):
            raise ValueError(
                f"Under metric={metric!r}, X must be {n} × {n}, not {X.shape}. Leave "
                "out metric if X holds the rows themselves."
            )
        return Rows(X, None, straight(metric) if issparse(X) else metric)
    X = match_rows(X, of, "X")
    table = read_features(X)
    if table.n != n:
        raise ValueError(
            f"X has {table.n} rows and the map has {n}. Pass the rows that were mapped."
        )
    return Rows(X, table, metric, own_metric(first) is not UNSTATED)


def _maps_metric(X: Data, maps: Any, first: Data, n: int) -> Metric | None:
    """The metric that the maps were made under, if it says more than the default."""
    metric = straight(
        maps.metric if isinstance(maps, Comparison) else own_metric(first)
    )
    if frames.is_distance_matrix(X):
        return PRECOMPUTED
    if setting(first, "_metric") == AFFINITY:
        metric = AFFINITY
    if metric in OF_PAIRS:
        return metric if np.shape(X) in ((n, n), (n * (n - 1) // 2,)) else None
    return None if metric == "euclidean" else metric

"""The X of `explore`: the rows that were mapped, or a matrix of their pairs."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import squareform

from lowdim._assess.compare import Comparison
from lowdim._assess.features import FeatureTable, read_features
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

# Under these, X holds a value for each pair of rows, and no features.
OF_PAIRS = (PRECOMPUTED, AFFINITY)


@dataclasses.dataclass(frozen=True)
class Mapped:
    """`X` and `metric` are those to search. A matrix of pairs has no `columns`."""

    X: Data
    metric: Metric
    columns: FeatureTable | None = None

    def subset(self, rows: Ints) -> "Mapped":
        if self.columns is None:
            return Mapped(self.X[rows][:, rows], self.metric)
        X = frames.take_rows(self.X, rows)
        return Mapped(X, self.metric, self.columns.subset(rows))


def read_mapped(
    X: Data,
    maps: Any,
    first: Data,
    of: Data,
    n: int,
    metric: Metric | None,
    names: Sequence[Any] | None,
) -> Mapped:
    """X in the order of the n rows `of` the maps, the `first` of which has a metric."""
    if metric is None:
        metric = _maps_metric(X, maps, first, n)
    if metric is not None and straight(metric) in OF_PAIRS:
        return _read_pairs(match_rows(X, of, "X", square=True), n, metric)
    X = match_rows(X, of, "X")
    columns = read_features(X, names)
    if columns.n != n:
        raise ValueError(
            f"X has {columns.n} rows and the map has {n}. Pass the rows that were "
            "mapped."
        )
    if metric == "seuclidean" and columns.measurable(X, None)[1] == "nan_euclidean":
        assert columns.table is not None
        values = columns.table.whole()  # As pca(scale=True, missing="fit") saw them.
        scale = np.ma.masked_invalid(values).std(axis=0).filled(0)
        return Mapped(values / np.where(scale > 0, scale, 1), "nan_euclidean", columns)
    X, metric = columns.measurable(X, metric)
    if metric is UNSTATED and own_metric(first) is not UNSTATED:
        metric = "euclidean"  # The fit took X as rows, however like distances it looks.
    return Mapped(X, metric, columns)


def _read_pairs(X: Data, n: int, metric: Metric) -> Mapped:
    X = squareform(X) if np.ndim(X) == 1 else X
    X = read_table(X, sparse=True).whole()
    if X.shape != (n, n):
        raise ValueError(
            f"Under metric={metric!r}, X must be {n} × {n}, not {X.shape}. Leave out "
            "metric if X holds the rows themselves."
        )
    return Mapped(X, straight(metric) if issparse(X) else metric)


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

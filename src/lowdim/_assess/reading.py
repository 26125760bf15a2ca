"""The arguments that the diagnostics share."""

from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.types import Data, Floats
from lowdim._data import frames
from lowdim._data.matching import match_features, match_rows
from lowdim._data.matrices import read_square
from lowdim._data.rows import read_table
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    UNSTATED,
    Metric,
    straight,
)
from lowdim._data.table import Table
from lowdim._graph.kmeans.voronoi import skips_missing
from lowdim._methods.base.projection import Projection
from lowdim._methods.linear.missing import has_missing
from lowdim._methods.linear.moments import moments
from lowdim._methods.spectral.kernels import Given

Sample: TypeAlias = Literal["auto"] | int | None

# These methods take NaN even under a metric that has no rule for missing values.
TAKE_NAN = ("nmf", "pca", "som")


def own_metric(Y: Data) -> Metric:
    """The metric under which a result saw its rows."""
    scale = setting(Y, "scale")
    if scale is not None and np.any(scale != 1):
        return "seuclidean"
    if not isinstance(Y, Projection):
        return UNSTATED
    metric = setting(Y, "_metric") or "euclidean"
    if metric == AFFINITY:  # Such a map is scored on the rows that the links came from.
        return UNSTATED
    return metric


def setting(Y: Data, name: str) -> Any:
    """One of a result's own settings, or None if Y has no such thing."""
    return getattr(Y, name, None) if isinstance(Y, Projection) else None


def read_data_and_map(
    X: Data, Y: Data, metric: Metric, *, missing: bool = False
) -> tuple[Source, Table]:
    """The rows of X come in the map's order."""
    is_kernel = metric == "euclidean" and _is_own_kernel(X, Y)
    if metric is UNSTATED and frames.is_distance_matrix(X):
        metric = PRECOMPUTED
    X = match_rows(X, Y, "X", square=is_kernel or straight(metric) == PRECOMPUTED)
    if is_kernel:
        X, metric = _distances_in_feature_space(read_square(X).values), PRECOMPUTED
    if setting(Y, "_method") in TAKE_NAN and metric == own_metric(Y):
        X, metric = over_known_cells(match_features(X, Y._columns, "X"), Y, metric)
        if metric == "seuclidean" and not np.any(getattr(Y, "mean", 1)):
            X, metric = _at_unit_size(read_table(X, sparse=True)), "euclidean"
        missing = True  # The fit took any pattern of missing values.
    missing = missing or setting(Y, "_stress_kind") is not None
    source = read_source(X, metric, missing=missing)
    return source, read_map(Y, source.table.n)


def over_known_cells(X: Data, Y: Data, metric: Metric) -> tuple[Data, Metric]:
    """Incomplete rows are measured on the columns they share, scaled as in the fit."""
    is_plain = metric == "seuclidean" or skips_missing(metric)
    if issparse(X) or not (is_plain and setting(Y, "_method") in TAKE_NAN):
        return X, metric
    table = read_table(X, sparse=True, missing=True)
    if not has_missing(table):
        return X, metric
    return table.values / getattr(Y, "scale", 1), "nan_euclidean"


def _at_unit_size(table: Table) -> Data:
    """Without centring, `pca` scales a column by its size, and not by its spread."""
    summary = moments(table)
    sizes = np.sqrt((summary.squares + table.n * summary.means[0] ** 2) / (table.n - 1))
    return table.values * (1 / np.where(sizes > 0, sizes, 1))


def _is_own_kernel(X: Data, Y: Data) -> bool:
    """Whether Y was fitted to a precomputed kernel, and X has that matrix's shape."""
    placer = getattr(setting(Y, "_placer"), "inner", None)
    is_given = isinstance(getattr(placer, "similarity", None), Given)
    return is_given and np.shape(X) == (len(Y), len(Y))


def _distances_in_feature_space(kernel: Floats) -> Floats:
    own = kernel.diagonal().astype(np.float64)
    return np.sqrt(np.maximum(np.add.outer(own, own) - (kernel + kernel.T), 0))


def read_map(Y: Data, n: int, of: str = "X") -> Table:
    """The map of the n rows that the argument `of` has."""
    places = read_table(Y, name="Y")
    if places.n != n:
        raise ValueError(
            f"{of} has {n} rows and Y has {places.n}. Y must be the map of the same "
            "rows."
        )
    return places


def centred_places(points: Table) -> tuple[Floats, Floats]:
    """A map less its mean, and that mean. A constant axis becomes exactly 0."""
    # NumPy sums a few long columns far sooner if each is contiguous.
    places = points.whole().astype(np.float64, order="F")
    origin = places[0].copy()
    places -= origin  # Shift by one row first, so that a large offset loses no digits.
    shift = places.mean(axis=0)
    places -= shift
    places[:, is_rounding(places.std(axis=0), origin, points.dtype)] = 0
    return places, origin + shift

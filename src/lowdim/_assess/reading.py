"""The arguments that the diagnostics share."""

from typing import Any, Literal, TypeAlias

import numpy as np

from lowdim._core.inputs import read_table
from lowdim._core.matching import match_rows
from lowdim._core.options import check_choice, check_count
from lowdim._core.projection import Projection
from lowdim._core.table import Table
from lowdim._core.types import Data
from lowdim._geodesic.source import Source, read_source
from lowdim._pipeline.problem import EXACT_ROWS
from lowdim._spaces.metrics import PRECOMPUTED, Metric, straight

Sample: TypeAlias = Literal["auto"] | int | None


def own_metric(Y: Data) -> Metric:
    """The metric under which a result saw its rows."""
    scale = setting(Y, "scale")
    if scale is not None and np.any(scale != 1):
        return "seuclidean"
    return setting(Y, "_metric") or "euclidean"


def setting(Y: Data, name: str) -> Any:
    """One of a result's own settings, or None if Y has no such thing."""
    return getattr(Y, name, None) if isinstance(Y, Projection) else None


def read_data_and_map(
    X: Data, Y: Data, metric: Metric, *, missing: bool = False
) -> tuple[Source, Table]:
    """The rows of X come in the map's order."""
    X = match_rows(X, Y, "X", square=straight(metric) == PRECOMPUTED)
    source = read_source(X, metric, missing=missing)
    return source, read_map(Y, source.table.n)


def read_map(Y: Data, n: int, of: str = "X") -> Table:
    """The map of the n rows that the argument `of` has."""
    places = read_table(Y, name="Y")
    if places.n != n:
        raise ValueError(
            f"{of} has {n} rows and Y has {places.n}. Y must be the map of the same "
            "rows."
        )
    return places


def sample_size(sample: Sample, n: int, auto: int) -> int:
    if sample is None:
        return n
    if isinstance(sample, str):
        check_choice("sample, if not a count or None,", sample, ("auto",))
        return n if n <= EXACT_ROWS else min(n, auto)
    return min(n, check_count("sample", sample, least=3))

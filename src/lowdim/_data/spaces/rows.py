"""From a caller's rows and a straight metric to a Table, and to a space."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.types import Data
from lowdim._data.mixed import read_mixed
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import (
    StraightMetric,
    formula_of,
    gower_of,
    takes_any_column,
)
from lowdim._data.spaces.missing_space import REMEDY, column_weights, missing_space
from lowdim._data.spaces.mixed_space import mixed_space
from lowdim._data.spaces.overlap import first_disjoint_pair
from lowdim._data.spaces.sparse_space import sparse_space
from lowdim._data.spaces.vector_space import VectorSpace, vector_space
from lowdim._data.table import Table


def read_rows(
    X: Data, metric: StraightMetric, *, missing: bool = False, sparse: bool = True
) -> Table:
    """Training rows, on which the metric is defined. `missing` admits NaN anyway."""
    formula = formula_of(metric)
    takes_sparse = sparse and formula.sparse_order is not None
    if issparse(X) and not takes_sparse:
        raise TypeError(
            "X is sparse, and here this metric needs dense rows. Pass X.toarray(), or "
            "choose 'euclidean', 'cosine', 'manhattan' or 'jaccard'."
        )
    if takes_any_column(metric):
        table = read_mixed(X, raw=metric == "mixed")
    else:
        table = read_table(
            X, sparse=takes_sparse, missing=missing or formula.skips_missing
        )
    table = table.checked(formula.check)
    if table.in_memory:
        formula.review(table)
    return table


def all_pairs_known(table: Table, metric: StraightMetric, *, required: bool) -> bool:
    """False if two rows have no column in common, which is an error if `required`."""
    if not (formula_of(metric).skips_missing and table.in_memory):
        return True
    gower = gower_of(metric)
    weights = column_weights(gower, table) if gower else np.ones(table.d)
    pair = first_disjoint_pair(table, weights > 0)
    if pair and required:
        i, j = pair
        labels = [] if table.index is None else table.index.to_pandas()[[i, j]].tolist()
        named = f" ({labels[0]!r} and {labels[1]!r})" if labels else ""
        raise ValueError(
            f"Rows {i} and {j} of X{named} have no column in common, so no distance. "
            f"{REMEDY} sammon, metric_mds and nonmetric_mds leave such pairs out."
        )
    return pair is None


def fit_space(
    rows: Any, metric: StraightMetric, table: Table, *, missing: bool = False
) -> VectorSpace:
    """Fit a metric to rows of the table, which the space keeps: pass a copy.

    `missing` admits pairs without a distance.
    """
    if formula_of(metric).skips_missing:
        return missing_space(rows, metric, table, missing)
    if not table.in_memory:
        formula_of(metric).review(Table(rows))
    if metric == "mixed":
        return mixed_space(rows, table)
    if issparse(rows):
        return sparse_space(rows, metric, table)
    return vector_space(rows, metric, table)

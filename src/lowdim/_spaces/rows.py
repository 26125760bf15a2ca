"""From a caller's rows and a straight metric to a Table, and to a space."""

from typing import Any

from scipy.sparse import issparse

from lowdim._core.inputs import read_table
from lowdim._core.table import Table
from lowdim._core.types import Data
from lowdim._spaces.metrics import StraightMetric, formula_of
from lowdim._spaces.sparse_space import sparse_space
from lowdim._spaces.vector_space import VectorSpace, vector_space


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
    table = read_table(X, sparse=takes_sparse, missing=missing).checked(formula.check)
    if table.in_memory:
        formula.review(table)
    return table


def fit_space(rows: Any, metric: StraightMetric, table: Table) -> VectorSpace:
    """Fit a metric to rows of the table, which the space keeps: pass a copy."""
    if not table.in_memory:
        formula_of(metric).review(Table(rows))
    if issparse(rows):
        return sparse_space(rows, metric, table)
    return vector_space(rows, metric, table)

"""Feature selection, by a score for each column on its own."""

from typing import Literal

import numpy as np

from lowdim._core.numerics.rounding import without_rounding
from lowdim._core.threads import running
from lowdim._core.types import Data, Progress
from lowdim._data.classes import label_vector, read_labels
from lowdim._data.options import check_choice, check_count
from lowdim._data.rows import read_table
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.moments import moments
from lowdim._methods.linear.results import SelectionResult
from lowdim._methods.linear.selection import Selection

# Stands for infinity, which float32 arithmetic and saved files would not survive.
BEST_SCORE = 1e30


def select_features(
    X: Data,
    y: Data,
    p: int = 2,
    *,
    criterion: Literal["fisher", "variance"] = "fisher",
    workers: int | None = None,
    progress: Progress = "auto",
) -> SelectionResult:
    """Keep the p columns that score best, each judged on its own.

    Ties go to the earlier column, and constant columns come last. The inverse fills
    the other columns with their means. Of sparse input, only the kept columns are
    made dense.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows to map.
    y : array-like of shape (N,), or None
        Each row's class: numbers, text or any other labels.
        "variance" needs none.
    p : int, default 2
        How many columns to keep.
    criterion : "fisher" or "variance", default "fisher"
        Fisher's score is the sum of squares between classes over that within them.
        It is 0 for a constant column, and 1e30 for one that varies only between
        classes. The variance has the divisor N − 1.
    $workers
    $progress

    Returns
    -------
    SelectionResult

    References
    ----------
    Guyon, I. and Elisseeff, A. (2003). An introduction to variable and feature
    selection. *Journal of Machine Learning Research* 3, 1157-1182.

    Examples
    --------
    >>> import lowdim
    >>> X = [[0, 1, 7], [9, 2, 7], [1, 5, 7], [8, 6, 7]]
    >>> fit = lowdim.select_features(X, ["a", "a", "b", "b"], 1)
    >>> fit.indices, fit.scores.round(6)
    (array([1]), array([ 0., 16.,  0.]))
    """
    with running(workers, progress):
        check_choice("criterion", criterion, ("fisher", "variance"))
        table = read_table(X, sparse=True)
        p = check_count("p", p, most=table.d, why=f"X has {table.d} columns")
        if y is not None:
            y = label_vector(y, table)  # Even if unused: it may be a misplaced p.
        codes = read_labels(y, table).codes if criterion == "fisher" else None

        summary = moments(table, codes)
        mean, offsets = summary.between()
        between, within = np.sum(offsets**2, axis=0), summary.squares
        varied = without_rounding(between + within, mean, table.n, table.dtype) > 0
        if criterion == "fisher":
            floor = np.maximum(within, between / BEST_SCORE)
            scores = varied * between / np.where(floor > 0, floor, 1)
        else:
            scores = within / (table.n - 1)
        indices = np.lexsort((~varied, -scores))[:p].copy()
        placer = Selection(indices=indices, mean=mean)
        return SelectionResult(
            **common_fields("select_features", table, placer),
            indices=indices,
            scores=table.cast(scores),
        )

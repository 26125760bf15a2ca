"""Feature selection, by a score for each column on its own."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.rounding import without_rounding
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._data.classes import label_vector, read_labels
from lowdim._data.options import check_choice, check_count
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Residual, Scorer
from lowdim._methods.base.placer import Blocking, Placer
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.moments import moments

# Stands for infinity, which float32 arithmetic and saved files would not survive.
BEST_SCORE = 1e30


@record("selection")
class Selection(Placer):
    """y = x[indices]. On the way back, the other columns take their `mean`."""

    indices: Annotated[Ints, "p < d"]
    mean: Annotated[Floats, "d"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mean), len(self.indices)

    @property
    def cost(self) -> float:
        return 2 * len(self.indices) + len(self.mean) / 10

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(
            X, min_rows=0, sparse=True, columns=columns, width=self.shape[0]
        )

    def blocking(self, table: Table) -> Blocking:
        return Blocking(2 * len(self.indices) + table.row_entries, least=8)

    def scorer(self, units: Floats | None) -> Scorer:
        return Residual(self, units, rank=1)  # The other columns get only their means.

    def place(self, rows: Any) -> Floats:
        if issparse(rows):
            return rows[:, self.indices].toarray()
        return rows.take(self.indices, axis=1)

    def restore(self, points: Floats) -> Floats:
        rows = np.tile(self.mean.astype(points.dtype), (len(points), 1))
        rows[:, self.indices] = points
        return rows


@record("selection_result")
class SelectionResult(Projection):
    """The map of `select_features`: a `Projection` with these fields.

    Attributes
    ----------
    indices : ndarray of shape (p,)
        The columns that were kept, best first. The embedding is ``X[:, indices]``.
    scores : ndarray of shape (d,)
        The score of every column.
    """

    indices: Annotated[Ints, "p < d"]
    scores: Annotated[Floats, "d"]

    _figures: ClassVar[tuple[str, ...]] = ("indices",)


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
            y = label_vector(y, table)  # Always checked, to catch a p given as y.
        codes = read_labels(y, table).codes if criterion == "fisher" else None

        summary = moments(table, codes)
        mean, offsets = summary.between()
        between, within = np.einsum("gj,gj->j", offsets, offsets), summary.squares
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

"""The best approximation of a table by one of low rank."""

import operator
from typing import Annotated, ClassVar

import numpy as np

from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Progress
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import Axes, check_axis_count, principal_axes


@record("svd_result")
class SVDResult(Projection):
    """The map of `truncated_svd`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The right singular vectors, as orthonormal rows.
    singular_values : ndarray of shape (p,)
        From the largest down.
    relative_error : float
        ‖X − embedding @ components‖ / ‖X‖, in the Frobenius norm.
    compression_ratio : float
        N·d / (p·(N + d + 1)): the table's entries for each number in U, Σ and V.
    """

    components: Annotated[Floats, "p d"]
    singular_values: Annotated[Floats, "p"]
    relative_error: float
    compression_ratio: float

    _figures: ClassVar[tuple[str, ...]] = ("relative_error", "compression_ratio")


def truncated_svd(
    X: Data, p: int = 2, *, workers: int | None = None, progress: Progress = "auto"
) -> SVDResult:
    """Keep the p leading terms of X = UΣVᵀ. The embedding is UΣ.

    Unlike `pca`, it subtracts no mean. On a table of word counts it is latent
    semantic analysis. The result is exact, and sparse input stays sparse.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows to map.
    p : int, default 2
        The rank to keep, at most min(N, d).
    $workers
    $progress

    Returns
    -------
    SVDResult

    References
    ----------
    Eckart, C. and Young, G. (1936). The approximation of one matrix by another of lower
    rank. *Psychometrika* 1(3), 211-218.

    Deerwester, S. et al. (1990). Indexing by latent semantic analysis. *Journal of the
    American Society for Information Science* 41(6), 391-407.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.truncated_svd([[4, 0, 0], [0, 3, 0]], 1)
    >>> fit.singular_values, round(fit.relative_error, 6)
    (array([4.]), 0.6)
    """
    with running(workers, progress):
        table = read_table(X, sparse=True)
        p = check_axis_count(p, table)
        axes = principal_axes(table, p, center=False)
        placer = Linear(
            mean=axes.mean, encoder=axes.components, decoder=axes.components
        )
        return SVDResult(
            **common_fields("truncated_svd", table, placer),
            components=table.cast(axes.components),
            singular_values=table.cast(np.sqrt(axes.variances * (table.n - 1))),
            relative_error=_relative_error(table, axes),
            compression_ratio=table.n * table.d / (p * (table.n + table.d + 1)),
        )


def _relative_error(table: Table, axes: Axes) -> float:
    if axes.total_variance == 0:
        return 0.0
    lost = 1 - axes.variances.sum() / axes.total_variance
    if lost > 1e-7 or table.is_sparse:
        return float(np.sqrt(lost)) if lost > 1e-14 else 0.0

    # That difference has few digits left, so measure the residual itself.
    def residual(block: Floats, _: slice) -> float:
        return np.sum((block - (block @ axes.components.T) @ axes.components) ** 2)

    squares = table.reduce(residual, operator.add, cost=8 * table.d)
    return float(np.sqrt(squares / (axes.total_variance * (table.n - 1))))

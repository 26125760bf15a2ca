"""Factor analysis of mixed data."""

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Bools, Data, Progress
from lowdim._core.warnings import warn
from lowdim._data.mixed import CATEGORIES, coding_of, read_mixed
from lowdim._data.table import Table
from lowdim._methods.linear.factor_result import FactorResult, Factors
from lowdim._methods.linear.indicators import require_in_memory


def famd(
    X: Data,
    p: int = 2,
    *,
    sample_weight: Data = None,
    workers: int | None = None,
    progress: Progress = "auto",
) -> FactorResult:
    """Map the rows of a table of numbers and categories, each column with equal say.

    An axis has the greatest sum of the numbers' squared correlations with it and the
    categories' correlation ratios. On numbers alone that is `pca` with ``scale=True``,
    and on categories alone it is `mca`.

    Parameters
    ----------
    X : DataFrame or array-like of shape (N, d)
        Text, booleans and categoricals are categories, and dates are numbers. A missing
        cell of a category is a level of its own. A missing number counts as its
        column's mean, with a warning.
    $p
    $sample_weight
    $workers
    $progress

    Returns
    -------
    FactorResult

    References
    ----------
    Pagès, J. (2004). Analyse factorielle de données mixtes. *Revue de Statistique
    Appliquée* 52(4), 93-111.

    Examples
    --------
    >>> import lowdim
    >>> X = [[19, "student"], [22, "student"], [45, "employed"], [71, "retired"]]
    >>> lowdim.famd(X).explained_variance_ratio.round(2)
    array([0.67, 0.33])
    """
    with running(workers, progress):
        table = read_mixed(X)
        require_in_memory(table)
        is_category = coding_of(table).is_any(*CATEGORIES, "boolean")
        _warn_of_missing_numbers(table, is_category)
        found = Factors.of(table, is_category, p, sample_weight, 1)
        is_level, factors = found.indicators.is_level, found.indicators.factors
        # A level's centroid is its covariance with each axis, divided by the square
        # root of the level's share of the rows.
        centroids = found.loadings * np.sqrt(found.axes.variances) * factors[:, None]
        return found.result(
            "famd",
            np.where(is_level[:, None], centroids, found.loadings),
            np.where(
                is_level,
                found.squared_covariances() * (factors * is_level) ** 2,
                found.axes.column_variances,
            ),
        )


def _warn_of_missing_numbers(table: Table, is_category: Bools) -> None:
    numbers = np.flatnonzero(~is_category)
    counts = np.isnan(table.values[:, numbers].astype(table.dtype)).sum(axis=0)
    if counts.any():
        at = numbers[counts.argmax()]
        warn(
            f"X lacks {counts.sum():,} of its numbers, most of them in column "
            f"{repr(table.columns[at]) if table.columns else at}. Each counts as its "
            "column's mean, which weakens that column. Fill them in, or drop the rows."
        )

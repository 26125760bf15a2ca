"""Correspondence analysis."""

import numpy as np

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import running
from lowdim._core.types import Data, Progress
from lowdim._core.warnings import warn
from lowdim._data.rows import read_table
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.correspondence import Profiles, require_counts
from lowdim._methods.linear.principal_axes import check_axis_count
from lowdim._methods.linear.results import CorrespondenceResult
from lowdim._methods.linear.scatter import numbers_a_column


def correspondence_analysis(
    X: Data, p: int = 2, *, workers: int | None = None, progress: Progress = "auto"
) -> CorrespondenceResult:
    """Map the rows and the columns of a table of counts, by how they go together.

    A row's profile is its counts over their sum. The map is the PCA of the profiles
    under the chi-square distance, with each row weighted by its sum. The result is
    exact, and sparse input stays sparse.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Counts or amounts, none negative. No row may be empty. An empty column takes
        no part, and is placed at the origin.
    p : int, default 2
        The dimension of the map. Axes beyond min(N, d) − 1 are zero.
    $workers
    $progress

    Returns
    -------
    CorrespondenceResult
        Its ``inverse_transform`` gives profiles.

    Warns
    -----
    DataWarning
        If the table falls into blocks that share no column.

    References
    ----------
    Hill, M. O. (1974). Correspondence analysis: a neglected multivariate method.
    *Applied Statistics*, 23(3), 340–354.

    Greenacre, M. J. (1984). *Theory and Applications of Correspondence Analysis*.
    Academic Press.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.correspondence_analysis([[9, 1, 0], [3, 4, 3], [0, 1, 9]], 1)
    >>> fit.eigenvalues.round(3), abs(fit.column_embedding[:, 0]).round(3)
    (array([0.675]), array([0.919, 0.   , 0.919]))
    """
    with running(workers, progress):
        table = read_table(X, sparse=True).checked(require_counts)
        p = check_axis_count(p, table)
        table.require_columns(numbers_a_column(p))
        profiles = Profiles.of(table)
        axes = profiles.rows.axes(p)
        real = axes.variances > ROUNDING
        eigenvalues = np.minimum(axes.variances * real, 1)
        if eigenvalues[0] > 1 - 1e-9:
            warn(
                "X falls into blocks of rows that share no column, so its first axes "
                "only tell those apart. Analyse each block by itself."
            )
        placer, units = profiles.placer(axes.components * real[:, None]), profiles.units
        places, squares = placer.place_and_measure(table, units)
        total = max(axes.total_variance, eigenvalues.sum())
        return CorrespondenceResult(
            **common_fields("correspondence_analysis", table, placer, places),
            column_embedding=table.cast(placer.encoder.T * np.sqrt(eigenvalues)),
            eigenvalues=table.cast(eigenvalues),
            explained_variance_ratio=table.cast(eigenvalues / (total or 1)),
            _row_weights=table.cast(profiles.rows.weights),
            _row_squares=table.cast(squares),
            _column_squares=table.cast(axes.column_variances / units**2),
            _metric="chisquare",
        )

"""Correspondence analysis."""

import numpy as np

from lowdim._input.rows import read_table
from lowdim._linear.correspondence import ByProfile, principal_inertia, require_counts
from lowdim._linear.results import CorrespondenceResult
from lowdim._model.projection import common_fields
from lowdim._numerics.principal_axes import check_axis_count
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Progress
from lowdim._runtime.warnings import warn
from lowdim._spaces.formulas import column_masses, inverse_roots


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
        p, masses = check_axis_count(p, table), column_masses(table)
        inertia = principal_inertia(table, masses, p)
        if inertia.eigenvalues[0] > 1 - 1e-9:
            warn(
                "X falls into blocks of rows that share no column, so its first axes "
                "only tell those apart. Analyse each block by itself."
            )
        standard = inertia.vectors * inverse_roots(masses)
        placer = ByProfile(mean=masses, encoder=standard, decoder=standard * masses)
        units = np.sqrt(np.where(masses > 0, masses, 1))
        return CorrespondenceResult(
            **common_fields("correspondence_analysis", table, placer, units=units),
            column_embedding=table.cast(standard.T * np.sqrt(inertia.eigenvalues)),
            eigenvalues=table.cast(inertia.eigenvalues),
            explained_variance_ratio=table.cast(
                inertia.eigenvalues / (inertia.total or 1)
            ),
            _metric="chisquare",
        )

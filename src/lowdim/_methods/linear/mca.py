"""Multiple correspondence analysis."""

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Progress
from lowdim._data.mixed import read_mixed
from lowdim._methods.linear.factor_result import FactorResult, Factors


def mca(
    X: Data,
    p: int = 2,
    *,
    sample_weight: Data = None,
    workers: int | None = None,
    progress: Progress = "auto",
) -> FactorResult:
    """Map the rows of a table of categories, and the levels that they hold.

    This is `correspondence_analysis` of the table that has an indicator for each level,
    which is kept sparse. Its total inertia is levels / columns − 1, so the axes' shares
    are small even where the map is good.

    Parameters
    ----------
    X : DataFrame or array-like of shape (N, d)
        Every column is a category, whether it holds text or numbers. A missing cell is
        a level of its own. ``transform`` leaves out a level that the fit never saw,
        with a warning.
    $p
    $sample_weight
    $workers
    $progress

    Returns
    -------
    FactorResult

    See Also
    --------
    famd : For a table that has measurements too.

    References
    ----------
    Greenacre, M. J. (1984). *Theory and Applications of Correspondence Analysis*,
    chapter 5. Academic Press.

    Examples
    --------
    >>> import lowdim
    >>> X = [["tea", "home"], ["tea", "home"], ["coffee", "work"], ["coffee", "home"]]
    >>> fit = lowdim.mca(X, 1)
    >>> fit.eigenvalues.round(3), list(fit.to_frame("column_embedding").index)
    (array([0.789]), ['x0=coffee', 'x0=tea', 'x1=home', 'x1=work'])
    """
    with running(workers, progress):
        table = read_mixed(X, codes=True)
        # A profile has 1/d on each of its levels, whose masses are their shares over d.
        size = 1 / np.sqrt(table.d)
        found = Factors.of(table, np.ones(table.d, bool), p, sample_weight, size)
        inverse_roots = found.indicators.factors * table.d
        return found.result(
            "mca",
            found.loadings * inverse_roots[:, None],
            found.axes.column_variances * inverse_roots**2,
        )

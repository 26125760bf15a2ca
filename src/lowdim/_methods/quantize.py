"""Vector quantization."""

import numpy as np

from lowdim._core.docs import documented
from lowdim._core.options import check_count, check_init, check_stopping
from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Progress, Seed
from lowdim._core.warnings import warn_unless_converged
from lowdim._geometry.codebook import Codebook
from lowdim._geometry.metrics import Metric
from lowdim._geometry.quantization import MAX_ITER, TOL, fit_codebook
from lowdim._geometry.reading import read_source


@documented
def quantize(
    X: Data,
    m: int,
    *,
    metric: Metric = "euclidean",
    init: Init = "auto",
    n_init: int | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Codebook:
    """Summarise the rows by m prototypes, each the centre of the rows nearest to it.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows.
    m : int
        How many prototypes to fit, at most N.
    metric : str, Minkowski, Curvilinear or callable, default "euclidean"
        Any metric on vectors, as in `distances`.
    init : "auto", "random" or array-like of shape (m, d), default "auto"
        The prototypes to start from. "auto" is greedy k-means++, and "random" picks
        rows.
    $n_init
    $max_iter
    $tol
    $rng
    $workers
    $progress

    Returns
    -------
    Codebook

    Examples
    --------
    >>> import lowdim
    >>> codebook = lowdim.quantize(lowdim.datasets.open_box().data, 20)
    >>> codebook.prototypes.shape, int(codebook.counts.sum())
    ((20, 3), 316)
    """
    with running(workers, progress):
        n_init, max_iter, tol = check_stopping(n_init, max_iter, tol)
        source = read_source(X, metric)
        codebook = fit_codebook(
            source,
            m,
            np.random.default_rng(rng),
            init=check_init(init, (check_count("m", m), source.table.d)),
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
        )
        warn_unless_converged(codebook.converged, max_iter)
        return codebook

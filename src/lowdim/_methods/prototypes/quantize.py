"""Vector quantization."""

from typing import Literal

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Progress, Seed
from lowdim._core.warnings import warn_unless_converged
from lowdim._data.options import check_choice, check_count, check_rng, check_stopping
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.kmeans.fitting import MAX_ITER, TOL, check_start, fit_codebook
from lowdim._graph.kmeans.online import competitive_learning, neural_gas
from lowdim._graph.kmeans.voronoi import read_vectors

ONLINE_RULES = {
    "kmeans": None,
    "competitive": competitive_learning,
    "neural_gas": neural_gas,
}


def quantize(
    X: Data,
    m: int,
    *,
    method: Literal["kmeans", "competitive", "neural_gas"] = "kmeans",
    metric: Metric = UNSTATED,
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
    method : "kmeans", "competitive" or "neural_gas", default "kmeans"
        "kmeans" moves every prototype to the centre of its cell, again and again.
        The other two first present 100 sampled rows for each prototype, one at a
        time. "competitive" moves the nearest prototype toward the row. "neural_gas"
        moves them all, by less at each rank, so it depends least on the start. Both
        then settle by the steps of "kmeans", to which `max_iter` and `tol` apply.
    metric : str, Minkowski, Curvilinear or callable, default "euclidean"
        Any metric on vectors. It decides what a centre is: see the notes.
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

    Notes
    -----
    A centre is the mean of a cell under the Euclidean, standardised and Mahalanobis
    metrics, and the mean direction under cosine, correlation and haversine. These
    use all rows in each iteration, of a Dask array too.

    Under the other metrics a centre lowers the cell's total distance. It is the
    median of each column for Manhattan, and the best of the median, mean and medoid
    for Chebyshev and Minkowski(0.5), all from a sample of 65,536 rows. For the rest
    it is the medoid, one of the rows, from a sample of 4,096 (1,024 for a callable).
    Samples grow if m is large.

    Under `Curvilinear`, distances run along the graph of up to 10,000 rows, so that
    no cell claims rows across a fold.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. *IEEE Transactions on
    Information Theory* 28(2), 129-137.

    Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful
    seeding. *ACM-SIAM Symposium on Discrete Algorithms*, 1027-1035.

    Martinetz, T. M., Berkovich, S. G. and Schulten, K. J. (1993). "Neural-gas" network
    for vector quantization and its application to time-series prediction. *IEEE
    Transactions on Neural Networks* 4(4), 558-569.

    Examples
    --------
    >>> import lowdim
    >>> codebook = lowdim.quantize(lowdim.datasets.open_box().data, 20)
    >>> codebook.prototypes.shape, int(codebook.counts.sum())
    ((20, 3), 316)
    """
    with running(workers, progress):
        n_init, max_iter, tol = check_stopping(n_init, max_iter, tol)
        source = read_vectors(X, metric)
        codebook = fit_codebook(
            source,
            m,
            check_rng(rng),
            online=ONLINE_RULES[check_choice("method", method, ONLINE_RULES)],
            init=check_start(init, check_count("m", m), source),
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
        )
        warn_unless_converged(codebook.converged, max_iter)
        return codebook

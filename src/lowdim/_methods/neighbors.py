"""The nearest neighbours of every row."""

import numpy as np

from lowdim._geodesic.source import read_source
from lowdim._input.graphs import degrees
from lowdim._input.options import check_count, check_positive, check_rng
from lowdim._neighbors.given import graph_neighborhoods
from lowdim._neighbors.neighborhoods import true_neighborhoods
from lowdim._neighbors.result import Neighbors, as_neighbors
from lowdim._pipeline.linking import kept_space
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Progress, Seed
from lowdim._spaces.metrics import UNSTATED, Metric, check_metric


def neighbors(
    X: Data,
    k: int = 15,
    *,
    metric: Metric = UNSTATED,
    recall: float = 0.95,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Neighbors:
    """Find each row's k nearest others, exactly where that is cheap.

    Beyond that, the rows are cut into cells, and each row is measured only against
    the cells around it. The search finds the true neighbours of a sample of rows, and
    widens until it clearly reaches `recall` on them. If it cannot, it is exact.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows. With ``metric="precomputed"``, their distances or a sparse graph.
    k : int, default 15
        How many neighbours to find for each row.
    $metric
    recall : float, default 0.95
        The share of the true k nearest to find. 1 is an exact search, as is any
        search of up to 10,000 rows.
    $rng
    $workers
    $progress

    Returns
    -------
    Neighbors

    References
    ----------
    Sivic, J. and Zisserman, A. (2003). Video Google: a text retrieval approach to
    object matching in videos. *Proceedings of ICCV*, 1470–1477.

    Examples
    --------
    >>> import lowdim
    >>> nn = lowdim.neighbors([[0.0], [1.0], [3.0], [7.0]], 2)
    >>> nn.indices.tolist()
    [[1, 2], [0, 2], [1, 0], [2, 1]]
    >>> nn.query([[6.0]], 1)[1]
    array([[1.]])
    """
    with running(workers, progress):
        generator = check_rng(rng)
        if check_positive("recall", recall) > 1:
            raise ValueError(f"recall is a share of at most 1, not {recall}.")
        source = read_source(X, check_metric(metric), graph=True)
        table, metric = source.table, source.metric
        if source.lists_neighbors:
            most = int(degrees(table.values).min())
            k = check_count("k", k, most=most, why=f"A row of X has {most} edges")
            return as_neighbors(graph_neighborhoods(table.values, k), k, table, metric)
        k = check_count("k", k, most=table.n - 1, why=f"X has {table.n} rows")
        space = kept_space(source, np.arange(table.n))
        near = true_neighborhoods(space, k, generator, recall, table.dtype)
        return as_neighbors(near, k, table, metric)

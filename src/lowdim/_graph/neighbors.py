"""The nearest neighbours of every row."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.archive import Saveable
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.records import record
from lowdim._core.threads import each, running, spans
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._data.graphs import degrees
from lowdim._data.options import check_count, check_positive, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.keys import Keys, number_keys, row_keys
from lowdim._data.spaces.metrics import UNSTATED, Metric, check_metric
from lowdim._data.spaces.vector_space import IN_RANGE
from lowdim._data.table import Table
from lowdim._graph.copies import distinct
from lowdim._graph.given import given_graph
from lowdim._graph.graph import Graph, require_lists
from lowdim._graph.linking import searched_space
from lowdim._graph.search.index import Index, without_self
from lowdim._graph.search.tuning import tuned_index


@record("neighbors")
class Neighbors(Saveable):
    """The nearest neighbours of every row, and an index that finds those of new rows.

    Attributes
    ----------
    indices : ndarray of shape (N, k)
        The numbers of each row's neighbours, nearest first, and never its own.
    distances : ndarray of shape (N, k)
        Their true distances under the metric, even if the search was approximate.
    exact : bool
        Whether the search was exact.
    recall : float
        The share of the true k nearest that was found, measured on a sample of rows.
        A row tied with the k-th counts as found.
    """

    indices: Annotated[Ints, "n k < r"]
    distances: Annotated[Floats, "n k"]
    exact: bool
    recall: float
    _searcher: Annotated[Index, "m d"]
    _vertex_of: Annotated[Ints, "r < m"]
    _metric: Metric
    _columns: Annotated[tuple[str, ...] | None, "d"]

    def query(
        self,
        X: Data,
        k: int | None = None,
        *,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> tuple[Ints, Floats]:
        """Find the training rows nearest to each new row, independently of the others.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
            After ``metric="precomputed"``, distances to the N training rows.
        k : int, optional
            How many to find. The default is the k of the search.
        $workers
        $progress

        Returns
        -------
        indices, distances : ndarray of shape (n, k)
            Nearest first. A training row finds itself.
        """
        index, n = self._searcher, len(self._vertex_of)
        k = self.indices.shape[1] if k is None else k
        k = check_count("k", k, most=n, why=f"There are {n} training rows")

        def search(rows: Any) -> tuple[Floats, Ints]:
            with np.errstate(over="ignore", invalid="ignore"):
                found = index.nearest(rows, min(k, len(index.space)))
            return self._twins.spell_out(*found, k, row_keys(rows))

        with running(workers, progress):
            table = index.read(X, self._columns)
            if table.n == 0:
                return np.empty((0, k), np.int32), np.empty((0, k), table.dtype)
            require_lists(table.n, k)
            distances, indices = table.map(
                search, cost=index.cost, least=index.least_block, stage="neighbours"
            )
        if not np.isfinite(distances).all():
            raise ValueError(
                f"Row {np.isfinite(distances).all(axis=1).argmin()} of X has fewer "
                f"than k={k} training rows at a finite distance. Check its units, or "
                "if it is a row of a graph, lower k."
            )
        return indices.astype(np.int32), table.cast(distances * index.space.unit)

    def graph(self, *, include_self: bool = False) -> csr_array:
        """The directed graph from each row to its neighbours.

        Parameters
        ----------
        include_self : bool, default False
            Begin each row with itself at distance 0, as scikit-learn expects.

        Returns
        -------
        scipy.sparse.csr_array of shape (N, N)
            The distances, nearest first within each row. Those of 0 are stored.
        """
        distances, indices = self._lists()
        if include_self:
            distances = np.pad(distances, ((0, 0), (1, 0)))
            indices = np.insert(indices, 0, np.arange(len(indices)), axis=1)
        return as_matrix(indices.copy(), distances.copy(), len(indices))

    def __repr__(self) -> str:
        how = "exact" if self.exact else f"recall~{self.recall:.3f}"
        n, k = len(self._vertex_of), self.indices.shape[1]
        return f"<neighbors: {n:,} rows, k={k}, metric={self._metric!r}, {how}>"

    def _lists(self) -> tuple[Floats, Ints]:
        if len(self.indices) != len(self._vertex_of):
            raise ValueError(
                "These neighbours were saved with rows=False, so they only answer "
                "queries. Save them whole."
            )
        return self.distances, self.indices

    @functools.cached_property
    def _twins(self) -> "_Twins":
        return _Twins(self._vertex_of, self._searcher.space.hashed)

    def _is_consistent(self) -> bool:
        return len(np.unique(self._vertex_of)) == len(self._searcher.space)


def as_neighbors(
    graph: Graph, k: int, table: Table, metric: Metric, recall: float = 1.0
) -> Neighbors:
    """From lists of distinct rows to lists of all rows, in which copies come first."""
    distances, indices = graph.distances, graph.indices
    if len(graph) < table.n:
        distances, indices = _with_twins(graph, k)
    unit = graph.space.unit
    if IN_RANGE[0] < unit < IN_RANGE[1]:  # Otherwise float32 could overflow.
        distances *= unit
    else:
        distances = np.multiply(distances, unit, dtype=np.float64)
    return Neighbors(
        indices=indices,
        distances=table.cast(distances),
        exact=graph.index.exact,
        recall=recall,
        _searcher=graph.index.detached(),
        _vertex_of=graph.vertex_of,
        _metric=metric,
        _columns=table.columns,
    )


def _with_twins(graph: Graph, k: int) -> tuple[Floats, Ints]:
    n, twins = len(graph.vertex_of), _Twins(graph.vertex_of, graph.space.hashed)
    distances = np.empty((n, k), graph.distances.dtype)
    indices = np.empty((n, k), np.int32)

    def fill(rows: slice) -> None:
        own, vertices = np.arange(rows.start, rows.stop), graph.vertex_of[rows]
        lists = twins.spell_out(
            np.pad(graph.distances[vertices], ((0, 0), (1, 0))),
            np.column_stack([vertices, graph.indices[vertices]]),
            k + 1,
            number_keys(own),
        )
        distances[rows], indices[rows] = without_self(own, *lists)

    each(fill, spans(n, 50 * k))
    return distances, indices


class _Twins:
    """The rows that each vertex stands for.

    They are tied, so they are shuffled, and each list begins at a place of its own.
    """

    def __init__(self, vertex_of: Ints, shuffled: bool) -> None:
        self.counts = np.bincount(vertex_of)
        self.starts = np.cumsum(self.counts) - self.counts
        self.shuffled, order = shuffled, np.arange(len(vertex_of))
        if shuffled and len(self.counts) < len(order):
            order = np.argsort(number_keys(order))
        self.rows = order[np.argsort(vertex_of[order], kind="stable")]

    def spell_out(
        self, distances: Floats, vertices: Ints, k: int, keys: Keys
    ) -> tuple[Floats, Ints]:
        """The first k rows of each list of vertices, for the rows with these keys."""
        if len(self.rows) == len(self.counts):
            return distances, self.rows[vertices]
        counts = self.counts[vertices]
        before = np.cumsum(counts, axis=1) - counts
        taken = np.clip(k - before, 0, counts).ravel()
        entries = np.arange(vertices.size).repeat(taken).reshape(-1, k)
        vertices, before = vertices.take(entries), before.take(entries)
        turns = self.shuffled * keys.astype(np.uint32)[:, None]
        places = (np.arange(k) - before + turns) % self.counts[vertices]
        return distances.take(entries), self.rows[self.starts[vertices] + places]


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
    the cells around it and its neighbours' neighbours, as 8-bit integers where those
    are precise enough. The search finds the true neighbours of a sample of rows, and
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

    Dong, W., Charikar, M. and Li, K. (2011). Efficient k-nearest neighbor graph
    construction for generic similarity measures. *Proceedings of WWW*, 577–586.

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
            return as_neighbors(given_graph(source, k), k, table, metric)
        k = check_count("k", k, most=table.n - 1, why=f"X has {table.n} rows")
        require_lists(table.n, k)
        # The caller wants the metric's own neighbours, so no link is barred or dropped.
        rows = np.arange(table.n)
        space, vertex_of = distinct(searched_space(source, rows), exactly=True)
        count = min(k, len(space) - 1)
        index = tuned_index(space, max(count, 1), recall, generator)
        distances, indices = index.among_own(count, table.dtype)
        graph = Graph(index, rows, vertex_of, distances, indices)
        return as_neighbors(graph, k, table, metric, index.recall_of(distances))

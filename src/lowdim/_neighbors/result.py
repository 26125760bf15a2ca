"""What `neighbors` returns, and how a method reuses it."""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._input.options import check_count
from lowdim._input.table import Table
from lowdim._neighbors.index import Index, without_self
from lowdim._neighbors.neighborhoods import Neighborhoods, require_lists
from lowdim._numerics.lists import as_matrix
from lowdim._runtime.threads import each, running, spans
from lowdim._runtime.types import Data, Floats, Ints, Progress
from lowdim._spaces.metrics import Metric
from lowdim._spaces.ties import Keys, number_keys, row_keys
from lowdim._spaces.vector_space import IN_RANGE
from lowdim._storage.archive import Saveable
from lowdim._storage.records import record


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
    near: Neighborhoods, k: int, table: Table, metric: Metric
) -> Neighbors:
    """From lists of distinct rows to lists of all rows, in which twins come first."""
    distances, indices = near.distances, near.indices
    if len(near) < table.n:
        distances, indices = _with_twins(near, k)
    unit = near.space.unit
    if IN_RANGE[0] < unit < IN_RANGE[1]:  # Otherwise float32 could overflow.
        distances *= unit
    else:
        distances = np.multiply(distances, unit, dtype=np.float64)
    return Neighbors(
        indices=indices,
        distances=table.cast(distances),
        exact=near.index.exact,
        recall=near.recall,
        _searcher=near.index.detached(),
        _vertex_of=near.vertex_of,
        _metric=metric,
        _columns=table.columns,
    )


def _with_twins(near: Neighborhoods, k: int) -> tuple[Floats, Ints]:
    n, twins = len(near.vertex_of), _Twins(near.vertex_of, near.space.hashed)
    distances = np.empty((n, k), near.distances.dtype)
    indices = np.empty((n, k), np.int32)

    def fill(rows: slice) -> None:
        own, vertices = np.arange(rows.start, rows.stop), near.vertex_of[rows]
        lists = twins.spell_out(
            np.pad(near.distances[vertices], ((0, 0), (1, 0))),
            np.column_stack([vertices, near.indices[vertices]]),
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

"""Graphs: sparse matrices of distances, and matrices of link strengths."""

import numpy as np
from scipy.sparse import csr_array

from lowdim._input.matrices import refuse_negative
from lowdim._input.rows import read_table
from lowdim._input.table import Table
from lowdim._runtime.types import Data, Ints


def read_graph(G: Data, name: str) -> Table:
    table = read_table(G, name=name, sparse=True).checked(refuse_negative)
    if table.n != table.d:
        raise ValueError(
            f"As a graph, {name} must be a square matrix, not {table.values.shape}."
        )
    return table


def read_edges(X: Data, width: int, vertices: Ints) -> Table:
    """New rows, as a sparse matrix of their edges, which must reach these vertices."""
    table = read_table(X, min_rows=0, sparse=True, width=width)
    if (alone := np.diff(table.values[:, vertices].indptr) == 0).any():
        raise ValueError(
            f"Row {alone.argmax()} of X has no edge into the graph. Give it one."
        )
    return table.checked(refuse_negative)


def degrees(graph: csr_array) -> Ints:
    """How many others each row lists. An edge of length 0 counts."""
    stored = csr_array((np.ones(graph.nnz, bool), graph.indices, graph.indptr))
    loops = np.zeros(graph.shape[0], int)
    loops[: min(stored.shape)] = stored.diagonal()
    return np.diff(graph.indptr) - loops

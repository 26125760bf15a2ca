"""Graphs: sparse matrices of distances, and matrices of link strengths."""

import dataclasses

import numpy as np
from scipy.sparse import csr_array, diags_array

from lowdim._core.types import Data, Floats, Ints
from lowdim._core.warnings import warn
from lowdim._data.edges import (
    as_graph,
    components,
    describe_parts,
    edges_of,
    symmetric_graph,
)
from lowdim._data.matrices import aligned_columns, refuse_negative, tolerance
from lowdim._data.rows import LARGEST, first_cell, read_table
from lowdim._data.sparse import with_entries, without_zeros
from lowdim._data.table import Table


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


def as_dense_if_complete(graph: Table) -> Floats | None:
    """The distances, if each pair has an edge. Equal rows need none, since it is 0."""
    n, stored = graph.n, graph.values
    if 5 * stored.nnz < n * (n - 1):
        return None
    matrix = stored.toarray()
    matrix = np.where(matrix == 0, matrix.T, matrix)
    allowed = tolerance(matrix.max())
    if max(np.abs(matrix - matrix.T).max(), matrix.diagonal().max()) > allowed:
        return None  # Only a graph may have loops, or two lengths for a pair.
    twins = np.argmax(matrix == 0, axis=1)
    is_complete = np.abs(matrix - matrix[twins]).max() <= allowed
    # In a star, the leaves have equal rows too, but no two of them are joined.
    return matrix if is_complete and np.mean(matrix > 0) >= 0.5 else None


def as_connected_graph(table: Table) -> Table:
    """With each edge both ways, and a loop, by which a row is placed as its vertex."""
    tails, heads, lengths = edges_of(table.values)
    graph = symmetric_graph(table.n, (tails, heads, np.maximum(lengths, 0)))
    count, labels = components(graph)
    if count > 1:
        raise ValueError(
            f"The graph has {describe_parts(labels)}, and nothing says how far "
            "apart they are. Add edges between them, or pass the dense distances."
        )
    own = np.arange(table.n)
    loops = own, own, np.zeros(table.n, table.dtype)
    return Table(as_graph(table.n, [edges_of(graph), loops]))


def read_affinities(W: Data) -> Table:
    """Link strengths, as a symmetric graph whose lengths are their reciprocals."""
    table = read_table(aligned_columns(W, "X"), sparse=True)
    if table.n != table.d:
        raise ValueError(
            "Under metric='affinity', X must have a row and a column for each sample, "
            f"but has shape {table.values.shape}."
        )
    strengths = _strengths(table)
    strengths = (strengths + strengths.T) / 2
    return _as_lengths(table, strengths - diags_array(strengths.diagonal()))


def read_new_affinities(W: Data, width: int, columns: tuple[str, ...] | None) -> Table:
    """New rows' strengths to the training rows, as edges of the same graph."""
    table = read_table(W, min_rows=0, sparse=True, width=width, columns=columns)
    table = _as_lengths(table, _strengths(table))
    if (alone := np.diff(table.values.indptr) == 0).any():
        warn(
            f"{alone.sum():,} rows of X have no link to a training row, such as row "
            f"{alone.argmax()}. Nothing says where they lie, so they go to the middle."
        )
    return table


def reciprocals(graph: csr_array) -> csr_array:
    """Between strengths and lengths. A strength too faint to invert is raised."""
    faintest = max(1 / LARGEST, 100 / float(np.finfo(graph.dtype).max))
    return with_entries(graph, 1 / np.maximum(graph.data, faintest))


def _strengths(table: Table) -> csr_array:
    if not table.in_memory:
        raise TypeError("Affinities must be in memory, not a Dask array. Compute them.")
    strengths = csr_array(table.whole())
    if (negative := strengths.data < 0).any():
        row, column = first_cell(strengths, negative)
        raise ValueError(
            f"X has a negative affinity at row {row}, column {column}. A strength is 0 "
            "for no link, and larger for a closer one: set negative ones to 0."
        )
    return strengths


def _as_lengths(table: Table, strengths: csr_array) -> Table:
    strengths = without_zeros(csr_array(strengths, dtype=table.dtype))
    return dataclasses.replace(table, values=reciprocals(strengths))

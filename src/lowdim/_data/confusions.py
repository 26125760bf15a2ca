"""Refusing a square matrix that is plainly of another kind than its metric says.

Each test looks at a sample, and fires only where the stated kind is hardly possible.
"""

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Floats, Ints
from lowdim._data.matrices import AS_AFFINITIES, DIAGONAL, tolerance
from lowdim._data.table import Table

# Enough rows to see a pattern that holds of nearly all.
N_SAMPLED = 64
# Fewer rows than this can look like anything by chance.
FEWEST_ROWS = 12
# Up to this many of a row's edges are compared with each other.
N_EDGES = 24


def refuse_distances_as_rows(table: Table) -> None:
    if table.n != table.d or table.n < 3 or not table.in_memory:
        return
    some = _spread(table.n)
    diagonal = np.abs(table.values[some, some])
    rows, columns = table.values[some], table.values[:, some].T
    if not diagonal.max() <= DIAGONAL * (largest := float(_known(rows).max())) > 0:
        return
    allowed = tolerance(largest)
    rows, columns = (_known(side).astype(np.float64) for side in (rows, columns))
    if rows.min() >= -allowed and abs(rows - columns).max() <= allowed:
        raise ValueError(
            "X is square and symmetric, with zeros on its diagonal, as a matrix of "
            "distances is. If it is one, pass metric='precomputed'. To take its rows "
            "for vectors, pass metric='euclidean'."
        )


def refuse_similarities(matrix: Floats) -> None:
    """Of a dense matrix without NaN, whose diagonal may have been set to 0."""
    if len(matrix) < FEWEST_ROWS:
        return
    some = _spread(len(matrix))
    rows = matrix[some].astype(np.float64)
    among = rows[:, some]
    if np.mean(rows == 0) > 0.5:
        # Rows at distance 0 would have the same distances to all others.
        i, j = np.nonzero(np.triu(among == 0, 1))
        i, j = i[:: len(i) // N_SAMPLED + 1], j[:: len(j) // N_SAMPLED + 1]
        if len(i) and np.mean(((rows[i] == 0) != (rows[j] == 0)).any(axis=1)) > 0.9:
            raise ValueError(
                "X is 0 for most pairs of rows, though they differ, so it is a graph. "
                "Pass it as a sparse matrix, or with NaN for a missing distance. If "
                f"larger means closer, {AS_AFFINITIES}"
            )
        return
    # Centred, distances have their large eigenvalues below 0, and similarities above.
    centred = among - among.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred) or 1
    if np.vdot(centred @ centred, centred) > 0.2:
        # Some true metrics do too, such as that of a bipartite graph.
        detours = (among[:, :, None] + among).min(axis=1)
        if np.mean(among > 1.01 * detours) > 0.05:
            raise ValueError(
                "X looks like similarities: the rows that have the most in common have "
                f"the largest entries. Turn them into distances, or {AS_AFFINITIES}"
            )


def refuse_affinities(graph: csr_array, *, ranked: bool) -> None:
    """Near rows share the most neighbours, so their edges must be the shortest.

    `ranked` says that a method needs to tell a row's nearer edges from its others.
    """
    some = _spread(graph.shape[0])
    rows = graph[some]
    others = rows.data[rows.indices != some.repeat(np.diff(rows.indptr))]
    if ranked and len(others) and others.min() == others.max() == graph.data.max() > 0:
        raise ValueError(
            f"Every edge of X has the value {others[0]:g}, so it holds links and no "
            f"distances. Give the edges their lengths, or {AS_AFFINITIES}"
        )
    if graph.shape[0] < FEWEST_ROWS:
        return
    agreements = np.array([_agreement(graph, row) for row in some.tolist()])
    is_clear = agreements.mean() > max(0.1, 4 * agreements.std() / np.sqrt(len(some)))
    if is_clear or _is_fuzzy_union(graph, some):
        raise ValueError(
            "X looks like link strengths: its largest entries are between the closest "
            f"rows. Pass their distances, or {AS_AFFINITIES}"
        )


def _is_fuzzy_union(graph: csr_array, some: Ints) -> bool:
    """UMAP's and scanpy's strengths are symmetric, and just 1 to each row's nearest."""
    rows = graph[some]
    peaks_at_one = np.all(np.abs(rows.max(axis=1).toarray() - 1) < 1e-6)
    if not (peaks_at_one and np.mean(rows.data < 0.99) > 0.3):
        return False
    return bool(abs(rows - graph[:, some].T).max() < 1e-6)


def _agreement(graph: csr_array, row: int) -> float:
    """Kendall's τ between a row's edges and the neighbours that their ends share."""
    starts, is_neighbor = graph.indptr, np.zeros(graph.shape[0], bool)
    own = np.arange(starts[row], starts[row + 1])
    is_neighbor[graph.indices[own]] = True
    own = own[graph.indices[own] != row][:: len(own) // N_EDGES + 1]
    theirs = (graph.indices[starts[at] : starts[at + 1]] for at in graph.indices[own])
    # As a share, since a long edge to a hub meets many neighbours by chance.
    shared = np.array(
        [
            np.count_nonzero(is_neighbor[ends]) / (len(ends) + len(own))
            for ends in theirs
        ]
    )
    signs = [np.sign(np.subtract.outer(x, x)) for x in (graph.data[own], shared)]
    return float(np.vdot(*signs)) / max(1, len(own) * (len(own) - 1))


def _spread(n: int) -> Ints:
    return np.arange(0, n, -(-n // N_SAMPLED))


def _known(rows: Floats) -> Floats:
    return rows if issparse(rows) else np.nan_to_num(rows)

"""A few rows that hang on a graph by long links, and so take over an eigenvector.

Moving them alone costs almost nothing. So one of the lowest eigenvectors only tells
them from the rest, which it heaps on one spot.
"""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Bools, Floats, Ints
from lowdim._graph.graphs import edges_of

# Only the axes that a plot shows are checked. Later ones often belong to rare groups.
SHOWN_AXES = 3

# The bulk of an axis leaves out this share of the rows at either end. A part with too
# few rows to leave out two has no bulk.
TAIL = 0.05
FEWEST_ROWS = 40

# Rows take over an axis if they have more than this share of its sum of squares.
MOST_SQUARES = 1 / 3

# A link is long if it is this many times the usual distance at one of its ends. Its
# affinity is then near exp(−6).
LONG = 2.5


def widths_of(distances: Floats) -> Floats:
    """σ: the distance to the middle one of each row's neighbours that lie apart."""
    apart = (distances > 0) & np.isfinite(distances)
    middle = apart.argmax(axis=1) + apart.sum(axis=1) // 2
    return np.where(apart.any(axis=1), distances[np.arange(len(distances)), middle], 1)


def odd_rows(graph: csr_array, widths: Floats, parts: Ints, vectors: Floats) -> Bools:
    """`widths` has each vertex's usual distance to its neighbours."""
    odd = np.zeros(len(parts), bool)
    for part in np.flatnonzero(np.bincount(parts) >= FEWEST_ROWS):
        own = np.flatnonzero(parts == part)
        for axis in vectors[:, :SHOWN_AXES].T:
            low, middle, high = np.quantile(axis[own], [TAIL, 0.5, 1 - TAIL])
            offsets = np.abs(axis[own] - middle)
            outside = np.maximum(low - axis[own], axis[own] - high) > high - low
            squares = np.square(offsets)
            if squares[outside].sum() > MOST_SQUARES * squares.sum() and _hang(
                graph, widths, own[outside], axis, offsets.max() / 2
            ):
                odd[own[outside]] = True
    return odd


def _hang(
    graph: csr_array, widths: Floats, rows: Ints, axis: Floats, leap: float
) -> bool:
    """Whether a long link of theirs makes this leap. A thin branch climbs in steps."""
    tails, heads, lengths = edges_of(graph[rows])
    tails = rows[tails]
    is_long = lengths > LONG * np.minimum(widths[tails], widths[heads])
    return bool((is_long & (np.abs(axis[tails] - axis[heads]) > leap)).any())

"""Each distinct row's nearest others: what every graph method starts from."""

import dataclasses

import numpy as np

from lowdim._neighbors.index import Index
from lowdim._neighbors.tuning import DEFAULT_RECALL, tuned_index
from lowdim._runtime.machine import require_memory
from lowdim._runtime.types import Floats, Ints, Precision
from lowdim._spaces.space import Space

# Rows are numbered in 32 bits.
MOST_ROWS = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class Neighborhoods:
    """The vertices are the distinct rows, so that twins cannot crowd out neighbours.

    Row i is vertex vertex_of[i] of the index's space. Each vertex has a list of the
    nearest others, ascending, in multiples of that space's unit. Only a caller's own
    graph can leave a list short, and it then ends with the vertex itself at infinity.
    """

    index: Index
    vertex_of: Ints
    distances: Floats
    indices: Ints
    recall: float = 1.0

    @property
    def space(self) -> Space:
        return self.index.space

    @property
    def firsts(self) -> Ints:
        """The first row of each vertex."""
        return np.unique(self.vertex_of, return_index=True)[1]

    def __len__(self) -> int:
        return len(self.indices)


def find_neighborhoods(
    space: Space,
    k: int,
    rng: np.random.Generator,
    *,
    recall: float = DEFAULT_RECALL,
    dtype: Precision = np.float64,
) -> Neighborhoods:
    """With fewer than k other vertices, each list holds them all."""
    require_lists(len(space), k)
    space, vertex_of = space.distinct()
    k = min(k, len(space) - 1)
    tuned = tuned_index(space, max(k, 1), recall, rng)
    lists = tuned.index.among_own(k, dtype)
    return Neighborhoods(tuned.index, vertex_of, *lists, tuned.recall)


def require_lists(n: int, k: int) -> None:
    if n > MOST_ROWS:
        raise ValueError(f"X has {n:,} rows, and a graph at most {MOST_ROWS:,}.")
    job = f"A graph of {n:,} rows with k={k:,}"
    require_memory(24 * n * min(k, n), job, "Lower k, or sample the rows.")

"""Each distinct row's nearest others: what every graph method starts from."""

import dataclasses

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Bools, Floats, Ints, Precision
from lowdim._data.spaces.space import Space
from lowdim._graph.informative import own_idle_links
from lowdim._graph.partial_rows import graph_index
from lowdim._graph.search.index import Index
from lowdim._graph.search.tuning import DEFAULT_RECALL, tuned_index

# Rows are numbered in 32 bits.
MOST_ROWS = 2**31 - 1

# Few lists end in a tie, and those that do are measured against a sample.
IDLE_NANOSECONDS = 500


@dataclasses.dataclass(frozen=True)
class Neighborhoods:
    """The vertices are the distinct rows, so that twins cannot crowd out neighbours.

    Row i is vertex vertex_of[i] of the index's space. Each vertex has a list of the
    nearest others, ascending, in multiples of that space's unit. A list that is short
    ends with the vertex itself at infinity.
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

    def without(self, links: Bools) -> "Neighborhoods":
        """With these entries left out, so that their lists are short."""
        if not links.any():
            return self
        order, own = (
            np.argsort(links, axis=1, stable=True),
            np.arange(len(self))[:, None],
        )
        distances = np.take_along_axis(
            np.where(links, np.inf, self.distances), order, 1
        )
        indices = np.take_along_axis(np.where(links, own, self.indices), order, 1)
        indices = indices.astype(np.int32)
        return dataclasses.replace(self, distances=distances, indices=indices)

    def in_core(self) -> "Neighborhoods":
        """The lists of the index's `core`, in its own numbers."""
        core, numbers = self.index.core
        if core is self.index:
            return self
        k = self.indices.shape[1]
        if k + 1 >= len(numbers):  # These lists were made among all rows.
            lists = core.among_own(len(numbers) - 1)
        else:
            lists = self.distances[numbers], numbers.searchsorted(self.indices[numbers])
        return Neighborhoods(core, np.arange(len(numbers)), *lists)

    def informative(self, keep: int = 0) -> "Neighborhoods":
        """Without the links that say nothing of where a vertex lies, past `keep`."""

        def idle(some: slice) -> Bools:
            own = np.arange(some.start, some.stop)
            return own_idle_links(self.space, own, self.distances[some])

        links = np.vstack(each(idle, spans(len(self), IDLE_NANOSECONDS)))
        links[:, :keep] = False
        return self.without(links)


def find_neighborhoods(
    space: Space, k: int, rng: np.random.Generator, *, dtype: Precision = np.float64
) -> Neighborhoods:
    """For a graph. With fewer than k other vertices, each list holds them all."""
    require_lists(len(space), k)
    space, vertex_of = space.distinct()
    k = min(k, len(space) - 1)
    index = tuned_graph_index(space, k, rng)
    return Neighborhoods(index, vertex_of, *index.among_own(k, dtype))


def tuned_graph_index(vertices: Space, k: int, rng: np.random.Generator) -> Index:
    return graph_index(
        vertices, lambda rows: tuned_index(rows, max(k, 1), DEFAULT_RECALL, rng).index
    )


def true_neighborhoods(
    space: Space, k: int, rng: np.random.Generator, recall: float, dtype: Precision
) -> Neighborhoods:
    """As the metric has them: only equal rows are merged, and none is barred."""
    require_lists(len(space), k)
    space, vertex_of = space.distinct(exactly=True)
    k = min(k, len(space) - 1)
    tuned = tuned_index(space, max(k, 1), recall, rng)
    lists = tuned.index.among_own(k, dtype)
    return Neighborhoods(tuned.index, vertex_of, *lists, tuned.recall)


def require_lists(n: int, k: int) -> None:
    if n > MOST_ROWS:
        raise ValueError(f"X has {n:,} rows, and a graph at most {MOST_ROWS:,}.")
    job = f"A graph of {n:,} rows with k={k:,}"
    require_memory(24 * n * min(k, n), job, "Lower k, or sample the rows.")

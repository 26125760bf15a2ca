"""The affinities P: which rows attract each other, and how strongly."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import row_keys
from lowdim._data.table import Table
from lowdim._graph.graph import Graph
from lowdim._graph.search.shortlists import nearest_in_own_cell
from lowdim._graph.search.winners import Winners
from lowdim._graph.ties import TIED_IN_SINGLE
from lowdim._kernels.distances import pairwise
from lowdim._kernels.embedding import inward
from lowdim._kernels.embedding import perplexity as kernel

# So many rows' links are worth a task.
BLOCK_ROWS = 4096

# The links into each strip of points take a pass over all the links.
MOST_STRIPS = 16

# Below this many rows, all places fit in the cache in any order.
CACHED_ROWS = 30_000

# So many of each row's links are enough to order the rows by.
ORDERING_LINKS = 4

# The kernel reads this far past the last link.
PADDING = 16


class Block(NamedTuple):
    """The rows of P from `first` on, as `forces.attract` takes them.

    A point has k links of its own, to `heads`. Those that only the other point lists
    come from `tails`, as a CSR matrix does.
    """

    first: int
    heads: Ints
    weights: Floats
    starts: Ints
    tails: Ints
    theirs: Floats

    @property
    def size(self) -> int:
        return self.weights.size + int(self.starts[-1] - self.starts[0])

    def matrix(self, n: int) -> csr_array:
        own = slice(self.starts[0], self.starts[-1])
        parts = self.theirs[own], self.tails[own], self.starts - self.starts[0]
        one_way = csr_array(parts, shape=(len(self.weights), n), copy=True)
        listed = as_matrix(self.heads[:-PADDING].copy(), self.weights.copy(), n)
        one_way.sum_duplicates()
        listed.sum_duplicates()
        return listed + one_way


@dataclasses.dataclass(frozen=True)
class Numbering:
    """The engine's point i is vertex order[i], and vertex v its point rank[v]."""

    order: Ints
    rank: Ints


def local_numbering(links: csr_array) -> Numbering:
    """One that gives neighbours close numbers, so that their places share the cache."""
    n = links.shape[0]
    order = np.arange(n, dtype=np.int32)
    if n > CACHED_ROWS and links.nnz:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        firsts = links.indptr[:-1, None] + np.arange(ORDERING_LINKS)
        few = links.indices.take(firsts, mode="clip")
        order = reverse_cuthill_mckee(as_matrix(few, np.ones(few.shape, np.int8), n))
    return Numbering(order, np.argsort(order).astype(np.int32))


def symmetrized(links: csr_array, total: float, numbering: Numbering) -> list[Block]:
    """P = (p(j|i) + p(i|j)) / (2·total), in blocks that are each worth a task.

    If all rows have as many float32 links, those are overwritten, and become most of P.
    """
    n, counts = links.shape[0], np.diff(links.indptr)
    links.data /= 2 * total
    if not counts.min() == (k := int(counts.max())) > 0:
        return _uneven_blocks((links + links.T)[numbering.order][:, numbering.order])
    heads = links.indices.astype(np.int32, copy=False).reshape(n, k)
    weights = links.data.reshape(n, k)
    _renumber(heads, weights, numbering)

    def block(first: int, *one_way: Any) -> Block:
        own = weights[first : first + BLOCK_ROWS]
        flat = heads.ravel()[first * k :][: own.size + PADDING]
        if short := own.size + PADDING - len(flat):
            flat = np.pad(flat, (0, short))
        return Block(first, flat, own, *one_way)

    def strip(points: range) -> list[Block]:
        cursors, starts = np.zeros((2, len(points) + 1), np.int32)
        inward.count(heads, points.start, cursors[1:], starts[1:])
        np.cumsum(starts, out=starts)
        tails = np.zeros(starts[-1] + PADDING, np.int32)
        theirs, slots = np.empty(len(tails), np.float32), starts[:-1].copy()
        inward.gather(heads, weights, points.start, cursors[1:], slots, tails, theirs)
        return [
            block(points[at], starts[at : at + BLOCK_ROWS + 1], tails, theirs)
            for at in range(0, len(points), BLOCK_ROWS)
        ]

    height = BLOCK_ROWS * (1 + n // (BLOCK_ROWS * MOST_STRIPS))
    strips = [range(at, min(at + height, n)) for at in range(0, n, height)]
    return list(itertools.chain(*each(strip, strips, "affinities")))


def _uneven_blocks(P: csr_array) -> list[Block]:
    """With no links of the points' own."""
    starts, n = P.indptr.astype(np.int32), P.shape[0]
    tails = np.pad(P.indices.astype(np.int32), (0, PADDING))
    theirs = np.pad(P.data, (0, PADDING))

    def block(first: int) -> Block:
        own = starts[first : first + BLOCK_ROWS + 1]
        weights = np.empty((len(own) - 1, 0), np.float32)
        return Block(first, np.zeros(PADDING, np.int32), weights, own, tails, theirs)

    return [block(first) for first in range(0, n, BLOCK_ROWS)]


def _renumber(heads: Ints, weights: Floats, numbering: Numbering) -> None:
    """Also sort each row by head, so the order of tied neighbours changes no bit."""
    n, k = heads.shape

    def sort(rows: slice) -> None:
        keys = numbering.rank[heads[rows]].astype(np.int64) << 32
        keys |= weights[rows].view(np.int32)
        keys.sort()
        heads[rows], weights[rows] = keys >> 32, keys.astype(np.int32).view(np.float32)

    each(sort, spans(n, 10 * k))
    # A few columns at a time, so that no copy of the whole is held.
    for array in (heads, weights):
        for at in range(0, k, 32):
            array[:, at : at + 32] = array[numbering.order, at : at + 32]


# A row's radius is its distance to this neighbour, as in `quality`.
RADIUS_RANK = 15

# In deviations of the log radius. A row with weaker links would drift off the map, and
# a few with stronger ones would take most of the attraction.
TIGHTEST, LOOSEST = -2.5, 1.5

# On evenly dense data the log radius varies by chance, by about 0.2 / dimension. It is
# never divided by less than this over the dimension, so that noise is not blown up.
LEAST_DEVIATION = 0.5

# Nor by more than this, so that a wide range of densities is not flattened.
MOST_DEVIATION = 0.4

# The dimension is measured out to this neighbour, to see past noise, for so many rows.
DIMENSION_RANK, DIMENSION_ROWS = 80, 128


def tightness(near: Graph, density: float) -> Floats:
    """A factor for each row's near links, with a mean of 1.

    Weights by rank or perplexity make all regions equally dense on the map. Rows of
    dense regions get stronger links, and so draw closer together.
    """
    distances = near.distances[:, :RADIUS_RANK]
    known = np.isfinite(distances) & (distances > 0)
    if not known.any():
        return np.ones(len(near))
    logs = np.log(distances, where=known, out=np.full_like(distances, -np.inf))
    radii = logs.max(axis=1)
    radii[np.isinf(radii)] = logs[known].min()
    per_dimension = (radii[:, None] - logs)[known].mean()
    radii = radii[near.indices[:, :RADIUS_RANK]].mean(axis=1, dtype=np.float64)
    deviation = max(radii.std(), LEAST_DEVIATION * per_dimension, 1e-3)
    deviation = min(deviation, MOST_DEVIATION)
    scores = np.clip((radii - radii.mean()) / deviation, TIGHTEST, LOOSEST)
    factors: Floats = np.exp(-density * scores)
    return factors / factors.mean()


def intrinsic_dimension(near: Graph, rng: np.random.Generator) -> float:
    """The power of the radius by which the count of neighbours usually grows.

    It is a median over rows and ranks, so the jump from a small cluster to the next
    does not count. It is infinite where the distances do not tell.
    """
    rows = rng.permutation(len(near))[:DIMENSION_ROWS]
    k = min(DIMENSION_RANK, len(near) // 4)
    if not near.space.keeps_distances or k <= near.distances.shape[1]:
        distances = near.distances[rows, :k]
    else:
        distances = near.index.from_own(rows, k)[0]
    k = distances.shape[1]
    if k < 4:
        return np.inf
    ranks = np.unique(np.geomspace(k / 4, k, 7).round().astype(int))
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(np.log(distances[:, ranks - 1])) / np.diff(np.log(ranks))
    usual = float(np.median(np.nan_to_num(growth, nan=0, posinf=0)))
    return 1 / usual if usual > 0 else np.inf


# Four links in an eighth of the rows reach about as far as the near links do. Each next
# scale begins where the last one ended, until the groups are too small to choose from.
FIRST_SPLIT, NEXT_SPLIT, SMALLEST_GROUP = 8, 4, 12
LINKS_A_SCALE = 4

# A larger group is cut into regions of about this size. The links need only be of the
# right length, so it does no harm that a few true nearest lie across a border.
REGION = 600


def far_links(points: Floats, rng: np.random.Generator) -> csr_array | None:
    """Links whose weights sum to 1 for each point, or None if the points are few."""
    n, splits = len(points), [FIRST_SPLIT]
    while n // splits[-1] >= SMALLEST_GROUP:
        splits.append(NEXT_SPLIT * splits[-1])
    own, keys, scales = np.arange(n), row_keys(points), []
    for count in splits[:-1]:
        cell_of = rng.permutation(n) % count
        cell_of += count * _regions(points, n // count // REGION, rng)
        nearest = nearest_in_own_cell(points, cell_of, keys, LINKS_A_SCALE + 1)
        scales.append(_others(own, nearest))
        tick("far links", len(scales), len(splits) - 1)
    if not scales:
        return None
    heads = np.hstack(scales)
    linked = (heads != own[:, None]).astype(np.float32)
    linked /= np.maximum(linked.sum(axis=1, keepdims=True), 1)
    return as_matrix(heads, linked, n)


def _others(own: Ints, nearest: Ints) -> Ints:
    """Each list with one mention fewer of its own point."""
    at = np.where(nearest == own[:, None], np.arange(nearest.shape[1]), -1).max(axis=1)
    nearest[own, at] = nearest[:, -1]
    return nearest[:, :-1]


def _regions(points: Floats, count: int, rng: np.random.Generator) -> Ints | int:
    """The Voronoi cells of random points."""
    if count < 2:
        return 0
    centres = Winners(
        points[rng.choice(len(points), count, False)], 1.0, pairwise.EUCLIDEAN
    )
    return Table(points).map(
        lambda rows: centres.find(rows)[1][:, 0], cost=centres.cost
    )


Weigh = Callable[[Floats], Floats]


def by_perplexity(distances: Floats, perplexity: float) -> Floats:
    """p(j|i) ∝ exp(−β·δ²), with β set to give an entropy of log(perplexity)."""
    squares = np.square(distances, dtype=np.float64)
    squares[alone := np.isinf(squares[:, 0])] = 0
    costs = squares - squares[:, :1]
    costs[costs <= TIED_IN_SINGLE * squares[:, :1]] = 0
    known = np.where(np.isfinite(costs), costs, 0)
    # In this unit β is near 1, whatever the row's density.
    unit = known[:, min(int(perplexity), costs.shape[1] - 1)]
    unit = np.where(unit > 0, unit, known.max(axis=1))
    costs /= np.where(unit > 0, unit, 1)[:, None]
    weights = np.minimum(costs, 1e20).astype(np.float32)
    kernel.calibrate(weights, perplexity)
    weights[alone] = 0
    return weights


def by_rank(distances: Floats, offset: float = 0.0) -> Floats:
    """Weights ∝ 1 / (rank + offset). Tied neighbours share theirs."""
    n, k = distances.shape
    weights = np.tile(1 / (np.arange(1, k + 1) + offset), (n, 1))
    begins = np.ones((n, k), bool)
    begins[:, 1:] = distances[:, 1:] > distances[:, :-1] * (1 + TIED_IN_SINGLE)
    if not begins.all():
        ties = np.cumsum(begins) - 1
        means = np.bincount(ties, weights.ravel()) / np.bincount(ties)
        weights = means[ties].reshape(n, k)
    weights *= np.isfinite(distances)
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return (weights / totals).astype(np.float32)


def near_links(near: Graph, weigh: Weigh) -> csr_array:
    """p(j|i), on all workers. To save memory, it takes over the lists of `near`."""
    distances, heads = near.distances, near.indices
    single = distances.dtype == np.float32
    weights = distances if single else np.empty(distances.shape, np.float32)

    def fill(rows: slice) -> None:
        lists = distances[rows]
        if len(near) <= 2 * lists.shape[1]:
            # Equal links to most rows say nothing either, and would collapse the map.
            lists[lists[:, 0] >= lists[:, -1] * (1 - TIED_IN_SINGLE)] = np.inf
        weights[rows] = weigh(lists)

    each(fill, spans(len(near), 20 * distances.shape[1]), "affinities")
    return as_matrix(heads, weights, len(near))


def scale_rows(links: csr_array, factors: Floats) -> None:
    links.data *= factors.astype(np.float32).repeat(np.diff(links.indptr))

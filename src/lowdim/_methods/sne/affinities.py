"""The affinities P: which rows attract each other, and how strongly."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import as_matrix, order_by_label
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._graph.graph import Graph
from lowdim._graph.search.cells import cut_into_cells
from lowdim._graph.ties import TIED_IN_SINGLE
from lowdim._kernels.embedding import links as kernel

# Far links, the layout and new clusters beside pins use this many principal coordinates
# in place of the rows themselves.
DATA_AXES = 32


class Affinities(NamedTuple):
    """A matrix of p(j|i) for the near links, and one for the far links if any.

    `points` are the rows' coordinates in the data, from `landmark_coordinates`.
    """

    links: Sequence[csr_array]
    points: Floats

    def among(self, rows: Ints) -> "Affinities":
        links = [matrix[rows][:, rows] for matrix in self.links]
        return Affinities(links, self.points[rows])


def near_links(
    graph: Graph, weigh: Callable[[Floats], Floats], density: float
) -> csr_array:
    """p(j|i) = weigh(distances), times each row's `tightness`.

    To save memory, the matrix takes over the lists of `graph`, and overwrites them.
    """
    distances, factors = graph.distances, tightness(graph, density)
    single = distances.dtype == np.float32
    weights = distances if single else np.empty(distances.shape, np.float32)

    def fill(rows: slice) -> None:
        lists = distances[rows]
        if len(graph) <= 2 * lists.shape[1]:
            # These lists hold half of all rows. One that is all ties prefers no row,
            # and equal links to all of them would collapse the map.
            lists[lists[:, 0] >= lists[:, -1] * (1 - TIED_IN_SINGLE)] = np.inf
        weights[rows] = weigh(lists) * factors[rows, None]

    each(fill, spans(len(graph), 20 * distances.shape[1]), "affinities")
    return as_matrix(graph.indices, weights, len(graph))


# A row's radius is its distance to this neighbour, as in `quality`.
RADIUS_RANK = 15

# A region's width on the map goes as the strength of its links to the power −½. So
# radius⁻² draws widths in their true ratios, and a steeper power exaggerates them.
TRUE_POWER = 2.0

# The power rises with `density` up to here. Beyond, only the factors' range widens.
TRUE_DENSITY = 0.6

# The range of the log factors at density=1. A row with weaker links would drift off the
# map, and a few rows with stronger ones would take most of the attraction.
WEAKEST, STRONGEST = -1.5, 2.5


def tightness(graph: Graph, density: float) -> Floats:
    """A factor for each row's near links, which falls as a power of its radius.

    Weights by rank or perplexity make all regions equally dense on the map. With these
    factors, whose mean is 1, the rows of dense regions draw closer together.
    """
    distances, nearest = (
        graph.distances[:, :RADIUS_RANK],
        graph.indices[:, :RADIUS_RANK],
    )
    radii = distances[:, -1].astype(np.float64)
    short = np.isinf(radii)
    radii[short] = np.nan_to_num(distances[short], posinf=0).max(axis=1)
    if not (density and radii.any()):
        return np.ones(len(graph), np.float32)
    logs = np.log(np.maximum(radii, radii[radii > 0].min()))

    def smoothed(rows: slice) -> Floats:
        means: Floats = logs[nearest[rows]].mean(axis=1)
        return means

    logs = np.concatenate(each(smoothed, spans(len(graph), 5 * RADIUS_RANK)))
    power = TRUE_POWER * min(density / TRUE_DENSITY, 1)
    limits = density * WEAKEST, density * STRONGEST
    factors: Floats = np.exp(np.clip(power * (logs.mean() - logs), *limits))
    return (factors / factors.mean()).astype(np.float32)


# Each scale splits the rows at random into this many groups, and then into this many
# times more, until a group would have fewer rows than this.
FIRST_SPLIT, NEXT_SPLIT, SMALLEST_GROUP = 4, 6, 16

# The kernel deals a group into four parts, and links a row to its nearest in each.
LINKS_A_SCALE = 4

# To bound the search, a large table is first cut into regions, whose groups then have
# about this size. A link need only have the right length, so borders do no harm.
USUAL_GROUP = 300


def far_links(
    points: Floats, near: csr_array, share: float, rng: np.random.Generator
) -> list[csr_array]:
    """Links to a few rows at each larger scale, which carry `share` of P.

    The nearest row in a random 1/m of the rows has the rank m on average. The list
    holds one matrix, or none if the rows are too few to have a larger scale.
    """
    # A row with no near links is like no other, so its coordinates mean nothing.
    n, rows = len(points), np.flatnonzero(near.sum(axis=1) > 0)
    splits = [FIRST_SPLIT]
    while len(rows) // splits[-1] >= SMALLEST_GROUP:
        splits.append(NEXT_SPLIT * splits[-1])
    if not (splits := splits[:-1]):
        return []
    heads = np.empty((n, LINKS_A_SCALE * len(splits)), np.int32)
    weights = np.empty(heads.shape, np.float32)

    def unlink(some: slice) -> None:
        heads[some] = np.arange(some.start, some.stop)[:, None]

    def weigh(some: slice) -> None:
        is_linked = heads[some] != np.arange(some.start, some.stop)[:, None]
        weights[some] = is_linked * np.float32(share / (1 - share) / heads.shape[1])

    each(unlink, blocks := spans(n, 2 * heads.shape[1]))
    draws = [(count, np.random.default_rng(rng.integers(2**63))) for count in splits]
    scales = each(lambda draw: _random_groups(points, rows, *draw), draws)
    for groups, columns in zip(scales, np.hsplit(heads, len(splits)), strict=True):
        _link_within_groups(points, *groups, columns)
    each(weigh, blocks)
    return [as_matrix(heads, weights, n)]


def _link_within_groups(points: Floats, order: Ints, starts: Ints, heads: Ints) -> None:
    def link(some: slice) -> None:
        bounds = starts[some.start : some.stop + 1]
        kernel.link_within_groups(points, order, bounds, heads)

    size = len(order) / len(starts)
    cost = size * (50 + size * points.shape[1] / 50)
    each(link, spans(len(starts) - 1, cost), "far links")


def _random_groups(
    points: Floats, rows: Ints, count: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Each region of the rows, split at random into `count` groups.

    Group g is order[starts[g]:starts[g + 1]]. A small region gives fewer groups, and
    one that could not be cut, because its points coincide, gives more.
    """
    order = rng.permutation(rows)
    _, regions = cut_into_cells(points, len(rows) // count // USUAL_GROUP, rng)
    regions = regions[order]
    sizes = np.bincount(regions)
    counts = np.clip(count, sizes // (4 * USUAL_GROUP), sizes // SMALLEST_GROUP)
    ends = [
        first + size * np.arange(1, parts + 1) // parts
        for first, size, parts in zip(
            sizes.cumsum() - sizes, sizes, np.maximum(counts, 1), strict=True
        )
    ]
    return order[order_by_label(regions)], np.concatenate([[0], *ends])


# The rows are ordered by only this many links each, which is quicker and as good.
ORDERING_LINKS = 4


def local_order(links: csr_array) -> Ints:
    """Reverse Cuthill–McKee, so that the places of linked rows share the cache."""
    n = links.shape[0]
    if not links.nnz:
        return np.arange(n, dtype=np.int32)
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    firsts = links.indptr[:-1, None] + np.arange(ORDERING_LINKS)
    few = links.indices.take(firsts, mode="clip")
    order: Ints = reverse_cuthill_mckee(as_matrix(few, np.ones(few.shape, np.int8), n))
    return order


# One task of the attraction takes this many rows of P.
BLOCK_ROWS = 4096

# The kernels read whole vectors, and so up to this far past the last link.
PADDING = 16


class Block(NamedTuple):
    """The rows of P from `first` on.

    Each point has k links of its own, to `heads` and with `weights`. The links that
    only the other point lists are a CSR matrix of `starts`, `tails` and `theirs`.
    """

    first: int
    heads: Ints
    weights: Floats
    starts: Ints
    tails: Ints
    theirs: Floats


def symmetrized(links: csr_array, total: float, order: Ints) -> list[Block]:
    """P = (p(j|i) + p(i|j)) / (2·total), in which point i is the row order[i].

    If every row has k links, they are overwritten and become most of P, to save memory.
    """
    n, counts = links.shape[0], np.diff(links.indptr)
    links.data /= 2 * total
    if counts.min() == (k := int(counts.max())) > 0:
        heads = links.indices.astype(np.int32, copy=False).reshape(n, k)
        weights = links.data.reshape(n, k)
        _renumber(heads, weights, order)
        starts, tails, theirs = _merge_with_transpose(heads, weights)
    else:
        heads, weights = np.empty((n, 0), np.int32), np.empty((n, 0), np.float32)
        P, k = (links + links.T)[order][:, order], 0
        starts, theirs = P.indptr.astype(np.intp), np.pad(P.data, (0, PADDING))
        tails = np.pad(P.indices.astype(np.int32), (0, PADDING))

    def block(first: int) -> Block:
        own = weights[first : first + BLOCK_ROWS]
        flat = heads.ravel()[first * k :][: own.size + PADDING]
        if short := own.size + PADDING - len(flat):
            flat = np.pad(flat, (0, short))
        bounds = starts[first : first + len(own) + 1]
        return Block(first, flat, own, bounds, tails, theirs)

    return [block(first) for first in range(0, n, BLOCK_ROWS)]


def _renumber(heads: Ints, weights: Floats, order: Ints) -> None:
    """Put the rows in `order`, and sort each row's links by their new heads."""
    n, k = heads.shape
    numbers = np.empty(n, np.int64)
    numbers[order] = np.arange(n)

    def sort(rows: slice) -> None:
        keys = numbers.take(heads[rows]) << 32
        keys |= weights[rows].view(np.int32)
        keys.sort()
        heads[rows], weights[rows] = keys >> 32, keys.astype(np.int32).view(np.float32)

    def reorder(array: np.ndarray) -> None:
        for at in range(0, k, 32):  # A copy of all columns would take much memory.
            array[:, at : at + 32] = array[order, at : at + 32]

    each(sort, spans(n, 10 * k), "affinities")
    each(reorder, [heads, weights])


def _merge_with_transpose(heads: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Add mutual links to each other in place, and list the others by their heads."""
    (n, k), one_way = heads.shape, np.empty(heads.shape, bool)

    def merge(rows: slice) -> None:
        kernel.merge_mutual(heads, weights, rows.start, rows.stop, one_way)

    each(merge, spans(n, 10 * k), "affinities")
    starts, count = np.zeros(n + 2, np.intp), np.count_nonzero(one_way) + PADDING
    tails, theirs = np.zeros(count, np.int32), np.zeros(count, np.float32)
    kernel.transpose(heads, weights, one_way, starts, tails, theirs)
    return starts[:-1], tails, theirs

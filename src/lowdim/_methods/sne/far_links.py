"""Links that sample every scale beyond the nearest neighbours.

A row's nearest in a random 1/m of the data is about its m-th nearest in all of it.
"""

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.ties import row_keys
from lowdim._data.table import Table
from lowdim._graph.search.shortlists import nearest_in_own_cell
from lowdim._graph.search.winners import Winners
from lowdim._kernels.distances import pairwise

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

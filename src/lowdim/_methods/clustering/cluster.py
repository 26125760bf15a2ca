"""Groups of rows, on the graph that the default map is made from."""

from typing import Any

import numpy as np

from lowdim._core.numerics.lists import as_matrix
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._core.warnings import warn
from lowdim._data.edges import describe_parts
from lowdim._data.options import check_count, check_positive, check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._data.table import Table
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.coordinates import coordinates_with_shares
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._graph.weights import NEAR_LINKS, by_rank, given_links
from lowdim._methods.clustering.islands import clouds_of, islands_of
from lowdim._methods.clustering.leiden import Level, Network
from lowdim._methods.clustering.levels import (
    at_resolution,
    default_level,
    levels_around,
    with_count,
)
from lowdim._methods.clustering.result import Clustering, Voting, share_of_links

# Valleys are looked for in this many principal coordinates. They show the whole of the
# data if they hold this share of its variance.
AXES, WHOLE = 50, 0.95

# So many neighbours vote on a new row, and measure a row's strength.
VOTERS = 15


def cluster(
    X: Data,
    m: int | None = None,
    *,
    resolution: float | None = None,
    metric: Metric | None = None,
    neighbors: Any = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Clustering:
    """Put every row in a group, and say which groups a valley of density parts.

    Each row is linked to its 24 nearest, as in `multiscale_sne`, and the Leiden
    algorithm cuts that graph into connected groups. Equal rows count as one.

    By default, the level is the one whose modularity best pays for its count of
    groups. Groups that a clear valley parts are then kept apart, and the slices of one
    featureless cloud are joined. That rule is this library's own.

    Parameters
    ----------
    $X
    m : int, optional
        Exactly how many groups to give.
    resolution : float, optional
        Leiden's resolution, in place of `m`. More gives more groups, and 1 is the
        standard modularity.
    $neighbors_metric
    neighbors : Neighbors or sparse matrix, optional
        An earlier search of the same rows under the same metric, or another library's
        graph of their distances. Up to 24 neighbours a row are used.
    $rng
    $workers
    $progress

    Returns
    -------
    Clustering

    References
    ----------
    Traag, V. A., Waltman, L. and van Eck, N. J. (2019). From Louvain to Leiden:
    guaranteeing well-connected communities. *Scientific Reports*, 9, 5233.

    Magland, J. F. and Barnett, A. H. (2015). Unimodal clustering using isotonic
    regression: ISO-SPLIT. arXiv:1508.04841.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(900, 5))
    >>> X[:200] += 4
    >>> groups = lowdim.cluster(X, 2)
    >>> np.bincount(groups.labels).tolist(), groups.predict([[4] * 5]).tolist()
    ([700, 200], [1])
    """
    with running(workers, progress):
        if m is not None and resolution is not None:
            raise ValueError("m and resolution both set the count of groups. Pass one.")
        if resolution is not None:
            resolution = check_positive("resolution", resolution)
        source, rng = read_for_graph(X, metric, neighbors), check_rng(rng)
        if m is not None:
            m = check_count("m", m, most=source.table.n, why="Each group needs a row")

        # The weighted graph, with its vertices in a random order.
        graph = graph_of(source, NEAR_LINKS, neighbors, rng, least=1, single=True)
        order = rng.permutation(len(graph))
        network = _network(graph, order)
        points, is_whole = _coordinates(graph, order, rng)

        # The groups, their islands, and the levels above and below them.
        if m is not None:
            check_count("m", m, most=len(graph), why="Equal rows share a group")
            level = _with_parts_joined(with_count(network, m), m, graph, points)
        elif resolution is not None:
            level = at_resolution(network, resolution)
        else:
            level = default_level(network, points)
            if is_whole:  # Otherwise a valley might lie where the points do not show.
                level = level.joined(clouds_of(level, points))
        islands = islands_of(level, points)[level.labels]
        labellings = np.array([level.labels, islands, *levels_around(level, network)])
        return _clustering(source.table, graph, labellings[:, np.argsort(order)])


def _network(graph: Graph, order: Ints) -> Network:
    if graph.strengths is not None:
        return Network.of(given_links(graph.strengths)[order][:, order])
    heads = np.argsort(order).astype(np.int32)[graph.indices[order]]
    return Network.of(as_matrix(heads, by_rank(graph.distances[order]), len(graph)))


def _coordinates(
    graph: Graph, order: Ints, rng: np.random.Generator
) -> tuple[Floats, bool]:
    points, shares = coordinates_with_shares(graph, AXES, rng)
    # Distances that are not Euclidean give axes beyond all of the variance. Those only
    # bend the data, which makes false valleys (Sibson's trace criterion).
    count = 1 + np.count_nonzero(np.cumsum(shares) < 1)
    return points[order, :count], graph.space.keeps_distances and shares.sum() > WHOLE


def _with_parts_joined(level: Level, m: int, graph: Graph, points: Floats) -> Level:
    """Where the graph has more than m parts, join those whose means are nearest."""
    if len(level.groups) == m:
        return level
    problem = f"The neighbour graph has {describe_parts(level.labels)}"
    if not graph.space.keeps_distances:
        raise ValueError(
            f"{problem}, and nothing says which belong together. Ask for "
            f"m={len(level.groups)} or more."
        )
    from scipy.cluster.hierarchy import cut_tree, linkage

    warn(f"{problem}. To give m={m} groups, the nearest parts were joined.")
    sums = np.transpose([np.bincount(level.labels, axis) for axis in points.T])
    tree = linkage(sums / np.bincount(level.labels)[:, None], "average")
    return level.joined(cut_tree(tree, m)[:, 0].astype(np.int32))


def _clustering(table: Table, graph: Graph, labellings: Ints) -> Clustering:
    """From the vertices' groups, islands and levels, to those of all rows."""
    labels, finest = labellings[0], labellings[-1]
    distances, nearest = graph.distances[:, :VOTERS], graph.indices[:, :VOTERS]
    strength = share_of_links(labels[nearest] == labels[:, None], distances)
    places = np.column_stack([labels, finest, strength])
    placer = Voting(index=graph.index.detached(), places=places, k=nearest.shape[1])

    has_all = len(graph.rows) == table.n
    _, cells, strength = (
        places[graph.vertex_of] if has_all else placer.place_all(table)
    ).T
    # Every labelling joins groups of the finest level, so those stand for the rows.
    cells = cells.astype(np.intp)
    sizes = np.bincount(cells, minlength=finest.max() + 1)
    of_cells = labellings[:, np.unique(finest, return_index=True)[1]]
    of_cells = np.array([_by_size(labelling, sizes) for labelling in of_cells])
    places = np.column_stack([of_cells[0, finest], places[:, 1:]])
    return Clustering(
        labels=of_cells[0, cells],
        islands=of_cells[1, cells],
        strength=table.cast(strength.copy()),
        _levels=of_cells[2:].T.astype(np.int32, order="C")[cells],
        _placer=placer.with_places(np.arange(len(graph)), places),
        _columns=table.columns,
        _index=table.index,
    )


def _by_size(labels: Ints, sizes: Ints) -> Ints:
    """The same groups, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, sizes), stable=True))[labels]

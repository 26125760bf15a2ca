"""The steps that Isomap, CDA and Isotop share: link the rows, and take landmarks."""

import dataclasses
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.warnings import argument, warn
from lowdim._data.options import check_choice, check_count
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Curvilinear
from lowdim._data.spaces.space import require_matrix
from lowdim._graph.contraction import contracted
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.graph import DEFAULT_K
from lowdim._graph.landmarks.coverage import Sample, sample_along
from lowdim._graph.landmarks.sampling import EXACT_ROWS, random_rows
from lowdim._graph.linking import (
    geodesics,
    given_geodesics,
    hebbian_geodesics,
    links_between_rows,
)
from lowdim._graph.of_source import read_neighbors
from lowdim._methods.base.points import Points, Prototypes, quantized

Links: TypeAlias = Literal["neighbors", "data"]


def graph_metric(
    k: int | None, radius: float | None, metric: Any, p: int
) -> Curvilinear:
    """The metric of a method that takes the graph options."""
    curvilinear = Curvilinear(k, radius=radius, base=metric)
    warn_if_few_neighbors(k, p)
    return curvilinear


def warn_if_few_neighbors(k: int | None, p: int) -> None:
    if k is not None and k <= check_count("p", p):
        remedy = (
            f"Raise {argument('k')}."
            if argument("k") != "k"
            else "The second argument is k, the neighbour count; to set the dimension, "
            "write p=."
        )
        warn(
            f"{argument('k')}={k} neighbours are few for a map of {argument('p')}={p} "
            f"dimensions. {remedy}"
        )


def link_neighbors(
    source: Source,
    m: int,
    prototypes: Prototypes,
    rng: np.random.Generator,
    links: Links = "neighbors",
    neighbors: Any = None,
) -> Points:
    """The prototypes or the rows, in a connected graph that will have m landmarks.

    Of rows that are not in memory, only a sample is linked.
    """
    table, paths = source.table, source.paths
    assert paths is not None
    _check_options(source, paths, prototypes, links, neighbors)
    if prototypes is not None:
        points = quantized(source, prototypes, rng)
        if links == "data":
            space = hebbian_geodesics(points.space, table)
        else:
            space = geodesics(points.space, paths, exact=True)
        return dataclasses.replace(points, space=space)

    require_matrix(m)  # Now, and not after the long search for neighbours.
    if source.is_graph:
        return Points(source, given_geodesics(table), Sample(np.arange(table.n)))
    links_all = table.in_memory or neighbors is not None
    rows = random_rows(table.n, table.n if links_all else max(m, EXACT_ROWS), rng)
    vertices, k = source.straight_space(rows), paths.k or DEFAULT_K
    # In a small graph, read beyond the k-th neighbour, in case others tie with it.
    wanted = k if len(rows) > EXACT_ROWS else 2 * k
    given = read_neighbors(neighbors, vertices, paths.base, wanted, k)
    space = geodesics(vertices, paths, given=given, exact=m == len(rows))
    return Points(source, space, Sample(rows))


def landmarks_along(linked: Points, m: int, rng: np.random.Generator) -> Points:
    """Up to m of the linked points, which cover the graph. None is a lone outlier."""
    whole = graph_space(linked)
    if linked.codebook is not None or m == len(whole):
        return linked
    sample = sample_along(whole, whole.targets, m, rng, outliers=False)
    chosen = sample._replace(rows=linked.rows[sample.rows])
    kept = None if whole.index is None else whole
    return Points(linked.source, whole.subset(sample.rows), chosen, whole=kept)


def contracted_landmarks(linked: Points, m: int, rng: np.random.Generator) -> Points:
    """Up to m shuffled points, for a method that needs only the paths between them.

    In a large graph they get a small graph of their own. They are distinct, since the
    maps of these methods are local, and a copy would add nothing.
    """
    whole = graph_space(linked)
    if linked.codebook is not None or whole.index is None or m == len(whole):
        return landmarks_along(linked, m, rng).shuffled(rng)
    _, firsts, counts = np.unique(whole.targets, return_index=True, return_counts=True)
    sample = sample_along(whole, np.arange(len(firsts)), m, rng)
    masses = counts[sample.rows] * (1 if sample.masses is None else sample.masses)
    sample = sample._replace(
        rows=firsts[sample.rows],
        masses=masses / masses.mean() if np.ptp(masses) else None,
        position=None if sample.position is None else sample.position[whole.targets],
    )
    points = Points(linked.source, whole.subset(sample.rows), sample).shuffled(rng)
    space, cells = contracted(graph_space(points))
    return dataclasses.replace(points, space=space, whole=whole, cells=cells)


def graph_space(points: Points) -> GraphSpace:
    assert isinstance(points.space, GraphSpace)
    return points.space


def links_of(linked: Points) -> csr_array:
    """The graph that a result shows: in the data's units, and the caller's numbers."""
    space, table = graph_space(linked), linked.source.table
    graph = space.graph
    lengths = table.cast(graph.data * space.unit)
    graph = csr_array((lengths, graph.indices.copy(), graph.indptr.copy()), graph.shape)
    return links_between_rows(graph, linked.rows, space.targets, linked.n)


def _check_options(
    source: Source,
    paths: Curvilinear,
    prototypes: Prototypes,
    links: Links,
    neighbors: Any,
) -> None:
    if check_choice("links", links, ("neighbors", "data")) == "data":
        if prototypes is None:
            raise ValueError(
                "links='data' joins prototypes, so it needs prototypes=, such as a "
                "tenth of the rows."
            )
        if paths.k or paths.radius:
            raise ValueError("links='data' replaces k and radius. Give only one.")
    if neighbors is None:
        return
    if source.is_graph:
        raise ValueError("A sparse precomputed X is the graph. Leave neighbors out.")
    if prototypes is not None:
        raise ValueError(
            "neighbors links the rows, which prototypes replace. Give only one."
        )
    if paths.radius:
        raise ValueError(
            "neighbors holds a count of nearest rows, which radius replaces. Give "
            "only one."
        )

"""rows → neighbours → the method's map → (place the rest), for the graph methods."""

import dataclasses
import functools
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Init, Ints, Seed
from lowdim._data.graphs import reciprocals
from lowdim._data.matching import match_rows
from lowdim._data.options import check_init, check_rng
from lowdim._data.pins import Pins
from lowdim._data.spaces.metrics import AFFINITY, Metric
from lowdim._data.table import Table
from lowdim._graph.given import graph_neighborhoods
from lowdim._graph.landmarks.sampling import check_dimension, random_rows, training_size
from lowdim._graph.neighborhoods import Neighborhoods, find_neighborhoods
from lowdim._graph.reuse import metric_of, reused_neighborhoods
from lowdim._graph.search.tuning import EXACT_SEARCH_ROWS
from lowdim._graph.source import kept_space, read_source
from lowdim._methods.base.framed import Frame, oriented
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.projection import Projection, common_fields

# The inverse interpolates between at most this many rows.
MOST_ANCHORS = 10_000


@record()
class GraphResult(Projection):
    """A map that was made from each row's neighbours."""

    _metric: Metric


@dataclasses.dataclass(frozen=True)
class Linked:
    """The input, and the neighbourhoods of its `rows`.

    Those are all the rows, except of a Dask array, of which they are a sample.
    """

    table: Table
    metric: Metric
    rows: Ints
    near: Neighborhoods
    p: int
    rng: np.random.Generator

    @functools.cached_property
    def strengths(self) -> csr_array | None:
        """Under metric="affinity", the symmetric matrix of the links' strengths."""
        return reciprocals(self.table.values) if self.metric == AFFINITY else None

    def start(self, init: Init) -> Literal["auto", "random"] | Floats:
        """`init`, with an array reduced to a point for each vertex."""
        init, shape = match_rows(init, self.table, "init"), (self.table.n, self.p)
        start = check_init(init, shape, "a point for each row of X")
        return start if isinstance(start, str) else start[self.rows[self.near.firsts]]

    def fields(
        self,
        method: str,
        placer: Placer,
        places: Floats,
        *,
        pinned: tuple[Pins, Frame] | None = None,
        **frame: bool,
    ) -> dict[str, Any]:
        """The fields of a `GraphResult`, given the places of the vertices.

        `frame` holds the options of `oriented`, unless the map is in its pins' frame.
        """
        whole = len(self.rows) == self.table.n
        embedding = (
            places[self.near.vertex_of] if whole else placer.place_all(self.table)
        )
        anchors = self.near.space.anchors
        if anchors is not None and len(places) > MOST_ANCHORS:
            chosen = random_rows(len(places), MOST_ANCHORS, self.rng)
            anchors, places = anchors[chosen], places[chosen]
        if pinned is None:
            framed, embedding = oriented(placer, anchors, places, embedding, **frame)
            fields = common_fields(method, self.table, framed, embedding)
        else:
            pins, own_frame = pinned
            framed = own_frame.around(placer, anchors, places)
            embedding = pins.imposed_on(framed.moved(embedding), self.table.dtype)
            fields = common_fields(method, self.table, framed, embedding)
            fields["embedding"] = embedding
        return fields | {"_metric": self.metric}


def link(
    X: Data,
    p: int,
    k: int,
    *,
    metric: Metric | None,
    neighbors: Any,
    rng: Seed,
    least: int | None = None,
    k_of_graph: int | None = None,
    single: bool = False,
) -> Linked:
    """Find or reuse each distinct row's k nearest, or all the others if fewer.

    Given neighbours must number `least`, which is k by default. A graph that is X
    itself gives what it has, up to `k_of_graph` or else k. `single` lets many rows have
    float32 distances.
    """
    generator, metric = check_rng(rng), metric_of(neighbors, metric)
    source = read_source(X, metric, graph=True)
    is_graph, metric = source.lists_neighbors, source.metric
    table, rows = source.table, np.arange(source.table.n)
    p = check_dimension(p, table.n)
    if is_graph and neighbors is not None:
        raise ValueError("X is the graph itself. Leave neighbors out.")
    if is_graph:
        near = graph_neighborhoods(
            table.values, k_of_graph or k, affinities=source.kind == "affinities"
        )
    elif neighbors is not None:
        space = kept_space(source, rows)
        near = reused_neighborhoods(neighbors, space, metric, k, least or k, generator)
    else:
        rows = (
            rows
            if table.in_memory
            else random_rows(table.n, training_size(table), generator)
        )
        dtype = np.float32 if single and len(rows) > EXACT_SEARCH_ROWS else np.float64
        near = find_neighborhoods(kept_space(source, rows), k, generator, dtype=dtype)
    if len(near) < 2:
        raise ValueError("All rows are equal, so there are no neighbours to map.")
    return Linked(table, metric, rows, near, p, generator)

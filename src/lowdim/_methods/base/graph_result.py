"""From the places of a neighbour graph's vertices to a result for all rows."""

from typing import Any, Literal

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats, Init
from lowdim._data.matching import match_rows
from lowdim._data.options import check_init
from lowdim._data.pins import Pins
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._methods.base.framed import Frame, oriented
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.projection import Projection, common_fields

# The inverse interpolates between at most this many rows.
MOST_ANCHORS = 10_000


@record()
class GraphResult(Projection):
    """A map that was made from each row's neighbours."""

    _metric: Metric


def start_of_vertices(
    init: Init, source: Source, graph: Graph, p: int
) -> Literal["auto", "random"] | Floats:
    """`init`, with an array reduced to a point for each vertex."""
    init, shape = match_rows(init, source.table, "init"), (source.table.n, p)
    start = check_init(init, shape, "a point for each row of X")
    return start if isinstance(start, str) else start[graph.firsts]


def graph_fields(
    method: str,
    source: Source,
    graph: Graph,
    placer: Placer,
    places: Floats,
    *,
    pinned: tuple[Pins, Frame] | None = None,
    **frame: bool,
) -> dict[str, Any]:
    """The fields of a `GraphResult`, given the places of the vertices.

    `frame` holds the options of `oriented`, unless the map is in its pins' frame.
    """
    table, anchors = source.table, graph.space.anchors
    has_all = len(graph.rows) == table.n
    embedding = places[graph.vertex_of] if has_all else placer.place_all(table)
    if anchors is not None and len(places) > MOST_ANCHORS:
        chosen = random_rows(len(places), MOST_ANCHORS, np.random.default_rng(0))
        anchors, places = anchors[chosen], places[chosen]
    if pinned is None:
        framed, embedding = oriented(placer, anchors, places, embedding, **frame)
        fields = common_fields(method, table, framed, embedding)
    else:
        pins, own_frame = pinned
        framed = own_frame.around(placer, anchors, places)
        embedding = pins.imposed_on(framed.moved(embedding), table.dtype)
        fields = common_fields(method, table, framed, embedding)
        fields["embedding"] = embedding
    return fields | {"_metric": source.metric}

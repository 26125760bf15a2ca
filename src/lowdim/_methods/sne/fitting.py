"""From affinities to a result: the options and steps that both embeddings share."""

import dataclasses
from typing import ClassVar

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Init
from lowdim._data.classes import read_partial_classes
from lowdim._data.options import check_choice, check_epochs, check_positive
from lowdim._data.pins import Pins, read_pins
from lowdim._data.source import Source
from lowdim._graph.graph import Graph
from lowdim._methods.base.graph_result import (
    GraphResult,
    graph_fields,
    start_of_vertices,
)
from lowdim._methods.sne.affinities import Affinities
from lowdim._methods.sne.descent import Optimiser, Settings, starting_map
from lowdim._methods.sne.pinning import around_pins
from lowdim._methods.sne.placing import NEIGHBOURS, attracted
from lowdim._methods.sne.supervision import Supervision, classes_of_vertices, supervise


def check_options(
    exaggeration: float, layout: float, density: float, epochs: int
) -> None:
    usual = "1 is standard, and more gives compact clusters"
    _check_range("exaggeration", exaggeration, 0.01, 1000, usual)
    _check_range("layout", layout, 0, 10, "0 is off, and 1 is usual")
    _check_range("density", density, 0, 1, "0 makes all regions alike")
    check_epochs(epochs)


@dataclasses.dataclass(frozen=True)
class Steering:
    """The classes, the pins and the start, as the caller gave them."""

    y: Data
    supervision: Supervision
    pin: Data
    stiffness: float
    init: Init

    def __post_init__(self) -> None:
        if isinstance(self.supervision, str):
            check_choice("supervision, if not a number,", self.supervision, ("auto",))
        else:
            _check_range("supervision", self.supervision, 0, 1, "0 ignores y")


def _check_range(name: str, value: float, low: float, high: float, hint: str) -> None:
    if not low <= check_positive(name, value, or_zero=low == 0) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}. {hint}.")


@record("sne_result")
class SNEResult(GraphResult):
    """The map of `tsne` or `multiscale_sne`: a `Projection` with two more fields.

    Attributes
    ----------
    kl_divergence : float
        KL(P ‖ Q) of the final map, without exaggeration. Equal rows count as one. It
        compares maps of the same method and perplexity, and `quality` any two maps.
    supervision : float or None
        How far the classes `y` were trusted, from 0 to 1, if there were any.
    """

    kl_divergence: float
    supervision: float | None

    _figures: ClassVar[tuple[str, ...]] = ("kl_divergence",)


def embed(
    method: str,
    source: Source,
    graph: Graph,
    affinities: Affinities,
    settings: Settings,
    steering: Steering,
    rng: np.random.Generator,
) -> SNEResult:
    """Minimise KL(P ‖ Q) over the places of the vertices, and pack the result."""
    init = start_of_vertices(steering.init, source, graph, settings.p)
    pins = read_pins(steering.pin, steering.stiffness, source.table, settings.p)
    trust = None
    if steering.y is not None:
        codes = read_partial_classes(steering.y, source.table).codes
        classes = classes_of_vertices(codes[graph.rows], graph.vertex_of)
        trust = supervise(affinities.links, classes, steering.supervision)
    if graph.strengths is not None:
        # Affinities hold no distances, and a layout by their paths lowers all scores.
        settings = settings._replace(layout=0)

    nearest = graph.indices[:, :NEIGHBOURS].copy()  # The optimiser overwrites these.
    start = starting_map(init, affinities.points, nearest[:, 0], settings.p, rng)
    if pins is None:
        optimiser = Optimiser(affinities, settings, rng)
        places, pinned = optimiser.descend(start), None
    else:
        held = _of_vertices(pins, graph), pins.stiffness
        optimiser, places, frame = around_pins(
            affinities, nearest, *held, start, settings, rng
        )
        pinned = pins, frame

    placer, free = attracted(graph.index, places, nearest), not start.given
    fields = graph_fields(
        method, source, graph, placer, places, pinned=pinned, rotate=free, signed=free
    )
    divergence = optimiser.divergence(places)
    return SNEResult(**fields, kl_divergence=divergence, supervision=trust)


def _of_vertices(pins: Pins, graph: Graph) -> Floats:
    """A pin for each vertex, or NaN. Equal rows take the first pin among them."""
    rows = np.flatnonzero(pins.pinned[graph.rows])
    if not len(rows):
        raise ValueError(
            "X is mapped from a sample of its rows, and none of those is pinned. Pin "
            "more rows, or pass X in memory."
        )
    vertices, firsts = np.unique(graph.vertex_of[rows], return_index=True)
    places = np.full((len(graph), pins.places.shape[1]), np.nan)
    places[vertices] = pins.places[graph.rows[rows[firsts]]]
    return places

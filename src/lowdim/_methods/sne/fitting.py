"""From neighbours to a result: the steps that both embeddings share."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.records import record
from lowdim._core.types import Data, Floats, Init, Ints
from lowdim._data.classes import read_partial_classes
from lowdim._data.options import check_choice, check_epochs, check_positive
from lowdim._data.pins import Pins, read_pins
from lowdim._data.source import Source
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.coordinates import landmark_coordinates
from lowdim._methods.base.graph_result import (
    GraphResult,
    graph_fields,
    start_of_vertices,
)
from lowdim._methods.sne import supervision
from lowdim._methods.sne.affinities import (
    Weigh,
    far_links,
    near_links,
    scale_rows,
    tightness,
)
from lowdim._methods.sne.descent import (
    Affinities,
    Dynamics,
    Engine,
    Phase,
    starting_map,
)
from lowdim._methods.sne.pinning import around_pins
from lowdim._methods.sne.placing import NEIGHBOURS, attracted

Supervision: TypeAlias = Literal["auto"] | float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """As the caller gave them. The numbers are checked at once, before any search."""

    exaggeration: float
    layout: float
    density: float
    y: Data
    supervision: Supervision
    pin: Data
    stiffness: float
    init: Init
    epochs: int

    def __post_init__(self) -> None:
        usual = "1 is standard, and 4 gives compact clusters"
        _check_range("exaggeration", self.exaggeration, 0.01, 1000, usual)
        _check_range("layout", self.layout, 0, 10, "0 is off, and 1 is usual")
        _check_range("density", self.density, 0, 1, "0 makes all regions alike")
        check_epochs(self.epochs)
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


# So many axes stand for the data in the far links, the layout and among pins.
DATA_AXES = 64


class Recipe(NamedTuple):
    """What sets one embedding apart from another.

    `weigh` turns each row's distances into p(j|i), and far links carry `far_share` of
    P. The map's kernel is (tail + d²)^−tail.
    """

    method: str
    weigh: Weigh
    far_share: float
    tail: float
    phases: Sequence[Phase]


def embed(
    source: Source,
    near: Graph,
    p: int,
    recipe: Recipe,
    options: Options,
    rng: np.random.Generator,
) -> SNEResult:
    table, init = source.table, start_of_vertices(options.init, source, near, p)
    pins = read_pins(options.pin, options.stiffness, table, p)
    classes = None if options.y is None else read_partial_classes(options.y, table)

    # Strengths hold no true distances, and a layout by their paths lowers all scores.
    layout = options.layout if near.strengths is None else 0.0
    only_start = not (recipe.far_share or layout or pins)
    axes = p if only_start else max(p, DATA_AXES)
    points = landmark_coordinates(near, axes, rng)
    nearest = near.indices[:, :NEIGHBOURS].copy()
    start = starting_map(init, points, nearest[:, 0], p, rng)
    graph = Affinities(_links(near, recipe, options.density, points, rng), points)
    trust = None if classes is None else _supervise(graph, near, classes.codes, options)

    dynamics = Dynamics(recipe.tail, layout, recipe.phases, options.epochs)
    pinned = None
    if pins is None:
        engine = Engine(graph, p, dynamics, rng)
        places = engine.descend(start)
    else:
        held = _of_vertices(pins, near), pins.stiffness
        engine, places, frame = around_pins(graph, nearest, *held, start, dynamics, rng)
        pinned = pins, frame

    placer, free = attracted(near.index, places, nearest), not start.given
    fields = graph_fields(
        recipe.method,
        source,
        near,
        placer,
        places,
        pinned=pinned,
        rotate=free,
        signed=free,
    )
    divergence = engine.divergence(places)
    return SNEResult(**fields, kl_divergence=divergence, supervision=trust)


def _links(
    graph: Graph,
    recipe: Recipe,
    density: float,
    points: Floats,
    rng: np.random.Generator,
) -> list[csr_array]:
    """Near links that sum to 1 a row on average, and any far ones.

    Given strengths are taken as they are.
    """
    if (given := graph.strengths) is not None:
        strengths = given / given.max()
        return [(strengths * (len(points) / strengths.sum())).astype(np.float32)]
    if density:
        factors = tightness(graph, density)
        scale_rows(near := near_links(graph, recipe.weigh), factors)
    else:
        near = near_links(graph, recipe.weigh)
    far = far_links(points, rng) if recipe.far_share else None
    if far is None:
        return [near]
    # A row that is like no other has no true place among `points` either.
    has_links = near.sum(axis=1) > 0
    far.data *= has_links[far.indices]
    scale_rows(far, has_links * (recipe.far_share / (1 - recipe.far_share)))
    return [near, far]


def _supervise(
    affinities: Affinities, graph: Graph, codes: Ints, options: Options
) -> float:
    """Weaken the links between classes, and return how far those are trusted."""
    classes = supervision.classes_of_vertices(codes[graph.rows], graph.vertex_of)
    near, trust = affinities.links[0], options.supervision
    trust = supervision.earned_trust(near, classes) if trust == "auto" else float(trust)
    if trust:
        classes = supervision.spread_classes(near, classes)
        supervision.weaken_between_classes(affinities.links, classes, trust)
    return trust


def _of_vertices(pins: Pins, graph: Graph) -> Floats:
    """Equal rows take the first pin among them."""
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

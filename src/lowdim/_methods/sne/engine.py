"""A recipe's forces, put together for one graph."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Floats, Ints
from lowdim._methods.sne.attraction import Attraction, divergence
from lowdim._methods.sne.descent import Descent, Phase, add_forces
from lowdim._methods.sne.force import Force, Step, as_field, zero_field
from lowdim._methods.sne.layout import Layout, cut_into_cells
from lowdim._methods.sne.links import local_numbering, symmetrized
from lowdim._methods.sne.repulsion import repulsion
from lowdim._methods.sne.springs import Pinning, Springs
from lowdim._methods.sne.start import Start

# Among pins, rows start near where they will end, and need this share of the steps.
PINNED_SHARE = 0.25


class Graph(NamedTuple):
    """Each kind of link's p(j|i), near first, and the rows' coordinates in the data."""

    links: Sequence[csr_array]
    points: Floats

    def among(self, rows: Ints) -> "Graph":
        return Graph([links[rows][:, rows] for links in self.links], self.points[rows])


class Dynamics(NamedTuple):
    """The kernel's tail, the strength of the layout, and the descent's schedule."""

    tail: float
    layout: float
    phases: Sequence[Phase]
    steps: int


class Engine:
    """It uses up the graph's links. Inside, points are numbered as suits the cache."""

    def __init__(
        self, graph: Graph, p: int, dynamics: Dynamics, rng: np.random.Generator
    ) -> None:
        n, tail = len(graph.points), dynamics.tail
        self._dynamics, self._rng, self._rate = dynamics, rng, tail * n
        numbering = local_numbering(graph.links[0])
        self._order, self._rank = numbering.order, numbering.rank

        weights: Floats = np.zeros(n) + sum(links.sum(axis=1) for links in graph.links)
        total = float(weights.sum()) or 1.0
        self._weights = weights[self._order] * (n / total)
        self._repulsion: Force = repulsion(n, p, tail, rng)
        self._pulls: list[Attraction] = [
            Attraction(symmetrized(links, total, numbering), p, tail, far=kind > 0)
            for kind, links in enumerate(graph.links)
        ]
        self._layout: list[Force] = []
        if dynamics.layout:
            points = graph.points[self._order]
            cells = cut_into_cells(points, rng)
            self._layout = [Layout(points, cells, self._weights, p, dynamics.layout)]

    def descend(self, start: Start) -> Floats:
        """The finished map. A settled start gets only the last phase."""
        _, _, phases, steps = self._dynamics
        forces: list[Force] = [self._repulsion, *self._layout, *self._pulls]
        descent = Descent(start.places[self._order], forces, self._rate)
        places = descent.run(phases[-1:] if start.settled else phases, steps, self._rng)
        return places[self._rank]

    def descend_pinned(self, start: Floats, pinning: Pinning, layout: bool) -> Floats:
        """There is no early exaggeration, which would fight the pins."""
        _, _, phases, steps = self._dynamics
        springs = Springs(
            pinning._replace(pins=pinning.pins[self._order]), self._weights
        )
        forces: list[Force] = [
            self._repulsion,
            springs,
            *self._layout * layout,
            *self._pulls,
        ]
        descent = Descent(start[self._order], forces, self._rate, springs.mobility)
        places = descent.run(phases[-1:], math.ceil(PINNED_SHARE * steps), self._rng)
        return places[self._rank]

    def growth(self, places: Floats) -> float:
        """Positive if this map would grow, and negative if it would shrink."""
        exaggeration = self._dynamics.phases[-1].exaggerations[1]
        step = Step(as_field(places[self._order]), 0, exaggeration)
        forces: list[Force] = [self._repulsion, *self._pulls]
        return add_forces(forces, step, zero_field(*places.shape))

    def divergence(self, places: Floats) -> float:
        places, (n, p) = places[self._order], places.shape
        fine = repulsion(n, p, self._dynamics.tail, self._rng, fine=True)
        add_forces([fine], Step(as_field(places), 0, 1.0), zero_field(n, p))
        return divergence(self._pulls, places, fine.normaliser)

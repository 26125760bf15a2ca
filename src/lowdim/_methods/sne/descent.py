"""Gradient descent under a sum of forces, and the map that it starts from."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, one_by_one, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels.embedding import steps as kernel
from lowdim._methods.sne.affinities import local_numbering, symmetrized
from lowdim._methods.sne.forces import (
    Attraction,
    Force,
    Layout,
    Pinning,
    Springs,
    Step,
    as_field,
    cut_into_cells,
    divergence,
    repulsion,
    zero_field,
)

# Far below the kernel's width, so that the first steps sort out the large scale.
FIRST_SPREAD = 1e-4

# As a share of the spread. It parts rows that the start puts on one spot.
NOISE = 0.01

# In deviations. An outlier would take many steps to come in from farther out.
FARTHEST = 30

# On a map that needs no sorting out, a row's nearest neighbour is usually within this
# many times the spacing of evenly spread points.
SETTLED = 5.0

# The deviation of a finished map is about √N, within this factor.
SIZE_RANGE = 30


class Start(NamedTuple):
    """A `settled` start skips the early phases, and a `given` one keeps its frame."""

    places: Floats
    given: bool = False
    settled: bool = False


def starting_map(
    init: Literal["auto", "random"] | Floats,
    points: Floats,
    nearest: Ints,
    p: int,
    rng: np.random.Generator,
) -> Start:
    """`points` are coordinates in the data, and `nearest` each row's neighbour."""
    n = len(points)
    noise = rng.standard_normal((n, p))
    if isinstance(init, str):
        places: Floats = np.zeros((n, p))
        if init == "auto":
            places[:, : points.shape[1]] = points[:, :p]
        return Start(FIRST_SPREAD * (_standardized(places) + NOISE * noise))
    places, spacing = _standardized(init), n ** (-1 / max(p, 2))
    lengths = np.linalg.norm(places - places[nearest], axis=1)
    if places.any() and np.median(lengths) < min(SETTLED * spacing, 0.5):
        # An earlier map keeps its size, and one in other units gets a usual one.
        size, usual = spread(init), np.sqrt(n)
        size = size if usual / SIZE_RANGE < size < SIZE_RANGE * usual else usual
        return Start(size * places + FIRST_SPREAD * noise, given=True, settled=True)
    return Start(FIRST_SPREAD * (places + NOISE * noise), given=True)


def spread(places: Floats) -> float:
    """The standard deviation of the widest axis, which outliers do not inflate."""
    offsets = np.abs(places - np.median(places, axis=0))
    return float(np.quantile(offsets, 0.68, axis=0).max() or offsets.max())


def _standardized(places: Floats) -> Floats:
    offsets = places - np.median(places, axis=0)
    return np.clip(offsets / (spread(places) or 1), -FARTHEST, FARTHEST)


# In the kernel's widths. A longer step could throw a point out of its cluster.
LONGEST_STEP = 4.0

# The most that one step zooms the map. At 0.1 curves buckle, and more gains nothing.
FASTEST_ZOOM = 0.3

# In units of √N. Clusters with no link between them would part for ever, into dots.
LARGEST_SPREAD = 3

# A map drifts slowly, so it is centred and measured only this often.
STEPS_A_CENTRING = 8

# Points that exaggeration has pressed onto one spot would never part without this.
JITTER = 1e-5

# A step of fewer nanoseconds than this gains nothing from a second thread.
WORTH_SHARING = 100_000


class Phase(NamedTuple):
    """A share of the steps, over which the exaggeration moves geometrically."""

    share: float
    exaggerations: tuple[float, float]
    momentum: float


def add_forces(forces: Sequence[Force], step: Step, slopes: Floats) -> float:
    """Add the gradient to `slopes`, and return how far it would make the map grow.

    That is from −1, if all the forces pull inward, to 1, if all push outward.
    """
    share = each if sum(force.cost for force in forces) > WORTH_SHARING else one_by_one
    rounds = (force.update(step) for force in forces)
    for tasks in itertools.zip_longest(*rounds, fillvalue=()):
        share(operator.call, list(itertools.chain(*tasks)))
    flat, places = slopes.ravel(), step.places.ravel()
    virials = [kernel.add(flat, f.strength, f.field.ravel(), places) for f in forces]
    return -sum(virials) / (sum(map(abs, virials)) or 1)


class Descent:
    """A map on its way down. `rate` is the step for a unit of gradient.

    `mobility` is a column with the share of a step that each point takes. It also fixes
    the map's frame, which is otherwise centred and zoomed.
    """

    def __init__(
        self,
        start: Floats,
        forces: Sequence[Force],
        rate: float,
        mobility: Floats | None = None,
    ) -> None:
        self.forces, self.rate, self.mobility = forces, rate, mobility
        self._padded = as_field(start)
        self.places = self._padded[:, : start.shape[1]]

    def run(
        self, phases: Sequence[Phase], steps: int, rng: np.random.Generator
    ) -> Floats:
        shares = np.cumsum([0, *(phase.share for phase in phases)])
        bounds = np.round(steps * shares / shares[-1]).astype(int).tolist()
        for phase, first, last in zip(phases, bounds, bounds[1:], strict=False):
            if self.mobility is None:
                noise = rng.standard_normal(self.places.shape, np.float32)
                self.places += JITTER * self._centre() * noise
            for done in self._descend(phase, last - first):
                tick("descending", first + done, steps)
        return self.places

    def _descend(self, phase: Phase, steps: int) -> Iterator[int]:
        """Each step also zooms the map, as far as the pushes outweigh the pulls.

        Growth is the slowest direction of the descent. Left to the points' own steps,
        it takes most of them, and a long cluster buckles as it grows.
        """
        n, flat = len(self.places), self._padded.ravel()
        slopes, velocities = np.zeros_like(self._padded), np.zeros_like(flat)
        gains, may_grow = np.ones_like(flat), False
        for at, exaggeration in enumerate(np.geomspace(*phase.exaggerations, steps)):
            if self.mobility is None and at % STEPS_A_CENTRING == 0:
                may_grow = self._centre() < LARGEST_SPREAD * math.sqrt(n)
            step = Step(self._padded, at, float(exaggeration))
            growth = add_forces(self.forces, step, slopes)
            if self.mobility is not None:
                slopes *= self.mobility
            zoom = 1 + FASTEST_ZOOM * max(growth, 0) * may_grow
            rule = self.rate / exaggeration, phase.momentum, LONGEST_STEP, zoom
            kernel.move(flat, slopes.ravel(), velocities, gains, *rule)
            yield at + 1

    def _centre(self) -> float:
        """Centre the map, and return its root mean square radius."""
        for axis in self.places.T:
            axis -= axis.mean()
        return math.sqrt(np.square(self._padded).sum() / len(self.places))


# Among pins, rows start near where they will end, and need this share of the steps.
PINNED_SHARE = 0.25


class Affinities(NamedTuple):
    """Each kind of link's p(j|i), near first, and the rows' coordinates in the data."""

    links: Sequence[csr_array]
    points: Floats

    def among(self, rows: Ints) -> "Affinities":
        return Affinities(
            [links[rows][:, rows] for links in self.links], self.points[rows]
        )


class Dynamics(NamedTuple):
    """The kernel's tail, the strength of the layout, and the descent's schedule."""

    tail: float
    layout: float
    phases: Sequence[Phase]
    steps: int


class Engine:
    """It uses up the graph's links. Inside, points are numbered as suits the cache."""

    def __init__(
        self, graph: Affinities, p: int, dynamics: Dynamics, rng: np.random.Generator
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

"""Gradient descent under a sum of forces, and the map that it starts from."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.threads import each, one_by_one, tick
from lowdim._core.types import Bools, Floats, Ints
from lowdim._graph.search.cells import cell_means, cut_into_cells
from lowdim._kernels.embedding import steps as kernel
from lowdim._methods.base.springs import Springs
from lowdim._methods.sne.affinities import Affinities, local_order, symmetrized
from lowdim._methods.sne.forces import (
    CELLS,
    Attraction,
    Force,
    Layout,
    Pinning,
    Step,
    as_field,
    divergence,
    repulsion,
    zero_field,
)

# Noise separates rows that start on one spot. A new map, whose spread is 1, gets the
# first amount, and a map that is only refined gets the second.
NOISE, FAINT_NOISE = 0.01, 1e-4

# A start is clipped at this many standard deviations, since a row would take many steps
# to come in from farther out.
FARTHEST = 30

# A given start is a finished map if a row's nearest neighbour usually lies within this
# many times the spacing of evenly spread points.
SETTLED = 5.0

# The standard deviation of a finished map is about √N, within this factor.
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
        return Start(_standardized(places) + NOISE * noise)
    places, spacing = _standardized(init), n ** (-1 / max(p, 2))
    lengths = np.linalg.norm(places - places[nearest], axis=1)
    if places.any() and np.median(lengths) < min(SETTLED * spacing, 0.5):
        # An earlier map keeps its size, unless it is clearly in other units.
        size, usual = spread(init), np.sqrt(n)
        size = size if usual / SIZE_RANGE < size < SIZE_RANGE * usual else usual
        return Start(size * places + FAINT_NOISE * noise, given=True, settled=True)
    return Start(places + NOISE * noise, given=True)


def spread(places: Floats) -> float:
    """The standard deviation of the widest axis, which outliers do not inflate."""
    offsets = np.abs(places - np.median(places, axis=0))
    return float(np.quantile(offsets, 0.68, axis=0).max() or offsets.max())


def _standardized(places: Floats) -> Floats:
    offsets = places - np.median(places, axis=0)
    return np.clip(offsets / (spread(places) or 1), -FARTHEST, FARTHEST)


MOMENTUM = 0.9

# The learning rate is this many times the customary N / exaggeration.
RATE = 2.0

# The longest step, in the kernel's widths. More could throw a point out of its cluster.
LONGEST_STEP = 20.0

# One step enlarges the map by at most this share. With much less, curves buckle.
FASTEST_ZOOM = 0.5

# Zooming stops at a radius of this many times √N. Clusters with no link between them
# would otherwise drift apart for ever, and shrink to dots.
LARGEST_RADIUS = 3

# Few points leave their cells in this many steps, so the tree is rebuilt only so often.
STEPS_A_REBUILD = 8

# Forces between far points change slowly, so one sum of them serves this many steps.
# On a map of less than this radius no points are far, and stale forces would oscillate.
STEPS_A_FAR_FORCE, COMPACT_RADIUS = 4, 3.0

# Each phase starts with noise of this share of the radius. Without it, points that the
# exaggeration has pressed onto one spot would never separate.
JITTER = 1e-5

# On fewer points than this, a second thread costs more than it saves.
FEW_POINTS = 500

# One task of a step moves this many coordinates.
MOVED_A_TASK = 2**16


class Phase(NamedTuple):
    """A share of the steps, over which the exaggeration moves geometrically."""

    share: float
    exaggerations: tuple[float, float]


def add_forces(forces: Sequence[Force], step: Step, slopes: Floats) -> float:
    """Add the gradient to `slopes`, and return how far it would make the map grow.

    The growth is the forces' net virial over their gross: from −1, if all pull inward,
    to 1, if all push outward.
    """
    share = each if len(slopes) > FEW_POINTS else one_by_one
    rounds = (force.update(step) for force in forces)
    for tasks in itertools.zip_longest(*rounds, fillvalue=()):
        share(operator.call, list(itertools.chain(*tasks)))

    def add(part: slice) -> list[float]:
        flat, places = slopes.ravel()[part], step.places.ravel()[part]
        return [
            kernel.add(flat, force.strength, force.field.ravel()[part], places)
            for force in forces
        ]

    virials = [sum(terms) for terms in zip(*each(add, _parts(slopes)), strict=True)]
    return -sum(virials) / (sum(map(abs, virials)) or 1)


def _parts(field: Floats) -> list[slice]:
    return [slice(at, at + MOVED_A_TASK) for at in range(0, field.size, MOVED_A_TASK)]


def _move(parts: list[list[Floats]], pace: float, zoom: float) -> None:
    def move(part: list[Floats]) -> None:
        places, slopes, velocities, gains, rates = part
        rule = pace, MOMENTUM, LONGEST_STEP, zoom
        kernel.move(places, slopes, velocities, gains, rates, *rule)

    each(move, parts)


class Descent:
    """Gradient descent with Nesterov's momentum, and a gain for each coordinate.

    `rates` has each point's learning rate. A map that is `framed` by pins stays where
    it is, and any other is centred and zoomed.
    """

    def __init__(
        self, start: Floats, forces: Sequence[Force], rates: Floats, *, framed: bool
    ) -> None:
        self.forces, self.framed = forces, framed
        self._padded = as_field(start)
        self._rates = as_field(np.broadcast_to(rates[:, None], start.shape))
        self.places = self._padded[:, : start.shape[1]]

    def run(
        self, phases: Sequence[Phase], steps: int, rng: np.random.Generator
    ) -> Floats:
        shares = np.cumsum([0, *(phase.share for phase in phases)])
        bounds = np.round(steps * shares / shares[-1]).astype(int).tolist()
        for phase, first, last in zip(phases, bounds, bounds[1:], strict=False):
            if not self.framed:
                noise = rng.standard_normal(self.places.shape, np.float32)
                self.places += JITTER * self._radius() * noise
            for done in self._descend(phase, last - first):
                tick("descending", first + done, steps)
        return self.places

    def _descend(self, phase: Phase, steps: int) -> Iterator[int]:
        """Each step also zooms the map, as far as the pushes outweigh the pulls.

        Growth is the slowest direction of the descent. Left to the points' own steps,
        it takes most of them, and a long cluster buckles as it grows.
        """
        largest = LARGEST_RADIUS * math.sqrt(len(self.places))
        slopes, velocities = np.zeros_like(self._padded), np.zeros_like(self._padded)
        state = self._padded, slopes, velocities, np.ones_like(slopes), self._rates
        parts = [[array.ravel()[part] for array in state] for part in _parts(slopes)]
        for at, exaggeration in enumerate(np.geomspace(*phase.exaggerations, steps)):
            if rebuild := at % STEPS_A_REBUILD == 0:
                radius = self._radius()
            renew = at % STEPS_A_FAR_FORCE == 0 or radius < COMPACT_RADIUS
            step = Step(self._padded, float(exaggeration), rebuild, renew)
            growth, zoom = add_forces(self.forces, step, slopes), 1.0
            if not self.framed and radius < largest:
                zoom += FASTEST_ZOOM * max(growth, 0)
            _move(parts, 1 / exaggeration, zoom)
            yield at + 1

    def _radius(self) -> float:
        """The root mean square radius. A free map is centred first, since it drifts."""
        if not self.framed:
            for axis in self.places.T:
                axis -= axis.mean()
        return float(np.linalg.norm(self._padded)) / math.sqrt(len(self.places))


# Around pins, rows start near where they will end, and need this share of the steps.
PINNED_SHARE = 0.5

# A row without links ends at most this many times as far out as any other.
BESIDE = 1.2


class Settings(NamedTuple):
    """A map of p axes under the kernel (tail + d²)^−tail, and how it is reached."""

    p: int
    tail: float
    layout: float
    phases: Sequence[Phase]
    steps: int


def _link_sums(links: csr_array) -> tuple[Floats, Floats]:
    """The weight of each row's outgoing links, and that of its incoming ones."""
    ones = np.ones(links.shape[0], np.float32)
    return links @ ones, ones @ links


def _draw_in(places: Floats, unlinked: Bools) -> None:
    """Rows without links are only repelled. Far out, they would squeeze the picture."""
    if unlinked.any() and not unlinked.all():
        centre = places[~unlinked].mean(axis=0)
        radii = np.linalg.norm(places - centre, axis=1, keepdims=True)
        rim = BESIDE * radii[~unlinked].max()
        shares = rim / np.maximum(radii[unlinked], rim)
        places[unlinked] = centre + shares * (places[unlinked] - centre)


class Optimiser:
    """The forces on one set of affinities, and the descents that they drive.

    It overwrites the links. Inside, the points are renumbered to suit the cache.
    """

    def __init__(
        self, affinities: Affinities, settings: Settings, rng: np.random.Generator
    ) -> None:
        kinds, points = affinities
        n, p, tail = len(points), settings.p, settings.tail
        self._settings, self._rng = settings, rng
        self._order = order = local_order(kinds[0])
        sums: Floats = np.array(each(_link_sums, kinds), np.float64).sum(axis=0)
        total = float(sums[0].sum()) or 1.0
        self._weights, incoming = sums[:, order] * (n / total)

        # A row with more links is stiffer, and takes shorter steps: a Jacobi
        # preconditioner, damped so that a row without links only doubles its rate.
        degrees = (self._weights + incoming) / 2
        self._rates = RATE * tail * n * 2 / (1 + degrees)
        self._unlinked = degrees == 0

        self._repulsion: Force = repulsion(n, p, tail, rng)
        matrices = each(partial(symmetrized, total=total, order=order), kinds)
        self._pulls = [
            Attraction(blocks, p, tail, far=kind > 0)
            for kind, blocks in enumerate(matrices)
        ]
        self._layout: list[Force] = []
        _, cells = cut_into_cells(points, CELLS if settings.layout else 1, rng)
        if cells.any():
            centres, cells = cell_means(points, cells), cells[order]
            self._layout = [Layout(centres, cells, self._weights, p, settings.layout)]

    def descend(self, start: Start) -> Floats:
        """The finished map. A settled start gets only the last phase."""
        phases, steps = self._settings.phases, self._settings.steps
        forces = [self._repulsion, *self._layout, *self._pulls]
        descent = Descent(start.places[self._order], forces, self._rates, framed=False)
        places = descent.run(phases[-1:] if start.settled else phases, steps, self._rng)
        _draw_in(places, self._unlinked)
        return self._in_row_order(places)

    def descend_pinned(self, start: Floats, springs: Springs, layout: bool) -> Floats:
        """Run only the last phase, since early exaggeration would fight the pins."""
        phases, steps = self._settings.phases, self._settings.steps
        springs = springs._replace(pins=springs.pins[self._order])
        pinning = Pinning(springs, self._weights)
        forces = [self._repulsion, pinning, *self._layout * layout, *self._pulls]
        rates = self._rates * pinning.mobility
        descent = Descent(start[self._order], forces, rates, framed=True)
        places = descent.run(phases[-1:], math.ceil(PINNED_SHARE * steps), self._rng)
        return self._in_row_order(places)

    def growth(self, places: Floats) -> float:
        """Positive if this map would grow, and negative if it would shrink."""
        exaggeration = self._settings.phases[-1].exaggerations[1]
        step = Step(as_field(places[self._order]), exaggeration)
        forces = [self._repulsion, *self._pulls]
        return add_forces(forces, step, zero_field(*places.shape))

    def divergence(self, places: Floats) -> float:
        """KL(P ‖ Q), with Z from a finer repulsion than the descent's."""
        step, (n, p) = Step(as_field(places[self._order]), 1.0), places.shape
        fine = repulsion(n, p, self._settings.tail, self._rng, fine=True)
        add_forces([fine], step, zero_field(n, p))
        return divergence(self._pulls, step.places, fine.normaliser)

    def _in_row_order(self, places: Floats) -> Floats:
        restored = np.empty(places.shape, places.dtype)
        restored[self._order] = places
        return restored

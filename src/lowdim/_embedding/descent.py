"""Gradient descent under a sum of forces, with momentum and gains."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from lowdim._embedding.force import Force, Phase, Step
from lowdim._kernels.embedding import forces as kernel
from lowdim._runtime.threads import each, one_by_one, tick
from lowdim._runtime.types import Floats

# In the kernel's widths. A longer step could throw a point out of its cluster.
LONGEST_STEP = 4.0

# The most that one step zooms the map. More makes its size swing.
FASTEST_ZOOM = 0.1

# Under an exaggeration below 1, a map would grow for ever. This is in units of √N.
LARGEST_SPREAD = 10

# A map drifts and grows slowly, so it is centred and measured only this often.
STEPS_A_CENTRING = 8

# Points that exaggeration has pressed onto one spot would never part without this.
JITTER = 1e-5

# A step of fewer nanoseconds than this gains nothing from a second thread.
WORTH_SHARING = 250_000


def padded(places: Floats) -> Floats:
    """In float32, with the even number of columns that the kernels need."""
    return np.pad(places.astype(np.float32), ((0, 0), (0, places.shape[1] % 2)))


def update(forces: Sequence[Force], step: Step) -> None:
    """Bring all the forces up to date, on all workers."""
    share = each if sum(force.cost for force in forces) > WORTH_SHARING else one_by_one
    rounds = (force.update(step) for force in forces)
    for tasks in itertools.zip_longest(*rounds, fillvalue=()):
        share(operator.call, list(itertools.chain(*tasks)))


class Descent:
    """A map on its way down. `rate` is the step for a unit of gradient."""

    def __init__(self, start: Floats, forces: Sequence[Force], rate: float) -> None:
        self.forces, self.rate = forces, rate
        self._padded = padded(start)
        self.places = self._padded[:, : start.shape[1]]

    def run(
        self, phases: Sequence[Phase], steps: int, rng: np.random.Generator
    ) -> None:
        shares = np.cumsum([0, *(phase.share for phase in phases)])
        bounds = np.round(steps * shares / shares[-1]).astype(int).tolist()
        for phase, first, last in zip(phases, bounds, bounds[1:], strict=False):
            noise = rng.standard_normal(self.places.shape, np.float32)
            self.places += JITTER * self._centre() * noise
            for done in self._descend(phase, last - first):
                tick("descending", first + done, steps)

    def _descend(self, phase: Phase, steps: int) -> Iterator[int]:
        """Each step also zooms the map, as far as the pushes outweigh the pulls.

        Growth is the slowest direction of the descent. Left to the points' own steps,
        it takes most of them, and a long cluster buckles as it grows.
        """
        n, flat, zoom = len(self.places), self._padded.ravel(), 1.0
        slopes, velocities = np.zeros_like(flat), np.zeros_like(flat)
        gains = np.ones_like(flat)
        for at, exaggeration in enumerate(np.geomspace(*phase.exaggerations, steps)):
            if at % STEPS_A_CENTRING == 0:
                may_grow = self._centre() < LARGEST_SPREAD * math.sqrt(n)
            update(self.forces, Step(self._padded, at, exaggeration, phase.mixture))
            virials = [
                kernel.add(slopes, force.strength, force.field.ravel(), flat)
                for force in self.forces
            ]
            rule = self.rate / exaggeration, phase.momentum, LONGEST_STEP, zoom
            kernel.move(flat, slopes, velocities, gains, *rule)
            growing = may_grow and sum(virials) < 0
            excess = -sum(virials) / sum(map(abs, virials)) if growing else 0
            zoom = 1 + FASTEST_ZOOM * excess
            yield at + 1

    def _centre(self) -> float:
        """Centre the map, and return its root mean square radius."""
        for axis in self.places.T:
            axis -= axis.mean()
        return math.sqrt(np.square(self._padded).sum() / len(self.places))

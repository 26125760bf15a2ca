"""Gradient descent under a sum of forces, with momentum and gains."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lowdim._core.threads import each, one_by_one, tick
from lowdim._core.types import Floats
from lowdim._kernels.embedding import steps as kernel
from lowdim._methods.sne.force import Force, Step, as_field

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

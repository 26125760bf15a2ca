"""Gradient descent on the Kullback-Leibler divergence, with momentum and gains."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lowdim._embedding.links import Block
from lowdim._embedding.repulsion import Repulsion
from lowdim._kernels.embedding import forces
from lowdim._runtime.threads import each, one_by_one, tick
from lowdim._runtime.types import Floats

# The exponent α of the map's kernel, (1 + d²/α)^−α.
CAUCHY, HEAVY = 1.0, 0.875

ANGLE, FINAL_ANGLE = 0.7, 0.25
STEPS_A_TREE = 8
LONGEST_STEP = 4.0
GROWTH = 0.1

# Without exaggeration, far links are long, and their pull changes so slowly that one
# sum serves several steps. On a compact map that would make the points swing.
STEPS_A_FAR_PULL = 4

# Under an exaggeration below 1, a map would grow for ever. This is in units of √N.
LARGEST_SPREAD = 10

# Points that exaggeration has pressed onto one spot would never part without this.
JITTER = 1e-5

# A step that is quicker than this gains nothing from a second thread.
WORTH_SHARING = 250_000

# For each kind of link, its blocks of P, which are all cut at the same points.
Links = Sequence[list[Block]]


class Phase(NamedTuple):
    """A share of the steps, over which the exaggeration moves geometrically.

    `mixture` has the weight of each kind of link.
    """

    share: float
    exaggerations: tuple[float, float]
    momentum: float
    mixture: tuple[float, ...] = (1.0,)


class Descent:
    """A map on its way down. Each point has an even number of float32 coordinates."""

    def __init__(self, links: Links, start: Floats, alpha: float) -> None:
        n, self.p = start.shape
        self.alpha, self._blocks = alpha, list(zip(*links, strict=True))
        self._places = np.zeros((n, self.p + self.p % 2), np.float32)
        self._places[:, : self.p] = start
        self._repulsion = Repulsion(self._places, self.p, alpha == HEAVY)
        self._pulls = np.zeros((len(links), *self._places.shape), np.float32)
        self._share = each if self._repulsion.cost > WORTH_SHARING else one_by_one

    @property
    def places(self) -> Floats:
        return self._places[:, : self.p]

    def run(
        self, phases: Sequence[Phase], steps: int, rng: np.random.Generator
    ) -> None:
        shares = np.cumsum([0, *(phase.share for phase in phases)])
        bounds = np.round(steps * shares / shares[-1]).astype(int).tolist()
        for phase, first, last in zip(phases, bounds, bounds[1:], strict=False):
            noise = rng.standard_normal(self.places.shape, np.float32)
            self.places[:] += JITTER * self._centre() * noise
            for done in self._descend(phase, last - first):
                tick("descending", first + done, steps)

    def _descend(self, phase: Phase, steps: int) -> Iterator[int]:
        """Each step also zooms the map, as far as the pushes outweigh the pulls.

        Growth is the slowest direction of the descent. Left to the points' own steps,
        it takes most of them, and a long cluster buckles as it grows.
        """
        n, flat, zoom = len(self._places), self._places.ravel(), 1.0
        velocities, gains = np.zeros_like(flat), np.ones_like(flat)
        for step, exaggeration in enumerate(np.geomspace(*phase.exaggerations, steps)):
            if rebuild := step % STEPS_A_TREE == 0:
                may_grow = self._centre() < LARGEST_SPREAD * math.sqrt(n)
            pulls, pushes, normaliser = self.forces(
                np.multiply(phase.mixture, exaggeration, dtype=np.float32),
                ANGLE if rebuild else None,
                kinds=1 if exaggeration <= 1 and step % STEPS_A_FAR_PULL else None,
            )
            rate = self.alpha * n / exaggeration
            inward, outward = forces.move(
                *(flat, pulls.ravel(), pushes.ravel(), velocities, gains, normaliser),
                *(rate, phase.momentum, LONGEST_STEP, zoom),
            )
            growing = may_grow and 0 < inward < outward
            zoom = (
                1 + GROWTH * (outward - inward) / (outward + inward) if growing else 1
            )
            yield step + 1

    def _centre(self) -> float:
        """Centre the map, and return its root mean square radius."""
        for axis in self.places.T:
            axis -= axis.mean()
        return math.sqrt(np.square(self._places).sum() / len(self._places))

    def forces(
        self, strengths: Floats, angle: float | None, kinds: int | None = None
    ) -> tuple[Floats, Floats, float]:
        """The gradient, less a constant factor, is pulls − pushes / normaliser.

        Only the first `kinds` of link pull anew. An `angle` asks for a new tree.
        """

        def attract(blocks: tuple[Block, ...]) -> None:
            for block, pulls in zip(blocks[:kinds], self._pulls, strict=False):
                forces.attract(self._places, *block, self.alpha, pulls)

        # One thread prepares the tree, while the others begin on the links.
        tasks = [functools.partial(attract, blocks) for blocks in self._blocks]
        repulsion = self._repulsion
        tasks.insert(0, functools.partial(repulsion.prepare, angle))
        self._share(operator.call, tasks)
        self._share(operator.call, repulsion.tasks)
        pulls = np.einsum("k,kij->ij", strengths, self._pulls)
        return pulls, repulsion.pushes, repulsion.normaliser

    def divergence(self, mixture: Sequence[float]) -> float:
        """KL(P ‖ Q) = Σ P·log(P / w) + log Z, for the mixture of the links."""
        self._repulsion.prepare(FINAL_ANGLE)
        self._share(operator.call, self._repulsion.tasks)
        n, by_axis = len(self._places), np.ascontiguousarray(self.places.T)

        def of_rows(blocks: tuple[Block, ...]) -> float:
            P = functools.reduce(
                operator.add,
                (
                    weight * block.matrix(n)
                    for weight, block in zip(mixture, blocks, strict=True)
                ),
            )
            tails = slice(blocks[0].first, blocks[0].first + P.shape[0])
            squares = np.full(P.nnz, self.alpha, np.float32)
            for axis in by_axis:
                squares += np.square(
                    axis[tails].repeat(np.diff(P.indptr)) - axis.take(P.indices)
                )
            logs = np.log(np.maximum(P.data, 1e-30)) + self.alpha * np.log(squares)
            return float(np.sum(P.data * logs, dtype=np.float64))

        parts = each(of_rows, self._blocks)
        return max(sum(parts) + float(np.log(self._repulsion.normaliser)), 0.0)

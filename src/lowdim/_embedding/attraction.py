"""The pull along the links."""

import functools
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from lowdim._embedding.force import Step, Tasks
from lowdim._embedding.links import Block
from lowdim._kernels.embedding import forces
from lowdim._runtime.threads import each
from lowdim._runtime.types import Floats

# Without exaggeration, far links are long, and their pull changes so slowly that one
# sum serves several steps. On a compact map that would make the points swing.
STEPS_A_FAR_PULL = 4


class Attraction:
    """Σ P·q·(y − y′), where q = 1 / (tail + d²) and P mixes some kinds of link.

    `links` has the blocks of each kind, near first, all cut at the same points.
    """

    strength = 1.0

    def __init__(
        self, links: Sequence[list[Block]], shape: tuple[int, int], tail: float
    ) -> None:
        self.tail, self._blocks = tail, list(zip(*links, strict=True))
        self._pulls = np.zeros((len(links), *shape), np.float32)
        self.field: Floats = np.zeros(shape, np.float32)
        self.cost = 0.0

    def update(self, step: Step) -> Iterator[Tasks]:
        only_near = step.exaggeration <= 1 and step.number % STEPS_A_FAR_PULL
        fresh = self._pulls[:1] if only_near else self._pulls

        def attract(blocks: tuple[Block, ...]) -> None:
            for block, pulls in zip(blocks, fresh, strict=False):
                forces.attract(step.places, *block, self.tail, pulls)

        yield [functools.partial(attract, blocks) for blocks in self._blocks]
        weights = np.multiply(step.mixture, step.exaggeration, dtype=np.float32)
        np.einsum("k,kij->ij", weights, self._pulls, out=self.field)

    def divergence(
        self, places: Floats, mixture: Sequence[float], normaliser: float
    ) -> float:
        """KL(P ‖ Q) = Σ P·log(P / w) + log Z, where w = q^tail and Z = Σ w."""
        n, by_axis = len(places), np.ascontiguousarray(places.T)

        def of_rows(blocks: tuple[Block, ...]) -> float:
            P = functools.reduce(
                operator.add,
                (
                    weight * block.matrix(n)
                    for weight, block in zip(mixture, blocks, strict=True)
                ),
            )
            own = slice(blocks[0].first, blocks[0].first + P.shape[0])
            squares = np.full(P.nnz, self.tail, np.float32)
            for axis in by_axis:
                squares += np.square(
                    axis[own].repeat(np.diff(P.indptr)) - axis.take(P.indices)
                )
            logs = np.log(np.maximum(P.data, 1e-30)) + self.tail * np.log(squares)
            return float(np.sum(P.data * logs, dtype=np.float64))

        return max(sum(each(of_rows, self._blocks)) + float(np.log(normaliser)), 0.0)

"""The pull along the links."""

import functools
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from lowdim._core.threads import each
from lowdim._core.types import Floats
from lowdim._kernels.embedding import pulls as kernel
from lowdim._methods.sne.force import Step, Tasks, zero_field
from lowdim._methods.sne.links import Block


class Attraction:
    """Σ P·q·(y − y′) over one kind of link, where q = 1 / (tail + d²)."""

    def __init__(
        self, blocks: Sequence[Block], p: int, tail: float, far: bool = False
    ) -> None:
        self.blocks, self.tail, self.far = blocks, tail, far
        self.field = zero_field(sum(len(block.weights) for block in blocks), p)
        self.strength = 0.0
        self.cost = sum(block.size for block in blocks) * p / 8

    def update(self, step: Step) -> Iterator[Tasks]:
        self.strength = step.exaggeration
        if self.far and not step.renews_far_forces:
            return
        attract = functools.partial(kernel.attract, step.places)
        yield [
            functools.partial(attract, *block, self.tail, self.field)
            for block in self.blocks
        ]


def divergence(pulls: Sequence[Attraction], places: Floats, normaliser: float) -> float:
    """KL(P ‖ Q) = Σ P·log(P / w) + log Z, where w = q^tail and Z = Σ w."""
    n, tail, by_axis = len(places), pulls[0].tail, np.ascontiguousarray(places.T)

    def of_rows(blocks: tuple[Block, ...]) -> float:
        P = functools.reduce(operator.add, (block.matrix(n) for block in blocks))
        own = slice(blocks[0].first, blocks[0].first + P.shape[0])
        squares = np.full(P.nnz, tail, np.float32)
        for axis in by_axis:
            squares += np.square(
                axis[own].repeat(np.diff(P.indptr)) - axis.take(P.indices)
            )
        logs = np.log(np.maximum(P.data, 1e-30)) + tail * np.log(squares)
        return float(np.sum(P.data * (logs + np.log(normaliser)), dtype=np.float64))

    strips = list(zip(*(pull.blocks for pull in pulls), strict=True))
    return max(sum(each(of_rows, strips)), 0.0)

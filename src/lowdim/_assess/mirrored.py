"""Whole rows of a matrix of distances, with each distance computed only once."""

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise

# A wave is a band of the matrix. Only its square on the diagonal is computed twice.
N_WAVES = 12


class Mirrored:
    """The rows are to be taken a wave at a time, and within a wave in any order.

    A wave measures the columns from its own on. The others are the mirror image of
    what earlier waves left for it, which is never more than a quarter of the matrix.
    """

    def __init__(self, space: NormSpace) -> None:
        self._space, n = space, len(space)
        # An even count of blocks in a wave, so that a second core does not wait.
        self._height = 2 * LEAST_BLOCK * max(1, round(n / N_WAVES / LEAST_BLOCK / 2))
        blocks = np.split(np.arange(n), range(LEAST_BLOCK, n, LEAST_BLOCK))
        count = self._height // LEAST_BLOCK
        self.waves = [blocks[at : at + count] for at in range(0, len(blocks), count)]
        rows = Table(space.rows).map(self._coordinates, cost=8 * space.shape[1])
        self._panels = norms.pack(rows)
        # Transposed tiles, keyed by the first rows of their reader and their writer.
        self._tiles: dict[tuple[int, int], Floats] = {}

    def __call__(self, block: Ints) -> Floats:
        space, n, own = self._space, len(self._space), int(block[0])
        first = own - own % self._height
        measured = np.empty((len(block), n - first))
        panels = self._panels[first // self._panels.shape[2] :]
        rows = self._coordinates(space.rows[block])
        pairwise.fill(rows, panels, space.norm.norm, measured, n - first)
        space.norm.finish(measured, space.scale)
        for at in range(first + self._height, n, LEAST_BLOCK):
            self._tiles[at, own] = measured[:, at - first :][:, :LEAST_BLOCK].T.copy()
        earlier = [self._tiles.pop((own, at)) for at in range(0, first, LEAST_BLOCK)]
        return np.hstack([*earlier, measured]) if earlier else measured

    def _coordinates(self, rows: Floats) -> Floats:
        return self._space.coordinates(rows, np.float64)

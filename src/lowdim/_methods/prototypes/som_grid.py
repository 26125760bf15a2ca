"""The grid of a self-organizing map, and the neighbourhoods on it."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Bools, Floats, Ints
from lowdim._kernels.search import cells

# A neighbourhood ends this many widths from its centre, at a weight of exp(−8).
REACH = 4


@dataclasses.dataclass(frozen=True)
class Grid:
    """Units, numbered in C order, on the sites of a rectangular lattice.

    A hexagonal grid takes every other site of a lattice that is twice as fine along
    the second side, so all that follows serves both kinds.
    """

    shape: tuple[int, ...]
    hexagonal: bool

    def __len__(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def spacing(self) -> Floats:
        return np.array(
            [3**0.5 / 2, 0.5] if self.hexagonal else [1.0] * len(self.shape)
        )

    @functools.cached_property
    def sites(self) -> Ints:
        """(p, m): each unit's place on the lattice."""
        sites = np.indices(self.shape).reshape(len(self.shape), -1)
        if self.hexagonal:
            sites[1] = 2 * sites[1] + sites[0] % 2
        return sites

    @functools.cached_property
    def lattice(self) -> tuple[int, ...]:
        return tuple((self.sites.max(axis=1) + 1).tolist())

    @functools.cached_property
    def positions(self) -> Floats:
        return np.ascontiguousarray(self.sites.T * self.spacing)

    @property
    def _adjacency(self) -> float:
        """Farther than any adjacent unit, diagonals too, and nearer than any other."""
        return 1.1 if self.hexagonal else 1.9

    def are_adjacent(self, first: Ints, second: Ints) -> Bools:
        offsets = self.positions.take(first, 0) - self.positions.take(second, 0)
        return np.einsum("ij,ij->i", offsets, offsets) < self._adjacency**2

    def adjacent(self) -> Ints:
        """For each unit, itself and those adjacent, with −1 beyond the grid's edge."""
        return self.within(self._adjacency)[0]

    def within(self, radius: float) -> tuple[Ints, Floats]:
        """The unit, or −1, at each near offset from each unit; and their lengths²."""
        reach = np.minimum(radius / self.spacing, self.lattice).astype(int)
        offsets = np.indices(2 * reach + 1).reshape(len(reach), -1).T - reach
        squares = ((offsets * self.spacing) ** 2).sum(axis=1)
        near = squares <= radius**2
        numbers = np.full(self.lattice + 2 * reach, -1)
        own = self.sites + reach[:, None]
        numbers[*own] = np.arange(len(self))
        return numbers[*(own[:, :, None] + offsets[near].T[:, None])], squares[near]


@dataclasses.dataclass(frozen=True)
class Neighbourhood:
    """Units a distance g apart weigh each other's rows by exp(−g² / 2·width²)."""

    grid: Grid
    width: float

    def smooth(self, values: Floats) -> Floats:
        """Each unit's weighted sum of the (m, k) values of all units.

        A Gaussian is a product over the axes, so they are smoothed one at a time.
        """
        grid, shape = self.grid, self.grid.lattice
        lattice = np.zeros((*shape, values.shape[1]), values.dtype)
        lattice[*grid.sites] = values
        for axis, spacing in enumerate(grid.spacing.tolist()):
            reach = int(min(REACH * self.width / spacing, shape[axis] - 1))
            taps = self._weigh((np.arange(reach + 1) * spacing) ** 2)
            lines = lattice.reshape(math.prod(shape[:axis]), shape[axis], -1)
            lattice = np.empty_like(lines)
            cells.blur(lines, taps.astype(values.dtype), lattice)
        return lattice.reshape(*shape, -1)[*grid.sites]

    @functools.cached_property
    def weights(self) -> csr_array:
        """The symmetric (m, m) matrix of the weights."""
        others, squares = self.grid.within(REACH * self.width)
        units, offsets = np.nonzero(others >= 0)
        entries = self._weigh(squares)[offsets], (units, others[units, offsets])
        return csr_array(entries, shape=(len(self.grid),) * 2)

    def _weigh(self, squares: Any) -> Floats:
        return np.exp(squares / (-2 * self.width**2))

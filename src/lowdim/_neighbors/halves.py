"""Every row's true nearest, from measuring each pair only once.

A block of rows is measured against the rows before it. Along the block's rows, that
gives each its nearest earlier rows. Down its columns, it offers each earlier row some
later ones. Ties go to the lower number, so the order of the blocks does not matter.
"""

import threading

import numpy as np

from lowdim._input.table import Table
from lowdim._kernels.distances import pairwise
from lowdim._numerics.norms import smallest
from lowdim._runtime.threads import each, spans
from lowdim._runtime.types import Floats, Ints
from lowdim._spaces.space import Space

# The lists of this many rows share a lock.
STRIPE = 4096


def suits_halves(space: Space) -> bool:
    """A dense norm has quicker searches, which rule most pairs out."""
    return space.has_formula and space.normed is None


def nearest_by_halves(space: Space, k: int, stage: str) -> tuple[Floats, Ints]:
    """From each of the space's rows to the k nearest others, on all workers."""
    m = len(space)
    # Each row's nearest earlier rows, and then its nearest later ones.
    distances, others = np.full((m, 2 * k), np.inf), np.zeros((m, 2 * k), np.int32)
    limits = np.full(m, np.inf)
    locks = [threading.Lock() for _ in range(0, m, STRIPE)]

    def measure(own: slice) -> None:
        block = space.lower_distances(own)
        block[:, own][~np.tri(len(block), k=-1, dtype=bool)] = np.inf
        count = min(k, own.stop)
        distances[own, :count], others[own, :count] = smallest(block, count)
        for start, lock in zip(range(0, own.stop, STRIPE), locks, strict=False):
            stripe = start, min(start + STRIPE, own.stop)
            with lock:
                pairwise.offer_columns(
                    block, own.start, *stripe, k, distances, others, limits
                )

    blocks = spans(m, space.cost / 2, space.least_block)
    measure(blocks[0])  # Fills the caches once.
    each(measure, blocks[1:], stage)
    nearest, at = Table(distances).map(lambda rows: smallest(rows, k), cost=20 * k)
    return nearest, np.take_along_axis(others, at, axis=1)

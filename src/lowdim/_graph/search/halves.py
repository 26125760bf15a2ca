"""Every row's true nearest, from measuring each pair only once.

A block of rows is measured against the rows before it. Along the block's rows, that
gives each its nearest earlier rows. Down its columns, it offers each earlier row some
later ones. A tie is settled by its two rows, whatever the order of the blocks.
"""

import threading

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import Keys
from lowdim._data.spaces.space import Space
from lowdim._graph.search.exact import suits_postings
from lowdim._graph.ties import nearest_of, tie_keys
from lowdim._kernels.distances import pairwise

# The lists of this many rows share a lock.
STRIPE = 4096

# A column's list is kept sorted as it fills, which for longer ones costs more than
# measuring the pairs twice.
MOST_NEIGHBORS = 128


def suits_halves(space: Space, k: int) -> bool:
    """Norms have quicker searches, which keep few of their distances."""
    has_quicker = space.normed is not None or suits_postings(space)
    return space.has_formula and not has_quicker and 0 < k <= MOST_NEIGHBORS


def nearest_by_halves(space: Space, k: int, stage: str) -> tuple[Floats, Ints]:
    """From each of the space's rows to the k nearest others, on all workers."""
    m, keys = len(space), tie_keys(space)
    # Each row's nearest earlier rows, and then its nearest later ones.
    distances, others = np.full((m, 2 * k), np.inf), np.zeros((m, 2 * k), np.int32)
    limits = np.full(m, np.inf)
    locks = [threading.Lock() for _ in range(0, m, STRIPE)]

    def keys_of(own: slice) -> Keys:
        return space.keys[own]

    def merge(own: slice) -> tuple[Floats, Ints]:
        return nearest_of(space, distances[own], k, keys_of(own), others[own])

    def measure(own: slice) -> None:
        block = space.lower_distances(own)
        block[:, own][~np.tri(len(block), k=-1, dtype=bool)] = np.inf
        count = min(k, own.stop)
        found = nearest_of(space, block, count, keys_of(own))
        distances[own, :count], others[own, :count] = found
        for start, lock in zip(range(0, own.stop, STRIPE), locks, strict=False):
            stripe = start, min(start + STRIPE, own.stop)
            with lock:
                pairwise.offer_columns(
                    block, own.start, *stripe, k, keys, distances, others, limits
                )

    blocks = spans(m, space.cost / 2, space.least_block)
    measure(blocks[0])  # Fills the caches once.
    each(measure, blocks[1:], stage)
    lengths, nearest = zip(*each(merge, spans(m, 20 * k)), strict=True)
    return np.concatenate(lengths), np.concatenate(nearest, dtype=np.int32)

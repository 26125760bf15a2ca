"""Which rows a model learns from, if it must pass over them many times."""

import numpy as np

from lowdim._input.table import Table
from lowdim._runtime.types import Ints

MOST_ROWS = 100_000
MOST_ENTRIES = 2**25
# However wide the rows are.
FEWEST_ROWS = 5000

# Rows are nearly all equal if, of this many, at most one in 100 differs from the rest.
N_CHECKED = 300


def training_size(table: Table) -> int:
    return min(table.n, MOST_ROWS, max(MOST_ENTRIES // table.d, FEWEST_ROWS))


def training_rows(table: Table, size: int, rng: np.random.Generator) -> Ints:
    """Random dense rows. If nearly all are equal, the others get up to half the room.

    Those are all that there is to learn, and a random sample may hold none of them.
    """
    drawn = table.sample(size, rng)
    if not table.in_memory:
        return drawn
    some = table.take(drawn[:: max(1, size // N_CHECKED)])
    usual = np.median(some, axis=0)
    if np.mean((some != usual).any(axis=1)) > 0.01:
        return drawn
    is_odd = table.map(lambda rows: (rows != usual).any(axis=1), cost=2 * table.d)
    odd = rng.permutation(np.flatnonzero(is_odd))[: size // 2]
    rest = rng.permutation(np.setdiff1d(drawn, odd))[: len(drawn) - len(odd)]
    return np.union1d(odd, rest)

"""Finding rows with missing values that have no column in common, and so no distance.

Only rows that know few columns can be such a pair, so only those are compared.
"""

from typing import NamedTuple

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.threads import spans
from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.table import Table
from lowdim._kernels.distances import pairwise

# Of the rows that know the fewest columns, this many are compared.
MOST_SUSPECTS = 10_000


class Suspects(NamedTuple):
    """Rows that know few columns, one for each pattern, and the columns they know."""

    rows: Ints
    known: Bools

    def disjoint_from(self, known: Bools) -> tuple[int, int] | None:
        """One of these patterns, by position, and a suspect that it does not meet."""
        room = known.shape[1] - self.known.sum(axis=1).min(initial=known.shape[1] + 1)
        doubtful = np.flatnonzero(known.sum(axis=1) <= room)
        for some in spans(len(doubtful), self.known.size / 40, 96):
            a, b = (
                x.astype(np.float32, "C") for x in (known[doubtful[some]], self.known)
            )
            shared = norms.between(a, b, pairwise.PRODUCTS)
            if not shared.all():
                i, j = np.unravel_index(shared.argmin(), shared.shape)
                return int(doubtful[some][i]), int(self.rows[j])
        return None


def known_cells(rows: Floats, counted: Bools) -> Bools:
    return ~np.isnan(rows if counted.all() else rows[:, counted])


def suspects_in(table: Table, counted: Bools) -> Suspects:
    """`counted` are the columns that have a weight."""
    counts = table.map(
        lambda rows: known_cells(rows, counted).sum(axis=1), cost=table.d
    )
    rows = np.sort(np.argsort(counts, kind="stable")[:MOST_SUSPECTS])
    known = known_cells(table.take(rows), counted)
    packed = np.ascontiguousarray(np.packbits(known, axis=1))
    _, firsts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
    firsts.sort()
    return Suspects(rows[firsts], known[firsts])


def first_disjoint_pair(table: Table, counted: Bools) -> tuple[int, int] | None:
    """The numbers of two rows that have no column in common, if any are found."""
    suspects = suspects_in(table, counted)
    pair = suspects.disjoint_from(suspects.known)
    return pair and (int(suspects.rows[pair[0]]), pair[1])

"""Horn's parallel analysis: how many axes stand above those of unrelated columns."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse

from lowdim._core.machine import require_memory
from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._data.table import Table
from lowdim._methods.linear.principal_axes import FIRST_AXES, principal_axes
from lowdim._methods.linear.weighted import Weighted

# An axis is kept if its eigenvalue ranks in the top twentieth among the shuffled tables
# and the real one.
ONE_IN = 20

# Eigenvalues vary less in a larger table, so it gets fewer rounds of 20 shuffles.
MOST_ROUNDS, SHUFFLED_CELLS = 10, 200_000


def axes_above_chance(
    table: Table,
    counts: Floats | None,
    *,
    center: bool,
    scale: bool,
    rng: np.random.Generator,
) -> int:
    """The leading axes that each exceed the 95th percentile of shuffled tables'."""
    cells = table.values.nnz if table.is_sparse else table.n * table.d
    require_memory(32 * cells, "Shuffling X", "Choose p on a sample of the rows.")
    # The weights stay with the rows' places in the table, and only the cells move. So
    # uneven weights raise the eigenvalues of the shuffled tables as they do the real.
    counted = np.arange(table.n) if counts is None else np.flatnonzero(counts)
    rows = table.take(counted)
    if not issparse(rows) and np.isnan(rows).any():
        rows = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)

    def eigenvalues(rows: Any, p: int) -> Floats:
        if counts is None:
            return principal_axes(Table(rows), p, center=center, scale=scale).variances
        weighted = Weighted(Table(rows), counts[counted] / counts.sum(), center=center)
        return weighted.axes(min(p, *rows.shape), scale=scale).variances

    rounds = int(np.clip(SHUFFLED_CELLS // max(cells, 1), 1, MOST_ROUNDS))
    p, shuffles = FIRST_AXES, ONE_IN * rounds - 1
    while True:
        chance = []
        for done in range(shuffles):
            chance.append(eigenvalues(_shuffled(rows, rng), p))
            tick("shuffling", done + 1, shuffles)
        above = eigenvalues(rows, p) > np.sort(chance, axis=0)[-rounds] * (1 + 1e-9)
        if not above.all() or len(above) < p:
            return max(1, int(np.cumprod(above).sum()))
        p *= 4


def _shuffled(rows: Any, rng: np.random.Generator) -> Any:
    """Each column in an order of its own."""
    if not issparse(rows):
        return rng.permuted(rows, axis=0)
    columns, n = rows.tocsc(), rows.shape[0]
    places = [rng.choice(n, count, replace=False) for count in np.diff(columns.indptr)]
    parts = columns.data, np.concatenate(places), columns.indptr
    return csc_array(parts, shape=rows.shape).tocsr()

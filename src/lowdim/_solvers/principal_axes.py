"""The principal axes of a table."""

from typing import NamedTuple

import numpy as np

from lowdim._core.table import Table
from lowdim._core.types import Floats
from lowdim._solvers.eigen import leading_eigenpairs, signs


class Axes(NamedTuple):
    """`components` are orthonormal rows, and `variances` have the divisor N − 1."""

    components: Floats
    variances: Floats
    total_variance: float
    mean: Floats


def principal_axes(table: Table, p: int) -> Axes:
    """The first min(p, N, d) axes. Variances beyond the rank are exactly 0."""
    rows = table.whole().astype(np.float64)
    mean = rows.mean(axis=0)
    rows -= mean
    p = min(p, *rows.shape)
    sums, components = leading_eigenpairs(lambda v: v @ rows.T @ rows, table.d, p)
    sums[sums <= 1e-14 * sums[0]] = 0
    return Axes(
        components * signs(components)[:, None],
        sums / (table.n - 1),
        float(np.vdot(rows, rows)) / (table.n - 1),
        mean,
    )

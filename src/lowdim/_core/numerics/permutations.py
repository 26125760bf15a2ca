"""The permutation test: how often shuffled rows do as well as the real ones."""

from collections.abc import Callable, Iterator

import numpy as np

from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats, Ints

# A shuffle that ties with the real rows must count, whatever its rounding.
TIE = 1e-10

# Takes b shuffles of k columns as a (k, b, n) array. Gives a row of figures for each.
Statistic = Callable[[Floats], Floats]


def p_values(
    statistic: Statistic,
    columns: Floats,
    permutations: int,
    rng: np.random.Generator,
    strata: Ints | None = None,
    *,
    least: int = 1,
) -> Floats:
    """One for each figure of the statistic, all of which are shares of a whole."""
    observed = statistic(np.ascontiguousarray(columns.T)[:, None])[0]
    as_high = np.ones(observed.shape)  # The real order is one of the permutations.
    for batch in shuffles(columns, permutations, rng, strata, least=least):
        as_high += np.sum(statistic(batch) >= observed - TIE, axis=0)
    return as_high / (permutations + 1)


def shuffles(
    columns: np.ndarray,
    count: int,
    rng: np.random.Generator,
    strata: Ints | None = None,
    *,
    least: int = 1,
) -> Iterator[Floats]:
    """Batches of at least `least` shuffles. A row stays within its stratum."""
    by_column, n = np.ascontiguousarray(columns.T), len(columns)
    in_strata = None if strata is None else np.argsort(strata, kind="stable")
    for batch in spans(count, 15 * n, least):
        orders = np.tile(np.arange(n), (batch.stop - batch.start, 1))
        rng.permuted(orders, axis=1, out=orders)
        if strata is not None:
            # A stable sort by stratum leaves each one's rows in their random order.
            regrouped = np.argsort(strata[orders], axis=1, kind="stable")
            orders[:, in_strata] = np.take_along_axis(orders, regrouped, axis=1)
        yield by_column.take(orders, axis=1)
        tick("permuting", batch.stop, count)

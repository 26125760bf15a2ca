"""The permutation test: how often shuffled rows do as well as the real ones."""

from collections.abc import Callable

import numpy as np

from lowdim._runtime.threads import spans, tick
from lowdim._runtime.types import Floats

# A shuffle that ties with the real rows must count, whatever its rounding.
TIE = 1e-10


def p_values(
    statistic: Callable[[Floats], Floats],
    places: Floats,
    permutations: int,
    rng: np.random.Generator,
) -> Floats:
    """One for each of a map's statistics, which lie between 0 and 1.

    `statistic` takes b maps as a (p, b, n) array, and gives a row of figures for each.
    """
    by_axis, n = np.ascontiguousarray(places.T), len(places)
    observed = statistic(by_axis[:, None])[0]
    as_high = np.ones(observed.shape)  # The real order is one of the permutations.
    for batch in spans(permutations, 15 * n):
        orders = np.tile(np.arange(n), (batch.stop - batch.start, 1))
        shuffled = by_axis.take(rng.permuted(orders, axis=1, out=orders), axis=1)
        as_high += np.sum(statistic(shuffled) >= observed - TIE, axis=0)
        tick("permuting", batch.stop, permutations)
    return as_high / (permutations + 1)

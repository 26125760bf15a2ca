"""Permutation tests: how often shuffled rows do as well as the real ones."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats, Ints

# A shuffle that ties with the real rows must count, whatever its rounding.
TIE = 1e-10

# Takes b orders of the n rows, as a (b, n) array, and gives a row of figures for each.
Statistic = Callable[[Ints], Floats]


class Exchange(NamedTuple):
    """Which of n rows may change places under the null hypothesis.

    Rows change places within their `blocks`. If there are `units`, those move whole,
    and `blocks` has an entry for each unit. The units of a block are of one size.
    """

    n: int
    blocks: Ints | None = None
    units: Ints | None = None

    @classmethod
    def for_variable(cls, values: Floats, strata: Ints | None, name: str) -> "Exchange":
        """Shuffles within strata, or of whole strata if only those can move it."""
        if (
            strata is None
            or not is_constant_within(values, strata)
            or not np.ptp(values)
        ):
            return cls(len(values), strata)
        units = np.unique(strata, return_inverse=True)[1]
        sizes = np.bincount(units)
        if not have_partners(sizes) or is_constant_within(values, sizes[units]):
            raise untestable(name)
        return cls(len(values), sizes, units)

    def orders(
        self, count: int, rng: np.random.Generator, least: int = 1
    ) -> Iterator[Ints]:
        """`count` random orders of the rows, in batches of at least `least`."""
        for batch in spans(count, 15 * self.n, least):
            orders = self._of_units(batch.stop - batch.start, rng)
            yield orders if self.units is None else _spelled_out(orders, self.units)
            tick("permuting", batch.stop, count)

    def _of_units(self, count: int, rng: np.random.Generator) -> Ints:
        size = self.n if self.blocks is None else len(self.blocks)
        orders = np.tile(np.arange(size), (count, 1))
        rng.permuted(orders, axis=1, out=orders)
        if self.blocks is not None:
            # A stable sort by block leaves each block's members in their random order.
            regrouped = np.argsort(self.blocks[orders], axis=1, kind="stable")
            by_block = np.argsort(self.blocks, kind="stable")
            orders[:, by_block] = np.take_along_axis(orders, regrouped, axis=1)
        return orders


def p_values(
    statistic: Statistic,
    exchange: Exchange,
    permutations: int,
    rng: np.random.Generator,
    least: int = 1,
) -> Floats:
    """One for each figure of the statistic. The figures must lie between 0 and 1."""
    observed = statistic(np.arange(exchange.n)[None])[0]
    as_high = np.ones(observed.shape)  # The real order is one of the permutations.
    for orders in exchange.orders(permutations, rng, least):
        as_high += np.sum(statistic(orders) >= observed - TIE, axis=0)
    return as_high / (permutations + 1)


def is_constant_within(values: np.ndarray, blocks: Ints) -> bool:
    last = np.empty(int(blocks.max()) + 1, values.dtype)
    last[blocks] = values
    return np.array_equal(last[blocks], values)


def have_partners(sizes: Ints) -> bool:
    """Whether most strata have another of their size, to change places with.

    The mean of a smaller stratum is noisier, so strata of different sizes are not
    exchangeable (Anderson and ter Braak, 2003).
    """
    return bool(np.mean(np.bincount(sizes)[sizes] > 1) > 0.5)


def untestable(name: str) -> ValueError:
    return ValueError(
        f"{name} cannot be tested with these strata. It does not vary within them, so "
        "whole strata must be shuffled, and too few of one size differ in it. If it "
        "only names the strata, leave it out. Otherwise, average the rows of each "
        "stratum and test those."
    )


def _spelled_out(orders: Ints, units: Ints) -> Ints:
    """From orders of the units to orders of their rows."""
    members, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    starts = sizes.cumsum() - sizes
    ranks = np.argsort(members) - starts[units]
    return members[starts[orders][:, units] + ranks]

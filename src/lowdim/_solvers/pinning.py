"""Stochastic descent by the pinned rule, for Sammon, metric MDS and CCA."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from lowdim._core.threads import each, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels import pinning
from lowdim._solvers.pairs import Pairs

# Fewer rows than this take less time on one thread than it takes to share them out.
LEAST_SHARED = 2000
N_BLOCKS = 8
ALIGNMENT = 16


class Steps(NamedTuple):
    """Which point was pinned at each step, how hard, how far, and where it stood."""

    pivots: Ints
    rates: Floats
    reaches: Floats
    pins: Floats

    def part(self, steps: slice) -> "Steps":
        return Steps(
            self.pivots[steps], self.rates[steps], self.reaches[steps], self.pins[steps]
        )


def geometric(start: float, end: float, n: int) -> Floats:
    return start * np.exp(np.arange(n) * (np.log(end / start) / max(n - 1, 1)))


def pin(
    pairs: Pairs,
    start: Floats,
    rng: np.random.Generator,
    epochs: int,
    rates: tuple[float, float],
    reaches: tuple[float, float] = (1.0, 1.0),
) -> tuple[Floats, Steps]:
    """Pin every point once an epoch, with both schedules falling geometrically.

    The rows must be in random order, because pivots are drawn from one block of
    neighbouring rows at a time. A block's own points go first, which fixes its pins,
    and then all other points replay those steps on all workers.
    """
    m, dtype = len(pairs), pairs.delta.dtype
    Y, blocks = pairs.by_axis(start), _cut(0, m, 1 if m < LEAST_SHARED else N_BLOCKS)
    turns = [blocks[at] for _ in range(epochs) for at in rng.permutation(len(blocks))]
    steps = Steps(
        np.concatenate(
            [first + rng.permutation(last - first) for first, last in turns]
        ),
        geometric(*rates, epochs * m).astype(dtype),
        geometric(*reaches, epochs * m).astype(dtype),
        np.empty((epochs * m, len(Y)), dtype),
    )
    done = 0
    for first, last in turns:
        turn = steps.part(slice(done, done + last - first))
        given = (pairs.delta, pairs.weights, pairs.weighting, *turn, Y)
        pinning.record(*given, first, last)
        if len(blocks) > 1:
            each(functools.partial(_replay, given), _others(first, last, m))
        done += last - first
        tick("pinning", done, epochs * m)
    return Y.T.astype(np.float64), steps


def _replay(given: tuple[object, ...], ranges: list[tuple[int, int]]) -> None:
    for first, last in ranges:
        pinning.replay(*given, first, last)  # type: ignore[arg-type, call-arg]


def _others(first: int, last: int, m: int) -> list[list[tuple[int, int]]]:
    """The points outside first…last, in equal shares of one or two ranges each."""
    width = last - first
    shares = []
    for low, high in _cut(0, m - width, 2 * (1 + m // 6000)):
        sides = ((low, min(high, first)), (max(low, first) + width, high + width))
        shares.append([(a, b) for a, b in sides if a < b])
    return shares


def _cut(first: int, last: int, count: int) -> list[tuple[int, int]]:
    size = -(-(last - first) // (count * ALIGNMENT)) * ALIGNMENT
    return list(itertools.pairwise([*range(first, last, size), last]))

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
LEAST_SHARED = 2400
ALIGNMENT = 64


class Steps(NamedTuple):
    """Which point was pinned at each step, how hard, and where it stood."""

    pivots: Ints
    rates: Floats
    pins: Floats


def geometric(start: float, end: float, n: int) -> Floats:
    return start * np.exp(np.arange(n) * (np.log(end / start) / max(n - 1, 1)))


def pin(
    pairs: Pairs,
    start: Floats,
    rng: np.random.Generator,
    epochs: int,
    rates: tuple[float, float],
    reaches: tuple[float, float] | None = None,
) -> tuple[Floats, Steps]:
    """Pin every point once an epoch, with both schedules falling geometrically.

    The rows must be in random order, because each turn draws its pivots from one block
    of neighbouring rows. That block goes first, which fixes the pins, and then all
    others replay its steps, on all workers.
    """
    m, dtype = len(pairs), pairs.delta.dtype
    Y, blocks = pairs.by_axis(start), _blocks(m)
    turns = blocks * epochs
    steps = Steps(
        np.concatenate([low + rng.permutation(high - low) for low, high in turns]),
        geometric(*rates, epochs * m).astype(dtype),
        np.empty((epochs * m, len(Y)), dtype),
    )
    reach = None if reaches is None else geometric(*reaches, epochs * m).astype(dtype)
    ends = [0, *itertools.accumulate(high - low for low, high in turns)]

    def move(turn: int, block: tuple[int, int]) -> None:
        own = slice(ends[turn], ends[turn + 1])
        (pinning.record if block == turns[turn] else pinning.replay)(
            pairs.delta,
            pairs.weights,
            pairs.weighting,
            steps.pivots[own],
            steps.rates[own],
            None if reach is None else reach[own],
            steps.pins[own],
            Y,
            *block,
        )

    def follow(turn: int, block: tuple[int, int]) -> None:
        if block != turns[turn]:
            move(turn, block)
        # The next turn's block goes straight on, so that no worker waits for its pins.
        if turn + 1 < len(turns) and block == turns[turn + 1]:
            move(turn + 1, block)

    move(0, turns[0])
    for turn in range(len(turns)):
        at = turn % len(blocks)
        each(functools.partial(follow, turn), blocks[at + 1 :] + blocks[:at] or blocks)
        tick("pinning", ends[turn + 1], epochs * m)
    return Y.T.astype(np.float64), steps


def _blocks(m: int) -> list[tuple[int, int]]:
    count = 1 if m < LEAST_SHARED else 2 * max(2, m // 2000)
    size = -(-m // (count * ALIGNMENT)) * ALIGNMENT
    return list(itertools.pairwise([*range(0, m, size), m]))

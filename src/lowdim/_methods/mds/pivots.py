"""Stochastic descent around one pivot at a time, for Sammon, metric MDS and CCA."""

import functools
import itertools
from typing import NamedTuple, TypeAlias

import numpy as np

from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints
from lowdim._kernels.mds import pivoting
from lowdim._methods.mds.pairs import Pairs

# With fewer rows than this, threads would cost more than they save.
LEAST_SHARED = 2400
ALIGNMENT = 64

Block: TypeAlias = tuple[int, int]


class Steps(NamedTuple):
    """Each step's pivot and rate, and where on the map the pivot stood."""

    pivots: Ints
    rates: Floats
    stands: Floats


class _Turn(NamedTuple):
    """Some steps in a row, whose pivots all lie in one block."""

    block: Block
    steps: slice


def geometric(start: float, end: float, n: int) -> Floats:
    return start * np.exp(np.arange(n) * (np.log(end / start) / max(n - 1, 1)))


def descend_by_pivots(
    pairs: Pairs,
    start: Floats,
    rng: np.random.Generator,
    epochs: int,
    rates: tuple[float, float],
    reaches: tuple[float, float] | None = None,
    strengths: Floats | None = None,
) -> tuple[Floats, Steps]:
    """Take every point as the pivot once an epoch, as rates and reaches shrink.

    To share out the work, each turn draws its pivots from one block of consecutive
    rows, which must therefore be in random order. That block moves first, which fixes
    where its pivots stand, and then all other blocks replay its steps in parallel.
    `strengths` scale each pivot's rate.
    """
    m, dtype = len(pairs), pairs.delta.dtype
    Y, blocks, n_steps = pairs.by_axis(start), _blocks(m), epochs * m
    by_epoch = (np.tile(np.arange(*block), (epochs, 1)) for block in blocks)
    steps = Steps(
        np.hstack([rng.permuted(rows, axis=1) for rows in by_epoch]).ravel(),
        geometric(*rates, n_steps).astype(dtype),
        np.empty((n_steps, len(Y)), dtype),
    )
    if strengths is not None:
        steps.rates[:] *= strengths[steps.pivots]
    reach = None if reaches is None else geometric(*reaches, n_steps).astype(dtype)
    turns = _turns(blocks, epochs, len(Y))

    def move(turn: _Turn, block: Block) -> None:
        own = turn.steps
        schedule = steps.rates[own], None if reach is None else reach[own]
        given = pairs.delta, pairs.weights, pairs.weighting, steps.pivots[own]
        kernel = pivoting.record if block == turn.block else pivoting.replay
        kernel(*given, *schedule, steps.stands[own], Y, *block)

    def follow(turn: _Turn, following: _Turn | None, block: Block) -> None:
        if block != turn.block:
            move(turn, block)
        # The next turn's block goes straight on, so that no worker waits for its steps.
        if following and block == following.block:
            move(following, block)

    move(turns[0], turns[0].block)
    for turn, following in itertools.zip_longest(turns, turns[1:]):
        at = blocks.index(turn.block)
        others = blocks[at + 1 :] + blocks[:at]
        each(functools.partial(follow, turn, following), others or blocks)
        tick("descent", turn.steps.stop, n_steps)
    return Y.T.astype(np.float64), steps


def _turns(blocks: list[Block], epochs: int, p: int) -> list[_Turn]:
    m = blocks[-1][1]
    if len(blocks) == 1:  # With no other block to wait for, a turn may span epochs.
        return [_Turn(blocks[0], steps) for steps in spans(epochs * m, m * p / 8)]
    return [
        _Turn((low, high), slice(done + low, done + high))
        for done in range(0, epochs * m, m)
        for low, high in blocks
    ]


def _blocks(m: int) -> list[Block]:
    count = 1 if m < LEAST_SHARED else 2 * max(2, m // 2000)
    size = -(-m // (count * ALIGNMENT)) * ALIGNMENT
    return list(itertools.pairwise([*range(0, m, size), m]))

"""The online rules, in which rows pull on the prototypes one at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats
from lowdim._graph.kmeans.centres import Centres
from lowdim._kernels.search import competition

# How many rows a schedule presents, for each prototype.
ROWS_A_PROTOTYPE = 100


class Schedule(NamedTuple):
    """A geometric decay. With `linger` above 1, it spends longer near the end."""

    first: float
    last: float
    linger: float = 1.0

    def at(self, time: Floats) -> Floats:
        """The values at these times, which run from 0 to 1."""
        ratio = self.first / self.last if self.last else 1.0
        return self.last * ratio ** ((1 - time) ** self.linger)


def competitive_learning(
    centres: Centres, start: Floats, rng: np.random.Generator
) -> Floats:
    """Each row pulls its winner alone."""
    return _by_rank(centres, start, Schedule(0, 0), rng)


def neural_gas(centres: Centres, start: Floats, rng: np.random.Generator) -> Floats:
    """Each row pulls every prototype, by less the more prototypes are nearer."""
    return _by_rank(centres, start, Schedule(len(start) / 2, 0.01), rng)


def _by_rank(
    centres: Centres, start: Floats, widths: Schedule, rng: np.random.Generator
) -> Floats:
    ranks = np.empty((2, len(start)), np.intp)
    schedules, steps = (Schedule(0.5, 0.005), widths), ROWS_A_PROTOTYPE * len(start)
    return present_rows(
        centres, start, competition.by_rank, ranks, schedules, steps, rng
    )


def present_rows(
    centres: Centres,
    start: Floats,
    kernel: Callable[..., None],
    last_argument: object,
    schedules: tuple[Schedule, Schedule],
    steps: int,
    rng: np.random.Generator,
) -> Floats:
    """Present rows in shuffled passes, under schedules of the rate and the width."""
    m, d = start.shape
    panels = norms.pack(centres.standardized(start))
    scratch = np.empty(len(panels) * panels.shape[2], start.dtype)
    n = len(centres.points)
    passes = max(1, 4096 // n)  # Several at once, so that a small table is no slower.
    for done in range(0, steps, passes * n):
        order = rng.permuted(np.tile(np.arange(n), (passes, 1)), axis=1).ravel()
        for some in spans(min(len(order), steps - done), 100 + m * (1 + d / 10)):
            time = np.arange(done + some.start, done + some.stop) / max(1, steps - 1)
            rates, widths = (schedule.at(time) for schedule in schedules)
            rows = centres.standardized(centres.points[order[some]])
            norm = centres.means.norm
            kernel(rows, panels, m, norm, rates, widths, scratch, last_argument)
            tick("presenting rows", done + some.stop, steps)
    return centres.restored(np.ascontiguousarray(panels.mT).reshape(-1, d)[:m])

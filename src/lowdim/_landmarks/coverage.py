"""A sample that leaves out no group of rows, however small, that lies far away.

The sample is random, and a few of its rows serve as probes. Rows that lie much farther
from the probes than others do are strays. They are a stratum of their own, sampled
more densely, and each sampled row's mass says how many it stands for. So sums over
the sample, weighed by mass, stay unbiased. Most data has no strays, and keeps the
plain random sample. If the distinct rows are few enough, they are the sample.
"""

from typing import Any, NamedTuple

import numpy as np

from lowdim._geodesic.graph_space import GraphSpace
from lowdim._geodesic.paths import Arcs
from lowdim._geodesic.source import Source
from lowdim._input.table import Table
from lowdim._landmarks.sampling import EXACT_ROWS, random_rows
from lowdim._runtime.threads import each
from lowdim._runtime.types import Bools, Floats, Ints
from lowdim._spaces.metrics import straight
from lowdim._spaces.space import Space

# Rows are nearly all equal if, of this many, at most one in 100 differs from the rest.
N_COMPARED = 300

N_PROBES = 128
LEARNING = ("seuclidean", "mahalanobis")

# A stray's gap passes the 90th percentile by this many times that one's lead on the
# median.
STRAY = 5.0

# Strays get at least this share of the sample, if there are as many of them.
STRAY_SHARE = 1 / 16

# Up to this many strays are outliers if their gaps are this many times any other.
MOST_OUTLIERS = 5
OUTLYING = 8.0


class Sample(NamedTuple):
    """Row numbers. Their `masses` have a mean of 1, or are None if all alike.

    `strays` marks those, if the other rows have a spread by which to judge the data.
    If every row equals one of the sample, `position` says which.
    """

    rows: Ints
    masses: Floats | None = None
    strays: Bools | None = None
    position: Ints | None = None

    def in_order(self, order: Ints) -> "Sample":
        masses = None if self.masses is None else self.masses[order]
        strays = None if self.strays is None else self.strays[order]
        position = None if self.position is None else np.argsort(order)[self.position]
        return Sample(self.rows[order], masses, strays, position)


def covering_sample(
    source: Source, m: int, rng: np.random.Generator, *, outliers: bool = True
) -> Sample:
    """m rows under the source's straight metric, or all if there are no more.

    Without `outliers`, a few lone rows that dwarf all other gaps are never taken.
    """
    table = source.table
    drawn = random_rows(table.n, m, rng)
    if table.n <= max(m, EXACT_ROWS) or not table.in_memory:
        return Sample(drawn)
    if straight(source.metric) in LEARNING and not _has_spread(table.take(drawn)):
        source = Source(table, "euclidean")  # Equal rows teach a metric no scales.
    space = source.straight_space(drawn)
    # Each row that was drawn only once speaks for others that were not drawn at all.
    n_single = np.count_nonzero(np.bincount(space.twins()) == 1)
    if n_single * table.n / m <= m:
        twins = source.straight_space(np.arange(table.n)).twins()
        if sample := distinct_sample(twins, m):
            return sample
    return with_strays(drawn, _gaps(table, space), rng, outliers=outliers)


def varied_sample(
    source: Source, m: int, least: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """m random rows, and a covering sample to add if under `least` of them differ."""
    drawn = random_rows(source.table.n, m, rng)
    if (
        m < source.table.n
        and len(np.unique(source.straight_space(drawn).twins())) < least
    ):
        return drawn, covering_sample(source, m, rng).rows
    return drawn, drawn[:0]


def _has_spread(rows: Any) -> bool:
    return bool(abs(rows - rows[np.zeros(rows.shape[0], int)]).max() > 0)


def distinct_sample(labels: Ints, m: int) -> Sample | None:
    """The first row with each label, if there are at least 2 and at most m."""
    _, firsts, position, counts = np.unique(labels, True, True, True)
    if not 2 <= len(firsts) <= m:
        return None
    sample = Sample(firsts, counts / counts.mean(), position=position)
    return sample.in_order(np.argsort(firsts))


def _gaps(table: Table, drawn: Space) -> Floats:
    """From each row to the nearest probe in each of two halves, whichever is farther.

    So a stray that happens to be a probe is not hidden by itself.
    """
    count = min(N_PROBES, len(drawn)) // 2 * 2
    probes = drawn.subset(np.arange(count) * len(drawn) // count).detached()

    def measure(rows: Any) -> Floats:
        distances = probes.distances_transposed(rows, np.float64)
        gaps = np.maximum(distances[::2].min(axis=0), distances[1::2].min(axis=0))
        return np.maximum(gaps, 0)  # A missing distance is negative.

    return table.map(
        measure, cost=2 * probes.cost, least=probes.least_block, stage="landmarks"
    )


def gaps_along(space: GraphSpace, vertices: Ints) -> Floats:
    """As for a straight metric, from each vertex, with all of `vertices` as probes."""
    arcs, halves = Arcs.of(space.graph), [vertices[::2], vertices[1::2]]
    return np.maximum(*each(lambda half: arcs.from_nearest(half)[0], halves))


def with_strays(
    drawn: Ints, gaps: Floats, rng: np.random.Generator, *, outliers: bool = True
) -> Sample:
    """Replace some of the rows that were drawn at random, to make room for strays."""
    median, high = np.quantile(gaps, [0.5, 0.9], method="lower")
    is_stray = gaps > 1.01 * high + STRAY * (high - median)
    strays, ordinary = np.flatnonzero(is_stray), drawn[~is_stray[drawn]]
    m, n_ordinary = len(drawn), len(gaps) - len(strays)
    if len(strays) == 0 or len(ordinary) <= m // 2:
        return Sample(drawn)
    if not outliers:
        strays = np.setdiff1d(strays, _outliers(gaps))
    room = max(int(STRAY_SHARE * m), m - len(ordinary), m > 2)
    taken, masses = _by_priority(gaps[strays], room, rng)

    spare = rng.choice(np.flatnonzero(~is_stray), min(m, n_ordinary), replace=False)
    spare = spare[~np.isin(spare, ordinary)]
    ordinary = np.concatenate([rng.permutation(ordinary), spare])[: m - len(taken)]
    rows = np.concatenate([strays[taken], ordinary])
    masses = np.append(masses, np.full(len(ordinary), n_ordinary / len(ordinary)))
    order = np.argsort(rows)
    if len(taken) == 0:
        return Sample(rows[order])
    marks = order < len(taken) if high > 0 else None
    return Sample(rows[order], masses[order] / masses.mean(), marks)


def _outliers(gaps: Floats) -> Ints:
    largest = np.argpartition(-gaps, MOST_OUTLIERS)[: MOST_OUTLIERS + 1]
    largest = largest[np.argsort(-gaps[largest], kind="stable")]
    upper, lower = gaps[largest[:-1]], gaps[largest[1:]]
    leaps = np.flatnonzero((upper > OUTLYING * lower) & (lower > 0))
    return largest[: leaps.max(initial=-1) + 1]


def _by_priority(
    gaps: Floats, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Which strays to take, and how many each stands for, by priority sampling.

    Each half octave of gaps has the same claim, so that a long tail cannot crowd out
    a small group that lies beyond it or within it.
    """
    if len(gaps) <= count:
        return np.arange(len(gaps)), np.ones(len(gaps))
    shells = np.floor(2 * np.log2(gaps))
    _, shell_of, sizes = np.unique(shells, return_inverse=True, return_counts=True)
    claims = 1 / sizes[shell_of]
    priorities = claims / (1 - rng.random(len(gaps)))
    order = np.argsort(-priorities, kind="stable")
    taken = order[:count]
    return taken, np.maximum(1, priorities[order[count]] / claims[taken])


def training_rows(table: Table, size: int, rng: np.random.Generator) -> Ints:
    """Random dense rows. If nearly all are equal, the others get up to half the room.

    Those are all that there is to learn, and a random sample may hold none of them.
    """
    drawn = random_rows(table.n, size, rng)
    if not table.in_memory:
        return drawn
    some = table.take(drawn[:: max(1, size // N_COMPARED)])
    usual = np.median(some, axis=0)
    if np.mean((some != usual).any(axis=1)) > 0.01:
        return drawn
    is_odd = table.map(lambda rows: (rows != usual).any(axis=1), cost=2 * table.d)
    odd = rng.permutation(np.flatnonzero(is_odd))[: size // 2]
    rest = rng.permutation(np.setdiff1d(drawn, odd))[: len(drawn) - len(odd)]
    return np.union1d(odd, rest)

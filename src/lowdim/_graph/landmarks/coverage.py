"""A sample that leaves out no group of rows, however small, that lies far away.

This is stratified sampling. A few rows of a random sample serve as probes, and the rows
that lie much farther from the probes than others do are a stratum of their own. These
far rows are sampled more densely, and each sampled row's mass says how many it stands
for, so that sums weighed by mass stay unbiased. Most data has no far rows, and keeps
the random sample. If the distinct rows are few enough, they are the sample.
"""

from typing import Any, NamedTuple

import numpy as np

from lowdim._core.threads import each
from lowdim._core.types import Bools, Floats, Ints
from lowdim._data.source import Source
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.landmarks.sampling import EXACT_ROWS, random_rows
from lowdim._graph.outliers import far_limit, lone_outliers
from lowdim._graph.paths import Arcs

# So many rows are compared to tell whether over 99% of a table is one repeated row.
N_COMPARED = 300

# Every row is measured against this many of the sample. More find no more far rows.
N_PROBES = 128

# The share of the sample that is reserved for far rows.
FAR_SHARE = 1 / 16


class Sample(NamedTuple):
    """Row numbers. Their `masses` have a mean of 1, or are None if all alike.

    `far` marks the far rows, unless all the others are equal.
    If every row equals one of the sample, `position` says which.
    """

    rows: Ints
    masses: Floats | None = None
    far: Bools | None = None
    position: Ints | None = None

    def in_order(self, order: Ints) -> "Sample":
        masses = None if self.masses is None else self.masses[order]
        far = None if self.far is None else self.far[order]
        position = None if self.position is None else np.argsort(order)[self.position]
        return Sample(self.rows[order], masses, far, position)


def covering_sample(
    source: Source, m: int, rng: np.random.Generator, *, outliers: bool = True
) -> Sample:
    """m rows under the source's straight metric, or all if there are no more.

    Without `outliers`, a few lone rows that dwarf all other distances are never taken.
    """
    table = source.table
    drawn = random_rows(table.n, m, rng)
    if table.n <= max(m, EXACT_ROWS) or not table.in_memory:
        return Sample(drawn)
    if source.learns_scales and not _has_spread(table.take(drawn)):
        source = Source(table, "euclidean")  # Equal rows have no spread to scale by.
    space = source.straight_space(drawn)
    # Good-Turing: the singletons estimate how many distinct rows the sample missed.
    n_single = np.count_nonzero(np.bincount(space.twins()) == 1)
    if n_single * table.n / m <= m:
        twins = source.straight_space(np.arange(table.n)).twins()
        if sample := distinct_sample(twins, m):
            return sample
    return with_far_rows(drawn, _from_probes(table, space), rng, outliers=outliers)


def varied_sample(
    source: Source, m: int, least: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """m random rows, and a covering sample to add if under `least` of them differ."""
    drawn = random_rows(source.table.n, m, rng)
    if (
        m < source.table.n
        and not source.is_graph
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


def _from_probes(table: Table, drawn: Space) -> Floats:
    """From each row to the nearest probe in each of two halves, whichever is farther.

    With one set of probes, a far row that is itself a probe would get 0.
    """
    count = min(N_PROBES, len(drawn)) // 2 * 2
    probes = drawn.subset(np.arange(count) * len(drawn) // count).detached()

    def measure(rows: Any) -> Floats:
        to_probes = probes.distances_transposed(rows, np.float64)
        farther = np.maximum(to_probes[::2].min(axis=0), to_probes[1::2].min(axis=0))
        return np.maximum(farther, 0)  # A missing distance is negative.

    return table.map(
        measure, cost=2 * probes.cost, least=probes.least_block, stage="landmarks"
    )


def sample_along(
    whole: GraphSpace,
    vertices: Ints,
    m: int,
    rng: np.random.Generator,
    *,
    outliers: bool = True,
) -> Sample:
    """As `covering_sample`, of positions in `vertices`, by the paths between them."""
    drawn = random_rows(len(vertices), m, rng)
    if whole.index is None:
        return Sample(drawn)
    if sample := distinct_sample(vertices, m):
        return sample
    arcs, probes = Arcs.of(whole.graph), vertices[drawn]
    halves = each(lambda half: arcs.from_nearest(half)[0], [probes[::2], probes[1::2]])
    return with_far_rows(drawn, np.maximum(*halves)[vertices], rng, outliers=outliers)


def with_far_rows(
    drawn: Ints, distances: Floats, rng: np.random.Generator, *, outliers: bool = True
) -> Sample:
    """Replace some of the rows that were drawn at random, to make room for far ones."""
    limit = far_limit(distances)
    is_far = distances > limit
    far, ordinary = np.flatnonzero(is_far), drawn[~is_far[drawn]]
    m, n_ordinary = len(drawn), len(distances) - len(far)
    if len(far) == 0 or len(ordinary) <= m // 2:
        return Sample(drawn)
    if not outliers:
        # If all other rows are equal, the outliers are all that there is to map.
        lone = lone_outliers(distances)
        if np.count_nonzero(distances) > len(lone):
            far = np.setdiff1d(far, lone)
    room = max(int(FAR_SHARE * m), m - len(ordinary), m > 2)
    taken, masses = _by_priority(distances[far], room, rng)

    spare = rng.choice(np.flatnonzero(~is_far), min(m, n_ordinary), replace=False)
    spare = spare[~np.isin(spare, ordinary)]
    ordinary = np.concatenate([rng.permutation(ordinary), spare])[: m - len(taken)]
    rows = np.concatenate([far[taken], ordinary])
    masses = np.append(masses, np.full(len(ordinary), n_ordinary / len(ordinary)))
    order = np.argsort(rows)
    if len(taken) == 0:
        return Sample(rows[order])
    marks = order < len(taken) if limit > 0 else None
    return Sample(rows[order], masses[order] / masses.mean(), marks)


def _by_priority(
    distances: Floats, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Which far rows to take, and how many each stands for, by priority sampling.

    The rows are put in shells by distance, each √2 times as far out as the last. All
    shells get equal weight, so that a long tail cannot crowd out a small group.
    """
    if len(distances) <= count:
        return np.arange(len(distances)), np.ones(len(distances))
    shells = np.floor(2 * np.log2(distances))
    _, shell_of, sizes = np.unique(shells, return_inverse=True, return_counts=True)
    claims = 1 / sizes[shell_of]
    priorities = claims / (1 - rng.random(len(distances)))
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

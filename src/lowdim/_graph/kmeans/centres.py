"""What the centre of a cell is, under each kind of metric.

Seeding and the online rules need coordinates in which rows can be averaged. Each
kind of metric supplies those. Its own `step` then finishes the fit, so that the
prototypes lower that metric's own error.
"""

import functools
import operator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics import norms
from lowdim._core.types import Floats, Ints, Precision
from lowdim._data.source import Source
from lowdim._data.spaces.formulas import Norm
from lowdim._data.spaces.metrics import formula_of, straight
from lowdim._data.spaces.mixed_space import MixedSpace
from lowdim._data.spaces.rows import fit_space
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.sparse_space import SparseSpace, sparse_space
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._graph.kmeans.means import Means, Neighbourhood, Step, refills
from lowdim._graph.kmeans.medians import Medians
from lowdim._graph.kmeans.sparse_centres import SparsePoints, median_step, sparse_means
from lowdim._graph.kmeans.voronoi import search_norm
from lowdim._graph.kmeans.winners import Winners
from lowdim._graph.landmarks.coverage import varied_sample
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._graph.landmarks.scaling import landmark_scaling
from lowdim._graph.linking import space_of
from lowdim._graph.search.exact import exact_search
from lowdim._kernels.distances import pairwise

# The sample on which k-means is seeded.
SEED_ROWS = 4096
# The sample from which medians or a whitening are estimated.
STATISTIC_ROWS = 65_536
# The sample that forms the graph of a curvilinear metric.
GRAPH_ROWS = 10_000
# The candidates for medoids. They are fewer under a callable metric, which is slow.
MEDOID_ROWS, CALLABLE_MEDOID_ROWS = 4096, 1024

# Medoids are only seeded in coordinates, so a rough classical scaling is enough.
N_LANDMARKS, N_AXES = 100, 16


def centres_for(
    source: Source,
    m: int,
    rng: np.random.Generator,
    missing: bool = False,
    least_sample: int = 0,
) -> "Centres":
    """The rule for m prototypes. `missing` admits NaN, under a plain norm."""
    formula = formula_of(straight(source.metric)).averaged
    if source.paths or formula is None:
        return Medoids(source, m, rng)
    squared = search_norm(formula) == pairwise.EUCLIDEAN
    only_seeds = squared and not formula.standardizes
    size = max(SEED_ROWS if only_seeds else STATISTIC_ROWS, 16 * m, least_sample)
    if source.table.is_sparse:
        source.table.require_columns(6 * m)
        return SparseCentres(source, formula, size, rng)
    return (Centroids if squared else MedianCentres)(source, size, rng, missing)


def filled(rows: Floats, values: Floats) -> Floats:
    """The rows, with these values in place of those that are missing."""
    blank = np.isnan(rows)
    return np.where(blank, values, rows) if blank.any() else rows


def _known_means(rows: Floats, table: Table) -> Floats:
    """The mean of each column's known values in a sample of the table."""

    def totals(block: Floats, _: object = None) -> Floats:
        known = ~np.isnan(block)
        return np.array([block.sum(0, np.float64, where=known), known.sum(axis=0)])

    sums, counts = totals(rows)
    if not counts.all():
        sums, counts = table.reduce(totals, operator.add, cost=4 * table.d)
    if not counts.all():
        raise ValueError(f"Column {counts.argmin()} of X is all NaN. Drop it.")
    return (sums / counts).astype(rows.dtype)


class Centres:
    """`points` are sampled rows in working coordinates, where `means` operates.

    A state is the prototypes in whatever form suits `step`.
    """

    points: Floats
    # A central point, with no missing value.
    origin: Floats
    means: Means
    # Whether `step` is that of `means`, which lowers the squared distances.
    squared = False

    def enter(self, prototypes: Floats) -> Floats:
        """Working coordinates for vectors in the data's units."""
        raise NotImplementedError

    def standardized(self, points: Floats) -> Floats:
        """Working coordinates about the origin, in units that make them of order 1."""
        offsets = points - self.origin
        offsets /= self.means.scale
        return offsets

    def restored(self, offsets: Floats) -> Floats:
        """The inverse of `standardized`."""
        return offsets * self.means.scale + self.origin

    def adopt(self, points: Floats) -> Any:
        """The state that is closest to these working coordinates."""
        return self.means.confined(points)

    def step(self, state: Any, around: Neighbourhood | None = None) -> Step:
        """As `Means.step`, with the metric's own error, in the data's units."""
        raise NotImplementedError

    def space(self, state: Any) -> Space:
        """The prototypes, as reference rows under the fitted metric."""
        raise NotImplementedError


class Centroids(Centres):
    """Means, for a metric that is Euclidean once the rows are lifted."""

    squared = True

    def __init__(
        self, source: Source, size: int, rng: np.random.Generator, missing: bool
    ) -> None:
        table = source.table
        rows = table.take(random_rows(table.n, size, rng))
        usual = _known_means(rows, table) if missing and np.isnan(rows).any() else None
        whole = rows if usual is None else filled(rows, usual)
        space = fit_space(whole, straight(source.metric), table).normed
        assert space is not None
        self._space, norm = space, search_norm(space.norm)
        self._dtype = table.dtype
        if space.norm.is_plain:
            self._lift = functools.partial(np.asarray, dtype=table.dtype)
            self.means = Means(table, space.scale, norm, missing=missing)
        else:
            # A direction keeps the precision of its row, which a whitening would lose.
            dtype = table.dtype if space.norm.on_sphere else np.float64
            metric = space.subset(np.arange(1))  # Small enough to send to Dask.
            self._lift = functools.partial(_lifted, metric, dtype)
            radius = 1 / space.scale if space.norm.on_sphere else None
            self.means = Means(table, 1.0, norm, self._lift, radius).lifted_once()
        self.points = self.enter(rows)
        unit = 1 if space.norm.is_plain else space.scale
        self.origin = (space.centre / unit).astype(self.points.dtype)

    def enter(self, prototypes: Floats) -> Floats:
        return self._lift(prototypes)

    def step(self, state: Floats, around: Neighbourhood | None = None) -> Step:
        error, improved, revived = self.means.step(state, around)
        if isinstance(self._space, MixedSpace):  # A prototype has one level of each.
            improved = self.enter(self._leave(improved))
        unit, is_square = self._space.unit, self._space.norm.norm == pairwise.SQUARES
        return Step(error * unit * (1 if is_square else unit), improved, revived)

    def space(self, state: Floats) -> Space:
        return self._space.over(self._leave(state).astype(self._dtype))

    def _leave(self, points: Floats) -> Floats:
        space = self._space
        if space.norm.is_plain:
            return points
        if not space.norm.standardizes:
            return _unlifted(space, points)
        # Directions that the whitening ignores keep the value that all rows have.
        offsets = (points - self.points[0]) * space.scale
        spread = space.rows - space.rows[0].astype(np.float64)
        whitened = (self.points - self.points[0]) * space.scale
        return space.rows[0] + offsets @ np.linalg.lstsq(whitened, spread, 1e-9)[0]


def _lifted(space: NormSpace, dtype: Precision, rows: Floats) -> Floats:
    return space.chart(rows).astype(dtype, copy=False)


class MedianCentres(Centroids):
    """The centres of a sample's cells, under a norm that is not Euclidean."""

    squared = False

    def step(self, state: Floats, around: Neighbourhood | None = None) -> Step:
        error, improved, revived = self._medians.step(state, around)
        return Step(error * self._space.unit, improved, revived)

    @functools.cached_property
    def _medians(self) -> Medians:
        return Medians(self.points, self.means.scale, self.means.norm)


class SparseCentres(Centres):
    """`Centroids`, or Manhattan's `MedianCentres`, in the chart of sparse rows."""

    def __init__(
        self, source: Source, formula: Norm, size: int, rng: np.random.Generator
    ) -> None:
        table = source.table
        rows = table.take(random_rows(table.n, size, rng))
        space = sparse_space(rows, straight(source.metric), table)
        self._space, self._norm = space, formula
        norm = search_norm(self._norm)
        self.squared = norm == pairwise.EUCLIDEAN
        radius = 1 / space.scale if self._norm.on_sphere else None
        self.means = sparse_means(space.chart(table.whole()), norm, radius)
        self.points: Any = SparsePoints(space.own_chart())
        self.origin = np.zeros(table.d)
        self._dtype = table.dtype

    def enter(self, prototypes: Floats) -> Floats:
        return dense(self._space.chart(prototypes))

    def step(self, state: Floats, around: Neighbourhood | None = None) -> Step:
        if self.squared:
            error, improved, revived = self.means.step(state, around)
        else:
            error, improved, revived = median_step(self.points.rows, state, around)
        power = 2 if self._norm.norm == pairwise.EUCLIDEAN else 1
        return Step(error * self._space.unit**power, improved, revived)

    def space(self, state: Floats) -> Space:
        space, prototypes = self._space, _unlifted(self._space, state)
        if self._norm.standardizes and space.whitening is not None:
            # A column that the metric ignores keeps the value that all rows have.
            prototypes = np.where(space.whitening, prototypes, dense(space.rows[:1]))
        return space.over(prototypes.astype(self._dtype))


def _unlifted(space: NormSpace | SparseSpace, points: Floats) -> Floats:
    """Rows in the data's units, from points in a chart that mixes no columns."""
    lifted, weights = points * space.scale, space.whitening
    if weights is not None:
        lifted /= np.where(weights > 0, weights, np.inf)
    assert space.formula.averaged is not None
    # The cosine has one more coordinate than columns, which marks an empty row.
    return space.formula.averaged.unlift(lifted)[:, : space.shape[1]]


class Medoids(Centres):
    """Sampled rows, each with the least total distance to the others of its cell.

    A state is their numbers in the sample. The working coordinates are the
    sample's classical scaling, which under a curvilinear metric unrolls it.
    """

    def __init__(self, source: Source, m: int, rng: np.random.Generator) -> None:
        table, slow = source.table, callable(straight(source.metric))
        table.require_columns(m)
        least = CALLABLE_MEDOID_ROWS if slow else MEDOID_ROWS
        size = min(table.n, max(least, min(8 * m, GRAPH_ROWS), m))
        curved = source.paths is not None
        drawn, added = varied_sample(source, max(size, GRAPH_ROWS * curved), m, rng)
        rows = np.union1d(drawn, added)
        space = space_of(source, rows)
        if curved:
            chosen = np.union1d(rng.choice(drawn, size, replace=False), added[:size])
            space = space.subset(np.searchsorted(rows, chosen))
        self._space, self._delta = space, space.matrix(space.descent_precision())
        self.points = _coordinates(self._delta, rng)
        self.origin = self.points.mean(axis=0)
        self.means = Means(Table(self.points), norms.power_of_two(self.points.max()))

    def enter(self, prototypes: Floats) -> Floats:
        return self.points[exact_search(self._space).nearest(prototypes, 1)[1][:, 0]]

    def adopt(self, points: Floats) -> Ints:
        rows = Winners(self.points, self.means.scale, pairwise.EUCLIDEAN)
        return rows.find(points)[1][:, 0]

    def step(self, state: Ints, around: Neighbourhood | None = None) -> Step:
        delta, (m, n) = self._delta, (len(state), len(self._delta))
        rows, reach = np.arange(n), delta[state]
        labels = reach.argmin(axis=0)
        distances = reach[labels, rows]
        error = float(distances.mean(dtype=np.float64)) * self._space.unit
        members = csr_array((np.ones(n, delta.dtype), (labels, rows)), (m, n))
        totals = members @ delta
        if around is not None:
            return Step(error, self._distinct(around.smooth(totals)))
        order = np.lexsort((totals[labels, rows], labels))
        occupied, firsts = np.unique(labels[order], return_index=True)
        empty, remote = refills(
            labels, distances * self._is_first, m, delta.__getitem__
        )
        improved = state.copy()
        improved[occupied], improved[empty] = order[firsts], remote
        return Step(error, improved, revived=len(empty) > 0)

    def space(self, state: Ints) -> Space:
        return self._space.subset(state).detached()

    @functools.cached_property
    def _is_first(self) -> Any:
        return self._space.twins() == np.arange(len(self._space))

    def _distinct(self, totals: Floats) -> Ints:
        """Assign distinct rows to the prototypes, at the least total distance.

        Two prototypes on one row would never part, and one's cell would stay empty.
        """
        from scipy.optimize import linear_sum_assignment

        free, chosen = np.flatnonzero(self._is_first), totals.argmin(axis=1)
        served, taken = linear_sum_assignment(totals[:, free])
        chosen[served] = free[taken]
        return chosen


def _coordinates(delta: Floats, rng: np.random.Generator) -> Floats:
    chosen = rng.choice(len(delta), min(len(delta), N_LANDMARKS), replace=False)
    scaling = landmark_scaling(delta[np.ix_(chosen, chosen)], N_AXES)
    return scaling.place(delta[chosen].T.astype(np.float64))

"""A model that keeps means of the training rows, and none of the rows themselves.

The map, and not the data, is cut into cells by k-means, so each cell is one small spot
of the picture. The model keeps each cell's mean row and mean place.
"""

import functools
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lowdim._core.archive import FEWEST_ROWS
from lowdim._core.numerics.lists import as_matrix, order_by_label
from lowdim._core.records import Record, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.source import Source
from lowdim._data.spaces.mixed_space import MixedSpace
from lowdim._data.spaces.space import Space
from lowdim._data.spaces.vector_space import VectorSpace
from lowdim._data.sparse import stored, with_entries
from lowdim._data.table import Table
from lowdim._graph.copies import distinct
from lowdim._graph.kmeans.fitting import fit_codebook, greedy_seeds
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._graph.search.index import Index
from lowdim._methods.base.framed import inverse_between
from lowdim._methods.base.interpolation import interpolation
from lowdim._methods.base.nearness import Nearness
from lowdim._methods.base.novelty import Novelty, Scorer
from lowdim._methods.base.placer import Placer

# So many rows for each cell are enough to seed k-means, and to average a smooth map.
SAMPLE = 10

# The fewest and the most rows that are held out to calibrate novelty.
HELD_OUT = (50, 1000)

# On a torn map, so many of the nearest means decide a row's place.
NEAREST = 5

# Means of more bytes than this are kept in float16, unless that would move one of them
# by this share of the way to the next.
MANY_BYTES, MOST_ROUNDING = 2**20, 0.02


def has_means(space: Space) -> bool:
    return isinstance(space, VectorSpace) and space.formula.averaged is not None


def compacted(
    placer: Placer, space: Space, places: Floats | None, m: int
) -> tuple["AmongMeans", Novelty]:
    """A placer with at most m means, and its scale for novelty.

    `space` and `places` are the old placer's `kept_rows`.
    """
    assert isinstance(space, VectorSpace)
    rng = np.random.default_rng(0)
    if places is None:
        space = space.subset(random_rows(len(space), SAMPLE * m, rng))
        space = distinct(space, exactly=True)[0]
        places = placer.place_all(Table(space.vectors))
    if len(space) < 2 * FEWEST_ROWS:
        raise ValueError(
            f"This model keeps {len(space)} distinct rows, and a compact one needs two "
            f"means of at least {FEWEST_ROWS} rows each. Fit it to more rows."
        )
    places = np.ascontiguousarray(places, np.float64)
    cells = _cut(places, min(m, len(space) // FEWEST_ROWS), rng)
    held, averaging = _held_out(cells, rng), _averaging(cells)
    centres = averaging @ places
    means = space.over(_mean_rows(space, _averaging(cells, without=held)))
    if isinstance(means, MixedSpace):
        means = means.naming(least=FEWEST_ROWS)
    squares = np.square(places - centres[cells]).sum(axis=1)
    among_means = AmongMeans(
        metric=means.subset(np.arange(1)),
        means=_halved(means) or means.vectors,
        places=centres,
        radii=np.sqrt(averaging @ squares) if placer.tears else None,
    )
    scorer, d = Nearness(Index(space=means)), space.shape[1]
    if len(held):
        usual: float | None = scorer.usual_of_unseen(space.own_rows(held))
    else:
        usual = scorer.usual_at_fit(Table(space.vectors), places, averaged=True)
    novelty = Novelty(usual=usual, units=None, width=d, centre=None, stretch=None)
    return among_means, novelty


@record("halves")
class Halves(Record):
    """Rows in half the room: origin + unit × values, with the values in float16."""

    values: Annotated[np.ndarray, "m d"]
    origin: Annotated[Floats, "d"]
    unit: Annotated[Floats, "d"]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def rows(self) -> Floats:
        rows: Floats = self.origin + self.unit * self.values
        return rows

    def _is_consistent(self) -> bool:
        return self.values.dtype == np.float16 and bool(np.isfinite(self.values).all())


@record("among_means")
class AmongMeans(Placer):
    """Places a row by the `means`, under the fitted `metric`, a space of one of them.

    A smooth map is interpolated. On a map with tears, a blend of places could lie in
    the void between clusters. There a row stays in the cell of its nearest mean, whose
    root mean square radius is in `radii`, and moves toward the cells of the next ones.
    """

    metric: Annotated[VectorSpace, "1 d"]
    means: Annotated[Floats | csr_array | Halves, "m d"]
    places: Annotated[Floats, "m p"]
    radii: Annotated[Floats | None, "m"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.metric.shape[1], self.places.shape[1]

    @property
    def cost(self) -> float:
        return self._index.cost + 1000

    @property
    def least_block(self) -> int:
        return self._index.least_block

    def scorer(self, units: Floats | None) -> Scorer:
        return Nearness(self._index)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self._index.read(X, columns)

    def place(self, rows: Any) -> Floats:
        if self.radii is None:
            return self._interpolation.place(rows)
        distances, nearest = self._index.nearest(rows, min(NEAREST, len(self.places)))
        # The weights fall from 1 at the nearest mean to 0 at the last.
        margins = (distances[:, -1:] - distances).astype(np.float64)
        weights = margins / np.maximum(margins[:, :1], 1e-300)
        weights[:, 0] = 1
        own = self.places[nearest[:, 0]]
        steps = self.places[nearest] - own[:, None]
        # The rim of an evenly filled disc lies at √2 times its root mean square radius.
        reach = np.sqrt(2) * self.radii[nearest[:, :1]]
        lengths = np.linalg.norm(steps, axis=2)
        shares = weights * np.minimum(reach / np.maximum(lengths, 1e-300), 1)
        shares /= weights.sum(axis=1, keepdims=True)
        places: Floats = own + np.einsum("nk,nkp->np", shares, steps)
        return places

    def restore(self, points: Floats) -> Floats:
        return self._inverse.place(points)

    def restore_all(self, table: Table) -> Floats:
        return self._inverse.place_all(table)

    @functools.cached_property
    def _index(self) -> Index:
        means = self.means.rows() if isinstance(self.means, Halves) else self.means
        return Index(space=self.metric.over(means))

    @functools.cached_property
    def _interpolation(self) -> Placer:
        return interpolation(self._index.space, self.places)

    @functools.cached_property
    def _inverse(self) -> Placer:
        return inverse_between(self.places, self._index.space.anchors)

    def _is_consistent(self) -> bool:
        alike = issparse(self.means) == self.metric.is_sparse
        return alike and self.places.size > 0 and self._index.space._is_consistent()


def _cut(places: Floats, m: int, rng: np.random.Generator) -> Ints:
    """Each place's cell, of at most m that hold at least `FEWEST_ROWS` places each."""
    sample = random_rows(len(places), SAMPLE * m, rng)
    # Add the places farthest from the sample, so that no small group lacks a seed.
    gaps = KDTree(places[sample]).query(places)[0]
    pool = np.unique(places[np.append(sample, np.argpartition(-gaps, m)[:m])], axis=0)
    if len(pool) == 1:
        return np.zeros(len(places), np.intp)
    seeds = pool[greedy_seeds(pool, np.ptp(pool), min(m, len(pool)), True, rng)]
    source = Source(Table(places), "euclidean")
    # More steps of Lloyd's iteration place new rows no better.
    labels = fit_codebook(source, len(seeds), rng, init=seeds, max_iter=1).labels

    # Each cell that is too small joins the nearest other, as in Borůvka's algorithm.
    while True:
        _, cells, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if not len(small := np.flatnonzero(counts < FEWEST_ROWS)):
            return cells
        centres, joined = _averaging(cells) @ places, np.arange(len(counts))
        first, second = KDTree(centres).query(centres[small], 2)[1].T
        joined[small] = np.where(first == small, second, first)
        links = as_matrix(joined[:, None], np.ones((len(counts), 1)), len(counts))
        labels = connected_components(links, directed=False)[1][cells]


def _held_out(cells: Ints, rng: np.random.Generator) -> Ints:
    """Rows to leave out of the means, so that they can calibrate novelty.

    A row lies nearer to its own mean than a new row would, and much so among words.
    """
    shuffled = rng.permutation(len(cells))
    order = shuffled[order_by_label(cells[shuffled])]
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    spare = rng.permutation(order[ranks >= FEWEST_ROWS])
    held: Ints = np.sort(spare[: min(len(cells) // 10, HELD_OUT[1])])
    return held if len(held) >= HELD_OUT[0] else held[:0]


def _averaging(cells: Ints, without: Ints | None = None) -> csr_array:
    """The (m, N) matrix whose product with N rows is each cell's mean."""
    order = order_by_label(cells)
    order = order if without is None else order[~np.isin(order, without)]
    counts = np.bincount(cells[order])
    entries = 1 / counts[cells[order]], order, np.append(0, counts.cumsum())
    return csr_array(entries, (len(counts), len(cells)))


def _mean_rows(space: VectorSpace, averaging: csr_array) -> Any:
    """They are taken where the metric is a norm: for the cosine, of unit vectors."""
    formula, rows = space.formula.averaged, space.vectors
    assert formula is not None
    if space.is_sparse:
        means = averaging @ formula.lift(rows)
        return with_entries(means, formula.unlift(stored(means))).astype(rows.dtype)

    def of_cells(cells: slice) -> Floats:
        own = averaging[cells]
        lifted = formula.lift(rows[own.indices])
        sums = np.add.reduceat(lifted, own.indptr[:-1], dtype=np.float64)
        return formula.unlift(sums / np.diff(own.indptr)[:, None])

    m = averaging.shape[0]
    return np.vstack(each(of_cells, spans(m, 2 * rows.size / m)), dtype=rows.dtype)


def _halved(means: VectorSpace) -> Halves | None:
    """The means in float16, if they are many and it leaves them where they were."""
    rows = means.vectors
    if means.is_sparse or rows.nbytes <= MANY_BYTES or len(rows) < 2:
        return None
    # From each column's least value, so that no amount becomes negative.
    origin, unit = rows.min(axis=0), np.ptp(rows, axis=0)
    values = ((rows - origin) / np.where(unit > 0, unit, 1)).astype(np.float16)
    halves = Halves(values=values, origin=origin, unit=unit)
    index = Index(space=means)
    own, other = (
        Table(halves.rows())
        .map(
            lambda block: index.nearest(block, 2)[0],
            cost=index.cost,
            least=index.least_block,
        )
        .T
    )
    is_close = np.all(own <= MOST_ROUNDING**means.formula.degree * other)
    return halves if is_close else None

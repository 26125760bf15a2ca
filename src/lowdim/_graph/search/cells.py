"""A search that measures a row only against the cells around it.

The space is cut into the Voronoi cells of about 1.5√m centres. A row first visits its
nearest two, which gives it a radius r: the distance to its k-th nearest so far. It then
visits its j-th nearest cell if that centre is at most r · `reach` / √j farther than the
nearest. So a row in a dense cluster visits few cells, and one in a void more. An exact
search allows 2r for every cell, which by the triangle inequality misses nothing.

The rows that visit a cell are measured against all its members at once, which is a
matrix product and not a chase through a graph.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Protocol, Self

import numpy as np

from lowdim._core.numerics.lists import as_matrix, order_by_label
from lowdim._core.records import record
from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import row_keys
from lowdim._data.spaces.space import Space
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._graph.search.index import Index
from lowdim._graph.search.recall import Sample
from lowdim._graph.search.shortlists import Centres, Nearby
from lowdim._graph.ties import nearest_of
from lowdim._kernels.distances import pairwise

# Cells only need to be compact, so k-means takes a few steps on a small sample.
LLOYD_STEPS, SAMPLED_A_CELL = 3, 24
# A cell with under this share of the mean size is not worth a visit, and is dropped.
SMALLEST_CELL = 0.15

# A row always visits two cells, since one gives a row at its border too wide a radius.
FIRST_VISITS = 2
# The reach of an exact search: 2 radii by the triangle inequality, plus rounding.
FULL_REACH = 2.001
# A metric may break the triangle inequality. This reach takes in every cell anyway.
ANY_REACH = 1e6

# The mean cell holds at least 2k plus this many rows, so the first visits fill a list.
SPARE_MEMBERS = 32

# Enough rows to share their visits, and few enough for their lists to stay in cache.
BLOCK_ROWS = 384


class Shortlists(Protocol):
    """The best candidates so far for each row of a block."""

    def visit(self, visitors: Ints, cells: Ints) -> None:
        """Measure row visitors[a] against cells[a]. The cells are in order."""

    def radii(self) -> Floats:
        """The distance to each list's worst, or infinity until it is full."""


@record()
class CellIndex(Index):
    """With no `reach`, the search is exact. A row makes at most `most_visits`.

    `visited` is about the share of all rows against which one is measured.
    """

    cell_of: Annotated[Ints, "m"]
    reach: float | None = None
    most_visits: int
    visited: float = 1.0

    @property
    def exact(self) -> bool:
        return self.reach is None

    @property
    def least_block(self) -> int:
        return BLOCK_ROWS

    @property
    def sample(self) -> Sample | None:
        """The rows on which it was tuned. A saved index does not keep them."""
        return self._cache.get("sample")

    def tuned(self, sample: Sample | None = None, **changes: Any) -> Self:
        """A copy with other settings, which shares this index's caches."""
        index = dataclasses.replace(self, **changes)
        index._cache.update(self._cache, sample=sample or self.sample)
        return index

    def recall_of(self, distances: Floats) -> float:
        if (sample := self.sample) is None:
            return 1.0
        testing = sample.testing
        return float(sample.recalls(distances[sample.rows[testing]], testing).mean())

    def reaches(self, own: Ints, k: int) -> Floats:
        """For these rows and each cell, the least reach at which the row visits it."""
        raise NotImplementedError

    def _own_blocks(self) -> Sequence[Ints]:
        order = np.concatenate(self._members)
        return np.array_split(order, math.ceil(len(order) / self.least_block))

    @functools.cached_property
    def _members(self) -> list[Ints]:
        order = order_by_label(self.cell_of)
        return np.split(order, np.cumsum(np.bincount(self.cell_of))[:-1])

    @functools.cached_property
    def _cache(self) -> dict[str, Any]:
        return {}

    def _cached(self, name: str, make: Callable[[], Any]) -> Any:
        """As a cached property, but handed on to the index that `tuned` returns."""
        if name not in self._cache:
            self._cache[name] = make()
        return self._cache[name]

    def _has_cells(self, count: int) -> bool:
        cells = np.unique(self.cell_of)
        visits_some = (self.reach is None or self.reach > 0) and self.most_visits > 0
        return visits_some and np.array_equal(cells, np.arange(count))


def cell_count(m: int, k: int) -> int:
    return max(1, min(round(1.5 * math.sqrt(m)), m // (2 * k + SPARE_MEMBERS)))


def cut_into_cells(
    points: Floats,
    m: int,
    rng: np.random.Generator,
    kind: int = pairwise.SQUARES,
    encode: Callable[[Floats], Floats] = np.asarray,
) -> tuple[Floats, Ints]:
    """The centres of up to m compact cells, none of them empty, and each point's cell.

    This is a few steps of k-means on a sample. Points meet centres as the words that
    `encode` gives, under this `kind` of score.
    """

    def assign(rows: Floats, centres: Floats, stage: str = "") -> Ints:
        search = Centres(encode(centres), kind)
        return Table(rows).map(
            lambda some: search.nearby(encode(some), 1).cells[:, 0],
            cost=100 + centres.size / 100,
            stage=stage,
        )

    if m < 2:
        return points.mean(axis=0, keepdims=True), np.zeros(len(points), np.int32)
    n = points.shape[0]
    count = min(SAMPLED_A_CELL * m, n)
    sample = points[rng.choice(n, count, replace=False)]
    centres = dense(sample[:m])
    for _ in range(LLOYD_STEPS):
        labels = assign(sample, centres)
        sizes = np.bincount(labels)
        is_kept = sizes >= SMALLEST_CELL * count / m
        centres = cell_means(sample, labels)[is_kept]
    labels = assign(points, centres, "forming cells")
    used = np.bincount(labels, minlength=len(centres)) > 0
    return centres[used], (np.cumsum(used, dtype=np.int32) - 1)[labels]


def cell_means(points: Floats, cell_of: Ints) -> Floats:
    """In the points' precision. That of an empty cell is 0."""
    sizes = np.bincount(cell_of)
    shares = (1 / sizes[cell_of, None]).astype(points.dtype)
    return dense(as_matrix(cell_of, shares, len(sizes)).T.tocsr() @ points)


def visit_all(
    lists: Shortlists, nearby: Nearby, reach: float | None, margin: float = 0
) -> None:
    """Visit each row's nearest cells, and then those in reach. Radii gain `margin`."""
    gaps = _visit_nearest(lists, nearby, ranked=reach is not None)
    limits = (reach or FULL_REACH) * (lists.radii() + margin)
    visitors, at = np.nonzero(gaps <= limits[:, None])
    _visit_in_order(lists, visitors, nearby.cells[visitors, FIRST_VISITS + at])


def reaches(lists: Shortlists, nearby: Nearby) -> Floats:
    """For each row and cell, the least reach at which `visit_all` pairs them."""
    gaps, out = _visit_nearest(lists, nearby, ranked=True), np.zeros(nearby.cells.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = np.nan_to_num(gaps / lists.radii()[:, None], posinf=np.inf)
    np.put_along_axis(out, nearby.cells[:, FIRST_VISITS:], needed, axis=1)
    return out


def _visit_nearest(lists: Shortlists, nearby: Nearby, *, ranked: bool) -> Floats:
    """Return how much farther the other centres are, times √j if `ranked`."""
    distances, cells = nearby
    for nearest in cells.T[:FIRST_VISITS]:
        _visit_in_order(lists, np.arange(len(cells)), nearest)
    gaps = distances[:, FIRST_VISITS:] - distances[:, :1]
    if ranked:
        gaps *= np.sqrt(np.arange(FIRST_VISITS, cells.shape[1], dtype=gaps.dtype))
    return gaps


def _visit_in_order(lists: Shortlists, visitors: Ints, cells: Ints) -> None:
    order = order_by_label(cells)
    lists.visit(visitors[order], cells[order].astype(np.intp))


def metric_cells(space: Space, k: int, rng: np.random.Generator) -> "MetricCells":
    """Cells around random rows. They are large, since each visit is a Python call."""
    count = max(1, 2 * cell_count(len(space), k) // 3)
    leaders = np.sort(rng.choice(len(space), count, replace=False))
    centres = space.subset(leaders)

    def nearest_centre(own: Ints) -> Ints:
        distances = centres.distances(space.own_rows(own), np.float64)
        return nearest_of(centres, distances, 1, space.keys[own])[1][:, 0]

    blocks = np.array_split(np.arange(len(space)), math.ceil(len(space) / BLOCK_ROWS))
    labels = np.concatenate(each(nearest_centre, blocks, "forming cells"))
    used, cell_of = np.unique(labels, return_inverse=True)
    return MetricCells(
        space=space,
        cell_of=cell_of,
        leaders=leaders[used],
        reach=ANY_REACH,
        most_visits=len(used),
    )


@record("metric_cells")
class MetricCells(CellIndex):
    """Under any metric, from its distances alone. The centres are rows of the space."""

    leaders: Annotated[Ints, "c < m"]

    @property
    def cost(self) -> float:
        return self.visited * self.space.cost

    def nearest(self, rows: Any, k: int) -> tuple[Floats, Ints]:
        lists, nearby = self._start(rows, k)
        visit_all(lists, nearby, self.reach)
        return lists.distances, lists.indices

    def reaches(self, own: Ints, k: int) -> Floats:
        return reaches(*self._start(self.space.own_rows(own), k))

    def _start(self, rows: Any, k: int) -> tuple["_Merged", Nearby]:
        nearby = Nearby.of_all(self._centres.distances(rows, np.float64))
        if not self.space.skips_missing:
            return _Merged(self, rows, k), nearby
        # A neighbour with a missing value may lie anywhere along that column, whatever
        # the row's radius. So ranks stand for distances, and every radius is 1.
        nearby.distances[:] = np.arange(len(self.leaders))
        return _ByRank(self, rows, k), nearby

    def _with_self(self, own: Ints, k: int) -> tuple[Floats, Ints]:
        return self.nearest(self.space.own_rows(own), k)

    @functools.cached_property
    def _centres(self) -> Space:
        return self.space.subset(self.leaders)

    @property
    def _cells(self) -> list[Space]:
        subset = self.space.subset
        return self._cached("cells", lambda: [subset(own) for own in self._members])

    def _is_consistent(self) -> bool:
        return self._has_cells(len(self.leaders))


class _Merged:
    """Shortlists as sorted arrays, into which each visit is merged."""

    def __init__(self, index: MetricCells, rows: Any, k: int) -> None:
        self.index, self.rows, self.keys = index, rows, row_keys(rows)
        self.distances = np.full((rows.shape[0], k), np.inf)
        self.indices: Ints = np.zeros(self.distances.shape, np.int32)

    def visit(self, visitors: Ints, cells: Ints) -> None:
        index, k = self.index, self.indices.shape[1]
        visited, firsts = np.unique(cells, return_index=True)
        for cell, some in zip(visited, np.split(visitors, firsts)[1:], strict=True):
            found = index._cells[cell].distances(self.rows[some], np.float64)
            numbers = np.empty((len(some), k + found.shape[1]), np.int32)
            numbers[:, :k], numbers[:, k:] = self.indices[some], index._members[cell]
            self.distances[some], self.indices[some] = nearest_of(
                index.space,
                np.hstack([self.distances[some], found]),
                k,
                self.keys[some],
                numbers,
            )

    def radii(self) -> Floats:
        return self.distances[:, -1]


class _ByRank(_Merged):
    def radii(self) -> Floats:
        return np.where(np.isinf(self.distances[:, -1]), np.inf, 1)

"""From a map of some vertices of a graph to a map of them all."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats, Ints
from lowdim._data.edges import edges_of
from lowdim._data.source import Source
from lowdim._data.spaces.space import Space
from lowdim._graph.contraction import Cells
from lowdim._graph.geodesics import GraphSpace, straightened
from lowdim._graph.landmarks.sampling import EXACT_ROWS
from lowdim._graph.outliers import REMOTE
from lowdim._graph.paths import Arcs
from lowdim._kernels.mds import settling
from lowdim._methods.base.along_graph import graph_space
from lowdim._methods.base.by_neighbors import ByNeighbors
from lowdim._methods.base.distance_result import distance_fields
from lowdim._methods.base.interpolation import Interpolation, blended, interpolation
from lowdim._methods.base.points import Points

# How many landmarks are mapped if no graph links all the rows.
AUTO_LANDMARKS = 4000

# Each pass takes a row this share of the way to where its links pull it.
N_PASSES = 16
RATE = 0.7

# A link stops pulling if the map makes it this many times longer than is usual around
# it. The limit falls from the first to the second over the passes.
LEEWAYS = (4.0, 0.1)

# The last passes pile neighbours on one spot. So this share of the result comes from
# the mean of the early passes, in which they still lie apart.
EARLY_SHARE = 0.1

# A patch at a tear can be steep. So a row starts at most twice as far from its landmark
# as the map's local stretch predicts, with stretches capped at their 90th percentile.
FARTHEST, STEEPEST_QUANTILE = 2.0, 0.9

# Without vectors, a cell's rows all start at their landmark and spread by one link in
# each pass, so larger cells need more passes.
PASSES_A_ROW, MOST_PASSES = 4, 200

# A new row blends the predictions of so many neighbours. One that misses the nearest's
# by this many times the median is across a tear.
N_BLENDED, TEAR = 5, 4


def auto_landmarks(source: Source) -> int:
    """With a graph, as many as the largest exact fit has, so quality does not drop."""
    links_all = source.paths and source.table.in_memory
    return EXACT_ROWS if links_all else AUTO_LANDMARKS


def filled_in(
    method: str, points: Points, places: Floats
) -> tuple[dict[str, Any], Floats]:
    """The fields of a `DistanceResult`, and where the space's rows end up.

    A row of a large graph starts on the affine patch of its nearest landmark, which
    is all that a sheet needs. Where the map has to distort, it then settles among the
    rows that it is linked to.
    """
    space, whole, cells = points.space, points.whole, points.cells
    if whole is None or cells is None or points.exact:
        between = interpolation(straightened(space), places)
        return distance_fields(method, points, between, places), places
    space = graph_space(points)
    assert whole.index is not None
    stretches = _stretches(space, places)[cells.labels]
    patched: Floats
    if whole.base.vectors is None:
        patches, patched, start = None, np.zeros(1), places[cells.labels]
        size = len(start) / len(places)
        passes = int(np.clip(PASSES_A_ROW * size, N_PASSES, MOST_PASSES))
        leeways = np.geomspace(LEEWAYS[0] * np.sqrt(size), LEEWAYS[0] / 4, passes)
    else:
        patches = interpolation(space.base, places)
        patched = _on_patches(patches, whole.base, cells)
        limits = (
            FARTHEST
            * cells.distances
            * np.minimum(stretches, np.quantile(stretches, STEEPEST_QUANTILE))
        )
        start = _within(patched, places[cells.labels], limits)
        leeways = np.geomspace(*LEEWAYS, N_PASSES)
    settled = _settled(Arcs.of(whole.graph), cells, start, stretches, leeways)
    placer = AmongNeighbors(
        index=whole.index.detached(),
        places=settled,
        k=min(N_BLENDED + 1, len(settled)),
        patches=patches,
        cell_of=cells.labels,
        offsets=settled - patched,
    )
    embedding = settled[whole.targets]
    places = embedding[points.rows]
    return distance_fields(method, points, placer, places, embedding=embedding), places


def _on_patches(patches: Interpolation, vertices: Space, cells: Cells) -> Floats:
    def place(some: slice) -> Floats:
        rows = vertices.own_rows(np.arange(some.start, some.stop))
        return patches.on_patch(rows, cells.labels[some])

    place(slice(0, 1))  # Fits the patches on all workers.
    blocks = spans(len(vertices), 200 + 10 * vertices.shape[1], 96)
    return np.concatenate(each(place, blocks, "placing rows"))


def _within(points: Floats, centres: Floats, radii: Floats) -> Floats:
    lengths = np.linalg.norm(points - centres, axis=1)
    shares = np.divide(radii, lengths, out=np.ones_like(radii), where=lengths > radii)
    return centres + shares[:, None] * (points - centres)


def _stretches(space: GraphSpace, places: Floats) -> Floats:
    """How much longer each landmark's links are on the map: the lower median."""
    tails, heads, lengths = edges_of(space.graph)
    apart = np.linalg.norm(places[tails] - places[heads], axis=1)
    ratios = apart / np.maximum(lengths, 1e-100)
    starts = space.graph.indptr
    return ratios[np.lexsort((ratios, tails))][(starts[:-1] + starts[1:] - 1) // 2]


def _settled(
    arcs: Arcs, cells: Cells, start: Floats, stretches: Floats, leeways: Floats
) -> Floats:
    n, order = len(start), cells.order
    arcs, start, stretches = arcs.renumbered(order), start[order], stretches[order]
    is_landmark = cells.distances[order] == 0
    # Landmarks move too, but the less, the larger their share of all rows.
    rates = RATE * np.where(is_landmark, 1 - is_landmark.mean(), 1)
    # A pull ignores a link's length, so it would draw remote rows into the others.
    longest = np.maximum.reduceat(arcs.lengths, arcs.first_edge[:-1])
    rates[longest > REMOTE * (np.quantile(longest, 0.9) or np.inf)] = 0
    places, moved, early = start, np.empty_like(start), np.zeros_like(start)
    n_early = len(leeways) // 2
    blocks = spans(n, 10 * len(arcs.heads) / n * start.shape[1])

    def move(leeway: float, places: Floats, out: Floats) -> None:
        job = (*arcs, leeway * stretches, rates, places, out)
        each(lambda own: settling.step(*job, own.start, own.stop), blocks)

    for done, leeway in enumerate(leeways, 1):
        move(leeway, places, moved)
        places, moved = moved, places
        if done <= n_early:
            early += places
        tick("settling", done, len(leeways))
    moved[order] = places + EARLY_SHARE * (early / n_early - places)
    return moved


@record("among_neighbors")
class AmongNeighbors(ByNeighbors):
    """Blends what each of the nearest rows predicts, on one side of any tear.

    That is the place on the patch of that row's cell, plus the row's own offset from
    the patch. Rows without vectors have no patches, and their offsets are places.
    """

    patches: Interpolation | None
    cell_of: Annotated[Ints, "m"]
    offsets: Annotated[Floats, "m p"]

    @property
    def cost(self) -> float:
        return super().cost + 10 * self.k * self.shape[0] * (self.patches is not None)

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        nearest = nearest[:, :-1]
        predictions = self.offsets[nearest].astype(np.float64, copy=False)
        if self.patches is not None:
            for at, anchors in enumerate(self.cell_of[nearest.T]):
                predictions[:, at] += self.patches.on_patch(rows, anchors)
        listed = np.isfinite(distances)
        farthest = distances.max(axis=1, where=listed, initial=0, keepdims=True)
        # A row with missing values may be at distance 0 from all of its nearest.
        lengths = np.where(listed, distances, 2 * farthest) + (farthest == 0)
        misses = np.linalg.norm(predictions - predictions[:, :1], axis=2)
        tolerances = TEAR * np.median(misses, axis=1) / lengths[:, -1] + 1e-100
        return blended(predictions, lengths, tolerances.repeat(nearest.shape[1]))

    def _is_consistent(self) -> bool:
        patches, cells = self.patches, self.cell_of
        return (super()._is_consistent() and self.k > 1) and (
            patches is None
            or (
                patches.shape == self.shape
                and 0 <= cells.min() <= cells.max() < len(patches.space)
            )
        )

"""rows → (sample) → distances → the method's map → (place the rest) → result."""

import dataclasses
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.options import check_choice, check_count, check_init
from lowdim._core.placer import Placer
from lowdim._core.projection import Projection, common_fields
from lowdim._core.records import record
from lowdim._core.table import Table
from lowdim._core.types import Floats, Init, Ints, Landmarks, Seed
from lowdim._core.warnings import warn
from lowdim._geometry.graph_space import GraphSpace
from lowdim._geometry.graphs import symmetric_graph
from lowdim._geometry.metrics import Curvilinear, Metric
from lowdim._geometry.reading import Source
from lowdim._geometry.space import Space
from lowdim._placers.framed import Framed
from lowdim._solvers.eigen import signs

# Up to this many rows, landmarks="auto" is exact, and a graph links every row.
EXACT_ROWS = 10_000


@record()
class DistanceResult(Projection):
    """A map that was made from the distances between rows."""

    exact: bool
    landmarks: Annotated[Ints | None, "l"]
    _metric: Metric

    def _summary(self) -> list[str]:
        if self.landmarks is None:
            return super()._summary()
        estimates = [part.replace("=", "≈") for part in super()._summary()]
        return [*estimates, f"estimated from {len(self.landmarks):,} landmarks"]


@dataclasses.dataclass(frozen=True)
class Problem:
    """The rows that a method maps directly, as a space, and how the rest follow.

    Row i of `space` is row chosen[i] of the input.
    """

    source: Source
    space: Space
    chosen: Ints
    p: int
    rng: np.random.Generator
    graph: csr_array | None

    @property
    def exact(self) -> bool:
        return len(self.chosen) == self.source.table.n

    def start(self, init: Init) -> Literal["auto", "random"] | Floats:
        """`init`, with an array brought into the space's order and units."""
        start = check_init(init, (self.source.table.n, self.p))
        return start if isinstance(start, str) else start[self.chosen] / self.space.unit

    def in_input_order(self, values: Floats) -> Floats:
        """Per-row values of an exact fit, which come in the space's order."""
        return values[np.argsort(self.chosen)]

    def fields(
        self,
        method: str,
        placer: Placer,
        places: Floats,
        *,
        embedding: Floats | None = None,
        rotate: bool = True,
    ) -> dict[str, Any]:
        """The fields of a `DistanceResult`, given the map of the space's rows.

        The remaining rows are placed, unless `embedding` has all rows already. The
        map is centred, turned to its principal axes if `rotate`, and given its signs.
        """
        table = self.source.table
        if embedding is None:
            embedding = (
                self.in_input_order(places) if self.exact else placer.place_all(table)
            )
        centre, turn = _frame(embedding, rotate)
        turn *= self.space.unit
        anchors = self.space.vectors
        framed = Framed(
            inner=placer,
            centre=centre,
            turn=turn,
            anchors=anchors,
            places=None if anchors is None else (places - centre) @ turn,
        )
        embedding = np.einsum("ij,jk->ik", embedding - centre, turn)
        return common_fields(method, table, framed, embedding) | {
            "exact": self.exact,
            "landmarks": None if self.exact else np.sort(self.chosen),
            "_metric": self.source.metric,
        }


def pose(
    source: Source,
    p: int,
    *,
    landmarks: Landmarks,
    auto_landmarks: int,
    rng: Seed,
    shuffle: bool = True,
) -> Problem:
    """Choose the rows to map. `shuffle` is for solvers that need a random order."""
    generator = np.random.default_rng(rng)
    p, m = check_size(source.table, p, landmarks, auto_landmarks)
    space, rows, graph = sampled_space(source, m, generator)
    if shuffle:
        order = generator.permutation(m)
        space, rows = space.subset(order), rows[order]
    return Problem(source, space, rows, p, generator, graph)


def sampled_space(
    source: Source, m: int, rng: np.random.Generator
) -> tuple[Space, Ints, csr_array | None]:
    """The space of m random rows, their numbers, and the N×N graph if there is one."""
    table = source.table
    if not isinstance(source.metric, Curvilinear):
        rows = table.sample(m, rng)
        return source.space(rows), rows, None
    # A graph on a few landmarks alone would cut across the folds.
    rows = table.sample(table.n if table.is_sparse else max(m, EXACT_ROWS), rng)
    space = source.space(rows)
    assert isinstance(space, GraphSpace)
    tails, heads, lengths = space.links()
    graph = symmetric_graph(table.n, (rows[tails], rows[heads], table.cast(lengths)))
    if m < len(rows):
        chosen = np.sort(rng.choice(len(rows), m, replace=False))
        space, rows = space.subset(chosen), rows[chosen]
    return space, rows, graph


def graph_metric(
    k: int | None, radius: float | None, metric: Any, p: int
) -> Curvilinear:
    """The metric of a method that takes the graph options."""
    curvilinear = Curvilinear(k, radius=radius, base=metric)
    if k is not None and k <= check_count("p", p):
        warn(
            f"k={k} neighbours are few for a map of p={p} dimensions. The second "
            "argument is k, the neighbour count; to set the dimension, write p=."
        )
    return curvilinear


def require_spread(delta: Floats) -> None:
    if not (delta[0].max() > 0 or delta.max() > 0):
        raise ValueError(
            "All distances are 0: the rows are equal, or all that were sampled are. "
            "There is nothing to map."
        )


def check_size(
    table: Table, p: int, landmarks: Landmarks, auto: int = 0
) -> tuple[int, int]:
    """The map's dimension, and how many rows are mapped directly."""
    n = table.n
    p = check_count("p", p, most=max(n, 100), why=f"X has {n} rows")
    if landmarks is None:
        return p, n
    if isinstance(landmarks, str):
        check_choice("landmarks, if not a count or None,", landmarks, ("auto",))
        return p, n if n <= EXACT_ROWS else min(n, max(auto, 10 * p))
    return p, min(n, check_count("landmarks", landmarks, least=p + 1))


def _frame(embedding: Floats, rotate: bool) -> tuple[Floats, Floats]:
    by_axis = np.array(embedding.T, np.float64, order="C")
    centre = by_axis.mean(axis=1)
    by_axis -= centre[:, None]
    turn = np.eye(len(centre))
    if rotate:
        turn = np.linalg.eigh(np.einsum("ik,jk->ij", by_axis, by_axis))[1][:, ::-1]
    return centre, turn * signs(np.einsum("ij,ik->jk", turn, by_axis))

"""rows → (quantize or sample) → distances → the method's map → (place the rest)."""

import dataclasses
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._geodesic.contraction import Cells
from lowdim._geodesic.graph_space import GraphSpace
from lowdim._geodesic.source import Source
from lowdim._input.matching import match_rows
from lowdim._input.options import check_choice, check_count, check_init, check_rng
from lowdim._landmarks.coverage import Sample
from lowdim._landmarks.sampling import check_dimension, landmark_count, random_rows
from lowdim._landmarks.selection import Paths, Selection, graph_of, select
from lowdim._model.placer import Placer
from lowdim._model.projection import Projection, common_fields
from lowdim._pipeline.framed import Framed, oriented
from lowdim._pipeline.interpolation import Interpolation, interpolation
from lowdim._pipeline.prototypes import (
    Links,
    Prototypes,
    prototype_space,
    read_codebook,
)
from lowdim._quantization.codebook import Codebook
from lowdim._runtime.types import Floats, Init, Ints, Landmarks, Seed
from lowdim._runtime.warnings import argument, warn
from lowdim._spaces.metrics import Curvilinear, Metric
from lowdim._spaces.space import Space
from lowdim._storage.records import record

# The inverse of a map of a large graph interpolates between at least this many rows.
LEAST_ANCHORS = 4000

# A start keeps its own size if that is within this factor of the data's.
START_LEEWAY = 3.0


@record()
class DistanceResult(Projection):
    """A map that was made from the distances between rows."""

    exact: bool
    landmarks: Annotated[Ints | None, "l"]
    codebook: Annotated[Codebook | None, "m d"]
    prototype_embedding: Annotated[Floats | None, "m p"]
    _metric: Metric

    def _summary(self) -> list[str]:
        if self.codebook is not None:
            return [*super()._summary(), f"on {len(self.codebook):,} prototypes"]
        if self.landmarks is None:
            return super()._summary()
        estimates = [part.replace("=", "≈") for part in super()._summary()]
        return [*estimates, f"estimated from {len(self.landmarks):,} landmarks"]


@dataclasses.dataclass(frozen=True)
class Problem:
    """The rows that a method maps directly, as a space, and how the rest follow.

    Row i of `space` is row chosen[i] of the input, or of the codebook if there is one.
    `graph`, `whole` and `cells` are as in a `Selection`.
    """

    source: Source
    space: Space
    sample: Sample
    p: int
    rng: np.random.Generator
    graph: csr_array | None
    whole: GraphSpace | None
    cells: Cells | None
    codebook: Codebook | None

    @property
    def chosen(self) -> Ints:
        return self.sample.rows

    @property
    def masses(self) -> Floats | None:
        """How many rows each landmark stands for, over the mean. None if all alike."""
        return self.sample.masses

    @property
    def n(self) -> int:
        """How many rows, or prototypes, the method's figures speak of."""
        return self.source.table.n if self.codebook is None else len(self.codebook)

    @property
    def exact(self) -> bool:
        """Whether the space holds all of those, or a twin of each."""
        return len(self.chosen) == self.n or self.sample.position is not None

    @property
    def counts(self) -> Ints | None:
        """How many rows equal each of the space's, if it holds only distinct ones."""
        position = self.sample.position
        return None if position is None else np.bincount(position)

    def start(self, init: Init) -> Literal["auto", "random"] | Floats:
        """`init`, with an array brought into the space's order and units."""
        each = "row of X" if self.codebook is None else "prototype"
        if self.codebook is None:
            init = match_rows(init, self.source.table, "init")
        start = check_init(init, (self.n, self.p), f"a point for each {each}")
        if isinstance(start, str):
            return start
        return _in_units_of(self.space, start[self.chosen])

    def in_input_order(self, values: Floats) -> Floats:
        """Per-row values of an exact fit, which come in the space's order."""
        position = self.sample.position
        return values[np.argsort(self.chosen) if position is None else position]

    def shared_out(self, sums: Floats) -> Floats:
        """As `in_input_order`, for sums over all the rows that one stands for."""
        return self.in_input_order(sums if self.counts is None else sums / self.counts)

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

        The remaining rows are placed, unless `embedding` has all rows already.
        """
        placer, embedding = self._place_the_rest(placer, places, embedding)
        anchors = self._anchors(places, embedding)
        framed, embedding = oriented(
            placer, *anchors, embedding, rotate=rotate, unit=self.space.unit
        )
        fields = common_fields(
            method,
            self.source.table,
            framed,
            embedding,
            averaged=self.codebook is not None,
        )
        return fields | self._origin(framed, places)

    def _place_the_rest(
        self, placer: Placer, places: Floats, embedding: Floats | None
    ) -> tuple[Placer, Floats]:
        """Between prototypes, rows are interpolated, whatever the method's placer."""
        if self.codebook is not None:
            if not isinstance(placer, Interpolation):
                placer = interpolation(self.space.straight(), places)
        elif embedding is not None:
            return placer, embedding
        elif self.exact:
            return placer, self.in_input_order(places)
        return placer, placer.place_all(self.source.table)

    def _anchors(
        self, places: Floats, embedding: Floats
    ) -> tuple[Floats | None, Floats]:
        """The rows between which the inverse interpolates, and their places."""
        if self.whole is None or self.exact:
            return self.space.anchors, places
        more = random_rows(
            self.source.table.n, max(0, LEAST_ANCHORS - len(places)), self.rng
        )
        rows = np.union1d(self.chosen, more)
        return self.whole.subset(rows).anchors, embedding[rows]

    def _origin(self, framed: Framed, places: Floats) -> dict[str, Any]:
        """The fields that say what the map was fitted on."""
        quantized, cast = self.codebook is not None, self.source.table.cast
        return {
            "exact": self.exact and not quantized,
            "landmarks": None if self.exact else np.sort(self.chosen),
            "codebook": self.codebook,
            "prototype_embedding": (
                cast(self.in_input_order(framed.moved(places))) if quantized else None
            ),
            "_metric": self.source.metric,
        }


def pose(
    source: Source,
    p: int,
    *,
    landmarks: Landmarks,
    auto_landmarks: int,
    rng: Seed,
    prototypes: Prototypes = None,
    links: Links = "neighbors",
    shuffle: bool = True,
    outliers: bool = True,
    paths: Paths = "to rows if few",
    neighbors: Any = None,
) -> Problem:
    """Choose the rows to map.

    `shuffle` is for solvers that need a random order. Those to which a lone outlier
    would give an axis want no `outliers` among their landmarks.
    """
    generator = check_rng(rng)
    p = check_dimension(p, source.table.n)
    m = landmark_count(landmarks, source.table.n, p, auto_landmarks)
    _check_links(links, prototypes, source.metric)
    if neighbors is not None:
        _check_neighbors(source, prototypes)
    codebook = None
    if prototypes is None:
        chosen = select(source, m, generator, outliers, paths, neighbors)
    elif isinstance(landmarks, str | None):
        codebook = read_codebook(source, prototypes, generator)
        space = prototype_space(source, codebook, links, generator)
        rows = np.arange(len(space))
        graph = graph_of(space, rows, len(rows), source.table)
        chosen = Selection(space, Sample(rows), graph)
    else:
        raise ValueError("prototypes replaces a count of landmarks. Give only one.")
    if shuffle and chosen.cells is None:
        chosen = chosen.shuffled(generator)
    return Problem(source, p=p, rng=generator, codebook=codebook, **vars(chosen))


def graph_metric(
    k: int | None, radius: float | None, metric: Any, p: int
) -> Curvilinear:
    """The metric of a method that takes the graph options."""
    curvilinear = Curvilinear(k, radius=radius, base=metric)
    warn_if_few_neighbors(k, p)
    return curvilinear


def warn_if_few_neighbors(k: int | None, p: int) -> None:
    if k is not None and k <= check_count("p", p):
        remedy = (
            f"Raise {argument('k')}."
            if argument("k") != "k"
            else "The second argument is k, the neighbour count; to set the dimension, "
            "write p=."
        )
        warn(
            f"{argument('k')}={k} neighbours are few for a map of {argument('p')}={p} "
            f"dimensions. {remedy}"
        )


def require_spread(delta: Floats) -> None:
    if not (delta[0].max() > 0 or delta.max() > 0):
        raise ValueError(
            "All distances are 0: the rows are equal, or all that were sampled are. "
            "There is nothing to map."
        )


def _check_links(links: Links, prototypes: Prototypes, metric: Metric) -> None:
    if check_choice("links", links, ("neighbors", "data")) == "data":
        if prototypes is None:
            raise ValueError(
                "links='data' joins prototypes, so it needs prototypes=, such as a "
                "tenth of the rows."
            )
        if isinstance(metric, Curvilinear) and (metric.k or metric.radius):
            raise ValueError("links='data' replaces k and radius. Give only one.")


def _check_neighbors(source: Source, prototypes: Prototypes) -> None:
    assert isinstance(source.metric, Curvilinear)
    if source.is_graph:
        raise ValueError("A sparse precomputed X is the graph. Leave neighbors out.")
    if prototypes is not None:
        raise ValueError(
            "neighbors links the rows, which prototypes replace. Give only one."
        )
    if source.metric.radius:
        raise ValueError(
            "neighbors holds a count of nearest rows, which radius replaces. Give "
            "only one."
        )


def _in_units_of(space: Space, start: Floats) -> Floats:
    """A start in other units than the data's would stall a descent, so is resized."""
    probes = np.arange(0, len(space), max(1, len(space) // 8))
    delta = space.own_distances(probes, np.float64)
    d = np.linalg.norm(start[probes, None] - start, axis=2)
    apart = (delta > 0) & (d > 0)
    unit = np.median(d[apart] / delta[apart]) if apart.any() else space.unit
    plausible = 1 / START_LEEWAY < unit / space.unit < START_LEEWAY
    return start / (space.unit if plausible else unit)

"""What a method of distances maps: all rows, landmarks or prototypes, as a space."""

import dataclasses
from typing import Any, Literal

import numpy as np

from lowdim._core.types import Floats, Init, Ints, Landmarks, Seed
from lowdim._data.matching import match_rows
from lowdim._data.options import check_init, check_rng
from lowdim._data.spaces.space import Space
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.landmarks.coverage import Sample
from lowdim._graph.landmarks.sampling import (
    check_dimension,
    landmark_count,
    random_rows,
)
from lowdim._graph.landmarks.selection import (
    Paths,
    Selection,
    graph_of,
    select,
    space_of_rows,
)
from lowdim._graph.source import Source
from lowdim._methods.base.graph_options import check_links, check_neighbors
from lowdim._methods.base.prototypes import (
    Links,
    Prototypes,
    prototype_space,
    read_codebook,
)

# So many rows that must be landmarks add little to the cost of a fit.
MOST_ADDED = 1000

# A start keeps its own size if that is within this factor of the data's.
START_LEEWAY = 3.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Problem(Selection):
    """The rows that a method maps directly, as a space, and how the rest follow.

    Row i of `space` is row chosen[i] of the input, or of the codebook if there is one.
    """

    source: Source
    p: int
    rng: np.random.Generator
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

    def including(self, wanted: Ints) -> "Problem":
        """With these rows among the landmarks, or a sample of them if they are many."""
        if self.exact and self.sample.position is None:
            return self
        wanted = wanted[random_rows(len(wanted), MOST_ADDED, self.rng)]
        rows = np.union1d(self.chosen, wanted)
        chosen = Selection(space_of_rows(self.source, rows, self.rng), Sample(rows))
        return dataclasses.replace(self, **vars(chosen.shuffled(self.rng)))

    def in_input_order(self, values: Floats) -> Floats:
        """Per-row values of an exact fit, which come in the space's order."""
        position = self.sample.position
        return values[np.argsort(self.chosen) if position is None else position]

    def shared_out(self, sums: Floats) -> Floats:
        """As `in_input_order`, for sums over all the rows that one stands for."""
        return self.in_input_order(sums if self.counts is None else sums / self.counts)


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
    check_links(links, prototypes, source.metric)
    if neighbors is not None:
        check_neighbors(source, prototypes)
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
    return Problem(source=source, p=p, rng=generator, codebook=codebook, **vars(chosen))


def require_spread(delta: Floats) -> None:
    if not (delta[0].max() > 0 or delta.max() > 0):
        raise ValueError(
            "All distances are 0: the rows are equal, or all that were sampled are. "
            "There is nothing to map."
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

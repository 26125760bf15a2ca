"""What a method of distances maps directly: all rows, landmarks or prototypes."""

import dataclasses
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from lowdim._core.records import fields_of
from lowdim._core.types import Floats, Init, Ints, Landmarks
from lowdim._data.matching import match_rows
from lowdim._data.options import check_count, check_init
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import formula_of, straight
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.contraction import Cells
from lowdim._graph.geodesics import GraphSpace, straightened
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.kmeans.fitting import fit_codebook
from lowdim._graph.kmeans.voronoi import has_sparse_centres
from lowdim._graph.landmarks.coverage import Sample, covering_sample, sample_along
from lowdim._graph.landmarks.sampling import (
    EXACT_ROWS,
    check_dimension,
    landmark_count,
    random_rows,
)
from lowdim._graph.linking import geodesics, given_geodesics, space_of

Prototypes: TypeAlias = int | Codebook | None

# At most this many pinned rows are added to the landmarks, so that a fit stays cheap.
MOST_ADDED = 1000

# A start keeps its own size if that is within this factor of the data's.
START_LEEWAY = 3.0

# Solvers fit their starts and Shepard curves to the first points. So a shuffle begins
# with up to this many points that are not far rows.
N_LEADING = 1500


@dataclasses.dataclass(frozen=True)
class Points:
    """Row i of `space` is row rows[i] of the input, or of the `codebook`.

    Landmarks in a large graph also have the `whole` graph's space, and if their own is
    its contraction, the `cells` that divide its vertices among them.
    """

    source: Source
    space: Space
    sample: Sample
    codebook: Codebook | None = None
    whole: GraphSpace | None = None
    cells: Cells | None = None

    @property
    def rows(self) -> Ints:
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
        """Whether the space holds all of those, or a copy of each."""
        return len(self.rows) == self.n or self.sample.position is not None

    @property
    def counts(self) -> Ints | None:
        """How many rows equal each of the space's, if it holds only distinct ones."""
        position = self.sample.position
        return None if position is None else np.bincount(position)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """In random order, for the solvers that take the first points as a sample."""
        order, far = rng.permutation(len(self.space)), self.sample.far
        if far is not None:
            leading = order[~far[order]][: min(N_LEADING, len(order) * 3 // 8)]
            rest = rng.permutation(np.setdiff1d(order, leading))
            order = np.concatenate([leading, rest])
        space, sample = self.space.subset(order), self.sample.in_order(order)
        return dataclasses.replace(self, space=space, sample=sample)

    def including(self, wanted: Ints, rng: np.random.Generator) -> "Points":
        """With these rows among the landmarks, or a sample of them if they are many."""
        if self.exact and self.sample.position is None:
            return self
        rows = np.union1d(self.rows, wanted[random_rows(len(wanted), MOST_ADDED, rng)])
        return Points(self.source, space_of(self.source, rows), Sample(rows))

    def start(self, init: Init, p: int) -> Literal["auto", "random"] | Floats:
        """`init`, with an array brought into the space's order and units."""
        each = "row of X" if self.codebook is None else "prototype"
        if self.codebook is None:
            init = match_rows(init, self.source.table, "init")
        start = check_init(init, (self.n, p), f"a point for each {each}")
        if isinstance(start, str):
            return start
        return _in_units_of(self.space, start[self.rows])

    def in_input_order(self, values: Floats) -> Floats:
        """Per-row values of an exact fit, which come in the space's order."""
        position = self.sample.position
        return values[np.argsort(self.rows) if position is None else position]

    def shared_out(self, sums: Floats) -> Floats:
        """As `in_input_order`, for sums over all the rows that one stands for."""
        return self.in_input_order(sums if self.counts is None else sums / self.counts)


def check_sizes(
    source: Source, p: int, landmarks: Landmarks, prototypes: Prototypes, auto: int
) -> tuple[int, int]:
    """The map's dimension, and how many rows may be mapped directly."""
    p = check_dimension(p, source.table.n)
    m = landmark_count(landmarks, source.table.n, p, auto)
    if prototypes is not None and not isinstance(landmarks, str | None):
        raise ValueError("prototypes replaces a count of landmarks. Give only one.")
    return p, m


def choose_points(
    source: Source,
    m: int,
    prototypes: Prototypes,
    rng: np.random.Generator,
    *,
    outliers: bool = True,
) -> Points:
    """The prototypes, or else up to m rows that cover the data, under the metric.

    A method to which a lone outlier would give an axis asks for no `outliers`.
    """
    if prototypes is not None:
        points = quantized(source, prototypes, rng)
        if source.paths is None:
            return points
        space = geodesics(points.space, source.paths, exact=True)
        return dataclasses.replace(points, space=space)
    if source.is_graph:
        whole = given_geodesics(source.table)
        sample = sample_along(whole, whole.targets, m, rng, outliers=outliers)
        return Points(source, whole.subset(sample.rows), sample)
    sample = covering_sample(source, m, rng, outliers=outliers)
    if sample.far is None or source.paths or not source.learns_scales:
        return Points(source, space_of(source, sample.rows), sample)
    # A metric that learns its scales must not learn them from the far rows.
    ordinary = source.straight_space(sample.rows[~sample.far])
    return Points(source, ordinary.over(source.table.take(sample.rows)), sample)


def quantized(
    source: Source, prototypes: int | Codebook, rng: np.random.Generator
) -> Points:
    """The prototypes, under the straight metric as it is fitted to the rows."""
    codebook = _read_codebook(source, prototypes, rng)
    fitted = source.straight_space(random_rows(source.table.n, EXACT_ROWS, rng))
    _check_coding(codebook, fitted)
    space = fitted.over(_in_column_order(codebook, source.table))
    formula_of(straight(source.metric)).check(space.vectors, 0)
    return Points(source, space, Sample(np.arange(len(space))), codebook)


def require_spread(delta: Floats) -> None:
    if not (delta[0].max() > 0 or delta.max() > 0):
        raise ValueError(
            "All distances are 0: the rows are equal, or all that were sampled are. "
            "There is nothing to map."
        )


def _read_codebook(
    source: Source, prototypes: int | Codebook, rng: np.random.Generator
) -> Codebook:
    table = source.table
    if source.kind != "rows":
        raise ValueError(
            "prototypes needs rows of features, and X holds only distances. Use "
            "landmarks instead."
        )
    if not isinstance(prototypes, Codebook):
        why = f"X has {table.n} rows"
        m = check_count("prototypes, if not a Codebook,", prototypes, 2, table.n, why)
        if table.is_sparse and not has_sparse_centres(straight(source.metric)):
            raise TypeError(
                "X is sparse, and prototypes under this metric need dense rows. Pass "
                "X.toarray(), or use landmarks instead."
            )
        return fit_codebook(Source(table, straight(source.metric)), m, rng)
    if prototypes.shape[1] != table.d:
        raise ValueError(
            f"The codebook has {prototypes.shape[1]} columns, and X has {table.d}. "
            "Quantize rows with the same columns as X."
        )
    return prototypes


def _check_coding(codebook: Codebook, space: Space) -> None:
    """Prototypes with NaN or categories mean something only as they were read."""

    def categories(of: Space) -> Any:
        coding = getattr(of, "coding", None)
        return None if coding is None or coding.is_numeric else fields_of(coding)

    differ = categories(straightened(codebook._cells.space)) != categories(space)
    if differ or (np.isnan(codebook.prototypes).any() and not space.skips_missing):
        raise ValueError(
            "The codebook has NaN or categories that X under this metric has not. "
            "Quantize X itself under the same metric, or give prototypes a count."
        )


def _in_column_order(codebook: Codebook, table: Table) -> Floats:
    own, wanted = codebook._columns, table.columns
    if own is None or wanted is None or own == wanted:
        return np.array(codebook.prototypes)
    if set(own) != set(wanted) or len(set(own)) < len(own):
        raise ValueError(
            f"The codebook has the columns {list(own)}, and X has {list(wanted)}. "
            "Quantize rows with the same columns as X."
        )
    return codebook.prototypes.take([own.index(name) for name in wanted], axis=1)


def _in_units_of(space: Space, start: Floats) -> Floats:
    """A start in other units than the data's would stall a descent, so is resized."""
    probes = np.arange(0, len(space), max(1, len(space) // 8))
    delta = space.own_distances(probes, np.float64)
    d = np.linalg.norm(start[probes, None] - start, axis=2)
    apart = (delta > 0) & (d > 0)
    unit = np.median(d[apart] / delta[apart]) if apart.any() else space.unit
    plausible = 1 / START_LEEWAY < unit / space.unit < START_LEEWAY
    return start / (space.unit if plausible else unit)

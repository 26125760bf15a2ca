"""Isotop: a self-organising map whose lattice is the data's own graph."""

from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running, spans, tick
from lowdim._core.types import Data, Floats, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_epochs, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, StraightMetric
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.outliers import N_CANDIDATES, remote_rows
from lowdim._kernels.mds import isotop as kernel
from lowdim._methods.base.along_graph import (
    Links,
    contracted_landmarks,
    graph_metric,
    graph_space,
    link_neighbors,
    links_of,
)
from lowdim._methods.base.distance_result import DistanceResult
from lowdim._methods.base.points import Prototypes, check_sizes
from lowdim._methods.mds.pivots import geometric
from lowdim._methods.unfolding.filling import auto_landmarks, filled_in

# The first and the last step toward a stimulus, as shares of the way.
RATES = (0.8, 0.02)
# The last width of the neighbourhood, in mean link lengths. A stimulus then moves
# little but the winner's own neighbours.
LAST_WIDTH = 0.6

# A row's spacing is capped at this many times this quantile of all spacings.
SPARSEST, QUANTILE = 2.0, 0.9

# A small graph needs as many steps to settle as one of this size does.
LEAST_STEPS_AN_EPOCH = 300


@record("isotop_result")
class IsotopResult(DistanceResult):
    """The map of `isotop`: a `Projection` with these fields.

    Attributes
    ----------
    graph : scipy.sparse.csr_array
        The links between rows or prototypes, with their lengths.
    $distance_fields
    """

    graph: Annotated[csr_array, "g g", PER_ROW]


def isotop(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    radius: float | None = None,
    links: Links = "neighbors",
    metric: StraightMetric = UNSTATED,
    neighbors: Any = None,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    epochs: int = 50,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> IsotopResult:
    """Unfold a sheet whole, keeping its neighbourhoods but not its distances.

    Points are drawn from a standard Gaussian on the map. Each attracts the nearest
    row, and less and less of that row's surroundings in the neighbour graph. The map
    has no units.

    Parameters
    ----------
    $X
    $k
    $p
    $radius
    $links
    $graph_metric
    $neighbors
    $prototypes
    $landmarks
    init : "auto", "random" or array-like, default "auto"
        The map to start from, with one point for each row or prototype. "auto" has
        all of them at the origin. The first epochs move every point far.
    $epochs
    $rng
    $workers
    $progress

    Returns
    -------
    IsotopResult

    References
    ----------
    Lee, J. A. and Verleysen, M. (2007). *Nonlinear Dimensionality Reduction*. Springer.
    Chapter 5.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> lowdim.quality(X, lowdim.isotop(X, 8)).auc > 0.7
    True
    """
    with running(workers, progress):
        check_epochs(epochs)
        source = read_source(X, graph_metric(k, radius, metric, p))
        rng = check_rng(rng)
        p, m = check_sizes(source, p, landmarks, prototypes, auto_landmarks(source))

        linked = link_neighbors(source, m, prototypes, rng, links, neighbors)
        points = contracted_landmarks(linked, m, rng)
        start = points.start(init, p)
        if isinstance(start, str):
            start = rng.standard_normal((len(points.space), p)) * (start == "random")
        start = (start - start.mean(axis=0)) / (start.std(axis=0).max() or 1)

        space, position = graph_space(points).in_locality_order()
        start = start[np.unique(position, return_index=True)[1]]
        delta = space.matrix(space.descent_precision())
        places = _spread(delta, _spacings(space), start, epochs, rng)[position]

        places /= space.unit  # A result's map is multiplied by the unit.
        fields, _ = filled_in("isotop", points, places)
        return IsotopResult(**fields, graph=links_of(linked))


def _spread(
    delta: Floats,
    spacings: Floats,
    start: Floats,
    epochs: int,
    rng: np.random.Generator,
) -> Floats:
    """`delta` has the graph's distances, and `spacings` each vertex's mean link."""
    (m, p), dtype = start.shape, delta.dtype
    Y, spacings = np.array(start.T, dtype, order="C"), _capped(spacings, delta)
    # Starting twice as wide leaves a fold in half the maps of an open box.
    first_width = max(LAST_WIDTH, float(np.median(_extents(delta) / spacings)) / 2)
    steps = epochs * max(m, LEAST_STEPS_AN_EPOCH)
    rates = geometric(*RATES, steps).astype(dtype)
    widths = geometric(first_width, LAST_WIDTH, steps).astype(dtype)
    for batch in spans(steps, Y.size / 50):
        stimuli = rng.standard_normal((batch.stop - batch.start, p)).astype(dtype)
        kernel.stimulate(delta, spacings, stimuli, rates[batch], widths[batch], Y)
        tick("spreading", batch.stop, steps)
    return Y.T.astype(np.float64)


def _spacings(space: GraphSpace) -> Floats:
    """The mean length of each reference row's links."""
    means = space.graph.sum(axis=1) / np.diff(space.graph.indptr)
    return np.maximum(means[space.targets], 1e-9 * means.max() + 1e-30)


def _capped(spacings: Floats, delta: Floats) -> Floats:
    """Otherwise an outlier's long links would put all rows in its neighbourhood."""
    limit = SPARSEST * np.quantile(spacings, QUANTILE)
    return np.minimum(spacings, limit).astype(delta.dtype)


def _extents(delta: Floats) -> Floats:
    """Each vertex's distance to the farthest that is not remote."""
    # The rows are sorted by locality, so shuffle them to get a fair sample.
    order = np.random.default_rng(0).permutation(len(delta))
    return delta.max(axis=1, where=~remote_rows(delta, order[:N_CANDIDATES]), initial=0)

"""Isotop: a self-organising map whose lattice is the data's own graph."""

from typing import Any

import numpy as np

from lowdim._geodesic.graph_space import as_graph
from lowdim._geodesic.source import read_source
from lowdim._input.options import check_epochs
from lowdim._pipeline.graph_options import graph_metric
from lowdim._pipeline.problem import pose
from lowdim._pipeline.prototypes import Links, Prototypes
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Init, Landmarks, Progress, Seed
from lowdim._spaces.metrics import UNSTATED, StraightMetric
from lowdim._unfolding.filling import auto_landmarks, filled_in
from lowdim._unfolding.isotop import spread
from lowdim._unfolding.results import IsotopResult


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
        problem = pose(
            source,
            p,
            prototypes=prototypes,
            links=links,
            landmarks=landmarks,
            auto_landmarks=auto_landmarks(source),
            rng=rng,
            paths="between landmarks",
            neighbors=neighbors,
            shuffle=False,
        )
        start = problem.start(init)
        if isinstance(start, str):
            size = (len(problem.space), problem.p)
            start = problem.rng.standard_normal(size) * (start == "random")
        start = (start - start.mean(axis=0)) / (start.std(axis=0).max() or 1)

        space, position = as_graph(problem.space).in_locality_order()
        start = start[np.unique(position, return_index=True)[1]]
        delta = space.matrix(space.descent_precision())
        places = spread(delta, space.spacings(), start, epochs, problem.rng)[position]

        places /= space.unit  # The pipeline expects places in the space's units.
        fields, _ = filled_in("isotop", problem, places)
        return IsotopResult(**fields, graph=problem.graph)

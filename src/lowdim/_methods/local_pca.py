"""Local principal component analysis: a mosaic of planes."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from lowdim._geodesic.source import Source
from lowdim._input.matching import match_features
from lowdim._input.options import (
    check_choice,
    check_count,
    check_init,
    check_rng,
    check_stopping,
)
from lowdim._input.rows import read_table
from lowdim._input.table import Table
from lowdim._landmarks.coverage import training_rows
from lowdim._model.calibration import ROWS_A_PARAMETER
from lowdim._model.projection import common_fields
from lowdim._numerics.principal_axes import check_axis_count
from lowdim._numerics.runs import Run, best_of
from lowdim._quantization.centres import Centres, centres_for
from lowdim._quantization.fitting import (
    MAX_ITER,
    default_starts,
    settle,
    starting_points,
)
from lowdim._quantization.mosaic import Mosaic
from lowdim._quantization.plane_fitting import (
    principal_planes,
    reconstruction_step,
    rough_planes,
)
from lowdim._quantization.planes import Planes
from lowdim._quantization.result import LocalPCAResult
from lowdim._quantization.voronoi import Voronoi
from lowdim._runtime.machine import require_memory
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Floats, Init, Ints, Progress, Seed
from lowdim._runtime.warnings import warn_unless_converged

# The planes are learnt from this many rows, or 16 for each point that fixes one.
SAMPLE_ROWS = 2**17
# K-means only starts the reconstruction partition, so it need not settle as well.
START_TOL = 1e-2


def local_pca(
    X: Data,
    m: int,
    p: int = 2,
    *,
    partition: Literal["reconstruction", "euclidean"] = "reconstruction",
    init: Init = "auto",
    n_init: int | None = None,
    max_iter: int = MAX_ITER,
    tol: float = 1e-3,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> LocalPCAResult:
    """Cut the rows into m cells, and fit a plane of p dimensions to each by PCA.

    A curved sheet is nearly flat within a cell, so a row's cell and p coordinates
    restore it far better than one global PCA can. The planes do not join into one
    map. Beyond 131,072 rows they are fitted to a sample, which grows if m is large.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows.
    m : int
        How many cells to make, at most N.
    p : int, default 2
        The dimension of each plane, at most d.
    partition : "reconstruction" or "euclidean", default "reconstruction"
        "euclidean" takes the cells of k-means. "reconstruction" starts from those,
        then by turns gives each row to its nearest plane and refits the planes. Its
        error is lower, but a cell may hold rows that lie far apart.
    init : "auto", "random" or array-like of shape (m, d), default "auto"
        The centres that k-means starts from. "auto" is greedy k-means++, and
        "random" picks rows.
    $n_init
    $max_iter
    $tol
    $rng
    $workers
    $progress

    Returns
    -------
    LocalPCAResult

    References
    ----------
    Kambhatla, N. and Leen, T. K. (1997). Dimension reduction by local principal
    component analysis. *Neural Computation* 9(7), 1493-1516.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> fit = lowdim.local_pca(X, 12)
    >>> restored = fit.inverse_transform(fit.transform(X), fit.assign(X))
    >>> bool(((restored - X) ** 2).mean() < 0.001)
    True
    """
    with running(workers, progress):
        check_choice("partition", partition, ("reconstruction", "euclidean"))
        n_init, max_iter, tol = check_stopping(n_init, max_iter, tol)
        table, generator = read_table(X), check_rng(rng)
        m = check_count("m", m, most=table.n, why=f"X has {table.n} rows")
        p = check_axis_count(p, table)
        init = match_features(init, table.columns, "init")
        start = check_init(init, (m, table.d), "a centre for each cell")
        size = max(SAMPLE_ROWS, 16 * m * (p + 1))
        require_memory(64 * m * (p + 1) * table.d, f"{m:,} planes", "Lower m or p.")
        rows = table.take(
            training_rows(table, size, generator) if size < table.n else slice(None)
        )
        centres = centres_for(Source(Table(rows), "euclidean"), m, generator)

        n_init = n_init or default_starts(rows.size * m * (p + 1))
        starts = (
            starting_points(centres, m, start, generator)
            for _ in range(n_init if isinstance(start, str) else 1)
        )
        if partition == "euclidean":
            mosaic, run = _by_distance(centres, starts, p, max_iter, tol)
        else:
            mosaic, run = _by_planes(centres, starts, p, max_iter, tol, generator)
        cells, embedding, squares = mosaic.locate_all(table)
        warn_unless_converged(run.converged, max_iter)

        def refit(some: Table, _: Ints) -> Mosaic:
            own = mosaic.locate(some.values)[0]
            planes = principal_planes(some.values, own, mosaic.means, p, mosaic.scale)
            return _mosaic(planes, mosaic.voronoi)

        overfits = table.n < ROWS_A_PARAMETER * m * (p + 1) and table.n <= size
        return LocalPCAResult(
            **common_fields(
                "local_pca", table, mosaic, embedding, refit=refit if overfits else None
            ),
            cells=cells,
            mse=float(squares.mean()) / table.d,
            converged=run.converged,
            n_iter=len(run.history),
            history=table.cast(np.array(run.history)),
            means=mosaic.means,
            components=mosaic.axes,
        )


def _by_distance(
    centres: Centres, starts: Iterator[Floats], p: int, max_iter: int, tol: float
) -> tuple[Mosaic, Run[Any]]:
    table, scale = centres.means.table, centres.means.scale
    run = best_of(settle(centres.step, start, max_iter, tol) for start in starts)
    labels = centres.means.labels(run.state)
    planes = principal_planes(table.values, labels, run.state, p, scale)
    voronoi = Voronoi(space=centres.space(run.state), missing=False)
    return _mosaic(planes, voronoi), run


def _by_planes(
    centres: Centres,
    starts: Iterator[Floats],
    p: int,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> tuple[Mosaic, Run[Any]]:
    table, scale = centres.means.table, centres.means.scale

    def attempt(start: Floats) -> Run[Planes]:
        prototypes = settle(centres.step, start, MAX_ITER, START_TOL).state
        labels = centres.means.labels(prototypes)
        planes = rough_planes(table, labels, prototypes, p, scale, rng)
        return settle(
            lambda now: reconstruction_step(table, now), planes, max_iter, tol
        )

    run = best_of(map(attempt, starts))
    labels = table.map(run.state.nearest, cost=run.state.cost)
    planes = principal_planes(table.values, labels, run.state.means, p, scale)
    return _mosaic(planes, None), run


def _mosaic(planes: Planes, voronoi: Voronoi | None) -> Mosaic:
    return Mosaic(
        means=planes.means, axes=planes.axes, scale=planes.scale, voronoi=voronoi
    )

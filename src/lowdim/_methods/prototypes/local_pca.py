"""Local principal component analysis: a mosaic of planes."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from lowdim._core.machine import require_memory
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Init, Ints, Progress, Seed
from lowdim._core.warnings import warn_unless_converged
from lowdim._data.labelled import framed_if
from lowdim._data.matching import match_axes, match_features, match_rows
from lowdim._data.options import (
    check_choice,
    check_count,
    check_init,
    check_rng,
    check_stopping,
)
from lowdim._data.rows import read_table
from lowdim._data.source import Source
from lowdim._data.table import Table
from lowdim._graph.kmeans.centres import Centres, centres_for
from lowdim._graph.kmeans.codebook import check_labels
from lowdim._graph.kmeans.fitting import (
    MAX_ITER,
    default_starts,
    settle,
    starting_points,
)
from lowdim._graph.kmeans.voronoi import Voronoi
from lowdim._graph.landmarks.coverage import training_rows
from lowdim._methods.base.calibration import ROWS_A_PARAMETER, HeldOut, split_rows
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.principal_axes import check_axis_count
from lowdim._methods.prototypes.mosaic import Mosaic
from lowdim._methods.prototypes.planes import (
    Planes,
    principal_planes,
    reconstruction_step,
    rough_planes,
)


@record("local_pca_result")
class LocalPCAResult(Projection):
    """The mosaic of `local_pca`: a `Projection` with these fields.

    `embedding` and `transform` give coordinates on each row's own plane, so they
    compare only within a cell.

    Attributes
    ----------
    cells : ndarray of shape (N,)
        Each row's cell.
    mse : float
        The squared error of the rows' reconstruction, as a mean over all entries.
    means : ndarray of shape (m, d)
        The origin of each cell's plane.
    components : ndarray of shape (m, p, d)
        Each plane's orthonormal axes, by falling variance.
    converged : bool
        False if the fit ran out of iterations.
    n_iter : int
        How many iterations the best start took.
    history : ndarray of shape (n_iter,)
        The error that the partition lowers, after each iteration: the sample's
        `mse`, or for "euclidean" its mean squared distance to the cells' centres.
    """

    cells: Annotated[Ints, "n < m"]
    mse: float
    converged: bool
    n_iter: int
    history: Annotated[Floats, "t"]
    means: Annotated[Floats, "m d"]
    components: Annotated[Floats, "m p d"]
    _placer: Annotated[Mosaic, "d p"]

    _figures: ClassVar[tuple[str, ...]] = ("mse",)

    def assign(
        self, X: Data, *, workers: int | None = None, progress: Progress = "auto"
    ) -> Ints:
        """Find each row's cell, under the fit's partition.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n,)
        """
        with running(workers, progress):
            table = self._placer.read(X, self._columns)
            if table.n == 0:
                return np.empty(0, np.intp)
            return self._placer.locate_all(table)[0]

    @overload
    def inverse_transform(
        self,
        Y: Data,
        cells: ArrayLike | None = None,
        *,
        as_frame: Literal[False] = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats: ...
    @overload
    def inverse_transform(
        self,
        Y: Data,
        cells: ArrayLike | None = None,
        *,
        as_frame: Literal[True],
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Frame: ...
    def inverse_transform(
        self,
        Y: Data,
        cells: ArrayLike | None = None,
        *,
        as_frame: bool = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats | Frame:
        """Map local coordinates back into data space.

        Parameters
        ----------
        Y : array-like of shape (n, p)
            Coordinates, as from `transform`.
        cells : array-like of shape (n,)
            The cell of each point, as from `assign`. It is required.
        $as_frame
        $workers
        $progress

        Returns
        -------
        ndarray or DataFrame of shape (n, d)
            For a Dask array, a lazy Dask array.
        """
        if cells is None:
            raise TypeError(
                "Local coordinates mean nothing without their cells. Call "
                "inverse_transform(Y, cells), with fit.cells or fit.assign(X)."
            )
        with running(workers, progress):
            m, p, d = self.components.shape
            table = read_table(match_axes(Y, p, "Y"), name="Y", min_rows=0, width=p)
            labels = check_labels("cells", match_rows(cells, table, "cells"), m)
            if labels.shape != (table.n,):
                raise ValueError(
                    f"cells must have an entry for each of the {table.n} rows of Y, "
                    f"but has shape {labels.shape}."
                )
            # As a last column, the cells reach every block and chunk with its points.
            parts = table.values, labels[:, None].astype(table.dtype)
            both = read_table(np.concatenate(parts, axis=1), name="Y", min_rows=0)
            rows = both.map_lazily(self._placer.restore_all, d)
            return framed_if(as_frame, rows, Y, self._columns)

    def _why_rows_are_needed(self) -> str | None:
        if (np.bincount(self.cells) == 1).any():
            return "a cell of one row has that row as its mean. Fit fewer cells"
        return None

    def _summary(self) -> list[str]:
        return [f"{len(self.means):,} cells", *super()._summary()]

    def _is_consistent(self) -> bool:
        return self.components.shape == self._placer.axes.shape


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

        held_out = None
        if 4 <= table.n <= min(ROWS_A_PARAMETER * m * (p + 1), size):
            kept, left_out = split_rows(table.n)
            seen, unseen = table.take(kept), table.take(left_out)
            planes = principal_planes(seen, cells[kept], mosaic.means, p, mosaic.scale)
            scorer = _mosaic(planes, mosaic.voronoi).scorer(None)
            held_out = HeldOut.of(scorer, seen, unseen)
        return LocalPCAResult(
            **common_fields("local_pca", table, mosaic, embedding, held_out=held_out),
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

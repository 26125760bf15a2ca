"""The result of local PCA."""

from typing import Annotated, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from lowdim._input.labelled import framed_if
from lowdim._input.matching import match_axes, match_rows
from lowdim._input.rows import read_table
from lowdim._model.projection import Projection
from lowdim._quantization.codebook import check_labels
from lowdim._quantization.mosaic import Mosaic
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Floats, Frame, Ints, Progress
from lowdim._storage.records import record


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

"""The result of vector quantization."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from lowdim._core.archive import Saveable, why_levels_are_rows
from lowdim._core.records import HOLDS_NAN, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._data.labels import RowLabels
from lowdim._data.matching import match_rows
from lowdim._data.rows import as_array
from lowdim._data.spaces.mixed_space import MixedSpace
from lowdim._data.sparse import dense
from lowdim._data.table import Table
from lowdim._graph.geodesics import straightened
from lowdim._graph.kmeans.voronoi import Voronoi

# A prototype this near a row, in the unit of its space, differs only by rounding.
SAME = 1e-5


@record("codebook")
class Codebook(Saveable):
    """Prototypes, each standing for the rows that are nearest to it: its cell.

    A codebook can be indexed, iterated and passed to NumPy as if it were its
    `prototypes`.

    Attributes
    ----------
    prototypes : ndarray of shape (m, d)
        The prototypes, in the data's units. Under "mixed" and "gower", a category is
        the position of its level, and a date is days since 1970.
    labels : ndarray of shape (N,)
        The number of each training row's nearest prototype.
    counts : ndarray of shape (m,)
        How many training rows each cell holds.
    error : float
        The mean squared distance from a training row to its prototype.
    converged : bool
        False if the fit ran out of iterations.
    n_iter : int
        How many iterations the best start took.
    history : ndarray of shape (n_iter,)
        The error that the fit lowers, after each iteration: the mean squared
        distance where prototypes are means of rows, and else the mean distance.

    Examples
    --------
    >>> import lowdim
    >>> codebook = lowdim.quantize([[0], [2], [10], [12]], 2, init=[[0], [12]])
    >>> codebook.decode(codebook.encode([[3], [9]]))
    array([[ 1.],
           [11.]])
    >>> codebook.average([1, 2, 5, 7])
    array([1.5, 6. ])
    """

    prototypes: Annotated[Floats, "m d", HOLDS_NAN]
    labels: Annotated[Ints, "n < m"]
    counts: Annotated[Ints, "m"]
    error: float
    converged: bool
    n_iter: int
    history: Annotated[Floats, "t"]
    _cells: Annotated[Voronoi, "m d"]
    _columns: Annotated[tuple[str, ...] | None, "d"]
    _index: Annotated[RowLabels | None, "n"]
    # How many prototypes are training rows. None in a model of an early format.
    _n_copied: int | None

    def encode(
        self, X: Data, *, workers: int | None = None, progress: Progress = "auto"
    ) -> Ints:
        """Find each row's nearest prototype, under the fit's metric.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n,)
            The prototypes' numbers. A tie goes to the lowest.
        """
        with running(workers, progress):
            table = self._cells.read(X, self._columns)
            return self._cells.nearest_all(table)[1].ravel()

    def distance(
        self, X: Data, *, workers: int | None = None, progress: Progress = "auto"
    ) -> Floats:
        """Measure each row's distance to its nearest prototype: how unusual it is.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n,)
            Under the fit's metric.
        """
        with running(workers, progress):
            table = self._cells.read(X, self._columns)
            return table.cast(self._cells.nearest_all(table)[0].ravel())

    def decode(self, labels: ArrayLike) -> Floats:
        """Replace each label with its prototype.

        Parameters
        ----------
        labels : array-like of int
            Numbers of prototypes, in any shape.

        Returns
        -------
        ndarray
            Of that shape, with one more axis of length d.
        """
        return self.prototypes.take(check_labels("labels", labels, len(self)), axis=0)

    def average(self, values: ArrayLike) -> Floats:
        """Average something known of the training rows over each cell.

        Parameters
        ----------
        values : array-like of shape (N,) or (N, k)
            Numbers for each training row. NaN is left out.

        Returns
        -------
        ndarray of shape (m,) or (m, k)
            The means, with NaN for a cell that has no value.
        """
        array = as_array(match_rows(values, self, "values"), "values")
        n = len(self.labels)
        if n == 0:
            raise ValueError(
                "This codebook was saved with rows=False, so it has no labels. "
                "Group the rows by encode(X) instead."
            )
        if array.dtype.kind not in "biuf":
            raise TypeError(f"values must be real numbers, not {array.dtype}.")
        if array.ndim not in (1, 2) or len(array) != n:
            raise ValueError(
                f"values must have an entry for each of the {n} training rows, but "
                f"has shape {array.shape}."
            )
        members = csr_array((np.ones(n), (self.labels, np.arange(n))), (len(self), n))
        known = ~np.isnan(array)
        with np.errstate(invalid="ignore"):
            means = (members @ np.where(known, array, 0.0)) / (members @ known)
        return means.astype(np.float32) if array.dtype == np.float32 else means

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the prototypes, (m, d)."""
        return self.prototypes.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.prototypes, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.prototypes)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.prototypes)

    def __getitem__(self, key: Any) -> Any:
        return self.prototypes[key]

    def __repr__(self) -> str:
        m, d = self.shape
        return (
            f"<Codebook: {m:,} prototypes of {d} columns for {self.counts.sum():,} "
            f"rows, error={self.error:.4g}{', not converged' * (not self.converged)}>"
        )

    def _why_rows_are_needed(self) -> str | None:
        if self._n_copied == 0 and isinstance(space := self._cells.space, MixedSpace):
            return why_levels_are_rows(*space.named_levels())
        if self._n_copied == 0:
            return None
        return (
            f"{self._n_copied or 'some'} of its {len(self)} prototypes are training "
            "rows, as a medoid or the mean of a single row is. Fit fewer, under a "
            "metric that has means, such as 'euclidean'"
        )

    def _is_consistent(self) -> bool:
        space = straightened(self._cells.space)
        takes_nan = space.skips_missing or isinstance(space, MixedSpace)
        return takes_nan or not np.isnan(self.prototypes).any()


def codebook_of(
    cells: Voronoi,
    table: Table,
    nearest: tuple[Floats, Ints],
    history: Sequence[float] = (),
    converged: bool = True,
) -> Codebook:
    """`nearest` is what `cells.nearest_all` gives for the table."""
    distances, labels = nearest[0][:, 0], nearest[1][:, 0]
    assert cells.space.vectors is not None
    return Codebook(
        prototypes=dense(cells.space.vectors),
        labels=labels.copy(),
        counts=np.bincount(labels, minlength=len(cells.space)),
        error=float(np.mean(distances**2)),
        converged=converged,
        n_iter=len(history),
        history=table.cast(np.array(history, np.float64)),
        _cells=cells,
        _columns=table.columns,
        _index=table.index,
        _n_copied=len(np.unique(labels[distances <= SAME * cells.space.unit])),
    )


def check_labels(name: str, labels: ArrayLike, m: int) -> Ints:
    """Whole numbers that each name one of m cells."""
    array = np.asarray(labels)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be whole numbers of cells, not {array.dtype}.")
    if (outside := (array < 0) | (array >= m)).any():
        raise ValueError(
            f"There are {m} cells, so {name} must be from 0 to {m - 1}, not "
            f"{array[outside].flat[0]}."
        )
    return array.astype(np.intp, copy=False)

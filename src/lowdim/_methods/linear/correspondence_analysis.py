"""Correspondence analysis."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Progress
from lowdim._core.warnings import warn
from lowdim._data.rows import entries, first_cell, read_table
from lowdim._data.spaces.formulas import column_masses, inverse_roots
from lowdim._data.sparse import by_entry, reduce_rows, stored, with_entries
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.factorial import Factorial
from lowdim._methods.linear.placer import Linear, by_column
from lowdim._methods.linear.principal_axes import check_axis_count
from lowdim._methods.linear.scatter import numbers_a_column
from lowdim._methods.linear.weighted import Weighted


@record("correspondence_result")
class CorrespondenceResult(Factorial):
    """The map of `correspondence_analysis`: a `Projection` with these fields.

    Attributes
    ----------
    column_embedding : ndarray of shape (d, p)
        Each column's place. Rows and columns are both in principal coordinates.
    eigenvalues : ndarray of shape (p,)
        The inertia along each axis, from 0 to 1.
    explained_variance_ratio : ndarray of shape (p,)
        Its share of the total inertia, which is χ² over the table's sum.
    """

    column_embedding: Annotated[Floats, "d p"]
    eigenvalues: Annotated[Floats, "p"]
    _metric: Literal["chisquare"]
    _placer: Annotated[Linear, "d p"]
    _column_squares: Annotated[Floats | None, "d"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    @property
    def _eigenvalues(self) -> Floats:
        return self.eigenvalues

    @property
    def _unit_axes(self) -> Floats:
        return self._placer.encoder * np.sqrt(self._placer.mean)

    @property
    def _column_projections(self) -> Floats:
        return self.column_embedding


def correspondence_analysis(
    X: Data, p: int = 2, *, workers: int | None = None, progress: Progress = "auto"
) -> CorrespondenceResult:
    """Map the rows and the columns of a table of counts, by how they go together.

    A row's profile is its counts over their sum. The map is the PCA of the profiles
    under the chi-square distance, with each row weighted by its sum. The result is
    exact, and sparse input stays sparse.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Counts or amounts, none negative. No row may be empty. An empty column takes
        no part, and is placed at the origin.
    p : int, default 2
        The dimension of the map. Axes beyond min(N, d) − 1 are zero.
    $workers
    $progress

    Returns
    -------
    CorrespondenceResult
        Its ``inverse_transform`` gives profiles.

    Warns
    -----
    DataWarning
        If the table falls into blocks that share no column.

    References
    ----------
    Hill, M. O. (1974). Correspondence analysis: a neglected multivariate method.
    *Applied Statistics*, 23(3), 340–354.

    Greenacre, M. J. (1984). *Theory and Applications of Correspondence Analysis*.
    Academic Press.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.correspondence_analysis([[9, 1, 0], [3, 4, 3], [0, 1, 9]], 1)
    >>> fit.eigenvalues.round(3), abs(fit.column_embedding[:, 0]).round(3)
    (array([0.675]), array([0.919, 0.   , 0.919]))
    """
    with running(workers, progress):
        table = read_table(X, sparse=True).checked(require_counts)
        p = check_axis_count(p, table)
        table.require_columns(numbers_a_column(p))
        profiles = Profiles.of(table)
        axes = profiles.rows.axes(p)
        real = axes.variances > ROUNDING
        eigenvalues = np.minimum(axes.variances * real, 1)
        if eigenvalues[0] > 1 - 1e-9:
            warn(
                "X falls into blocks of rows that share no column, so its first axes "
                "only tell those apart. Analyse each block by itself."
            )
        placer, units = profiles.placer(axes.components * real[:, None]), profiles.units
        places, squares = placer.place_and_measure(table, units)
        total = max(axes.total_variance, eigenvalues.sum())
        return CorrespondenceResult(
            **common_fields("correspondence_analysis", table, placer, places),
            column_embedding=table.cast(placer.encoder.T * np.sqrt(eigenvalues)),
            eigenvalues=table.cast(eigenvalues),
            explained_variance_ratio=table.cast(eigenvalues / (total or 1)),
            _row_weights=table.cast(profiles.rows.weights),
            _row_squares=table.cast(squares),
            _column_squares=table.cast(axes.column_variances / units**2),
            _metric="chisquare",
        )


@record("by_profile")
class ByProfile(Linear):
    """A linear map of each row's shares, over the columns that have a `mean` share."""

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return super().read(X, columns).checked(self._refuse_empty_rows)

    def as_seen(self, rows: Any) -> Any:
        return _shares(with_entries(rows, self._counted(rows)))

    def scorer(self, units: Floats | None) -> Scorer:
        """Residuals are chi-square distances."""
        return super().scorer(np.sqrt(np.where(self.mean > 0, self.mean, 1)))

    def _counted(self, rows: Any) -> Floats:
        return stored(rows) * by_column(rows, self.mean > 0)

    def _refuse_empty_rows(self, rows: Any, first_row: int) -> None:
        require_counts(with_entries(rows, self._counted(rows)), first_row)
        require_counts(rows, first_row)


class Profiles(NamedTuple):
    """`rows` are each row's shares over the roots of the columns' `masses`.

    Their Euclidean distances are the chi-square ones, and their weights are the rows'
    shares of the table's sum.
    """

    rows: Weighted
    masses: Floats

    @classmethod
    def of(cls, table: Table) -> "Profiles":
        masses = column_masses(table)
        factors = inverse_roots(masses)
        totals = table.map(_totals, cost=0)

        def recode(rows: Any) -> Any:
            return with_entries(rows, stored(_shares(rows)) * by_column(rows, factors))

        return cls(Weighted(table, totals / totals.sum(), recode), masses)

    @property
    def units(self) -> Floats:
        return np.sqrt(np.where(self.masses > 0, self.masses, 1))

    def standard(self, vectors: Floats) -> Floats:
        """The columns' standard coordinates along these (p, d) axes of `rows`."""
        return vectors * inverse_roots(self.masses)

    def placer(self, vectors: Floats) -> ByProfile:
        standard = self.standard(vectors)
        return ByProfile(
            mean=self.masses, encoder=standard, decoder=standard * self.masses
        )


def require_counts(rows: Any, first_row: int) -> None:
    if (negative := entries(rows) < 0).any():
        row, column = first_cell(rows, negative)
        raise ValueError(
            f"Negative values in data: X has one at row {first_row + row}, column "
            f"{column}, and correspondence analysis takes counts. For others, use pca."
        )
    if (empty := _totals(rows) == 0).any():
        raise ValueError(
            f"Row {first_row + empty.argmax()} of X is empty: it is zero in every "
            "column that the fit uses, so it has no profile. Drop it."
        )


def _totals(rows: Any) -> Floats:
    return reduce_rows(np.add, rows, stored(rows))


def _shares(rows: Any) -> Any:
    return with_entries(rows, stored(rows) / by_entry(rows, _totals(rows)))

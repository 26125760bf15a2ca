"""A table of counts, in the chi-square geometry of its rows' profiles."""

from typing import Any, NamedTuple

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.rows import entries, first_cell
from lowdim._data.spaces.formulas import column_masses, inverse_roots
from lowdim._data.sparse import by_entry, reduce_rows, stored, with_entries
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.linear.placer import Linear, by_column
from lowdim._methods.linear.weighted import Weighted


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

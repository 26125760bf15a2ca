"""The axes of a table of counts, in the chi-square geometry of its rows' profiles."""

from typing import Any, NamedTuple

import numpy as np

from lowdim._input.rows import entries, first_cell
from lowdim._input.sparse import by_entry, dense, reduce_rows, stored, with_entries
from lowdim._input.table import Table
from lowdim._linear.placer import Linear
from lowdim._numerics.eigen import leading_eigenpairs, of_matrix, signs
from lowdim._runtime.types import Data, Floats
from lowdim._spaces.formulas import inverse_roots
from lowdim._storage.records import record

# Up to this many columns, one pass for their matrix beats a pass for each product.
FEW_COLUMNS = 500

# An eigenvalue is at most 1, and below this it is rounding.
ROUNDING = 1e-13


@record("by_profile")
class ByProfile(Linear):
    """A linear map of each row's shares, over the columns that have a `mean` share."""

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return super().read(X, columns).checked(self._refuse_empty_rows)

    def place(self, rows: Any) -> Floats:
        return super().place(self.as_seen(rows))

    def as_seen(self, rows: Any) -> Any:
        counts = self._counted(rows)
        totals = reduce_rows(np.add, rows, counts)
        return with_entries(rows, counts / by_entry(rows, totals))

    def _counted(self, rows: Any) -> Floats:
        used = self.mean > 0
        return stored(rows) * (used[rows.indices] if hasattr(rows, "nnz") else used)

    def _refuse_empty_rows(self, rows: Any, first_row: int) -> None:
        require_counts(with_entries(rows, self._counted(rows)), first_row)
        require_counts(rows, first_row)


class Inertia(NamedTuple):
    """`vectors` are the right singular vectors, with zeros beyond the rank."""

    eigenvalues: Floats
    vectors: Floats
    total: float


def require_counts(rows: Any, first_row: int) -> None:
    if (negative := entries(rows) < 0).any():
        row, column = first_cell(rows, negative)
        raise ValueError(
            f"Negative values in data: X has one at row {first_row + row}, column "
            f"{column}, and correspondence analysis takes counts. For others, use pca."
        )
    if (empty := reduce_rows(np.add, rows, stored(rows)) == 0).any():
        raise ValueError(
            f"Row {first_row + empty.argmax()} of X is empty: it is zero in every "
            "column that the fit uses, so it has no profile. Drop it."
        )


def principal_inertia(table: Table, masses: Floats, p: int) -> Inertia:
    """The leading eigenpairs of SᵀS, where S = diag(r)^−½ · (P − r·cᵀ) · diag(c)^−½.

    SᵀS = ZᵀZ − √c·√cᵀ, for the Z that is S without its subtraction, and so as sparse
    as the table.
    """
    roots, weights = np.sqrt(masses), inverse_roots(masses)

    def scaled(rows: Any) -> Any:
        """Rows of Z, times the root of the table's sum."""
        totals = np.sqrt(reduce_rows(np.add, rows, stored(rows)))
        return with_entries(rows, stored(rows) / by_entry(rows, totals)) * weights

    def summed(task: Any, cost: float) -> Any:
        cost = 0 if table.is_sparse else cost + 8 * table.d
        return table.reduce(
            lambda rows, _: task(rows), np.add, cost=cost, threaded=False, stage="sums"
        )

    def sums(rows: Any) -> Floats:
        squares = np.square(stored(scaled(rows))).sum()
        return np.array([stored(rows).sum(dtype=np.float64), squares])

    size, squares = summed(sums, cost=0)
    if table.d <= FEW_COLUMNS:
        gram = summed(lambda rows: dense((z := scaled(rows)).T @ z), table.d**2 / 200)
        values, vectors = of_matrix(gram / size - np.outer(roots, roots), p)
    else:
        whole = scaled(table.whole()).tocsr() if table.is_sparse else None

        def times(v: Floats) -> Floats:
            if whole is not None:
                images = whole.T @ (whole @ v.T)
            else:
                images = summed(lambda rows: (z := scaled(rows)).T @ (z @ v.T), 0)
            return images.T / size - np.outer(v @ roots, roots)

        values, vectors = leading_eigenpairs(times, table.d, p)
    real = values > ROUNDING
    vectors *= (signs(vectors) * real)[:, None]
    values = np.minimum(values * real, 1)
    return Inertia(values, vectors, max(float(squares / size - 1), values.sum()))

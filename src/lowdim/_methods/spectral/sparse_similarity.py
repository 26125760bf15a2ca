"""The named kernels between sparse rows, from their squared distances."""

import functools
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.records import record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats
from lowdim._data.rows import LARGEST
from lowdim._data.spaces.sparse_space import SparseSpace, sparse_space
from lowdim._data.sparse import reduce_rows, without_zeros
from lowdim._data.table import Table
from lowdim._kernels.algebra import gram
from lowdim._methods.spectral.similarity import Similarity


@record("sparse_similarity")
class SparseSimilarity(Similarity):
    """The polynomial kernel, or the Gaussian one if `degree` is None."""

    squares: Annotated[SparseSpace, "m d"]
    gamma: float
    coef0: float
    degree: int | None

    @classmethod
    def fit(
        cls, rows: csr_array, gamma: float | None, coef0: float, degree: int | None
    ) -> Self:
        """With the same default γ as for dense rows."""
        squares = sparse_space(rows, "sqeuclidean", Table(rows))
        lengths = _squared_lengths(rows)
        usual = 2 * _total_variance(rows) if degree is None else lengths.mean()
        gamma = gamma or 1 / float(usual or 1)
        if degree and gamma * lengths.max() + abs(coef0) > LARGEST ** (1 / degree):
            raise ValueError(
                f"The polynomial kernel overflows with gamma={gamma:g} and "
                f"degree={degree}. Lower them, or rescale X."
            )
        return cls(squares=squares, gamma=gamma, coef0=coef0, degree=degree)

    @property
    def shape(self) -> tuple[int, int]:
        return self.squares.shape

    @property
    def cost(self) -> float:
        return self.squares.cost + 2 * self.shape[0]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.squares.read(X, columns)

    def between(self, rows: Floats) -> Floats:
        return self._to_first(without_zeros(rows), self.shape[0])

    def strips(self) -> list[Floats]:
        """The lower half of the (m, m) matrix: blocks of rows, up to the diagonal."""
        m, rows = self.shape[0], self.squares.rows
        require_memory(
            4 * m * m,
            f"Half of the {m:,} × {m:,} kernel matrix",
            "landmarks='auto', or a count, avoids it.",
        )
        blocks = spans(m, self.cost, self.least_block)
        self._to_first(rows[:1], 1)  # Builds the index once.
        return each(lambda own: self._to_first(rows[own], own.stop), blocks, "kernel")

    def _to_first(self, rows: csr_array, m: int) -> Floats:
        values = self.squares.squares_to(rows, m)
        factor = self.gamma * self.squares.unit
        if self.degree is None:
            gram.gaussian(values, factor, np.zeros(len(values)), np.zeros(m))
            return values
        # a·b = (|a|² + |b|² − |a − b|²) / 2.
        values *= -factor / 2
        values += self.gamma / 2 * np.add.outer(_squared_lengths(rows), self._own[:m])
        gram.polynomial(values, self.coef0, self.degree)
        return values

    @functools.cached_property
    def _own(self) -> Floats:
        return _squared_lengths(self.squares.rows)

    def _is_consistent(self) -> bool:
        has_degree = self.degree is None or 0 < self.degree < 2**31
        return self.gamma > 0 and has_degree and self.squares.metric == "sqeuclidean"


def _squared_lengths(rows: csr_array) -> Floats:
    return reduce_rows(np.add, rows, np.square(rows.data, dtype=np.float64))


def _total_variance(rows: csr_array) -> float:
    n, d = rows.shape
    means = np.bincount(rows.indices, rows.data, d) / n
    n_zeros = n - np.bincount(rows.indices, minlength=d)
    return (np.sum((rows.data - means[rows.indices]) ** 2) + n_zeros @ means**2) / n

"""Reference rows under a kernel, in kernel PCA's sense: a similarity of two rows."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import require_memory
from lowdim._core.numerics import norms
from lowdim._core.numerics.rounding import FLOAT32_ROUNDING
from lowdim._core.records import Record, record
from lowdim._core.threads import each, spans
from lowdim._core.types import Data, Floats, Ints, Precision
from lowdim._data.rows import LARGEST, read_table
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.spaces.sparse_space import SparseSpace, sparse_space
from lowdim._data.sparse import in_dense_blocks, reduce_rows, without_zeros
from lowdim._data.table import Table
from lowdim._kernels.algebra import gram
from lowdim._kernels.distances import pairwise

# From this many columns on, ‖a − b‖² is quicker from a matrix product than directly.
PRODUCT_COLUMNS = 48

# float32 loses a nearly flat kernel, and the distances among far-out rows. It serves if
# γ·|x|² is over the first of these for the median row, and under the second for all.
FLATTEST, FARTHEST = 0.02, 1e3

# That product cancels. It keeps enough digits up to these values of γ·|x|², in float32
# and in float64.
LONGEST_SINGLE, LONGEST_DOUBLE = 16, 1e4


@record()
class Similarity(Record):
    """m reference rows, and a kernel's values among them and from new rows."""

    @property
    def shape(self) -> tuple[int, int]:
        """m, and the number of columns that a new row has."""
        raise NotImplementedError

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds from one row to all the reference rows."""
        return self.shape[0] * (1 + self.shape[1] / 40)

    @property
    def least_block(self) -> int:
        return LEAST_BLOCK

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_table(X, min_rows=0, columns=columns, width=self.shape[1])

    def between(self, rows: Floats) -> Floats:
        """(n, m), from a block of new rows."""
        raise NotImplementedError

    def _is_consistent(self) -> bool:
        return min(self.shape) > 0


@record("given_similarity")
class Given(Similarity):
    """A new row is its values with all N training rows, of which `columns` are used."""

    columns: Annotated[Ints, "m < width"]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns), self.width

    @property
    def cost(self) -> float:
        return 2 * len(self.columns)

    def between(self, rows: Floats) -> Floats:
        return rows.take(self.columns, axis=1)


@record()
class OfVectors(Similarity):
    rows: Annotated[Floats, "m d"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.rows.shape[1]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        d = self.shape[1]
        table = read_table(X, min_rows=0, sparse=True, columns=columns, width=d)
        return in_dense_blocks(table)

    def between(self, rows: Floats) -> Floats:
        lifted = self._lift(rows)
        out = np.empty((len(rows), len(self.rows)), lifted.dtype)
        self._fill(lifted, out)
        return out

    def strips(self) -> list[Floats]:
        """The lower half of the (m, m) matrix: blocks of rows, up to the diagonal."""
        m, own = len(self.rows), self._reference
        require_memory(
            m * m * own.itemsize / 2,
            f"Half of the {m:,} × {m:,} kernel matrix",
            "landmarks='auto', or a count, avoids it.",
        )
        # One allocation, unlike many small ones, gets huge pages from the system.
        blocks = spans(m, self.cost, self.least_block)
        sizes = [(block.stop - block.start) * block.stop for block in blocks]
        parts = np.split(np.empty(sum(sizes), own.dtype), np.cumsum(sizes)[:-1])
        jobs = [
            (own[block], part.reshape(-1, block.stop))
            for block, part in zip(blocks, parts, strict=True)
        ][::-1]
        self._fill(own[:1], np.empty((1, 1), own.dtype))  # Fills the caches once.
        each(lambda job: self._fill(*job), jobs, "kernel")
        return [strip for _, strip in reversed(jobs)]

    @functools.cached_property
    def _reference(self) -> Floats:
        reference = Table(self.rows).map(self._lift, cost=4 * self.shape[1])
        reference.flags.writeable = False  # A caller's function is handed these.
        return reference

    @functools.cached_property
    def _panels(self) -> Floats:
        return norms.pack(self._reference)

    def _lift(self, rows: Floats) -> Floats:
        """A copy of some rows, as `_fill` takes them."""
        return rows.astype(np.float64)

    def _fill(self, lifted: Floats, out: Floats) -> None:
        """Write the values with as many reference rows as `out` has columns."""
        raise NotImplementedError


@record("gaussian_similarity")
class Gaussian(OfVectors):
    """exp(−γ·|a − b|²). Lifted rows are (x − centre)·√γ, in float32 if `single`."""

    centre: Annotated[Floats, "d"]
    gamma: float
    single: bool

    @classmethod
    def fit(cls, rows: Floats, gamma: float | None) -> Self:
        """The default γ is 1 over the mean squared distance between two rows."""
        table, first, cost = Table(rows), rows[0].astype(np.float64), 4 * rows.shape[1]
        shift = table.reduce(lambda b, _: (b - first).sum(axis=0), np.add, cost=cost)
        centre = first + shift / len(rows)  # Exact in a column that is constant.
        squares = table.map(lambda block: _squares(block - centre), cost=cost)
        gamma = gamma or 1 / float(2 * squares.mean() or 1)
        resolved = (
            gamma * np.median(squares) > FLATTEST and gamma * squares.max() < FARTHEST
        )
        single = bool(rows.dtype == np.float32 and resolved)
        return cls(rows=rows, centre=centre, gamma=gamma, single=single)

    @functools.cached_property
    def _by_products(self) -> bool:
        """|a|² + |b|² − 2ab errs with the lengths, so none may be long."""
        longest = LONGEST_SINGLE if self.single else LONGEST_DOUBLE
        return self.shape[1] >= PRODUCT_COLUMNS and self._squares.max() <= longest

    @functools.cached_property
    def _squares(self) -> Floats:
        return _squares(self._reference)

    def _lift(self, rows: Floats) -> Floats:
        lifted = np.subtract(rows, self.centre, dtype=np.float64)
        lifted *= np.sqrt(self.gamma)
        if self.single:  # A row this far out is like no other, and must not overflow.
            return lifted.clip(-1e12, 1e12, out=lifted).astype(np.float32)
        return lifted

    def _fill(self, lifted: Floats, out: Floats) -> None:
        n, m = out.shape
        if self._by_products:
            pairwise.fill(lifted, self._panels, pairwise.PRODUCTS, out, m)
            gram.gaussian(out, -2, _squares(lifted), self._squares[:m])
        else:
            pairwise.fill(lifted, self._panels, pairwise.SQUARES, out, m)
            gram.gaussian(out, 1, np.zeros(n, out.dtype), np.zeros(m, out.dtype))

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and self.gamma > 0


@record("polynomial_similarity")
class Polynomial(OfVectors):
    """(γ·ab + coef0)^degree. Its values span too many magnitudes for float32."""

    gamma: float
    coef0: float
    degree: int

    @classmethod
    def fit(cls, rows: Floats, gamma: float | None, coef0: float, degree: int) -> Self:
        """The default γ is 1 over the rows' mean squared length."""
        gamma = gamma or 1 / float(_squares(rows, np.float64).mean() or 1)
        return cls(rows=rows, gamma=gamma, coef0=coef0, degree=degree)

    def _lift(self, rows: Floats) -> Floats:
        return np.multiply(rows, np.sqrt(self.gamma), dtype=np.float64)

    def _fill(self, lifted: Floats, out: Floats) -> None:
        pairwise.fill(lifted, self._panels, pairwise.PRODUCTS, out, out.shape[1])
        gram.polynomial(out, self.coef0, self.degree)

    def strips(self) -> list[Floats]:
        with np.errstate(over="ignore"):
            longest = _squares(self._reference).max()
            if (longest + abs(self.coef0)) ** self.degree > LARGEST:
                raise ValueError(
                    f"The polynomial kernel overflows with gamma={self.gamma:g} and "
                    f"degree={self.degree}. Lower them, or rescale X."
                )
        return super().strips()

    def _is_consistent(self) -> bool:
        return super()._is_consistent() and self.gamma > 0 and 0 < self.degree < 2**31


@record("function_similarity")
class Function(OfVectors):
    """A caller's function of two rows."""

    function: Callable[..., Any]

    @property
    def cost(self) -> float:
        return 5000 * len(self.rows)

    @property
    def least_block(self) -> int:
        return 1

    def strips(self) -> list[Floats]:
        # Half of the matrix is never computed, so it could not show a lopsided kernel.
        few = self._reference[:8]
        corner = np.empty((len(few), len(few)))
        self._fill(few, corner)
        differences = np.abs(corner - corner.T)
        if differences.max() > FLOAT32_ROUNDING * np.abs(corner).max():
            i, j = np.unravel_index(differences.argmax(), differences.shape)
            raise ValueError(
                f"The kernel is not symmetric: it gave {corner[i, j]:g} for two rows, "
                f"and {corner[j, i]:g} for the same two swapped. Average the two."
            )
        return super().strips()

    def _fill(self, lifted: Floats, out: Floats) -> None:
        m = out.shape[1]
        for a, values in zip(lifted, out, strict=True):
            returned = np.array([self.function(a, b) for b in self._reference[:m]])
            if returned.size != m or returned.dtype.kind not in "biuf":
                raise TypeError(
                    "A callable kernel must take two rows and return one real number, "
                    f"not {returned[0]!r}."
                )
            values[:] = returned.ravel()
            if not (valid := np.abs(values) <= LARGEST).all():
                raise ValueError(
                    f"The kernel gave {values[valid.argmin()]} for a pair of rows. It "
                    "must give finite values: drop such rows, or mend the function."
                )


def _squares(rows: Floats, dtype: Precision | None = None) -> Floats:
    return np.einsum("ij,ij->i", rows, rows, dtype=dtype)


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

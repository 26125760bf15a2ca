"""The metrics that are no norm between lifted rows, and compute whole blocks."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from lowdim._core.numerics import norms
from lowdim._core.types import Floats
from lowdim._core.warnings import warn
from lowdim._data.spaces.formulas import (
    TELLING_ROWS,
    Formula,
    all_zero,
    refuse,
    require_amounts,
)
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.sparse import dense, stored, with_entries
from lowdim._data.table import Table
from lowdim._kernels.algebra import matrices
from lowdim._kernels.distances import columnwise, pairwise

# So many rows show whether a column's values repeat, as codes do.
REVIEWED_ROWS = 200


@dataclasses.dataclass(frozen=True)
class Direct(Formula):
    # Whether the formula itself puts equal rows at exactly 0.
    hollow: ClassVar[bool] = True

    def cost(self, d: int) -> float:
        """The nanoseconds for one pair of rows."""
        return 5 + d / 10

    def as_compared(self, rows: Floats) -> Floats:
        """Points that coincide if the metric cannot tell these rows apart."""
        return self.lift(rows) if self.hollow else rows

    def prepare(self, reference: Floats) -> Any:
        """The reference rows, in the form that `between` takes."""
        return norms.pack(reference.astype(np.float64, copy=False))

    def between(self, rows: Floats, reference: Any, m: int) -> Floats:
        """From dense float64 rows to the first m reference rows."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class BySciPy(Direct):
    """A name that ``cdist`` knows, or a function of two rows."""

    metric: str | Callable[..., Any]
    hollow: ClassVar[bool] = False

    def cost(self, d: int) -> float:
        return (5000 if callable(self.metric) else 5) + d / 2

    def prepare(self, reference: Floats) -> Floats:
        reference = reference.astype(np.float64, copy=False).view()
        reference.flags.writeable = False  # A caller's function is handed these.
        return reference

    def between(self, rows: Floats, reference: Floats, m: int) -> Floats:
        from scipy.spatial.distance import cdist

        if not callable(function := self.metric):
            return cdist(rows, reference[:m], self.metric)
        # SciPy treats a function that has the name of one of its own metrics as that.
        return cdist(rows, reference[:m], lambda a, b: function(a, b))


class JensenShannon(BySciPy):
    def check(self, rows: Floats, first_row: int) -> None:
        require_amounts(rows, first_row, "Jensen-Shannon")

    def as_compared(self, rows: Floats) -> Floats:
        return rows / rows.sum(axis=1, keepdims=True)

    def between(self, rows: Floats, reference: Floats, m: int) -> Floats:
        # Between proportional rows, SciPy takes the root of a rounding error below 0.
        return np.nan_to_num(super().between(rows, reference, m), copy=False)


@dataclasses.dataclass(frozen=True)
class Columnwise(Direct):
    """One of the kinds that the kernel of this name computes."""

    kind: int
    order: float = 0

    def between(self, rows: Floats, reference: Floats, m: int) -> Floats:
        out, settings = (
            np.empty((len(rows), m)),
            np.full((1, rows.shape[1]), self.order),
        )
        columnwise.fill(rows, reference, self.kind, settings.astype(float), out, m)
        return out


class AnyMinkowski(Columnwise):
    @property
    def sparse_order(self) -> float:
        return self.order

    def cost(self, d: int) -> float:
        return 10 + d * (0.5 if self.order % 1 == 0 else 4)

    def unit(self, scale: float) -> float:
        return scale


class Hamming(Columnwise):
    sparse_order = 0
    counts_cells = True

    def of_sparse(self, index: InvertedIndex, lifted: Any, sums: Floats) -> Floats:
        return np.divide(sums, lifted.shape[1], out=sums)

    def review(self, table: Table) -> None:
        values = stored(_some_rows(table))
        if len(values) >= TELLING_ROWS and not table.is_sparse:
            ordered = np.sort(values, axis=0)
            if (ordered[1:] != ordered[:-1]).all() and (values % 1).any():
                warn(
                    "The Hamming distance counts unequal cells, and the values of X do "
                    "not repeat, so all rows are equally far apart. It is meant for "
                    "codes. For measurements, use 'manhattan' or 'gower'."
                )


class Ratio(Direct):
    """A function of Σ|a − b|, Σ|a| and Σ|b| over lifted rows."""

    sparse_order: float | None = 1
    precision: ClassVar[type] = np.float64

    def of_sums(self, apart: Floats, a: Floats, b: Floats, d: int) -> Floats:
        """The distances, which may overwrite `apart`."""
        raise NotImplementedError

    def of_sparse(self, index: InvertedIndex, lifted: Any, sums: Floats) -> Floats:
        own, others = index.totals(lifted)[:, None], index.own_totals[: sums.shape[1]]
        return self.of_sums(sums, own, others, lifted.shape[1])

    def cost(self, d: int) -> float:
        return 5 + d / 20

    def prepare(self, reference: Floats) -> tuple[Floats, Floats]:
        lifted, sums = Table(reference).map(self._summed, cost=4 * reference.shape[1])
        return norms.pack(lifted), sums

    def between(self, rows: Floats, reference: Any, m: int) -> Floats:
        rows, own = self._summed(rows)
        apart = _manhattan(rows, reference[0], m)
        return self.of_sums(apart, own[:, None], reference[1][:m], rows.shape[1])

    def _summed(self, rows: Floats) -> tuple[Floats, Floats]:
        """The lifted rows, and each one's Σ|a|."""
        lifted = self.lift(rows).astype(self.precision, copy=False)
        return lifted, np.abs(lifted).sum(axis=1, dtype=np.float64)


class BrayCurtis(Ratio):
    """Σ|a − b| / Σ|a + b|. Without negative entries, the divisor is Σa + Σb."""

    reviews_each_row = True

    def check(self, rows: Any, first_row: int) -> None:
        refuse(all_zero(rows), first_row, "Bray-Curtis", "all zero")

    def review(self, table: Table) -> None:
        if (lowest := stored(table.values).min(initial=0)) < 0:
            warn(
                "The Bray-Curtis distance is meant for amounts, but X has negative "
                f"entries, down to {lowest:g}, so it can be far above 1. Pass the "
                "amounts before any centring or logarithm, or use 'manhattan'."
            )

    def of_sums(self, apart: Floats, a: Floats, b: Floats, d: int) -> Floats:
        return np.divide(apart, a + b, out=apart)

    def of_sparse(self, index: InvertedIndex, lifted: Any, sums: Floats) -> Floats:
        if min(index.lowest, lifted.min()) >= 0:
            return super().of_sparse(index, lifted, sums)
        with np.errstate(divide="ignore"):
            ratios = sums / index.between(-lifted, sums.shape[1])
        return require_finite(ratios, lifted, index.reference)

    def prepare(self, reference: Floats) -> Any:
        return *super().prepare(reference), reference.min() < 0

    def between(self, rows: Floats, reference: Any, m: int) -> Floats:
        panels, _, has_negatives = reference
        if has_negatives or rows.min() < 0:
            return _manhattan(rows, panels, m) / _manhattan(-rows, panels, m)
        return super().between(rows, reference, m)


@dataclasses.dataclass(frozen=True)
class Presence(Ratio):
    """A metric on presence and absence, whatever the amounts. 0 / 0 counts as 0."""

    name: str
    counts_cells: ClassVar[bool] = True
    precision: ClassVar[type] = np.float32  # It counts exactly.

    @property
    def ranks_as_dice(self) -> bool:
        """Whether it rises with Σ|a − b| / (Σa + Σb), and depends on nothing else."""
        return self.name in ("dice", "jaccard", "sokalsneath")

    def review(self, table: Table) -> None:
        if table.n >= TELLING_ROWS and not table.is_sparse and table.values.all():
            warn(
                f"The metric {self.name!r} sees only which cells are not zero, and X "
                "has no zeros, so all rows look alike. Mark absence with 0, or use "
                "'braycurtis' for amounts."
            )

    def lift(self, rows: Any) -> Any:
        return with_entries(rows, (stored(rows) != 0).astype(np.float64))

    def of_sums(self, apart: Floats, a: Floats, b: Floats, d: int) -> Floats:
        top: Floats
        bottom: Floats
        if self.name == "dice":
            top, bottom = apart, a + b
        elif self.name == "rogerstanimoto":
            top, bottom = 2 * apart, d + apart
        elif self.name == "jaccard":
            top, bottom = apart, (a + b + apart) / 2
        elif self.name == "sokalsneath":
            top, bottom = 4 * apart, a + b + 3 * apart
        else:
            both = (a + b - apart) / 2
            crossed = (a - both) * (b - both)
            top, bottom = 2 * crossed, both * (d - both - apart) + crossed
        return np.divide(top, np.maximum(bottom, 1, out=bottom), out=bottom)


class RussellRao(Presence):
    """The share of the columns that the two rows do not both have."""

    hollow = False
    sparse_order = None

    def of_sums(self, apart: Floats, a: Floats, b: Floats, d: int) -> Floats:
        return 1 - (a + b - apart) / (2 * d)


def _manhattan(rows: Floats, panels: Floats, m: int) -> Floats:
    out = np.empty((len(rows), m), rows.dtype)
    pairwise.fill(rows, panels, pairwise.MANHATTAN, out, m)
    return out.astype(np.float64, copy=False)


def _some_rows(table: Table) -> Any:
    return table.take(slice(0, table.n, max(1, table.n // REVIEWED_ROWS)))


def require_finite(distances: Floats, rows: Any, reference: Any) -> Floats:
    """The distances between these rows, checked, and with none below 0."""
    low, _, finite = matrices.extremes(distances.ravel())
    # 1 − cos θ and its like come out a rounding error below zero.
    if not finite or low < -1e-9:
        i, j = np.argwhere(~(np.isfinite(distances) & (distances >= -1e-9)))[0]
        pair = dense(rows[[i]])[0], dense(reference[[j]])[0]
        a, b = (np.array2string(row, threshold=8) for row in pair)
        raise ValueError(
            f"The metric gave {distances[i, j]} between the rows {a} and {b}. A "
            "distance must be finite and not negative: drop such rows, or choose "
            "another metric."
        )
    return np.maximum(distances, 0, out=distances) if low < 0 else distances

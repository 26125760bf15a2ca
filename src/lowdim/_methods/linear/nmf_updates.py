"""One factor's turn at lowering the loss of X ≈ W·Hᵀ, while the other stands still."""

from typing import Literal

import numpy as np

from lowdim._core.numerics.csr import padded
from lowdim._core.threads import each
from lowdim._core.types import Floats
from lowdim._kernels.learning import factors, nnls
from lowdim._methods.linear.nmf_rows import Side, Sparse, as_factor

Loss = Literal["frobenius", "kl"]

# A multiplicative update keeps every entry above this, so that it can grow again.
FLOOR = 1e-9
# Sweeps are cheap beside the product with X that each turn needs.
SWEEPS = 3


class Factor:
    """`plain` is an update's outcome, and `extrapolated` lies further along that step.

    `gram` is carriedᵀ·extrapolated.
    """

    def __init__(self, values: Floats, dtype: type) -> None:
        self.plain, self.extrapolated = (
            as_factor(values, dtype),
            as_factor(values, dtype),
        )
        self.p = values.shape[1]
        self.gram = self.gram_of(slice(None))

    def gram_of(self, rows: slice) -> Floats:
        gram = np.zeros((self.p, self.p), self.extrapolated.dtype)
        factors.add_gram(gram, self.extrapolated[rows])
        return gram

    def rest_at(self, values: Floats) -> None:
        """Drop the momentum."""
        self.plain[:] = self.extrapolated[:] = values
        self.gram = self.gram_of(slice(None))


class HALS:
    """Hierarchical alternating least squares: coordinate descent, a part at a time.

    The loss is Σ(x − y)², as a share of Σx².
    """

    def __init__(self, side: Side, p: int) -> None:
        self.side, self.targets = side, padded(side.n, p, side.values.dtype)
        flat = side.values.ravel("K")
        self.size = float(np.einsum("i,i", flat, flat, dtype=np.float64))
        missing = len(side.missing.values) / side.n
        self.blocks = side.blocks(
            5 + p + p * p * (2 + missing / 4 if missing else 1 / 8)
        )

    def turn(self, new: Factor, old: Factor, other: Factor, beta: float) -> float:
        """Fill `new`, and return the loss of new.plain with other.extrapolated."""
        missing = self.side.missing

        def update(rows: slice) -> tuple[float, Floats]:
            plain, targets = new.plain[rows], self.targets[rows]
            if len(missing.values):
                plain[:] = old.extrapolated[rows]
                pattern = other.extrapolated, *missing.part(rows)[1:]
                change = nnls.solve(plain, targets, other.gram, *pattern, SWEEPS, False)
            else:
                start = old.extrapolated[rows]
                change = factors.descend(plain, start, targets, other.gram, SWEEPS)
            factors.extrapolate(
                new.extrapolated[rows], plain, old.plain[rows], beta, False
            )
            return change, new.gram_of(rows)

        parts = self.side.products(
            other.extrapolated, self.targets, update, self.blocks, new.p
        )
        change, new.gram = parts[0]
        for more, gram in parts[1:]:
            change += more
            new.gram += gram
        return max(1 + change / self.size, 0.0)


class Multiplicative:
    """Lee and Seung's updates. The loss is Σ x·log(x/y) − x + y, as a share of Σx."""

    def __init__(self, side: Side, p: int, measured: bool) -> None:
        assert isinstance(side.matrix, Sparse)
        self.side, self.matrix, self.measured = side, side.matrix, measured
        self.ratios = np.empty_like(side.values)
        self.size = float(side.values.sum(dtype=np.float64))
        self.blocks = side.blocks(2 * p + side.stored * (1 + p / 16))

    def turn(self, new: Factor, old: Factor, other: Factor, beta: float) -> float:
        """Fill `new`, and return the loss before the update, if it is `measured`."""
        missing, h = self.side.missing, other.extrapolated
        totals = h.sum(axis=0, keepdims=True, dtype=np.float64).astype(h.dtype)

        def update(rows: slice) -> float:
            matrix, start, plain = (
                self.matrix.part(rows),
                old.extrapolated[rows],
                new.plain[rows],
            )
            sums = (
                missing.part(rows).known_sums(h, totals[0])
                if len(missing.values)
                else totals
            )
            mass = factors.rescale(
                plain, start, *matrix, h, sums, new.p, FLOOR, self.ratios
            )
            factors.extrapolate(
                new.extrapolated[rows], plain, old.plain[rows], beta, True
            )
            if not self.measured:
                return 0.0
            stored = slice(matrix.starts[0], matrix.starts[-1])
            terms = np.log(self.ratios[stored], out=self.ratios[stored])
            terms *= matrix.values[stored]
            return float(terms.sum()) + mass

        return max(sum(each(update, self.blocks)) / self.size - 1, 0.0)

"""Non-negative factors X ≈ W·Hᵀ, improved in turn and with momentum.

Each update starts from, and is made against, factors that were extrapolated a share β
along their last step, after Ang and Gillis. β grows while the loss falls. An
iteration that raises the loss is undone, and β is cut.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.numerics.runs import Run
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Precision
from lowdim._data.rows import entries
from lowdim._methods.linear.nmf_rows import Side, as_factor, both_sides, split_missing
from lowdim._methods.linear.nmf_updates import FLOOR, HALS, Factor, Loss, Multiplicative

# The stopping rule looks back over this many iterations.
WINDOW = 5
# A loss below this is an exact fit, to rounding.
PERFECT = {np.float32: 1e-5, np.float64: 1e-14}
# Below this loss, the stopping tolerance is absolute and no longer relative.
NEARLY_EXACT = 1e-6
# Under this share of non-zero entries, the sparse kernel is quicker than BLAS.
THIN = 0.35

# Further starts are tried until they have read this many entries in all. Python's
# overhead in one iteration counts as OVERHEAD entries.
ALLOWANCE = 9_000_000
OVERHEAD = 50_000
MOST_STARTS = 3
# A start must be better by this share to win, so that rounding does not decide.
MARGIN = 1e-4


class Factors(NamedTuple):
    W: Floats
    H: Floats


class Factorization:
    """The starts and the descent for one dense or CSR matrix, scaled to at most 1."""

    def __init__(self, matrix: Any, p: int, loss: Loss) -> None:
        self.p, self.loss = p, loss
        self.matrix, self.missing = split_missing(matrix)
        values = entries(self.matrix)
        self.unit = float(values.max(initial=0))
        n, d = matrix.shape
        filled = np.count_nonzero(values != 0) / (n * d)
        is_dense = isinstance(matrix, np.ndarray)
        self.sparse = loss == "kl" or not is_dense or (filled < THIN and n * d > 20_000)
        # float32 gains nothing on a small table. With missing cells it loses digits,
        # since their terms are subtracted from sums over all cells.
        single = len(values) > 20_000 and not len(self.missing.values)
        self.dtype: Precision = np.float32 if single else np.float64

    @functools.cached_property
    def sides(self) -> tuple[Side, Side]:
        return both_sides(
            self.matrix, self.missing, self.p, self.unit, self.dtype, self.sparse
        )

    @functools.cached_property
    def mean(self) -> float:
        known = np.prod(self.matrix.shape, dtype=float) - len(self.missing.values)
        return float(self.sides[0].values.sum()) / known

    def singular_start(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """NNDSVD: of each singular pair, the positive or the negative half."""
        left, right = self._singular_pairs(rng)
        halves = [(np.maximum(s * left, 0), np.maximum(s * right, 0)) for s in (1, -1)]
        plus, minus = (_lengths(u) * _lengths(v) for u, v in halves)
        W, H = (np.where(plus >= minus, *pair) for pair in zip(*halves, strict=True))
        # Add noise: zeros stall multiplicative updates, and equal parts never separate.
        level = 0.1 * np.sqrt(self.mean / self.p)
        W, H = (F + level * rng.random(F.shape) for F in _balanced(W, H))
        return W, H

    def random_start(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        level = np.sqrt(self.mean / self.p)
        W, H = (rng.exponential(level, (side.n, self.p)) for side in self.sides)
        return W, H

    def start_from(self, W: Floats) -> tuple[Floats, Floats]:
        """The given weights, and parts that suit them."""
        W = W / np.where(W.any(axis=0), W.max(axis=0), 1) + FLOOR
        H = np.full((self.sides[1].n, self.p), self.mean / W.sum(axis=1).mean())
        fixed, old, new = (Factor(F, self.dtype) for F in (W, H, H))
        columns = self._steps()[1]
        for done in range(50):
            tick("start", done, 50)
            columns.turn(new, old, fixed, 0.5)
            old, new = new, old
        return _balanced(W, old.plain[:, : self.p])

    def descend(self, W: Floats, H: Floats, max_iter: int, tol: float) -> Run[Factors]:
        """Go on until an iteration gains less than `tol`, in float64 if need be.

        The history has the loss as a share of the table's size.
        """
        found = self._descend(W, H, max_iter, tol, [])
        if self.dtype is np.float32 and tol * found.error < 1e-7:
            if len(found.history) == max_iter:
                return found._replace(converged=False)
            self.dtype = np.float64
            del self.sides
            return self._descend(*found.state, max_iter, tol, found.history)
        return found

    def restarts(
        self,
        first: Run[Factors],
        n_init: int | None,
        max_iter: int,
        tol: float,
        rng: np.random.Generator,
    ) -> Iterator[Run[Factors]]:
        """Descents from random starts: by default, as far as a fixed allowance goes.

        One that the allowance cuts short goes on only if it is ahead already.
        """
        n, d = self.matrix.shape
        left = ALLOWANCE // (n * d + OVERHEAD) - len(first.history)
        for _ in range(1, n_init or MOST_STARTS):
            limit = max_iter if n_init else min(max_iter, left)
            if not n_init and left <= 2 * WINDOW:
                return
            run = self.descend(*self.random_start(rng), limit, tol)
            left -= len(run.history)
            if not run.converged and limit < max_iter and run.beats(first, MARGIN):
                rest = self.descend(*run.state, max_iter - len(run.history), tol)
                run = rest._replace(history=run.history + rest.history)
            yield run

    def _descend(
        self, W: Floats, H: Floats, max_iter: int, tol: float, history: list[float]
    ) -> Run[Factors]:
        rows, columns = self._steps()
        w, new_w, h, new_h = (Factor(F, self.dtype) for F in (W, W, H, H))
        history, accepted = list(history), list[float]()
        beta, ceiling, fresh, converged = 0.5, 1.0, True, False
        while len(history) < max_iter and not converged:
            tick("factors", len(history))
            columns.turn(new_h, h, w, 0.0 if fresh else beta)
            value = rows.turn(new_w, w, new_h, 0.0 if fresh else beta)
            if not accepted or value < accepted[-1]:
                w, new_w, h, new_h = new_w, w, new_h, h
                accepted.append(value)
                beta, ceiling = min(ceiling, 1.05 * beta), min(1.0, 1.01 * ceiling)
                fresh, converged = False, self._has_settled(accepted, tol)
            else:
                w.rest_at(w.plain)
                h.rest_at(h.extrapolated)
                converged = fresh  # A plain step fails only by rounding.
                beta, ceiling, fresh = beta / 1.5, beta, True
            history.append(accepted[-1])
        W, H = (F[:, : self.p].astype(np.float64) for F in (w.plain, h.extrapolated))
        if isinstance(columns, Multiplicative):
            # An empty column must not sway the weights of new rows, so drop its floor.
            H[np.diff(columns.matrix.starts) == 0] = 0
        return Run(Factors(W, H), history, converged)

    def _has_settled(self, losses: list[float], tol: float) -> bool:
        last = losses[-1]
        # Measure the gain against the loss or the explained share, whichever is less.
        size = min(last, 1 - last) if self.loss == "frobenius" else last
        allowed = WINDOW * tol * max(size, NEARLY_EXACT)
        return last <= PERFECT[self.dtype] or (
            len(losses) > WINDOW and losses[-1 - WINDOW] - last <= allowed
        )

    def _steps(self) -> tuple[HALS, HALS] | tuple[Multiplicative, Multiplicative]:
        rows, columns = self.sides
        if self.loss == "kl":
            return Multiplicative(rows, self.p, True), Multiplicative(
                columns, self.p, False
            )
        return HALS(rows, self.p), HALS(columns, self.p)

    def _singular_pairs(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A rough X ≈ left·rightᵀ by subspace iteration. Missing ones count as 0."""
        rows, columns = self.sides
        width = min(self.p + 8, rows.n, columns.n)

        def times(side: Side, other: Floats) -> Floats:
            return side.times(as_factor(other, self.dtype), width)[:, :width].astype(
                float
            )

        right: Floats = rng.standard_normal((columns.n, width))
        for done in range(3):
            tick("start", done)
            left = times(rows, right)
            right = times(columns, left @ _whitening(left)[1])
        turn = _whitening(right)[0][:, : self.p]
        return left @ (_whitening(left)[1] @ turn), right @ turn


def _whitening(A: Floats) -> tuple[Floats, Floats]:
    """A's right singular vectors, and M that makes A·M orthonormal within its rank."""
    values, vectors = np.linalg.eigh(A.T @ A)
    roots = np.sqrt(np.where(values > ROUNDING * values[-1], values, np.inf))
    return vectors[:, ::-1], vectors / roots


def _lengths(F: Floats) -> Floats:
    return np.sqrt(np.einsum("ik,ik->k", F, F))


def _balanced(W: Floats, H: Floats) -> tuple[Floats, Floats]:
    """The same product, with entries of like size in both factors."""
    w, h = (_lengths(F) / np.sqrt(len(F)) for F in (W, H))
    ratio = np.sqrt(np.divide(h, w, out=np.ones(len(w)), where=w * h > 0))
    return W * ratio, H / ratio

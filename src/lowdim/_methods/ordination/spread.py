"""The permutation test of whether groups differ in their distances to their centres.

A centre is drawn toward its own rows, and more so in a small group. That makes their
distances short, and alike. Shuffling the distances would take this for an effect, so
the rows' offsets are shuffled, and the centres found again.
"""

import dataclasses

import numpy as np

from lowdim._core.numerics.permutations import shuffles
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._graph.ties import TIED_IN_DOUBLE

# A share of a sum of squares that is only rounding.
ROUNDING = 1e-13

# With this many rows a dimension in every group, the centres' pull is under 0.15
# standard errors, and shuffling the distances is as good.
ROWS_A_DIMENSION = 25

# Weiszfeld's steps toward a shuffled group's median. The real groups get as many.
STEPS = 5


@dataclasses.dataclass(frozen=True)
class SpreadTest:
    """`parts` are the offsets from the groups' means, on real and imaginary axes."""

    parts: list[Floats]
    codes: Ints
    by_median: bool

    def run(
        self,
        distances: Floats,
        count: int,
        strata: Ints | None,
        rng: np.random.Generator,
    ) -> tuple[float, float]:
        """F and its p-value."""
        codes, sizes = self.codes, np.bincount(self.codes)
        share = _between(distances[None], codes[None])[0]
        if share == 0:
            return 0.0, 1.0
        f = (
            share
            / max(1 - share, ROUNDING)
            * (len(codes) - len(sizes))
            / (len(sizes) - 1)
        )
        # A lone row has no offset, and so stays where it is.
        blocks = np.where(sizes[codes] == 1, -1, 0 if strata is None else strata)
        dealt = (
            batch[0] for batch in shuffles(codes[:, None], count, rng, blocks, least=32)
        )
        if sizes.min() >= ROWS_A_DIMENSION * self.parts[0].shape[1]:
            residuals = distances - (np.bincount(codes, distances) / sizes)[codes]
            shares = [_between(residuals[None], groups) for groups in dealt]
        else:
            share = self._shares(self.parts, codes[None])[0]
            restored = np.sqrt(sizes / np.maximum(sizes - 1, 1))[codes, None]
            parts = [part * restored for part in self.parts]
            shares = [self._shares(parts, groups) for groups in dealt]
        as_high = np.count_nonzero(np.concatenate(shares) >= share - TIED_IN_DOUBLE)
        return float(f), (1 + int(as_high)) / (1 + count)

    def _shares(self, parts: list[Floats], groups: Ints) -> Floats:
        """For each way to group the rows, the share of variance between the groups."""

        def of_block(some: slice) -> Floats:
            first, *negative = (self._squares(part, groups[some]) for part in parts)
            return _between(np.sqrt(np.maximum(first - sum(negative), 0)), groups[some])

        cost = parts[0].size * (groups.max() + 1) / 5
        return np.concatenate(each(of_block, spans(len(groups), cost, least=16)))

    def _squares(self, rows: Floats, groups: Ints) -> Floats:
        """From each row to the centre of its group, in each way to group them."""
        (b, n), k = groups.shape, groups.max() + 1
        cells = groups + k * np.arange(b)[:, None], np.arange(n)
        own, members = np.einsum("ij,ij->i", rows, rows), np.zeros((b * k, n))
        least, weights = ROUNDING * own.max(initial=0) or 1.0, np.ones((b, n))
        for _ in range(1 + STEPS * self.by_median):
            members[cells] = weights
            centres = members @ rows / members.sum(axis=1, keepdims=True)
            lengths = np.einsum("ij,ij->i", centres, centres)
            squares = own - 2 * (centres @ rows.T)[cells] + lengths[cells[0]]
            weights = np.maximum(squares, least) ** -0.5
        return squares


def _between(distances: Floats, groups: Ints) -> Floats:
    """The share of the variance of each row of distances that its groups explain."""
    (b, _), k = groups.shape, groups.max() + 1
    offsets = distances - distances.mean(axis=1, keepdims=True)
    cells = (groups + k * np.arange(b)[:, None]).ravel()
    sums = np.bincount(cells, np.broadcast_to(offsets, groups.shape).ravel())
    between = (sums**2 / np.bincount(cells)).reshape(b, k).sum(axis=1)
    is_real = between > ROUNDING * np.square(distances).sum(axis=1)
    total = np.square(offsets).sum(axis=1)
    return np.divide(between, total, out=np.zeros(b), where=is_real)

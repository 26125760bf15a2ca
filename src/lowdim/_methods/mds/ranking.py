"""The known pairs in ascending order of δ, and Kruskal's stress over them.

The list is held in blocks that no run of ties straddles, so that sorting, pooling
and the gradient all run a block at a time, on all workers.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdim._core.machine import require_memory
from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._graph.ties import TIED_IN_DOUBLE
from lowdim._kernels.mds import monotone
from lowdim._methods.mds.disparities import Ties, pools_of, tie_ends
from lowdim._methods.mds.pairs import Misfit, Pairs, equal_bands

# The pairs are sorted in blocks that stay in cache.
BLOCK_PAIRS = 2**16
MAX_BLOCKS = 200
BYTES_PER_PAIR = 40
# Early steps pool the pairs, in this many bins by count and as many by width.
N_BINS = 500


@dataclasses.dataclass(frozen=True)
class Block:
    """A stretch of the list, cut into runs of tied δ, and more coarsely into bins."""

    offset: int
    rows: NDArray[np.uint32]
    weights: Floats | None
    run_ends: Ints
    bin_ends: Ints
    levels: Floats  # Each bin's mean δ.


class Ranking:
    """Kruskal's S² = Σw(d̂ − d)² / Σwd², as a function of an (m, p) map.

    With `binned`, all δ in a bin count as tied, under secondary ties. That has
    nearly the same minimum and leaves almost nothing to pool.
    """

    def __init__(self, pairs: Pairs, ties: Ties) -> None:
        self.blocks = _sorted_blocks(pairs)
        self.n_pairs = sum(len(block.rows) for block in self.blocks)
        n_runs = sum(len(block.run_ends) for block in self.blocks)
        self.primary = ties == "primary" and n_runs < self.n_pairs
        self._d = np.empty(self.n_pairs)

    def evaluate(self, Y: Floats, *, binned: bool = False) -> tuple[float, Floats]:
        """S² and its gradient, closely enough for a descent."""
        pools, total = self._fit(Y, binned, exact=False)
        keep = monotone.explained(pools) / total

        def of_block(block: Block) -> tuple[float, Floats]:
            d, fitted = self._disparities(block, pools, binned)
            pulls = np.zeros(Y.shape)
            given = (block.rows, block.weights, d, fitted, keep, pulls)
            return monotone.gradient(Y, *given), pulls

        errors, pulls = zip(*each(of_block, self.blocks), strict=True)
        return sum(errors) / total, functools.reduce(np.add, pulls) * (2 / total)

    def misfit(self, places: Floats) -> Misfit:
        pools, _ = self._fit(np.ascontiguousarray(places, np.float64), False)

        def of_block(block: Block) -> Floats:
            d, fitted = self._disparities(block, pools, False)
            sums = np.zeros((len(places), 2))
            monotone.row_sums(d, fitted, block.rows, block.weights, sums)
            return sums

        return Misfit(*functools.reduce(np.add, each(of_block, self.blocks)).T)

    def shepard_points(self, places: Floats) -> tuple[Floats, Floats, float]:
        """The mean δ and d̂ of each pool of bins, and the S² that they leave."""
        pools, total = self._fit(np.ascontiguousarray(places, np.float64), True)
        ends = np.concatenate([block.offset + block.bin_ends for block in self.blocks])
        levels = np.concatenate([block.levels for block in self.blocks])
        owners, sizes = np.searchsorted(pools[:, 2], ends), np.diff(ends, prepend=0)
        means = np.bincount(owners, sizes * levels) / np.bincount(owners, sizes)
        left = max(1 - monotone.explained(pools) / total, 0)
        return means, pools[:, 0] / pools[:, 1], left

    def _fit(self, Y: Floats, binned: bool, exact: bool = True) -> tuple[Floats, float]:
        """Measure the map, and give the pools of its monotone fit, and Σwd²."""

        def of_block(block: Block) -> tuple[Floats, float]:
            d, ends = self._lengths(block), block.bin_ends if binned else block.run_ends
            total = monotone.lengths(Y, block.rows, block.weights, d)
            primary = self.primary and not binned
            return pools_of(d, block.weights, ends, primary, exact, block.offset), total

        parts, totals = zip(*each(of_block, self.blocks), strict=True)
        if len(parts) == 1:
            return parts[0], totals[0]
        pools = np.concatenate(parts)
        return pools[: monotone.merge(pools)], sum(totals)

    def _lengths(self, block: Block) -> Floats:
        return self._d[block.offset : block.offset + len(block.rows)]

    def _disparities(
        self, block: Block, pools: Floats, binned: bool
    ) -> tuple[Floats, Floats]:
        d, ends = self._lengths(block), block.bin_ends if binned else block.run_ends
        fitted = np.empty_like(d)
        monotone.disparities(d, ends, block.offset, pools, fitted)
        return d, fitted


def _sorted_blocks(pairs: Pairs) -> list[Block]:
    """A sample sort: order each band of rows, and then merge the bands' like parts."""
    m = len(pairs)
    require_memory(
        BYTES_PER_PAIR * m * m // 2,
        f"Ranking all pairs of {m:,} rows",
        "Use fewer rows: a count of landmarks, or a sample, avoids it.",
    )
    n_blocks = int(np.clip(m * m // (2 * BLOCK_PAIRS), 1, MAX_BLOCKS))
    sort_band = functools.partial(_sorted_band, pairs.delta)
    bands = each(sort_band, equal_bands(m, n_blocks), "ranking")
    stride = max(1, len(bands[0][0]) // (4 * N_BINS))
    sample = np.sort(np.concatenate([delta[::stride] for delta, _ in bands]))
    cuts = _just_above(_quantiles(sample, n_blocks))
    # Bins of equal count alone would be too wide in the sparse tails.
    even = np.linspace(sample[0], sample[-1], N_BINS)
    bin_cuts = _just_above(np.append(_quantiles(sample, N_BINS), even))
    edges = np.array(
        [[0, *np.searchsorted(delta, cuts, "right"), len(delta)] for delta, _ in bands]
    )
    offsets = edges.sum(axis=0)

    def merged(at: int) -> Block:
        parts = [slice(*edge) for edge in edges[:, at : at + 2].tolist()]
        delta, packed = (
            np.concatenate([band[i] for band, i in zip(column, parts, strict=True)])
            for column in zip(*bands, strict=True)
        )
        if len(bands) > 1:
            order = np.argsort(delta)
            delta, packed = delta[order], packed[order]
        rows = packed.view(np.uint32).reshape(-1, 2)
        ends = np.unique(np.append(np.searchsorted(delta, bin_cuts), [0, len(delta)]))
        return Block(
            int(offsets[at]),
            rows,
            None if pairs.weights is None else pairs.weights[rows[:, 0], rows[:, 1]],
            tie_ends(delta),
            ends[1:],
            np.add.reduceat(delta, ends[:-1]) / np.diff(ends),
        )

    return each(merged, np.flatnonzero(np.diff(offsets)).tolist(), "ranking")


def _sorted_band(delta: Floats, band: tuple[int, int]) -> tuple[Floats, Any]:
    """The known δ below the diagonal, with their two row numbers packed in 64 bits."""
    first, last = band
    block = delta[first:last, :last]
    known = np.tri(last - first, last, first - 1, dtype=bool) & (block >= 0)
    own = np.arange(first, last, dtype=np.uint64)[:, None] << np.uint64(32)
    values, packed = block[known], (own | np.arange(last, dtype=np.uint64))[known]
    order = np.argsort(values)
    return values[order], packed[order]


def _quantiles(ascending: Floats, n_parts: int) -> Floats:
    return ascending[np.arange(1, n_parts) * len(ascending) // n_parts]


def _just_above(values: Floats) -> Floats:
    """Cuts that leave whatever is tied with one of the values on the same side."""
    return np.unique(np.nextafter(values * (1 + 8 * TIED_IN_DOUBLE), np.inf))

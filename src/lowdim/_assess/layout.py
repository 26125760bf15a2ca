"""Whether the distances on a map, and the sizes of its groups, can be read."""

from collections.abc import Callable

import numpy as np

from lowdim._core.threads import each, tick
from lowdim._core.types import Floats, Ints

# The layout score uses at most this many random pairs, for an error near 0.001.
MOST_PAIRS = 2_000_000
# The density score compares each row's distance to the neighbour of this rank.
RADIUS_RANK = 15

# From some rows to all, with a negative number for a missing distance.
Measure = Callable[[Ints], Floats]


def layout_and_density(
    in_data: Measure, on_map: Measure, waves: list[list[Ints]], n: int
) -> tuple[float, float]:
    """`waves` hold the rows to measure from, in blocks that may run at once."""
    n_queries = sum(len(block) for wave in waves for block in wave)
    rank = min(RADIUS_RANK, n - 1)

    def of_block(own: Ints) -> tuple[Floats, Floats]:
        both = np.array([in_data(own), on_map(own)])
        both[both < 0] = np.inf
        if n_queries == n and n * (n - 1) <= 2 * MOST_PAIRS:
            rows, columns = np.nonzero(own[:, None] < np.arange(n))
        else:
            rows = np.arange(len(own)).repeat(min(n, MOST_PAIRS // n_queries))
            steps = np.random.default_rng(own[0]).integers(1, n, len(rows))
            columns = (own[rows] + steps) % n
        pairs = both[:, rows, columns]
        both.partition(rank, axis=2)  # Each row is its own nearest.
        return pairs, both[:, :, rank].copy()

    parts = []
    for done, wave in enumerate(waves, 1):
        parts += each(of_block, wave)
        tick("measuring", done, len(waves))
    pairs, radii = (np.hstack(part) for part in zip(*parts, strict=True))
    return _spearman(pairs), _spearman(radii)


def _spearman(both: Floats) -> float:
    """Between two rows of distances, where both are known. 0 if one is constant."""
    a, b = each(_centred_ranks, list(both[:, np.isfinite(both).all(axis=0)]))
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1))


def _centred_ranks(distances: Floats) -> Floats:
    """Those that differ only by rounding are tied, and share their mean rank."""
    rounded = (np.abs(distances).view(np.int64) + 2**19) >> 20
    _, tie_of, sizes = np.unique(rounded, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes + len(distances)) / 2)[tie_of]

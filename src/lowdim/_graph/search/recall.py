"""Measuring the recall of a search on a sample of its rows."""

import math

import numpy as np

from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._graph.search.index import Index
from lowdim._graph.ties import TIED_IN_SINGLE

# Each half of this sample gives the recall with a standard error of about 0.005.
SAMPLE_ROWS = 768


class Sample:
    """The true k nearest of some rows, and the recall that is `wanted` of a search.

    The rows at `tuning` choose how hard to search, and those at `testing` check it.
    """

    tuning, testing = slice(SAMPLE_ROWS // 2), slice(SAMPLE_ROWS // 2, None)

    def __init__(
        self, exact: Index, k: int, wanted: float, rng: np.random.Generator
    ) -> None:
        self.k, self.wanted = k, wanted
        self.rows = rng.choice(len(exact.space), SAMPLE_ROWS, replace=False)
        distances, self.true_indices = self.search(exact, slice(None))
        self._radii = distances[:, -1:] * (1 + TIED_IN_SINGLE)

    def search(self, index: Index, part: slice) -> tuple[Floats, Ints]:
        """The lists that an index gives to some of these rows."""
        rows = self.rows[part]
        blocks = np.array_split(rows, max(2, len(rows) // index.least_block))
        found = each(
            lambda own: index.from_own(own, self.k), blocks, "measuring recall"
        )
        distances, indices = map(np.concatenate, zip(*found, strict=True))
        return distances, indices

    def recalls(self, distances: Floats, part: slice = slice(None)) -> Floats:
        """For each of these rows, the share of its list that is truly nearest."""
        return np.mean(distances <= self._radii[part], axis=1)

    def suffices(self, recalls: Floats) -> bool:
        """Whether their mean is two standard errors above what is wanted."""
        error = recalls.std() / math.sqrt(len(recalls))
        return bool(recalls.mean() - 2 * error >= self.wanted)

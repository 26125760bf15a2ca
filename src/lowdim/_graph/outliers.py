"""Which rows lie too far out, by their distances, to be treated like the rest.

There are three grades. *Far* rows lie beyond the tail of the bulk, and are sampled as a
stratum of their own. *Remote* rows lie so far out that they would claim the axes of a
starting map. *Lone* outliers are so few, and so far beyond all others, that they are
likely to be errors. A method that has a neighbour graph asks `Graph.outliers` instead.
"""

import numpy as np

from lowdim._core.types import Bools, Floats, Ints

# A far row passes the 90th percentile by this many times the gap from the median to
# that percentile. A Gaussian cloud of any width then has none among a million rows.
TAIL = 5.0

# A remote row lies this many diameters from the middle.
REMOTE = 3.0

# Up to 5 lone outliers lie 8 times farther out than the next row. A heavy tail has no
# such leap.
MOST_LONE, LEAP = 5, 8.0

# So many rows, in random order, are enough to find the middle and the diameter.
N_CANDIDATES = 128


def middle_row(delta: Floats) -> int:
    """The medoid of the first rows of a matrix of distances, by median distance."""
    return int(np.median(delta[:N_CANDIDATES, :N_CANDIDATES], axis=1).argmin())


def robust_diameter(delta: Floats) -> float:
    """The 90th percentile of the distances above 0. The rows are in random order."""
    corner = delta[:N_CANDIDATES, : 8 * N_CANDIDATES]
    sample = corner if corner.max() > 0 else delta[:1]
    return float(np.quantile(sample[sample > 0], 0.9)) if sample.max() > 0 else 0.0


def far_limit(distances: Floats) -> float:
    """Where far rows begin, from all rows' distances to the middle or to a sample."""
    median, high = np.quantile(distances, [0.5, 0.9], method="lower")
    return float(1.01 * high + TAIL * (high - median))


def remote_rows(delta: Floats, sample: Ints | None = None) -> Bools:
    """From a square matrix. Without a `sample`, its rows must be in random order."""
    among = delta if sample is None else delta[np.ix_(sample, sample)]
    middle = middle_row(among) if sample is None else sample[middle_row(among)]
    return delta[middle] > REMOTE * robust_diameter(among)


def lone_outliers(distances: Floats, most: int = MOST_LONE) -> Ints:
    """Up to `most` rows whose distances dwarf all the others, farthest first."""
    largest = np.argpartition(-distances, most)[: most + 1]
    largest = largest[np.argsort(-distances[largest], kind="stable")]
    leaps = np.flatnonzero(distances[largest[:-1]] > LEAP * distances[largest[1:]])
    return largest[: leaps.max(initial=-1) + 1]

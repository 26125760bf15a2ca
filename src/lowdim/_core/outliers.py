"""Noticing that a few odd rows have taken an axis of a map from all the others."""

import numpy as np

from lowdim._core.types import Floats
from lowdim._core.warnings import warn

# These methods follow the largest differences, whichever rows they belong to.
LED_BY_OUTLIERS = {
    "autoencoder",
    "classical_mds",
    "isomap",
    "kernel_pca",
    "nmf",
    "nonmetric_mds",
    "pca",
    "truncated_svd",
}

# With fewer rows, one may hold this share of a sum of squares by chance.
LEAST_ROWS = 20
SHARE = 0.95


def warn_of_lone_rows(values: Floats, what: str) -> bool:
    """Warn if up to five rows, and one in 200, make up nearly all of a variance."""
    n, few = len(values), int(np.clip(len(values) // 200, 1, 5))
    if n < LEAST_ROWS:
        return False
    squares = np.square(values - values.mean(dtype=np.float64), dtype=np.float64)
    enough = SHARE * squares.sum()
    if few * squares.max() <= enough:
        return False
    largest = np.argsort(-squares, kind="stable")[:few]
    count = int(np.searchsorted(np.cumsum(squares[largest]), enough)) + 1
    if count > few:
        return False
    rows = np.sort(largest[:count])
    warn(
        f"{squares[rows].sum() / squares.sum():.0%} of {what} comes from "
        f"row{'s' * (count > 1)} {', '.join(map(str, rows))} alone, so the map shows "
        "little of the other rows. Check for a wrong value, or fit without the outlier "
        "and place it with transform."
    )
    return True


def warn_of_taken_axes(embedding: Floats) -> None:
    """Only the first two axes are examined: later ones may rightly serve a few rows."""
    for at, axis in enumerate(embedding.T[:2]):
        is_rounding = at and np.ptp(axis) <= 1e-5 * np.ptp(embedding[:, 0])
        if not is_rounding and warn_of_lone_rows(
            axis, f"the variance of axis {at + 1}"
        ):
            return

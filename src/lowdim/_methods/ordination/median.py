"""The spatial median: the point with the least sum of distances to some rows."""

import numpy as np

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._core.warnings import ConvergenceWarning, warn

# The median has settled once a step is this share of the mean distance to it.
MAX_ITER, TOL = 1000, 1e-9


def spatial_median(rows: Floats) -> Floats:
    """Weiszfeld's iteration, for rows whose mean is the origin."""
    median = np.zeros(rows.shape[1])
    for done in range(MAX_ITER):
        tick("medians", done)
        lengths = np.linalg.norm(rows - median, axis=1)
        # The median often lies on a row, which the iteration would only creep towards.
        if _excess_pull(rows, nearest := rows[lengths.argmin()]) < -TOL:
            return nearest
        before, median = median, _weiszfeld_step(rows[None], lengths[None] ** 2)[0]
        step = np.linalg.norm(median - before) / (lengths.mean() or 1)
        if step <= TOL:
            return median
    if step > np.sqrt(TOL):  # Smaller steps no longer show in the distances.
        warn(
            f"A group's spatial median was still moving after {MAX_ITER} iterations, "
            "so its distances are approximate. Pass center='centroid'.",
            ConvergenceWarning,
        )
    return median


def squares_to_centre(groups: Floats, steps: int) -> Floats:
    """For b centred groups, (b, n, d): the squared distances after so many steps."""
    own = squares = np.einsum("bnd,bnd->bn", groups, groups)
    for _ in range(steps):
        centres = _weiszfeld_step(groups, squares)[:, :, None]
        squares = own - 2 * (groups @ centres)[:, :, 0] + np.sum(centres**2, axis=1)
    return squares


def _weiszfeld_step(groups: Floats, squares: Floats) -> Floats:
    """Each group's mean, with its rows weighted by their inverse distances."""
    least = ROUNDING * squares.max(axis=1, keepdims=True)
    weights = np.maximum(squares, np.where(least > 0, least, 1)) ** -0.5
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights[:, None] @ groups)[:, 0]


def _excess_pull(rows: Floats, point: Floats) -> float:
    """The length of the unit vectors' sum to other rows, less the count at the point.

    The point is a median if this is not positive.
    """
    lengths = np.linalg.norm(offsets := rows - point, axis=1)
    apart = lengths > np.sqrt(ROUNDING) * lengths.max()
    pull = (1 / lengths[apart]) @ offsets[apart]
    return float(np.linalg.norm(pull) - np.count_nonzero(~apart))

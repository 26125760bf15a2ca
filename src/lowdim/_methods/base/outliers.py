"""Noticing that a few odd rows have taken an axis of a map from all the others."""

import numpy as np

from lowdim._core.types import Floats
from lowdim._core.warnings import warn
from lowdim._data.table import Table
from lowdim._graph.outliers import LEAP, MOST_LONE, lone_outliers

# These methods follow the largest differences, whichever rows they belong to.
LED_BY_OUTLIERS = {
    "autoencoder",
    "canonical_correspondence",
    "classical_mds",
    "correspondence_analysis",
    "famd",
    "isomap",
    "kernel_pca",
    "nmf",
    "nonmetric_mds",
    "pca",
    "rda",
    "truncated_svd",
}

# Among fewer rows, one may stand apart by chance.
LEAST_ROWS = 20


def warn_of_lone_rows(values: Floats, what: str) -> None:
    """Warn if a few outliers, up to five or one in 200, make up most of a variance."""
    offsets = values - values.mean(dtype=np.float64)
    _warn_of_lone_squares(np.square(offsets, dtype=np.float64), what)


def _warn_of_lone_squares(squares: Floats, what: str) -> bool:
    few, half = min(max(len(squares) // 200, 1), MOST_LONE), squares.sum() / 2
    if len(squares) < LEAST_ROWS or few * squares.max() <= half:
        return False
    rows = np.sort(lone_outliers(np.sqrt(squares), few))
    if squares[rows].sum() <= half:
        return False
    warn(
        f"{squares[rows].sum() / squares.sum():.0%} of {what} comes from "
        f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))} alone, so the map "
        "shows little of the other rows. Check for a wrong value, or fit without the "
        "outlier and place it with transform."
    )
    return True


def warn_of_taken_axes(embedding: Floats, table: Table, weights: Floats | None) -> None:
    """Only the first two axes are examined: later ones may rightly serve a few rows."""
    if embedding.shape[1] >= table.d or (
        table.is_sparse and _are_even(table.values.data)
    ):
        return
    axes = np.array(embedding.T[:2], np.float64, order="C")
    counts = None if weights is None else weights > 0
    axes -= np.average(axes, axis=1, weights=counts, keepdims=True)
    axes *= 1 if counts is None else counts  # A row of weight 0 shapes no axis.
    lengths = np.sqrt(np.einsum("ij,ij->i", axes, axes))
    is_real = lengths > 1e-5 * lengths[0]  # The second may be mere rounding.
    axes = axes[is_real] / lengths[is_real, None]
    directions = {f"of axis {at}": axis for at, axis in enumerate(axes, 1)}
    if len(axes) == 2:
        # An outlier may instead take half of each axis, and lie between the two.
        row = np.einsum("ij,ij->j", axes, axes).argmax()
        directions["along a diagonal"] = axes[:, row] @ axes
    for name, offsets in directions.items():
        if _warn_of_lone_squares(offsets * offsets, f"the variance {name}"):
            return


def _are_even(stored: Floats) -> bool:
    """Whether no entry is wild. A sparse row may then rightly take an axis."""
    if len(stored) == 0:
        return True
    usual = np.median(np.abs(stored[:: len(stored) // 1000 + 1]))
    return bool(max(stored.max(), -stored.min()) <= LEAP * usual)

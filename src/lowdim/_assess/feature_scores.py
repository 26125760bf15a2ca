"""Where the features lie on a map."""

from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from lowdim._assess.reading import centred_places, own_metric, read_map
from lowdim._input import frames
from lowdim._input.matching import match_rows
from lowdim._input.mixed import coding_of, read_mixed
from lowdim._input.options import check_choice
from lowdim._input.rows import entries, first_cell, read_table
from lowdim._input.table import Table
from lowdim._linear.gaps import has_gaps
from lowdim._numerics.rounding import without_rounding
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Floats, Progress
from lowdim._spaces.metrics import gower_of, straight

ScoreKind = Literal["correlation", "weighted"]


def feature_scores(
    X: Data,
    Y: Data,
    *,
    kind: ScoreKind = "correlation",
    workers: int | None = None,
    progress: Progress = "auto",
) -> Floats:
    """Give each feature a direction, or a place, on any map.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Features of the mapped rows. They need not be those that made the map. Each
        is scored on the rows that have it. In a DataFrame they may be of any kind,
        and an unordered category is scored as a constant.
    Y : array-like of shape (N, p), or Projection
        The map.
    kind : "correlation" or "weighted", default "correlation"
        "correlation" is Pearson's, with each axis: an arrow along which the feature
        grows. It is 0 for a constant feature or axis. "weighted" is the mean of the
        rows' places, weighted by the feature's amounts, as in the species scores of
        an ordination. A feature that is 0 throughout lies at the map's mean.
    $workers
    $progress

    Returns
    -------
    ndarray of shape (d, p)

    See Also
    --------
    lowdim.plot.biplot : Draws them.

    Examples
    --------
    >>> import lowdim
    >>> counts = [[3, 0], [1, 1], [0, 3]]
    >>> lowdim.feature_scores(counts, [[0], [4], [8]], kind="weighted")
    array([[1.],
           [7.]])
    """
    with running(workers, progress):
        check_choice("kind", kind, ("correlation", "weighted"))
        table = _read_features(match_rows(X, Y, "X"), Y)
        points = read_map(Y, table.n)
        places, centre = centred_places(points)
        if kind == "correlation" and has_gaps(table):
            return table.cast(_correlations_over_gaps(table, places))
        if kind == "correlation":
            return table.cast(_correlations(table, places))
        amounts = table.checked(_refuse_negative)
        totals, _, *products = _sums(amounts, places, np.zeros(table.d))
        offsets = _ratio(np.transpose(products), totals[:, None])
        return table.cast(offsets + centre)


def _read_features(X: Data, Y: Data) -> Table:
    """Any table that a method takes. A category has no direction, so is all gaps."""
    is_mixed = frames.is_frame(X) and not frames.is_mostly_sparse(X)
    if issparse(X) or not (is_mixed or gower_of(straight(own_metric(Y)))):
        return read_table(X, sparse=True, missing=not issparse(X))
    table = read_mixed(X)
    categories = coding_of(table).is_any("category")
    return (
        Table(np.where(categories, np.nan, table.values)) if categories.any() else table
    )


def _correlations_over_gaps(table: Table, places: Floats) -> Floats:
    """Each feature's, over the rows that have it."""
    origin = table.reduce(lambda rows, _: np.fmin.reduce(rows), np.fmin, cost=table.d)

    def of_block(block: Floats, rows: slice) -> Any:
        known, y = ~np.isnan(block), places[rows].T
        x = np.where(known, block - origin.astype(np.float64), 0)
        own = [
            np.broadcast_to(v.sum(axis=0), (len(y), table.d)) for v in (known, x, x * x)
        ]
        return np.array([*own, y @ known, y**2 @ known, y @ x])

    n, x, xx, y, yy, xy = table.reduce(
        of_block, np.add, cost=8 * table.d, threaded=False
    )
    x_scatter, y_scatter = xx - _ratio(x * x, n), yy - _ratio(y * y, n)
    x_scatter = without_rounding(np.maximum(x_scatter, 0), origin, table.n, table.dtype)
    lengths = np.sqrt(x_scatter * np.where(y_scatter > 1e-12 * yy, y_scatter, 0))
    return np.clip(_ratio(xy - _ratio(x * y, n), lengths), -1, 1).T


def _correlations(table: Table, places: Floats) -> Floats:
    # Measured from a row of their own, the sums survive any offset.
    origin = np.zeros(table.d) if table.is_sparse else table.take(slice(0, 1))[0]
    totals, squares, *products = _sums(table, places, origin)
    scatter = squares - totals**2 / table.n
    scatter[scatter <= 1e-12 * squares] = 0
    scatter = without_rounding(scatter, origin + totals / table.n, table.n, table.dtype)
    lengths = np.outer(np.sqrt(scatter), np.linalg.norm(places, axis=0))
    return np.clip(_ratio(np.transpose(products), lengths), -1, 1)


def _sums(table: Table, places: Floats, origin: Floats) -> Floats:
    """For each feature x, less its origin: Σx, Σx², and Σxy for each axis y."""

    def of_block(block: Any, rows: slice) -> Floats:
        block = block.astype(np.float64)
        if not issparse(block):
            block = np.nan_to_num(block - origin)  # A gap weighs nothing.
        squares = (block * block).sum(axis=0)
        return np.vstack([block.sum(axis=0), squares, places[rows].T @ block])

    cost = 0 if table.is_sparse else 4 * table.d
    return table.reduce(of_block, np.add, cost=cost, threaded=False, stage="scoring")


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def _refuse_negative(block: Any, first_row: int) -> None:
    if (negative := entries(block) < 0).any():
        row, column = first_cell(block, negative)
        raise ValueError(
            f"X is negative at row {first_row + row}, column {column}, so it cannot "
            "weigh an average. Pass amounts, or use kind='correlation'."
        )

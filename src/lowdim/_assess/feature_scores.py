"""Where the features lie on a map."""

from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from lowdim._assess.reading import centred_places, own_metric, read_map
from lowdim._assess.regressions import real_axes, row_weights
from lowdim._core.numerics.rounding import without_rounding
from lowdim._core.threads import running
from lowdim._core.types import Bools, Data, Floats, Frame, Progress
from lowdim._data import frames, labelled
from lowdim._data.matching import axis_names, match_rows
from lowdim._data.mixed import CATEGORIES, coding_of, read_mixed
from lowdim._data.options import check_choice, check_flag
from lowdim._data.rows import entries, first_cell, read_table
from lowdim._data.spaces.metrics import straight, takes_any_column
from lowdim._data.table import Table
from lowdim._methods.linear.missing import has_missing
from lowdim._methods.linear.scatter import numbers_a_column

ScoreKind = Literal["correlation", "weighted"]

# A variance below this share of the sum of squares is cancellation error, and so 0.
CANCELLED = 1e-12


@overload
def feature_scores(
    X: Data,
    Y: Data,
    *,
    kind: ScoreKind = ...,
    as_frame: Literal[False] = ...,
    workers: int | None = ...,
    progress: Progress = ...,
) -> Floats: ...
@overload
def feature_scores(
    X: Data,
    Y: Data,
    *,
    kind: ScoreKind = ...,
    as_frame: Literal[True],
    workers: int | None = ...,
    progress: Progress = ...,
) -> Frame: ...
def feature_scores(
    X: Data,
    Y: Data,
    *,
    kind: ScoreKind = "correlation",
    as_frame: bool = False,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Floats | Frame:
    """Give each feature a direction, or a place, on any map.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Features of the mapped rows. They need not be those that made the map. Each
        is scored on the rows that have it. In a DataFrame they may be of any kind.
    Y : array-like of shape (N, p), or Projection
        The map. Rows that counted unequally in a result count so here too.
    kind : "correlation" or "weighted", default "correlation"
        "correlation" is Pearson's, with each axis: an arrow along which the feature
        grows. It is 0 for a constant feature or axis. "weighted" is the mean of the
        rows' places, weighted by the feature's amounts, as in the species scores of
        an ordination. A feature that is 0 throughout lies at the map's mean.
    as_frame : bool, default False
        Return a pandas DataFrame, with the names of the features and the axes.
    $workers
    $progress

    Returns
    -------
    ndarray of shape (d, p), or pandas.DataFrame
        In place of a category's one row, it has a row for each level, named
        ``column=level``. That holds the level's centroid, whatever the `kind`.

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
        check_flag("as_frame", as_frame)
        features = Features(X, Y)
        scores = features.table.cast(features.scores(kind))
        if not as_frame:
            return scores
        is_named = features.table.columns or features.is_level.any()
        names = features.names(features.table.columns) if is_named else None
        return labelled.as_frame(scores, names, axis_names(scores.shape[1]))


class Features:
    """The columns of X on the map Y, with each level of a category as a feature."""

    def __init__(self, X: Data, Y: Data) -> None:
        self.table = table = _read_features(match_rows(X, Y, "X"), Y)
        points, weights = read_map(Y, table.n), row_weights(Y)
        table.require_columns(numbers_a_column(points.d))
        self._weights = (
            np.ones(table.n) if weights is None else weights / weights.mean()
        )
        # Under chi-square a row's weight is its sum, which its amounts already hold.
        self._weigh_amounts = own_metric(Y) != "chisquare"
        places, centre = centred_places(Table(real_axes(points.whole(), Y)))
        shift = self._weights @ places / table.n
        self._places, self._centre = places - shift, centre + shift

        coding = coding_of(table)
        is_category = coding.is_any(*CATEGORIES)
        self._numbers = table
        self._levels: dict[int, list[str]] = {}
        self._members: dict[int, Any] = {}
        for at in np.flatnonzero(is_category).tolist():
            codes = table.values[:, at]
            rows = np.flatnonzero((codes == codes) & (self._weights > 0))
            present, own = np.unique(codes[rows].astype(np.intp), return_inverse=True)
            self._levels[at] = [coding.levels[at][code] for code in present]
            self._members[at] = csr_array(
                (self._weights[rows], (own, rows)), shape=(len(present), table.n)
            )
        if is_category.any():
            self._numbers = Table(np.where(is_category, 0, table.values))
        self._widths = np.ones(table.d, np.intp)
        self._widths[is_category] = list(map(len, self._levels.values()))
        self.is_level: Bools = is_category.repeat(self._widths)

    def names(self, columns: Sequence[str] | None) -> list[str]:
        names = []
        for at, name in enumerate(columns or [f"x{at}" for at in range(self.table.d)]):
            levels = self._levels.get(at)
            names += [name] if levels is None else [f"{name}={x}" for x in levels]
        return names

    def scores(self, kind: ScoreKind) -> Floats:
        if check_choice("kind", kind, ("correlation", "weighted")) == "correlation":
            scores = self._correlations(self._places)
        else:
            amounts = self._numbers.checked(_refuse_negative)
            weights = self._weights if self._weigh_amounts else np.ones(amounts.n)
            sums = _sums(amounts, self._places, weights, np.zeros(amounts.d))
            scores = _ratio(sums[2:].T, sums[0, :, None]) + self._centre
        scores = scores.repeat(self._widths, axis=0)
        if self._members:
            scores[self.is_level] = self._centroids(self._places)[0] + self._centre
        return scores

    def r2(self, axes: list[int]) -> Floats:
        """The share of each feature's variance that these axes explain together."""
        places = self._places[:, axes]
        places = _ratio(places, np.abs(places).max(axis=0))
        variances, turn = np.linalg.eigh(
            places.T * self._weights @ places / len(places)
        )
        real = variances > CANCELLED * variances[-1]
        white = places @ (turn * _ratio(real * 1.0, np.sqrt(np.abs(variances))))
        r2: Floats = np.sum(self._correlations(white) ** 2, axis=1).repeat(self._widths)
        if self._members:
            centroids, shares = self._centroids(white)
            r2[self.is_level] = np.sum(centroids**2, axis=1) * _ratio(
                shares, 1 - shares
            )
        return r2

    def _correlations(self, places: Floats) -> Floats:
        if has_missing(self._numbers):
            return _correlations_where_known(self._numbers, places, self._weights)
        return _correlations(self._numbers, places, self._weights)

    def _centroids(self, places: Floats) -> tuple[Floats, Floats]:
        """Each level's mean place, and its share of the rows."""
        members = vstack(list(self._members.values()), "csr")
        sizes = members.sum(axis=1)
        return members @ places / sizes[:, None], sizes / len(places)


def _read_features(X: Data, Y: Data) -> Table:
    """Any table that a method takes."""
    is_mixed = frames.is_frame(X) and not frames.is_mostly_sparse(X)
    if issparse(X) or not (is_mixed or takes_any_column(straight(own_metric(Y)))):
        return read_table(X, sparse=True, missing=not issparse(X))
    return read_mixed(X)


def _correlations_where_known(table: Table, places: Floats, weights: Floats) -> Floats:
    """Each feature's, over the rows that have it."""
    origin = table.reduce(lambda rows, _: np.fmin.reduce(rows), np.fmin, cost=table.d)

    def of_block(block: Floats, rows: slice) -> Any:
        known, y, w = ~np.isnan(block), places[rows].T, weights[rows]
        x = np.where(known, block - origin.astype(np.float64), 0)
        own = [np.broadcast_to(w @ v, (len(y), table.d)) for v in (known, x, x * x)]
        return np.array([*own, w * y @ known, w * y**2 @ known, w * y @ x])

    n, x, xx, y, yy, xy = table.reduce(of_block, np.add, cost=8 * table.d)
    x_scatter, y_scatter = xx - _ratio(x * x, n), yy - _ratio(y * y, n)
    x_scatter = without_rounding(np.maximum(x_scatter, 0), origin, table.n, table.dtype)
    lengths = np.sqrt(x_scatter * np.where(y_scatter > CANCELLED * yy, y_scatter, 0))
    return np.clip(_ratio(xy - _ratio(x * y, n), lengths), -1, 1).T


def _correlations(table: Table, places: Floats, weights: Floats) -> Floats:
    """The places are centred, and the weights have a mean of 1."""
    # Shift by the first row, so that a large offset cancels no digits.
    origin = np.zeros(table.d) if table.is_sparse else table.take(slice(0, 1))[0]
    totals, squares, *products = _sums(table, places, weights, origin)
    scatter = squares - totals**2 / table.n
    scatter[scatter <= CANCELLED * squares] = 0
    scatter = without_rounding(scatter, origin + totals / table.n, table.n, table.dtype)
    lengths = np.outer(np.sqrt(scatter), np.sqrt(weights @ places**2))
    return np.clip(_ratio(np.transpose(products), lengths), -1, 1)


def _sums(table: Table, places: Floats, weights: Floats, origin: Floats) -> Floats:
    """For each feature x, less its origin: Σwx, Σwx², and Σwxy for each axis y."""

    def of_block(block: Any, rows: slice) -> Floats:
        block, w = block.astype(np.float64), weights[rows]
        if not issparse(block):
            block = np.nan_to_num(block - origin)  # A missing value weighs nothing.
        return np.vstack([w @ block, w @ (block * block), w * places[rows].T @ block])

    cost = 0 if table.is_sparse else 4 * table.d
    return table.reduce(of_block, np.add, cost=cost, stage="scoring")


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def _refuse_negative(block: Any, first_row: int) -> None:
    if (negative := entries(block) < 0).any():
        row, column = first_cell(block, negative)
        raise ValueError(
            f"X is negative at row {first_row + row}, column {column}, so it cannot "
            "weigh an average. Pass amounts, or use kind='correlation'."
        )

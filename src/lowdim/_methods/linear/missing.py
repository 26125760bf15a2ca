"""Principal axes of a table with missing values, by alternating least squares.

Left alone, a row's score flies off along an axis that its known cells barely show.
So the part of an axis that a row does not know is held back by a ridge, in proportion
to the noise over that axis's variance. A complete row has none, and neither has a
table that the axes fit exactly. Columns with missing values are held back alike.

The spread of those scores misstates the variances: few axes take in noise, and many
are shrunk. The variances are therefore estimated afterwards, by probabilistic PCA.
"""

import bisect
import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components

from lowdim._core.numerics.eigen import signs
from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import record
from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Bools, Data, Floats
from lowdim._core.warnings import ConvergenceWarning, warn
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._graph.landmarks.sampling import random_rows, training_size
from lowdim._methods.base.placer import Blocking
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import Axes, axes_explaining
from lowdim._methods.linear.weighted import Weighted

# The ridge on the scores, as a share of that in probabilistic PCA. The full ridge would
# shrink them so far that the known cells are fitted badly.
RIDGE = 0.5
# Keeps the equations regular for a row that knows fewer cells than there are axes.
LEAST_RIDGE = 1e-10

# The error has settled once a step changes it by this share.
MAX_ITER, TOL = 500, 1e-6
# The variances are estimates, so fewer digits will do.
MAX_VARIANCE_ITER, VARIANCE_TOL = 200, 2e-3


@record("linear_with_gaps")
class LinearWithMissing(Linear):
    """A row with missing values gets the scores that best give its known cells."""

    components: Annotated[Floats, "p d"]
    scale: Annotated[Floats, "d"]
    ridges: Annotated[Floats, "p"]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_with_missing(X, min_rows=0, columns=columns, width=self.shape[0])

    def blocking(self, table: Table) -> Blocking:
        if table.is_sparse:
            return super().blocking(table)
        d, p = self.shape
        return Blocking(10 * d + p * p * (d + p) / 20, least=48)

    def _completed(self, rows: Any) -> Any:
        """Rows with missing values are filled in, and moved to their own scores."""
        if issparse(rows) or not (some := np.isnan(rows).any(axis=1)).any():
            return rows
        cells = _Cells.of((rows[some] - self.mean) / self.scale)
        scores = _scores(cells, self.components, self.ridges)
        filled = cells.values + (1 - cells.known) * (scores @ self.components)
        filled += (scores - filled @ self.components.T) @ self.components
        rows = rows.astype(np.float64)
        rows[some] = filled * self.scale + self.mean
        return rows

    def _is_consistent(self) -> bool:
        return bool(self.ridges.min() > 0 and self.scale.min() > 0)


class _Cells(NamedTuple):
    """Values with 0 where they are missing, and 1 for each cell that is known."""

    values: Floats
    known: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Cells":
        known = ~np.isnan(rows)
        return cls(np.where(known, rows, 0), known.astype(np.float64))

    def less(self, mean: Floats) -> "_Cells":
        return self._replace(values=self.values - self.known * mean)


def read_with_missing(X: Data, **options: Any) -> Table:
    """Rows that each know some cell. A sparse table lacks none."""
    table = read_table(X, sparse=True, missing=not issparse(X), **options)
    return table if table.is_sparse else table.checked(_refuse_blank_rows)


def has_missing(table: Table) -> bool:
    return not table.is_sparse and table.reduce(
        lambda rows, _: bool(np.isnan(rows.min(initial=0))), max, cost=0
    )


def axes_with_missing(
    table: Table, p: int | float, counts: Floats | None, *, center: bool, scale: bool
) -> Axes:
    """p axes, or if p is a share, the fewest that hold it."""
    chosen = random_rows(table.n, training_size(table), np.random.default_rng(0))
    rows = table.take(chosen).astype(np.float64)
    counts = np.ones(len(rows)) if counts is None else counts[chosen]
    _require_linked_columns(~np.isnan(rows[counts > 0]), table.columns)
    origin, units = _standardize(rows, counts, table, center, scale)
    cells = _Cells.of(rows)
    start = Weighted(Table(cells.values), counts / (counts.sum() - 1), center=center)

    @functools.cache
    def fit(p: int) -> Axes:
        axes = _alternate(cells, counts, start.axes(p), center)
        return _with_likeliest_variances(cells.less(axes.mean), counts, axes)

    def kept(p: int) -> float:
        return fit(p).variances.sum() / (fit(p).total_variance or 1)

    if isinstance(p, float):
        # Filling the gaps with means adds noise, so that table bounds p from above.
        most = len(axes_explaining(start.axes, p, start.table).variances)
        p = 1 + bisect.bisect_left(range(1, most), p, key=kept)
    return fit(p)._replace(mean=origin + fit(p).mean * units, scale=units)


def ridges_of(axes: Axes) -> Floats:
    noise, floor = _noise(axes)
    return RIDGE * noise / np.maximum(axes.variances, floor)


def _noise(axes: Axes) -> tuple[float, float]:
    """The mean variance off the axes, and the floor that it was held above."""
    (p, d), variances = axes.components.shape, axes.variances
    floor = LEAST_RIDGE * variances[variances > 0].min(initial=axes.total_variance or 1)
    return max((axes.total_variance - variances.sum()) / max(d - p, 1), floor), floor


def _require_linked_columns(known: Bools, names: tuple[str, ...] | None) -> None:
    """Two columns are linked if a row knows both, or through other columns."""

    def named(at: Any) -> str:
        return f"{at} ({names[at]!r})" if names else str(at)

    if not (used := known.any(axis=0)).all():
        raise ValueError(
            f"Column {named(used.argmin())} of X is all NaN, or nearly so. Drop it."
        )
    # It is enough to link each row's first known column to its others.
    firsts, own = np.unique(known.argmax(axis=1), return_inverse=True)
    at, columns = np.nonzero([known[own == k].any(axis=0) for k in range(len(firsts))])
    links = np.ones(len(at), bool), (firsts[at], columns)
    graph = csr_array(links, shape=(known.shape[1],) * 2)
    count, parts = connected_components(graph, directed=False)
    if count > 1:
        raise ValueError(
            f"X falls into {count} blocks of rows that share no known column, so "
            f"nothing ties them together: no row links column {named(0)} to column "
            f"{named((parts != parts[0]).argmax())}. Analyse each block by itself."
        )


def _standardize(
    rows: Floats, counts: Floats, table: Table, center: bool, scale: bool
) -> tuple[Floats, Floats]:
    """Shift and scale the columns in place, by their known cells."""
    sizes = counts @ (rows == rows)
    origin = counts @ np.nan_to_num(rows) / sizes * center
    rows -= origin
    spread = np.sqrt(counts @ np.nan_to_num(rows) ** 2 / np.maximum(sizes - 1, 1))
    constant = is_rounding(spread, origin, table.dtype)
    units = np.where(constant | (not scale), 1, spread)
    rows *= np.where(constant, 0, 1 / units)
    return origin, units


def _alternate(cells: _Cells, counts: Floats, axes: Axes, center: bool) -> Axes:
    exact = 1e-20 * axes.total_variance
    for step in range(MAX_ITER):
        before = axes.total_variance - axes.variances.sum()
        axes = _improved(cells, counts, axes, center)
        tick("alternating", step + 1)
        left = axes.total_variance - axes.variances.sum()
        if step and (abs(before - left) <= TOL * left or left <= exact):
            return axes
    (n, d), p = cells.values.shape, len(axes.variances)
    warn(
        f"The axes were still moving after {MAX_ITER} iterations: the known cells "
        f"of {n:,} rows and {d:,} columns hardly decide {p} of them. Lower p.",
        ConvergenceWarning,
    )
    return axes


def _improved(cells: _Cells, counts: Floats, axes: Axes, center: bool) -> Axes:
    """The rows' scores given the axes, then the axes given those scores."""
    (p, d), n, ridges = axes.components.shape, counts.sum(), ridges_of(axes)
    scores = _scores(cells.less(axes.mean), axes.components, ridges)

    # Once the scores are orthonormal, the axes follow from the same least squares as
    # the scores did, with rows and columns swapped.
    roots = np.sqrt(counts)[:, None]
    terms = np.column_stack([np.ones(len(scores)), scores]) if center else scores
    (basis, triangle), values = np.linalg.qr(terms * roots), cells.values * roots
    held = np.append([LEAST_RIDGE] * center, ridges * d / n)[: basis.shape[1]]
    loadings = _scores(_Cells(values.T, cells.known.T), basis.T, held).T

    misses = (values - basis @ loadings) * cells.known
    noise = np.vdot(misses, misses) / np.sum(counts @ cells.known) * n / (n - 1)
    mean = loadings[0] / triangle[0, 0] if center else np.zeros(d)
    _, lengths, components = np.linalg.svd(loadings[int(center) :], full_matrices=False)
    variances = np.pad(lengths**2 / (n - 1), (0, p - len(lengths)))
    components = np.vstack([components, axes.components[len(lengths) :]])
    return Axes(
        components, variances, variances @ components**2 + noise, mean, axes.scale
    )


def _with_likeliest_variances(cells: _Cells, counts: Floats, axes: Axes) -> Axes:
    """EM for a normal `signal` within the span of the axes, plus even noise."""
    components, n = axes.components, counts.sum()
    p, (noise, floor) = len(components), _noise(axes)
    n_known = np.sum(counts @ cells.known)
    signal, variances = np.diag(np.maximum(axes.variances, floor)), axes.variances
    for step in range(MAX_VARIANCE_ITER):
        tick("variances", step)
        prior = noise * np.linalg.inv(signal + floor * np.eye(p))
        expect = functools.partial(_expected, cells, counts, components, noise, prior)
        sums = each(expect, _blocks(len(counts), components))
        signal = np.sum([part for part, _ in sums], axis=0) / (n - 1)
        noise = max(sum(misses for _, misses in sums) / n_known * n / (n - 1), floor)
        before, (variances, turn) = variances, np.linalg.eigh(signal)
        variances = np.maximum(variances[::-1], 0) + noise
        changes = np.abs(variances - before)
        if np.all(changes <= VARIANCE_TOL * variances):
            break
    # The variance of an axis beyond the rank falls towards 0, and so never settles.
    if np.any(changes > np.maximum(VARIANCE_TOL * variances, TOL * variances[0])):
        warn(
            f"The variances were still changing after {MAX_VARIANCE_ITER} iterations, "
            f"because so many cells are missing that {p} axes are in doubt. Lower p.",
            ConvergenceWarning,
        )
    components = turn.T[::-1] @ components
    return axes._replace(
        components=components * signs(components)[:, None],
        variances=variances * (axes.variances > 0),
        column_variances=((variances - noise) @ components**2 + noise)
        * (axes.total_variance > 0),
    )


def _expected(
    cells: _Cells,
    counts: Floats,
    axes: Floats,
    noise: float,
    prior: Floats,
    rows: slice,
) -> tuple[Floats, float]:
    """The E step on some rows: the scatter of their scores, and their residual."""
    values, known, weights = cells.values[rows], cells.known[rows], counts[rows]
    inverses = np.linalg.inv(np.eye(len(axes)) - _unknown_products(known, axes) + prior)
    scores = np.einsum("iab,ib->ia", inverses, values @ axes.T)
    doubt = noise * np.tensordot(weights, inverses, 1)
    misses = np.sum(weights @ ((values - scores @ axes) * known) ** 2)
    # The uncertainty of the scores adds to the expected error of the known cells.
    misses += noise * len(axes) * weights.sum() - np.vdot(doubt, prior)
    return scores.T * weights @ scores + doubt, float(misses)


def _scores(cells: _Cells, axes: Floats, ridges: Floats) -> Floats:
    """Each row's least-squares scores on orthonormal axes, over its known cells."""
    diagonal = np.arange(len(axes))

    def of_rows(rows: slice) -> Floats:
        scores, known = cells.values[rows] @ axes.T, cells.known[rows]
        some = ~known.all(axis=1)
        unknown = _unknown_products(known[some], axes)
        normal = np.eye(len(axes)) - unknown
        normal[:, diagonal, diagonal] += ridges * unknown[:, diagonal, diagonal] + 1e-14
        scores[some] = np.linalg.solve(normal, scores[some, :, None])[..., 0]
        return scores

    return np.vstack(each(of_rows, _blocks(len(cells.values), axes)))


def _unknown_products(known: Floats, axes: Floats) -> Floats:
    """(n, p, p): for each row, the axes' inner products over its missing cells."""
    p, d = axes.shape
    unknown = np.zeros((len(known), p * p))
    for part in spans(d, 10 * p * p, least=256):
        products = (axes[:, None, part] * axes[:, part]).reshape(p * p, -1)
        unknown += (1 - known[:, part]) @ products.T
    return unknown.reshape(-1, p, p)


def _blocks(n: int, axes: Floats) -> list[slice]:
    p, d = axes.shape
    return spans(n, 5 * d + p * p * (20 + d / 40), least=64)


def _refuse_blank_rows(rows: Floats, first_row: int) -> None:
    if (blank := np.isnan(rows).all(axis=1)).any():
        raise ValueError(
            f"Row {first_row + blank.argmax()} of X is all NaN, so it has no place. "
            "Drop it."
        )

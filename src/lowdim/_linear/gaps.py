"""Principal axes of a table with gaps, by alternating least squares on its known cells.

Left alone, a row's score flies off along an axis that its known cells barely show.
So the part of an axis that a row does not know is held back by a ridge, in proportion
to the noise over that axis's variance. A complete row has none, and neither has a
table that the axes fit exactly. Columns with gaps are held back alike.
"""

import bisect
import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._input.rows import read_table
from lowdim._input.table import Table
from lowdim._landmarks.training import training_size
from lowdim._linear.placer import Linear
from lowdim._model.placer import Blocking
from lowdim._numerics.eigen import signs
from lowdim._numerics.principal_axes import Axes, axes_explaining, principal_axes
from lowdim._numerics.rounding import is_rounding
from lowdim._runtime.threads import spans, tick
from lowdim._runtime.types import Data, Floats
from lowdim._runtime.warnings import ConvergenceWarning, warn
from lowdim._storage.records import record

# The share of the ridge that probabilistic PCA would use.
RIDGE = 0.5
LEAST_RIDGE = 1e-10
MAX_ITER = 500
TOL = 1e-6


@record("linear_with_gaps")
class LinearWithGaps(Linear):
    """A row with gaps gets the scores that best give its known cells."""

    components: Annotated[Floats, "p d"]
    scale: Annotated[Floats, "d"]
    ridges: Annotated[Floats, "p"]

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return read_with_gaps(X, min_rows=0, columns=columns, width=self.shape[0])

    def blocking(self, table: Table) -> Blocking:
        if table.is_sparse:
            return super().blocking(table)
        return Blocking(_cost(*self.shape), least=48, threaded=False)

    def place(self, rows: Any) -> Floats:
        if issparse(rows) or not (some := np.isnan(rows).any(axis=1)).any():
            return super().place(rows)
        places = np.empty((len(rows), self.shape[1]))
        if not some.all():
            places[~some] = super().place(rows[~some])
        cells = _Cells.of((rows[some] - self.mean) / self.scale)
        whitening = np.linalg.norm(self.encoder * self.scale, axis=1)
        places[some] = _scores(cells, self.components, self.ridges) * whitening
        return places

    def _is_consistent(self) -> bool:
        return bool(self.ridges.min() > 0 and self.scale.min() > 0)


class _Cells(NamedTuple):
    """Values with 0 in the gaps, and 1 for each cell that is known."""

    values: Floats
    known: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Cells":
        known = ~np.isnan(rows)
        return cls(np.where(known, rows, 0), known.astype(np.float64))


def read_with_gaps(X: Data, **options: Any) -> Table:
    """Rows that each know some cell. A sparse table has no gaps."""
    table = read_table(X, sparse=True, missing=not issparse(X), **options)
    return table if table.is_sparse else table.checked(_refuse_blank_rows)


def has_gaps(table: Table) -> bool:
    return not table.is_sparse and table.reduce(
        lambda rows, _: bool(np.isnan(rows.min(initial=0))), max, cost=0
    )


def axes_over_gaps(table: Table, p: int | float, center: bool, scale: bool) -> Axes:
    """p axes, or if p is a share, the fewest that hold it."""
    rng = np.random.default_rng(0)
    rows = table.take(table.sample(training_size(table), rng)).astype(np.float64)
    origin, units = _standardize(rows, table, center, scale)
    cells = _Cells.of(rows)
    fit = functools.cache(lambda count: _alternate(cells, count, center))
    if isinstance(p, float):

        def kept(count: int) -> float:
            return fit(count).variances.sum() / (fit(count).total_variance or 1)

        # Means in the gaps are noise, so they call for at least as many axes.
        most = axes_explaining(Table(cells.values), p, center=center, scale=False)
        p = 1 + bisect.bisect_left(range(1, len(most.variances)), p, key=kept)
    axes = fit(p)
    return axes._replace(mean=origin + axes.mean * units, scale=units)


def ridges_of(axes: Axes) -> Floats:
    (p, d), variances = axes.components.shape, axes.variances
    noise = (axes.total_variance - variances.sum()) / max(d - p, 1)
    floor = LEAST_RIDGE * variances[variances > 0].min(initial=axes.total_variance or 1)
    return RIDGE * max(noise, floor) / np.maximum(variances, floor)


def _standardize(
    rows: Floats, table: Table, center: bool, scale: bool
) -> tuple[Floats, Floats]:
    """Shift and scale the columns in place, by their known cells."""
    counts = np.count_nonzero(rows == rows, axis=0)
    if not counts.all():
        at = int(counts.argmin())
        label = f" ({table.columns[at]!r})" if table.columns else ""
        raise ValueError(f"Column {at}{label} of X is all NaN, or nearly so. Drop it.")
    origin = np.nanmean(rows, axis=0) * center
    rows -= origin
    spread = np.sqrt(np.nansum(rows**2, axis=0) / np.maximum(counts - 1, 1))
    constant = is_rounding(spread, origin, table.dtype)
    units = np.where(constant | (not scale), 1, spread)
    rows *= np.where(constant, 0, 1 / units)
    return origin, units


def _alternate(cells: _Cells, p: int, center: bool) -> Axes:
    n, d = cells.values.shape
    axes = principal_axes(Table(cells.values), p, center=center)
    exact = 1e-20 * axes.total_variance
    for step in range(MAX_ITER):
        before = axes.total_variance - axes.variances.sum()
        axes = _improved(cells, axes, center)
        tick("alternating", step + 1)
        left = axes.total_variance - axes.variances.sum()
        if step and (abs(before - left) <= TOL * left or left <= exact):
            break
    else:
        warn(
            f"The axes were still moving after {MAX_ITER} iterations: the known cells "
            f"of {n:,} rows and {d:,} columns hardly decide {p} of them. Lower p.",
            ConvergenceWarning,
        )
    return axes._replace(components=axes.components * signs(axes.components)[:, None])


def _improved(cells: _Cells, axes: Axes, center: bool) -> Axes:
    """The rows' scores given the axes, then the axes given those scores."""
    (n, d), p, ridges = cells.values.shape, len(axes.variances), ridges_of(axes)
    offsets = cells._replace(values=cells.values - cells.known * axes.mean)
    scores = _scores(offsets, axes.components, ridges)

    # With orthonormal scores, the columns are the same problem as the rows.
    terms = np.column_stack([np.ones(n), scores]) if center else scores
    basis = np.linalg.qr(terms)[0]
    held = np.append([LEAST_RIDGE] * center, ridges * d / n)[: basis.shape[1]]
    loadings = _scores(_Cells(cells.values.T, cells.known.T), basis.T, held).T

    misses = (cells.values - basis @ loadings) * cells.known
    left = np.einsum("ij,ij", misses, misses) * d / cells.known.sum() * n / (n - 1)
    mean = basis[0, 0] * loadings[0] if center else np.zeros(d)
    _, lengths, components = np.linalg.svd(loadings[int(center) :], full_matrices=False)
    variances = np.pad(lengths**2 / (n - 1), (0, p - len(lengths)))
    components = np.vstack([components, axes.components[len(lengths) :]])
    return Axes(
        components,
        variances,
        np.full(d, (variances.sum() + left) / d),
        mean,
        axes.scale,
    )


def _scores(cells: _Cells, axes: Floats, ridges: Floats) -> Floats:
    """Each row's least-squares scores on orthonormal axes, over its known cells."""
    p, d = axes.shape
    scores, diagonal = cells.values @ axes.T, np.arange(p)
    some = np.flatnonzero(~cells.known.all(axis=1))
    for own in spans(len(some), p * p, least=256):
        unknown = np.zeros((len(some[own]), p * p))
        for part in spans(d, p * p, least=256):
            products = (axes[:, None, part] * axes[:, part]).reshape(p * p, -1)
            unknown += (1 - cells.known[some[own], part]) @ products.T
        unknown = unknown.reshape(-1, p, p)
        normal = np.eye(p) - unknown
        normal[:, diagonal, diagonal] += ridges * unknown[:, diagonal, diagonal] + 1e-14
        scores[some[own]] = np.linalg.solve(normal, scores[some[own], :, None])[..., 0]
    return scores


def _cost(d: int, p: int) -> float:
    return 10 * d + p * p * (d + p) / 20


def _refuse_blank_rows(rows: Floats, first_row: int) -> None:
    if (blank := np.isnan(rows).all(axis=1)).any():
        raise ValueError(
            f"Row {first_row + blank.argmax()} of X is all NaN, so it has no place. "
            "Drop it."
        )

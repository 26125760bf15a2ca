"""How large the residual of a new row usually is, for a model that keeps no rows.

Training rows lie closer to a model than new rows do, because it was fitted to them.
The functions here estimate the residuals that they would have had if left out.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.sparse import by_entry, dense, reduce_rows
from lowdim._data.table import Table
from lowdim._methods.base.novelty import Reach, Residual

# Percentiles are taken over an eighth of the rows, within these bounds.
FEWEST_PROBES, MOST_PROBES = 250, 1000

# A nonlinear model with fewer rows than this for each parameter of a column may have
# overfitted in ways that no formula predicts. Its fit then holds rows out.
ROWS_A_PARAMETER = 25


class HeldOut(NamedTuple):
    """Measures of rows that a model was not fitted to.

    `residuals` are their distances from their reconstructions, and `offsets` their
    distances from the centre of the map, in standard deviations.
    """

    residuals: Floats
    offsets: Floats

    @classmethod
    def of(cls, scorer: Residual, seen: Floats, unseen: Floats) -> "HeldOut":
        """For a model that was fitted to the `seen` rows only."""
        reach, places = Reach.of(scorer.placer.place(seen)), scorer.placer.place(unseen)
        return cls(scorer.lengths(unseen, places), reach.lengths(places))


def split_rows(n: int) -> tuple[Ints, Ints]:
    """The rows to fit to, and up to a quarter of all rows to hold out."""
    order = np.random.default_rng(0).permutation(n)
    count = min(max(n // 4, 1), FEWEST_PROBES)
    return np.sort(order[count:]), order[:count]


def probes(n: int, count: int | None = None) -> Ints:
    """A systematic sample of n rows, jittered so as to follow no period."""
    count = count or min(max(FEWEST_PROBES, n // 8), MOST_PROBES)
    if n <= count:
        return np.arange(n)
    jitter = np.arange(count) * 0.6180339887498949 % 1  # The golden ratio.
    return ((np.arange(count) + jitter) * (n / count)).astype(np.intp).clip(max=n - 1)


def percentile(measures: Floats, share: float = 0.95) -> float:
    """The value that this share of new measures from the same source stay under."""
    rank = min(len(measures), math.ceil(share * (len(measures) + 1))) - 1
    # Discrete data ties with the percentile, and a tie should count as under it.
    return float(np.partition(measures, rank)[rank]) * (1 + 1e-6)


class _Sample(NamedTuple):
    """The `chosen` rows of a table, with their places and shares of the weight."""

    table: Table
    chosen: Ints
    places: Floats
    shares: Floats

    @classmethod
    def of(
        cls, table: Table, chosen: Ints, places: Floats, shares: Floats
    ) -> "_Sample":
        places = places[chosen].astype(np.float64)
        if not table.in_memory:  # One read is far quicker than one for each block.
            table, chosen = Table(table.take(chosen)), np.arange(len(chosen))
        return cls(table, chosen, places, shares)

    def take(self, some: slice) -> Any:
        return self.table.take(self.chosen[some])

    def map(self, task: Callable[[Any, slice], Floats]) -> Floats:
        cost = 0 if self.table.is_sparse else 30 * self.table.d
        blocks = spans(len(self.chosen), cost, least=2)
        return np.concatenate(each(lambda at: task(self.take(at), at), blocks))


def calibrate(
    scorer: Residual,
    table: Table,
    places: Floats,
    spreads: Floats | None,
    weights: Floats | None,
    held_out: HeldOut | None,
) -> tuple[float, Reach]:
    """The 95th percentile of new rows' residuals, and a reach on the same scale.

    `spreads` are the standard deviations that the fit divided the columns by.
    """
    counted = np.arange(table.n) if weights is None else np.flatnonzero(weights)
    shares = np.ones(table.n) if weights is None else weights[counted]
    shares = shares / shares.sum()
    at = probes(len(counted))
    if weights is not None:  # A row is drawn in proportion to its weight.
        at = np.searchsorted(shares.cumsum(), (at + 0.5) / len(counted))
    sample = _Sample.of(table, counted[at], places, shares[at])

    few = scorer.scaled(scorer.placer.as_seen(sample.take(slice(4))))
    precision = 1e-12 if table.dtype is np.float64 and not issparse(few) else 1e-6
    reach, d = Reach.of(sample.places, precision), few.shape[1]
    if held_out is None:
        n = 1 / float(shares @ shares)  # Kish's effective number of rows.
        squares = sample.map(
            lambda rows, at: scorer.lengths(rows, sample.places[at]) ** 2
        )
        if scorer.axes is None:
            # Leaving a row out divides its residual by 1 − leverage, as in PRESS.
            squares /= max(1 - scorer.rank / n, 1 / n) ** 2
        else:
            fitted = places if weights is None else places[counted]
            squares += _bias_of_axes(scorer, sample, squares, fitted, shares)
            squares *= (n / (n - 1)) ** 2  # The mean was fitted too.
        if spreads is not None:
            squares += sample.map(
                lambda rows, at: _bias_of_spreads(
                    scorer, rows, spreads, sample.shares[at]
                )
            )
        # A row also widened the spread of the map that it is measured against.
        offsets = reach.lengths(sample.places)
        offsets /= np.sqrt(np.maximum(1 - (1 + offsets**2) / n, 0.01))
        held_out = HeldOut(np.sqrt(np.maximum(squares, 0)), offsets)

    # If the axes hold every row, the residuals are rounding, which sets no scale.
    size = np.fmax.reduce(np.abs(few.data if issparse(few) else few), None, initial=0)
    usual = max(percentile(held_out.residuals), size * math.sqrt(d) * precision)
    usual = float(usual) or 1e-30
    # Most odd rows show in the residual, so it gets nearly all of the 5% to flag.
    has_residual = places.shape[1] < d
    far = percentile(held_out.offsets)
    far = 1.2 * percentile(held_out.offsets, 0.99) if has_residual else far
    return usual, Reach(reach.centre, reach.stretch * (usual / (far or 1)))


def _bias_of_axes(
    scorer: Residual, sample: _Sample, squares: Floats, places: Floats, shares: Floats
) -> Floats:
    """What each row's squared residual would gain, had it not helped to set the axes.

    `squares` are the sample's squared residuals. `places` are those of all training
    rows, which have these `shares` of the weight.
    """
    n, d = 1 / float(shares @ shares), scorer.flat.shape[1]
    # The bias fades as rows outnumber columns, so a sample's covariance will do.
    some = slice(None, None, len(places) // min(max(10 * d, 2000), 20_000) + 1)
    shares = shares[some] / shares[some].sum()
    centre = shares @ places[some]
    offsets = (places[some] - centre) * np.sqrt(shares)[:, None]

    # The principal axes of the reconstructions, whatever the scale of the map's own.
    gram = scorer.flat_gram[1:, 1:]
    sizes = np.sqrt(gram.diagonal()).clip(1e-300)
    values, vectors = np.linalg.eigh(gram / sizes / sizes[:, None])
    to_data = sizes[:, None] * vectors * np.sqrt(values.clip(0))
    variances, turn = np.linalg.eigh(to_data.T @ (offsets.T @ offsets) @ to_data)
    real = variances > ROUNDING * variances[-1]
    if not 0 < (p := int(real.sum())) < d:
        return np.zeros(len(squares))
    variances, scores = (
        variances[real],
        (sample.places - centre) @ to_data @ turn[:, real],
    )

    # With an axis for every row there is no residual, and the last axis is all noise.
    residual = squares.mean() + (variances[0] if p > n - 1.5 else 0)
    width = _residual_dimension(scorer, sample, n, p)
    for _ in range(20):  # The noise depends on the correction, so find a fixed point.
        kept = _variances_of_new_rows(variances, residual, n, width)
        residual = squares.mean() + np.sum(variances - kept)
    lost = scores**2 @ (1 - kept / variances)
    # A row bends the axes in proportion to its own residual.
    return lost * ((squares + lost) / (residual or 1))


def _variances_of_new_rows(
    variances: Floats, residual: float, n: float, width: float
) -> Floats:
    """Along axes on which the n training rows have these variances.

    This is the spiked covariance model, with a `residual` variance that is spread
    evenly over `width` dimensions (Lee, Zou and Wright, 2010). An axis of the true
    variance ℓ shows v = ℓ + (residual/n)·ℓ/(ℓ − noise), and new rows have ℓ²/v on it.
    Where that has no solution, the axis is noise.
    """
    noise = residual / width / variances  # As a share of v, like all below.
    middle = (1 + noise - residual / n / variances) / 2
    is_signal = (middle**2 > noise) & (middle > noise)
    true = middle + np.sqrt((middle**2 - noise) * is_signal)
    return variances * np.where(is_signal, true**2, np.minimum(noise, 1))


def _residual_dimension(scorer: Residual, sample: _Sample, n: float, p: int) -> float:
    """Random vectors in k dimensions have a mean squared cosine of 1/k."""
    d = scorer.flat.shape[1]
    count = min(max(2**19 // d, 6), 64)
    some = slice(None, None, -(-len(sample.chosen) // count))
    misses = scorer.placer.restore(sample.places[some])
    misses -= dense(scorer.placer.as_seen(sample.take(some)))
    misses = scorer.scaled(misses)
    misses[np.isnan(misses)] = 0
    products = misses @ misses.T
    products /= products.diagonal().mean() or 1
    cosine = np.mean(products[np.triu_indices(len(products), 1)] ** 2)
    # Fitting p axes leaves the residuals fewer degrees of freedom, and so correlated.
    return float(1 / max(cosine - 1 / max(n - p - 1, 1) + 1 / n, 1 / d))


def _bias_of_spreads(
    scorer: Residual, rows: Any, spreads: Floats, shares: Floats
) -> Floats:
    """What each squared residual would gain, had its row not helped to set the spreads.

    That is the step from a standardised value to an externally studentised one. It is
    large in a column that is nearly all zeros.
    """

    def gains(deviations: Floats, spreads: Floats, shares: Any) -> Floats:
        squares = np.square(np.nan_to_num(deviations))
        left = 1 - squares * shares / (1 - shares) ** 2
        is_alone = left < 1e-6  # The column would be constant, and so stay unscaled.
        factors = np.where(is_alone, spreads**2, 1 / np.where(is_alone, 1, left))
        return squares * (factors - 1)

    origin = scorer.flat[0]
    if not issparse(rows):
        return gains(rows / spreads - origin, spreads, shares[:, None]).sum(axis=1)
    at, share = rows.indices, shares.mean()
    # No zero can lie further out than this, so such a column has none.
    of_zeros = gains(origin * (origin**2 * share < 1), spreads, share)
    stored = gains(
        rows.data / spreads[at] - origin[at], spreads[at], by_entry(rows, shares)
    )
    return of_zeros.sum() + reduce_rows(np.add, rows, stored - of_zeros[at])

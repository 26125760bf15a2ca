"""The stress of any map."""

from typing import get_args

import numpy as np

from lowdim._assess.reading import (
    Sample,
    own_metric,
    read_data_and_map,
    sample_size,
    setting,
)
from lowdim._core.docs import documented
from lowdim._core.options import check_choice, check_rng
from lowdim._core.threads import each, running
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._kernels import stress as kernel
from lowdim._numerics.norms import power_of_two
from lowdim._pipeline.problem import sampled_space
from lowdim._spaces.metrics import Metric
from lowdim._spaces.precomputed import read_weights
from lowdim._spaces.space import Space
from lowdim._stress.monotone import TIES, Ties
from lowdim._stress.pairs import Misfit, Pairs, Sums
from lowdim._stress.ranking import Ranking
from lowdim._stress.result import Kind
from lowdim._stress.weighted import weighted_pairs


class Estimate(float):
    """A float that was estimated from a sample, with its `standard_error`."""

    standard_error: float

    def __repr__(self) -> str:
        return f"{float(self):.6g} ± {self.standard_error:.2g}"


@documented
def stress(
    X: Data,
    Y: Data,
    *,
    kind: Kind | None = None,
    metric: Metric | None = None,
    weights: Data | None = None,
    ties: Ties | None = None,
    sample: Sample = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> float:
    """How far a map's distances d are from the data's distances δ.

    If `Y` is a result, each option defaults to that result's own setting.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows, or with ``metric="precomputed"`` their distances.
    Y : array-like of shape (N, p), or Projection
        Their map.
    kind : "sammon", "metric", "kruskal" or "interval", optional
        "sammon" is Σw(δ − d)²/δ ÷ Σwδ. "metric", the default for other maps, is
        √(Σw(δ − d)² / Σwδ²). The last two are √(Σw(d̂ − d)² / Σwd²), where d̂ is the
        monotone or the affine function of δ that fits d best.
    metric : str, Minkowski, Curvilinear or callable, optional
        The metric on `X`. The default for other maps is "euclidean".
    $weights
    ties : "primary" or "secondary", optional
        For "kruskal", as in `nonmetric_mds`. The default for other maps is "primary".
    sample : "auto", int or None, default "auto"
        Use the pairs among this many random rows. "auto" is exact up to 10,000
        rows, and None is always exact.
    $rng
    $workers
    $progress

    Returns
    -------
    float
        If it was estimated from a sample, it also has a ``standard_error``.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.stress([[0, 0], [3, 4]], [[0], [4]], kind="metric")
    0.2
    """
    with running(workers, progress):
        kind = setting(Y, "_stress_kind") or "metric" if kind is None else kind
        check_choice("kind", kind, get_args(Kind))
        if ties is not None and kind != "kruskal":
            raise ValueError(
                f"ties applies only to kind='kruskal', not {kind!r}. Leave it out."
            )
        ties = setting(Y, "_ties") or "primary" if ties is None else ties
        check_choice("ties", ties, TIES)
        metric = own_metric(Y) if metric is None else metric
        weights = setting(Y, "_weights") if weights is None else weights
        source, places = read_data_and_map(X, Y, metric, missing=True)
        size = sample_size(sample, places.n, auto=5000)
        space, rows, _ = sampled_space(source, size, check_rng(rng))
        if weights is not None:
            weights = read_weights(weights, source.table)
        points = places.take(rows).astype(np.float64) / space.unit
        misfit = _misfit(kind, ties, space, points, weights, rows)
        power = 1.0 if kind == "sammon" else 0.5
        if size == places.n:
            return misfit.relative_error() ** power
        return _estimate(*misfit, power, size / places.n)


def _misfit(
    kind: Kind,
    ties: Ties,
    space: Space,
    places: Floats,
    weights: Floats | None,
    rows: Ints,
) -> Misfit:
    scale_free = kind in ("kruskal", "interval")
    if scale_free:
        places = places - places[0]
        places /= power_of_two(float(np.abs(places).max()))
    weighting = kernel.INVERSE if kind == "sammon" else kernel.UNIFORM
    own_weights = None if weights is None else weights[np.ix_(rows, rows)]
    sums = _sums(space, places, weighting, own_weights)
    if not sums.delta_squared.any():
        raise ValueError("No pair of rows has both a distance and a weight above 0.")
    if not scale_free:
        return sums.misfit()
    if not sums.d_squared.any():
        raise ValueError(
            f"All rows of Y lie on one spot, so the {kind} stress is 0 / 0. "
            "Use kind='metric' for such a map."
        )
    if kind == "interval":
        return sums.apart(weights).affine_misfit()
    pairs = weighted_pairs(space.matrix(np.float64), weighting, weights, rows)
    return Ranking(pairs, ties).misfit(places)


def _sums(space: Space, places: Floats, weighting: int, weights: Floats | None) -> Sums:
    """Block by block, with no N×N matrix."""
    out = np.empty((len(Sums._fields), len(space)))

    def add_up(own: Ints) -> None:
        delta = space.own_distances(own, np.float64)
        pairs = Pairs(delta, weighting, None if weights is None else weights[own])
        out[:, own] = pairs.sums(places, points=places[own])

    each(add_up, space.own_blocks(), "stress")
    return Sums(*out)


def _estimate(above: Floats, below: Floats, power: float, share: float) -> Estimate:
    """(Σabove / Σbelow)^power, from sums by row over a random share of the rows."""
    ratio = above.sum() / below.sum()
    # Every pair has two rows, so a row's influence counts twice.
    influence = 2 * (above - ratio * below) / below.mean()
    error = influence.std(ddof=1) * np.sqrt((1 - share) / len(above))
    estimate = Estimate(ratio**power)
    estimate.standard_error = (
        float(power * ratio ** (power - 1) * error) if ratio else 0.0
    )
    return estimate

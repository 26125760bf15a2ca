"""The stress of any map."""

import functools
from collections.abc import Callable
from typing import get_args

import numpy as np

from lowdim._assess.reading import (
    Sample,
    own_metric,
    read_data_and_map,
    setting,
)
from lowdim._core.numerics.norms import power_of_two
from lowdim._core.threads import each, running
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._data.matrices import read_weights
from lowdim._data.options import check_choice, check_rng
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Metric
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.landmarks.sampling import random_rows, sample_size
from lowdim._graph.linking import space_of
from lowdim._graph.outliers import N_CANDIDATES, far_limit, middle_row
from lowdim._kernels.mds import stress as kernel
from lowdim._methods.mds.disparities import TIES, Ties
from lowdim._methods.mds.fitting import Kind
from lowdim._methods.mds.pairs import Misfit, Pairs, Sums
from lowdim._methods.mds.problem import weighted_pairs
from lowdim._methods.mds.ranking import Ranking

# Outliers can be most of a stress, so a sample includes up to this many of the data's,
# and as many of the map's.
MOST_FAR = 250

# The weights of the pairs from some rows of a space to all, or None if all are 1.
Weigher = Callable[[Ints], Floats | None]


class Estimate(float):
    """A float that was estimated from a sample, with its `standard_error`."""

    standard_error: float

    def __repr__(self) -> str:
        return f"{float(self):.6g} ± {self.standard_error:.2g}"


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
        Use the pairs among this many random rows, and any that lie far out in the
        data or on the map. "auto" is exact up to 10,000 rows, and None always.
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
        size = sample_size("sample", sample, places.n, 5000, least=3)
        space, rows, stands_for = _sample(source, places, size, check_rng(rng))
        given = None if weights is None else read_weights(weights, source.table)
        points = places.take(rows).astype(np.float64) / space.unit
        weigh = functools.partial(_weights, given, rows, stands_for)
        misfit = _misfit(kind, ties, space, points, weigh)
        power = 1.0 if kind == "sammon" else 0.5
        if size == places.n:
            return misfit.relative_error() ** power
        return _estimate(*misfit, power, stands_for)


def _sample(
    source: Source, places: Table, size: int, rng: np.random.Generator
) -> tuple[Space, Ints, Floats]:
    """Random rows, and all that are far. Also how many rows each stands for."""
    rows = random_rows(places.n, size, rng)
    n, far = places.n, _far_rows(source, places, rows)
    drawn = np.setdiff1d(rows, far)
    if not len(far) or len(drawn) < 2:
        return space_of(source, rows), rows, np.full(len(rows), n / len(rows))
    rows = np.union1d(drawn, far)
    space = space_of(source, rows)
    return space, rows, np.where(np.isin(rows, far), 1, (n - len(far)) / len(drawn))


def _far_rows(source: Source, places: Table, sample: Ints) -> Ints:
    """The rows that lie farthest out, in the data or on the map."""
    if len(sample) == places.n:
        return sample[:0]
    found = []
    for side in (source, Source(places, "euclidean")):
        space = space_of(side, sample) if side.is_graph else side.straight_space(sample)
        few = space.subset(np.arange(0, len(space), -(-len(space) // N_CANDIDATES)))
        middle = few.subset(np.array([middle_row(few.matrix(np.float64))]))
        measure = functools.partial(middle.detached().distances, dtype=np.float64)
        distances = side.table.map(measure, cost=8 * side.table.row_entries)[:, 0]
        far = np.flatnonzero(distances > far_limit(distances))
        found.append(far[np.argsort(-distances[far], stable=True)[:MOST_FAR]])
    return np.union1d(*found)


def _weights(
    given: Floats | None, rows: Ints, stands_for: Floats, own: Ints
) -> Floats | None:
    """Of the pairs between some of the sample's rows and all of them."""
    weights = None if given is None else given[np.ix_(rows[own], rows)]
    if stands_for.min() == stands_for.max():
        return weights
    pairs = np.outer(stands_for[own], stands_for)
    pairs[np.arange(len(own)), own] = 0
    return pairs if weights is None else pairs * weights


def _misfit(
    kind: Kind,
    ties: Ties,
    space: Space,
    places: Floats,
    weigh: Weigher,
) -> Misfit:
    scale_free = kind in ("kruskal", "interval")
    if scale_free:
        places = places - places[0]
        places /= power_of_two(float(np.abs(places).max()))
    weighting = kernel.INVERSE if kind == "sammon" else kernel.UNIFORM
    sums = _sums(space, places, weighting, weigh)
    if not sums.delta_squared.any():
        raise ValueError("No pair of rows has both a distance and a weight above 0.")
    if not scale_free:
        return sums.misfit()
    if not sums.d_squared.any():
        raise ValueError(
            f"All rows of Y lie on one spot, so the {kind} stress is 0 / 0. "
            "Use kind='metric' for such a map."
        )
    rows = np.arange(len(space))
    if kind == "interval":
        return sums.apart(weigh(rows[:1])).affine_misfit()
    pairs = weighted_pairs(space.matrix(np.float64), weighting, weigh(rows), rows)
    return Ranking(pairs, ties).misfit(places)


def _sums(space: Space, places: Floats, weighting: int, weigh: Weigher) -> Sums:
    """Block by block, with no N×N matrix."""
    out = np.empty((len(Sums._fields), len(space)))

    def add_up(own: Ints) -> None:
        delta = space.own_distances(own, np.float64)
        pairs = Pairs(delta, weighting, weigh(own))
        out[:, own] = pairs.sums(places, points=places[own])

    each(add_up, space.own_blocks(), "stress")
    return Sums(*out)


def _estimate(
    above: Floats, below: Floats, power: float, stands_for: Floats
) -> Estimate:
    """(Σabove / Σbelow)^power, from a sample's sums by row."""
    ratio, drawn = above.sum() / below.sum(), stands_for == stands_for.max()
    # The delta method for a U-statistic of pairs, hence the factor of 2.
    influence = 2 * (above - ratio * below)[drawn] / below.sum()
    error = influence.std(ddof=1) * np.sqrt((1 - 1 / stands_for.max()) * len(influence))
    estimate = Estimate(ratio**power)
    estimate.standard_error = (
        float(power * ratio ** (power - 1) * error) if ratio else 0.0
    )
    return estimate

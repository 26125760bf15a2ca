"""Moving single rows out of local minima.

A row that sticks out of the data's sheet is laid to one side of its neighbours or to
the other, and no descent carries it across them. Most of what separates one local
minimum of a stress from the next is a few such rows.
"""

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels.distances import pairwise
from lowdim._kernels.mds import stress
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.mds.shepard import ShepardCurve

# A row is mirrored through the mean place of this many of its nearest.
N_NEIGHBOURS = 8
# A move must lower a row's own stress by this share.
TOL = 1e-4
# How much the others' settling is expected to add to a move's gain.
RELAXATION = 1.5


def relocated(
    pairs: Pairs,
    twins: Ints,
    places: Floats,
    errors: Floats,
    targets: ShepardCurve | None,
    least_gain: float,
) -> tuple[Floats, float]:
    """Mirror the worst rows through their neighbours, where that lowers their stress.

    `errors` has each row's squared misfit, and `targets` turns δ into the distances
    that the map aims for. Also gives the share of the stress that the moves promise.
    If that is under `least_gain`, the moves are not worth a descent.
    """
    m, Y, moved = len(pairs), pairs.by_axis(places), places.copy()
    total = errors.sum() / 2  # The errors count each pair twice.
    if total == 0:
        return moved, 0.0
    worst = np.unique(twins[np.argsort(-errors)[: 16 + m // 25]])

    def try_mirrors(block: slice) -> tuple[Floats, Floats, Floats]:
        rows = worst[block]
        delta = pairs.delta[rows]
        delta[twins[rows, None] == twins] = -1
        weights = None if pairs.weights is None else pairs.weights[rows]
        points = 2 * places[_nearest(delta)].mean(axis=1) - places[rows]
        points = points.astype(Y.dtype)
        own = Pairs(targets(delta) if targets else delta, pairs.weighting, weights)
        stress.place(own.delta, weights, own.weighting, Y, points, TOL)
        before, after = (
            own.sums(places, points=at, exact=False).error
            for at in (places[rows], points)
        )
        return points, before, after

    tried = each(try_mirrors, spans(len(worst), 4 * Y.size))
    points, before, after = map(np.concatenate, zip(*tried, strict=True))
    gains = (before - after) / total
    chosen = after < before * (1 - TOL)
    if gains[chosen].sum() < least_gain:
        # The others have settled around a row where it is, and more so the more of the
        # stress is its own. So one that seems a little worse off may yet do better.
        hopes = gains + RELAXATION * (before / total) ** 2
        hopes[after < before * (1 + 10 * TOL)] = 0
        if hopes.max() >= least_gain:
            gains, chosen = hopes, hopes == hopes.max()
    moved[worst[chosen]] = points[chosen]
    return moved[twins], float(gains[chosen].sum())


def _nearest(delta: Floats) -> Ints:
    shape = len(delta), min(N_NEIGHBOURS, 1 + delta.shape[1] // 8)
    nearest = np.empty(shape, np.intp)
    known = np.where(delta < 0, np.inf, delta)
    pairwise.smallest(known, np.empty(shape, delta.dtype), nearest)
    return nearest

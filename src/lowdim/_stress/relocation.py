"""Moving single rows out of local minima.

A row that sticks out of the data's sheet is laid to one side of its neighbours or to
the other, and no descent carries it across them. Most of what separates one local
minimum of a stress from the next is a few such rows.
"""

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels import pairwise, stress
from lowdim._stress.pairs import Pairs
from lowdim._stress.shepard import ShepardCurve

N_NEIGHBOURS = 8
TOL = 1e-4


def relocated(
    pairs: Pairs,
    twins: Ints,
    places: Floats,
    errors: Floats,
    targets: ShepardCurve | None = None,
) -> tuple[Floats, float]:
    """Mirror the worst rows through their neighbours, where that lowers their stress.

    `errors` has each row's squared misfit, and `targets` turns δ into the distances
    that the map aims for. Also gives the share of the stress that the moves promise.
    """
    m, Y, moved = len(pairs), pairs.by_axis(places), places.copy()
    worst = np.unique(twins[np.argsort(-errors)[: 16 + m // 25]])

    def try_mirrors(block: slice) -> float:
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
        better = after < before * (1 - TOL)
        moved[rows[better]] = points[better]
        return float(np.sum(before - after, where=better))

    gain = sum(each(try_mirrors, spans(len(worst), 4 * Y.size)))
    # The errors count each pair twice.
    return moved[twins], 2 * gain / errors.sum() if errors.any() else 0.0


def _nearest(delta: Floats) -> Ints:
    shape = len(delta), min(N_NEIGHBOURS, 1 + delta.shape[1] // 8)
    nearest = np.empty(shape, np.intp)
    known = np.where(delta < 0, np.inf, delta)
    pairwise.smallest(known, np.empty(shape, delta.dtype), nearest)
    return nearest

"""Spreading a graph over a Gaussian, by a self-organising rule."""

import numpy as np

from lowdim._kernels.mds import isotop
from lowdim._landmarks.outliers import N_CANDIDATES, remote_rows
from lowdim._runtime.threads import spans, tick
from lowdim._runtime.types import Floats
from lowdim._stress.pinning import geometric

# The first and the last step toward a stimulus, as shares of the way.
RATES = (0.8, 0.02)
# In mean links. At the end, a stimulus moves little but the winner's neighbours.
LAST_WIDTH = 0.6

# No spacing counts as more than this many times this quantile of all.
SPARSEST, QUANTILE = 2.0, 0.9

# A small graph needs as many steps to settle as one of this size does.
LEAST_STEPS_AN_EPOCH = 300


def spread(
    delta: Floats,
    spacings: Floats,
    start: Floats,
    epochs: int,
    rng: np.random.Generator,
) -> Floats:
    """`delta` has the graph's distances, and `spacings` each vertex's mean link."""
    (m, p), dtype = start.shape, delta.dtype
    Y, spacings = np.array(start.T, dtype, order="C"), _capped(spacings, delta)
    # Starting twice as wide leaves a fold in half the maps of an open box.
    first_width = max(LAST_WIDTH, float(np.median(_extents(delta) / spacings)) / 2)
    steps = epochs * max(m, LEAST_STEPS_AN_EPOCH)
    rates = geometric(*RATES, steps).astype(dtype)
    widths = geometric(first_width, LAST_WIDTH, steps).astype(dtype)
    for batch in spans(steps, Y.size / 50):
        stimuli = rng.standard_normal((batch.stop - batch.start, p)).astype(dtype)
        isotop.stimulate(delta, spacings, stimuli, rates[batch], widths[batch], Y)
        tick("spreading", batch.stop, steps)
    return Y.T.astype(np.float64)


def _capped(spacings: Floats, delta: Floats) -> Floats:
    """An outlier's links are so long that its neighbourhood would be all the rows.

    Those at the other end of the links have their means raised too.
    """
    return np.minimum(spacings, SPARSEST * np.quantile(spacings, QUANTILE)).astype(
        delta.dtype
    )


def _extents(delta: Floats) -> Floats:
    """Each vertex's distance to the farthest that is not remote."""
    # The rows are in order of locality, so the first are no sample of them.
    order = np.random.default_rng(0).permutation(len(delta))
    return delta.max(axis=1, where=~remote_rows(delta, order[:N_CANDIDATES]), initial=0)

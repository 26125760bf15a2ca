"""Spreading a graph over a Gaussian, by a self-organising rule."""

import numpy as np

from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats
from lowdim._kernels import isotop
from lowdim._stress.pinning import geometric

RATES = (0.8, 0.02)
LAST_WIDTH = 0.6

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
    Y, spacings = np.array(start.T, dtype, order="C"), spacings.astype(dtype)
    # Starting twice as wide leaves a fold in half the maps of an open box.
    first_width = max(LAST_WIDTH, float(np.median(delta.max(axis=1) / spacings)) / 2)
    steps = epochs * max(m, LEAST_STEPS_AN_EPOCH)
    rates = geometric(*RATES, steps).astype(dtype)
    widths = geometric(first_width, LAST_WIDTH, steps).astype(dtype)
    for batch in spans(steps, Y.size / 50):
        stimuli = rng.standard_normal((batch.stop - batch.start, p)).astype(dtype)
        isotop.stimulate(delta, spacings, stimuli, rates[batch], widths[batch], Y)
        tick("spreading", batch.stop, steps)
    return Y.T.astype(np.float64)

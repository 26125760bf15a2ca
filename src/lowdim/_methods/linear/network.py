"""Five-layer networks that reproduce principal component scores through p numbers.

A network is four matrices. Each has a row for each input, and a last row of biases.
"""

import numpy as np

from lowdim._core.threads import spans, tick
from lowdim._core.types import Floats
from lowdim._kernels.learning import neurons

# Adam's largest rate, for scores of order 1.
PEAK_RATE = 0.015
# The share of the schedule over which the rate rises.
WARM_UP = 0.05
# The loss is log(error) + PENALTY·Σw²/N. That keeps a few noisy rows from being
# learnt by heart, and fades as the rows grow many or the fit grows exact.
PENALTY = 0.5
# The start is fitted to at most this many rows.
START_ROWS = 2000
# tanh is linear, to rounding, for inputs of this size.
FAINT = 2.0**-60


def through_half(bent: Floats, straight: Floats, values: Floats) -> Floats:
    """A tanh layer, and then a linear one."""
    return _through(straight, np.tanh(_through(bent, values)))


def linear_network(width: int, p: int, hidden: int) -> list[Floats]:
    """PCA itself: the network that keeps the first p scores."""

    def passing(n_inputs: int, n_outputs: int, gain: float) -> Floats:
        return gain * np.eye(n_inputs + 1, p) @ np.eye(p, n_outputs)

    return [
        passing(width, hidden, FAINT),
        passing(hidden, p, 1 / FAINT),
        passing(p, hidden, FAINT),
        passing(hidden, width, 1 / FAINT),
    ]


def trained_network(
    scores: Floats, p: int, hidden: int, epochs: int, rng: np.random.Generator
) -> list[Floats]:
    """The leading scores should have a spread of about 1."""
    start = _start(scores[rng.permutation(len(scores))[:START_ROWS]], p, hidden, rng)
    return _descend(start, scores.astype(np.float32, "C"), epochs, rng)


def _descend(
    layers: list[Floats], rows: Floats, epochs: int, rng: np.random.Generator
) -> list[Floats]:
    """Adam on shuffled batches, at a rate that rises briefly and then falls to 0."""
    sizes = np.array([rows.shape[1], *(layer.shape[1] for layer in layers)], np.intp)
    padded = [_padded(layer) for layer in layers]
    weights = np.concatenate([layer.ravel() for layer in padded])
    state = weights, np.zeros_like(weights), np.zeros_like(weights), sizes

    n = len(rows)
    # A small table is shuffled for many epochs at once, and a batch may span two.
    together = max(1, 20_000 // n)
    for epoch in range(0, epochs, together):
        orders = np.tile(np.arange(n), (min(together, epochs - epoch), 1))
        order = rng.permuted(orders, axis=1).ravel()
        seen = epoch * n + np.arange(0, len(order), neurons.BATCH)
        rising, falling = (seen + neurons.BATCH) / WARM_UP, epochs * n - seen
        rates = PEAK_RATE * np.minimum(rising, falling) / (epochs * n)
        for steps in spans(len(rates), 2 * len(weights)):
            tick("training", int(seen[steps.start]) // n, epochs)
            batches = order[steps.start * neurons.BATCH : steps.stop * neurons.BATCH]
            neurons.descend(
                *state, rows, batches, rates[steps].astype(np.float32), PENALTY / n
            )

    parts = np.split(weights, np.cumsum([layer.size for layer in padded[:-1]]))
    return [
        part.reshape(len(layer), -1)[:, : layer.shape[1]].astype(np.float64)
        for part, layer in zip(parts, layers, strict=True)
    ]


def _start(
    scores: Floats, p: int, hidden: int, rng: np.random.Generator
) -> list[Floats]:
    """A network that imitates PCA, with every unit in use.

    Each tanh layer is a set of random ramps across the leading p axes. The layer
    after it is the ridge regression, on those, of what it should put out.
    """

    def half(values: Floats, wanted: Floats) -> list[Floats]:
        ramps = np.zeros((values.shape[1] + 1, hidden))
        ramps[:p] = rng.normal(0, np.sqrt(2 / p), (p, hidden))
        ramps[-1] = rng.standard_normal(hidden)
        A = np.column_stack([np.tanh(_through(ramps, values)), np.ones(len(values))])
        ridge = 0.01 * len(A) * np.eye(hidden + 1)
        return [ramps, np.linalg.solve(A.T @ A + ridge, A.T @ wanted)]

    return half(scores, scores[:, :p]) + half(scores[:, :p], scores)


def _through(layer: Floats, values: Floats) -> Floats:
    out = values @ layer[:-1]
    out += layer[-1]
    return out


def _padded(layer: Floats) -> Floats:
    height, width = layer.shape
    padded = np.zeros((height, width + -width % neurons.PAD), np.float32)
    padded[:, :width] = layer
    return padded

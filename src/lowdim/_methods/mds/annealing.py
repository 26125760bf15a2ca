"""Finding a map's overall shape by stochastic descent, at a falling rate.

The noise of the steps acts as a temperature. It lets groups of rows pass each other,
which no smooth descent does, and as it falls they freeze in a good arrangement.
"""

import numpy as np

from lowdim._core.threads import each, spans, tick
from lowdim._core.types import Floats
from lowdim._kernels.mds import annealing
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import Pairs

# Each step moves every row once, so a large map gets fewer than these epochs.
EPOCHS = 30
MOST_STEPS = 9000
# Each diagonal of the matrix pairs a row with two others. This many are enough.
MOST_DIAGONALS = 1024

# The first learning rate is HEAT / √(relative error), and at most HOTTEST. A step's
# noise grows with the error, so this gives every map about the same temperature.
HEAT = 0.2
HOTTEST = 3.5

# float32 serves if a typical distance is at least this share of the largest.
RESOLVED = 1e-4


class Annealing:
    """One schedule over the pairs of some rows, which are in random order."""

    def __init__(
        self, pairs: Pairs, typical_weight: float, rng: np.random.Generator
    ) -> None:
        m = len(pairs)
        shifts = np.sort(1 + rng.permutation(m // 2)[:MOST_DIAGONALS])
        n_steps = min(EPOCHS * len(shifts), MOST_STEPS)
        epochs = np.tile(np.arange(len(shifts)), (-(-n_steps // len(shifts)), 1))
        self._order = rng.permuted(epochs, axis=1).ravel()[-n_steps:]
        self._typical_weight, self._rng = typical_weight, rng

        resolved = pairs.typical_distance > RESOLVED * pairs.delta[0].max()
        self._dtype = np.float32 if resolved else pairs.delta.dtype
        self._shifts, self._weighting = shifts, pairs.weighting
        self._delta = self._diagonals(pairs.delta)
        self._weights = self._mobility = None
        if pairs.weights is not None:
            self._weights = self._diagonals(pairs.weights)
            # Scale each row's rate by its total weight, so that all cool together.
            masses = pairs.weights.sum(axis=1)
            mobility = np.pad(np.median(masses) / masses, (0, annealing.PAD))
            self._mobility = mobility.astype(self._dtype)
        self.cost = 120_000 + n_steps * (60 + 0.7 * m)

    def cooled(
        self,
        start: Floats,
        error: float,
        targets: ShepardCurve | None,
        heat: float = 1,
        allowance: float = np.inf,
    ) -> Floats:
        """`error` is a guess at a good map's relative error against the `targets`.

        The schedule is hurried if it would cost more than the `allowance`.
        """
        m, p = start.shape
        first = heat * HEAT / max(error, (HEAT / HOTTEST) ** 2) ** 0.5
        n_steps = max(1, int(len(self._order) * min(1, allowance / self.cost)))
        # A smoothstep: slow to fall while groups pass each other, and as rows settle.
        left = np.arange(n_steps, 0, -1) / n_steps
        rates = (first * left**2 * (3 - 2 * left) + 0.5 / m) / self._typical_weight
        # Under the same order of pairs, all starts would end in the same map.
        order = self._rng.permutation(len(self._shifts))[self._order[-n_steps:]]
        delta = self._delta if targets is None else targets(self._delta)
        given = delta, self._weights, self._mobility, self._weighting
        Y = np.zeros((p, m + annealing.PAD), self._dtype)
        Y[:, :m] = start.T
        for own in spans(len(order), m * p / 20):
            annealing.sweep(*given, self._shifts, order[own], rates[own], Y)
            tick("annealing", own.stop, len(order))
        return Y[:, :m].T.astype(np.float64)

    def _diagonals(self, matrix: Floats) -> Floats:
        shifts, m = self._shifts, len(matrix)
        out = np.full((len(shifts), m + 2 * annealing.PAD), -1, matrix.dtype)
        blocks = spans(len(shifts), 2 * m, least=64)
        each(lambda own: annealing.gather(matrix, shifts[own], out[own]), blocks)
        return out.astype(self._dtype, copy=False)

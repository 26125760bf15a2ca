"""Placing rows by the two halves of an autoassociative network."""

import dataclasses
from typing import Annotated, Any, Self

import numpy as np

from lowdim._autoencoder.training import through_half
from lowdim._model.novelty import Residual, Scorer
from lowdim._model.placer import Placer
from lowdim._runtime.types import Floats
from lowdim._storage.records import record


@record("network")
class Network(Placer):
    """y = tanh((x − mean)·first)·second, and x = tanh(y·third)·fourth + mean.

    The last row of each layer holds its biases.
    """

    mean: Annotated[Floats, "d"]
    first: Annotated[Floats, "D h"]
    second: Annotated[Floats, "H p"]
    third: Annotated[Floats, "P h"]
    fourth: Annotated[Floats, "H d"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mean), self.second.shape[1]

    @property
    def cost(self) -> float:
        return 8 * (len(self.first) + len(self.second)) + self.first.size / 25

    def place(self, rows: Any) -> Floats:
        return through_half(self.first, self.second, rows - self.mean)

    def restore(self, points: Floats) -> Floats:
        return through_half(self.third, self.fourth, points) + self.mean

    def scorer(self, units: Floats | None) -> Scorer:
        return Residual(self, units, rank=len(self.fourth))

    def place_and_measure(self, rows: Any) -> tuple[Floats, Floats]:
        """Also each row's squared distance from its reconstruction."""
        centred = rows - self.mean
        points = through_half(self.first, self.second, centred)
        centred -= through_half(self.third, self.fourth, points)
        return points, np.einsum("ij,ij->i", centred, centred)

    def turned(self, origin: Floats, axes: Floats) -> Self:
        """The same network, with y measured from `origin` along orthonormal `axes`."""
        second = np.vstack([self.second[:-1], self.second[-1] - origin]) @ axes.T
        weights, biases = self.third[:-1], self.third[-1]
        third = np.vstack([axes @ weights, biases + origin @ weights])
        return dataclasses.replace(self, second=second, third=third)

    def _is_consistent(self) -> bool:
        (d, p), hidden = self.shape, self.first.shape[1]
        heights = len(self.first), len(self.second), len(self.third)
        return min(d, hidden, p) > 0 and heights == (d + 1, hidden + 1, p + 1)

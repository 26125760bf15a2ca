"""Moving prototypes to the means of their cells, in one pass over a table."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.machine import available_memory
from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.keys import first_equal
from lowdim._data.spaces.space import LEAST_BLOCK
from lowdim._data.table import Table
from lowdim._graph.kmeans.winners import Winners, offset_sums
from lowdim._kernels.distances import pairwise


class Neighbourhood(Protocol):
    """How much each prototype weighs the rows in the cells of the others."""

    @property
    def weights(self) -> csr_array:
        """The symmetric (m, m) matrix of the weights."""

    def smooth(self, values: Floats) -> Floats:
        """weights @ values."""


class Step(NamedTuple):
    """The error of some prototypes, and better ones.

    `revived` says that a prototype without rows was moved to where it has some.
    """

    error: float
    improved: Any
    revived: bool = False


class Sums(NamedTuple):
    """Of squared distances; and by cell, of offsets from its prototype, and of rows.

    `counts` has one column, or where values are missing, one for each of the data's.
    """

    squares: float
    offsets: Floats
    counts: Floats

    def merged(self, other: "Sums") -> "Sums":
        return Sums(*map(operator.add, self, other))


@dataclasses.dataclass
class Means:
    """Prototypes live among the rows of `table`, as `lift` gives them.

    If `radius` is set, lifted rows lie on that sphere, and so must the prototypes.
    """

    table: Table
    scale: float
    norm: int = pairwise.EUCLIDEAN
    lift: Callable[[Floats], Floats] = np.asarray
    radius: float | None = None
    missing: bool = False
    _labels: Ints | None = None

    def lifted_once(self) -> "Means":
        """On a lifted copy if memory is ample, since lifting can outlast the search."""
        table = self.table
        if not table.in_memory:
            return self
        size = table.n * self.lift(table.take(slice(0, 1))).nbytes
        if 4 * size > available_memory():
            return self
        rows = Table(table.map(self.lift, cost=8 * table.d))
        return dataclasses.replace(self, table=rows, lift=np.asarray)

    def step(self, prototypes: Floats, around: Neighbourhood | None = None) -> Step:
        """Lloyd's step, whose error is the mean squared distance in units of `scale`.

        With `around`, each prototype also takes in the cells of its neighbourhood.
        """
        squares, offsets, counts = self._sums(prototypes)
        error = squares / self.table.n
        improved = self.confined(_moved(prototypes, offsets, counts, around))
        if around is not None or error == 0 or counts.all():
            return Step(error, improved)
        distances, labels = self._find_all(prototypes)
        empty, remote = refills(labels, distances, len(prototypes), self.table.take)
        improved[empty] = self.lift(self.table.take(remote))
        return Step(error, improved, revived=len(empty) > 0)

    def labels(self, prototypes: Floats) -> Ints:
        return self._find_all(prototypes)[1]

    def confined(self, points: Floats) -> Floats:
        if self.radius is None:
            return points
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        if not lengths.all():  # Rows that cancel out: any direction serves as well.
            points = np.where(lengths > 0, points, np.eye(1, points.shape[1]))
        return points * (self.radius / np.where(lengths > 0, lengths, 1))

    def _sums(self, prototypes: Floats) -> Sums:
        table, lift, missing = self.table, self.lift, self.missing
        winners, hints = Winners(prototypes, self.scale, self.norm), self._labels
        m = len(prototypes)
        if hints is not None:
            winners.expect_hints()
        elif table.in_memory and table.n >= 20 * m:  # Enough to repay the hints.
            self._labels = hints = np.full(table.n, -1)

        def summarize(block: Floats, rows: slice) -> Sums:
            block = lift(block)
            guesses = None if hints is None else hints[rows]
            distances, found = winners.find(block, 1, guesses)
            labels = found.ravel()
            if hints is not None:
                hints[rows] = labels
            counts: Any = np.bincount(labels, minlength=m)[:, None]
            if missing and (blank := np.isnan(block)).any():
                block = np.where(blank, prototypes[labels], block)
                zeros = np.zeros_like(prototypes)
                counts = counts - offset_sums(blank.astype(block.dtype), labels, zeros)
            squares = float(np.einsum("ij,ij", distances, distances))
            return Sums(squares, offset_sums(block, labels, prototypes), counts)

        # Each block allocates and merges m sums, so it should hold several rows a cell.
        return table.reduce(
            summarize,
            Sums.merged,
            cost=winners.cost,
            least=max(3 * LEAST_BLOCK, m // 2, min(4 * m, table.n // 32)),
        )

    def _find_all(self, prototypes: Floats) -> tuple[Floats, Ints]:
        winners, lift = Winners(prototypes, self.scale, self.norm), self.lift
        found = self.table.map(lambda rows: winners.find(lift(rows)), cost=winners.cost)
        return found[0].ravel(), found[1].ravel()


def _moved(
    prototypes: Floats, offsets: Floats, counts: Floats, around: Neighbourhood | None
) -> Floats:
    """The means that `Sums` give. Wide prototypes are moved in strips of columns."""
    (m, d), moved = prototypes.shape, np.empty_like(prototypes)
    weights = counts if around is None else around.smooth(counts.astype(np.float64))
    counts, weights = (np.broadcast_to(x, (m, d)) for x in (counts, weights))

    def move(strip: slice) -> None:
        own, sums = prototypes[:, strip], offsets[:, strip]
        if around is not None:
            # Offsets from one common origin can be added across cells.
            positions = own - own[0].astype(np.float64)
            sums = around.smooth(sums + counts[:, strip] * positions)
            sums -= weights[:, strip] * positions
        moved[:, strip] = own + sums / np.maximum(weights[:, strip], 1e-300)

    each(move, spans(d, 40 * m, least=16))
    return moved


def refills(
    labels: Ints, distances: Floats, m: int, take: Callable[[Ints], Floats]
) -> tuple[Ints, Ints]:
    """Empty cells, and for each a distinct row of those farthest from a prototype.

    `take` gives rows by their numbers. If too few rows are left, so are some cells.
    """
    empty = np.flatnonzero(np.bincount(labels, minlength=m) == 0)
    if not len(empty):
        return empty, empty
    count = min(4 * len(empty), len(distances))
    top = np.argpartition(distances, -count)[-count:]
    top = top[np.argsort(-distances[top], kind="stable")]
    is_first = first_equal(take(top)) == np.arange(count)
    remote = top[is_first & (distances[top] > 0)][: len(empty)]
    return empty[: len(remote)], remote

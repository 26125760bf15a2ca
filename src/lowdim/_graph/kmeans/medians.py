"""Moving prototypes to where their cells' total distance is least, under a norm."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats, Ints
from lowdim._data.table import Table
from lowdim._graph.kmeans.means import Neighbourhood, Step, refills
from lowdim._graph.kmeans.winners import Winners, distances_between
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import competition

# How many of a cell's rows, those nearest to its prototype, are tried as its medoid.
CONTENDERS = 29


class Medians:
    """The median of each column is the exact centre under the Manhattan norm.

    The other norms have no formula. There the prototype becomes the best of itself
    and its cell's median, mean and medoid, so that the error still never rises.
    """

    def __init__(self, rows: Floats, scale: float, norm: int) -> None:
        self.rows, self.scale, self.norm = rows, scale, norm
        self._columns = spans(rows.shape[1], 10 * len(rows))
        self._orders = [
            order
            for part in each(lambda some: _sort(rows[:, some]), self._columns)
            for order in part
        ]

    def step(self, prototypes: Floats, around: Neighbourhood | None = None) -> Step:
        """As `Means.step`. The error is the mean distance in units of `scale`."""
        m, winners = len(prototypes), Winners(prototypes, self.scale, self.norm)
        found = Table(self.rows).map(winners.find, cost=winners.cost)
        distances, labels = found[0].ravel(), found[1].ravel()
        weights = eye_array(m, format="csr") if around is None else around.weights
        improved = self._medians(prototypes, labels, weights)
        if self.norm != pairwise.MANHATTAN:
            self._contest(prototypes, improved, distances, labels, weights)
        if around is not None:
            return Step(distances.mean(), improved)
        empty, remote = refills(labels, distances, m, self.rows.__getitem__)
        improved[empty] = self.rows[remote]
        return Step(distances.mean(), improved, revived=len(empty) > 0)

    def _medians(self, prototypes: Floats, labels: Ints, weights: csr_array) -> Floats:
        by_column = prototypes.T.copy()
        matrix = weights.indptr.astype(np.intp), weights.indices.astype(np.intp)

        def fill(some: slice) -> None:
            scratch = np.empty((2, len(prototypes)))
            for out, (order, values) in zip(
                by_column[some], self._orders[some], strict=True
            ):
                cells = labels.take(order)
                competition.medians(values, cells, *matrix, weights.data, scratch, out)

        each(fill, self._columns)
        return by_column.T.copy()

    def _contest(
        self,
        prototypes: Floats,
        medians: Floats,
        distances: Floats,
        labels: Ints,
        weights: csr_array,
    ) -> None:
        """Replace each of the medians with the best of its rivals."""
        (m, d), n = prototypes.shape, len(labels)
        order = np.lexsort((distances, labels))
        firsts = np.searchsorted(labels[order], np.arange(m + 1))
        members = weights @ csr_array((np.ones(n), order, firsts), shape=(m, n))

        def decide(unit: int) -> None:
            entries = slice(*members.indptr[unit : unit + 2])
            weight, current = members.data[entries], prototypes[unit]
            offsets = self.rows[members.indices[entries]] - current
            total = np.einsum("i,ij->j", weight, ~np.isnan(offsets))
            shift = np.einsum("i,ij->j", weight, np.nan_to_num(offsets))
            mean = current + shift / np.maximum(total, 1e-300)
            own = self.rows[order[firsts[unit] : firsts[unit + 1]][:CONTENDERS]]
            own = np.where(np.isnan(own), current, own)
            rivals = np.vstack([current, medians[unit], mean, own], dtype=current.dtype)
            reach = distances_between(offsets, rivals - current, self.scale, self.norm)
            medians[unit] = rivals[np.einsum("i,ij->j", weight, reach).argmin()]

        def decide_all(some: slice) -> None:
            for unit in range(m)[some]:
                decide(unit)

        each(decide_all, spans(m, 5e4 + members.nnz / m * d * CONTENDERS / 4))


def _sort(columns: Floats) -> list[tuple[Ints, Floats]]:
    """For each column, the rows where it is known and their values, ascending."""
    ordered = []
    for column in columns.T.copy():
        order = column.argsort()[: np.count_nonzero(column == column)]
        ordered.append((order.astype(np.int32), column[order]))
    return ordered

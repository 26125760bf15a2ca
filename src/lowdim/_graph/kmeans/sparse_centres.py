"""The centres of cells of sparse rows. The prototypes are dense, and the rows never."""

import dataclasses
import functools
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from lowdim._core.numerics import norms
from lowdim._core.threads import each
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.formulas import ORDERS
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._data.sparse import dense, in_dense_blocks, without_zeros
from lowdim._data.table import Table
from lowdim._graph.kmeans.means import Means, Neighbourhood, Step, Sums, refills
from lowdim._kernels.distances import pairwise


class SparsePoints:
    """Sparse rows that act as an array of points. Indexing gives dense rows."""

    dtype = np.dtype(np.float64)

    def __init__(self, rows: csr_array) -> None:
        self.rows, self.shape = rows, rows.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, some: slice | Ints) -> Floats:
        return dense(self.rows[some])


def nearest_prototypes(
    rows: csr_array, prototypes: Floats, norm: int
) -> tuple[Floats, Ints]:
    """Each row's distance to its nearest prototype, and that one's number."""
    m, index = len(prototypes), InvertedIndex(without_zeros(prototypes), ORDERS[norm])
    raw, labels = Table(rows).map(
        lambda block: norms.smallest(index.between(block, m), 1),
        cost=m * (2 + rows.nnz / rows.shape[0] / 10),
        least=96,
    )
    return (np.sqrt(raw) if norm == pairwise.EUCLIDEAN else raw)[:, 0], labels[:, 0]


@dataclasses.dataclass
class SparseMeans(Means):
    """`table` hands out dense blocks of rows that are in working coordinates."""

    def _sums(self, prototypes: Floats) -> Sums:
        distances, labels = self._find_all(prototypes)
        counts: Any = np.bincount(labels, minlength=len(prototypes))[:, None]
        sums = (_members(labels, len(prototypes)) @ self.table.values).tocoo()
        offsets = -counts * prototypes
        offsets[sums.row, sums.col] += sums.data
        return Sums(float(np.einsum("i,i", distances, distances)), offsets, counts)

    def _find_all(self, prototypes: Floats) -> tuple[Floats, Ints]:
        return nearest_prototypes(self.table.values, prototypes, self.norm)


def sparse_means(rows: csr_array, norm: int, radius: float | None) -> SparseMeans:
    return SparseMeans(in_dense_blocks(Table(rows)), 1.0, norm, radius=radius)


def median_step(
    rows: csr_array, prototypes: Floats, around: Neighbourhood | None
) -> Step:
    """As `Medians.step`, under the Manhattan norm."""
    m = len(prototypes)
    distances, labels = nearest_prototypes(rows, prototypes, pairwise.MANHATTAN)
    weights = eye_array(m, format="csr") if around is None else around.weights
    members, improved = weights @ _members(labels, m), prototypes.copy()
    each(functools.partial(_set_median, rows, members, improved), range(m))
    if around is not None:
        return Step(distances.mean(), improved)
    empty, remote = refills(labels, distances, m, SparsePoints(rows).__getitem__)
    improved[empty] = dense(rows[remote])
    return Step(distances.mean(), improved, revived=len(empty) > 0)


def _members(labels: Ints, m: int) -> csr_array:
    n = len(labels)
    return csr_array((np.ones(n), (labels, np.arange(n))), shape=(m, n))


def _set_median(rows: csr_array, members: csr_array, out: Floats, unit: int) -> None:
    entries = slice(*members.indptr[unit : unit + 2])
    own, weights = rows[members.indices[entries]], members.data[entries]
    if not len(weights):
        return
    # A column's median is 0 unless half the weight is on its stored entries.
    half = weights.sum() / 2
    filled = np.bincount(own.indices, weights.repeat(np.diff(own.indptr)), own.shape[1])
    live = np.flatnonzero(filled >= half * (1 - 1e-9))
    values = dense(own[:, live])
    order = values.argsort(axis=0)
    passed, columns = weights[order].cumsum(axis=0), np.arange(len(live))
    lower, upper = (passed < half).sum(axis=0), (passed <= half).sum(axis=0)
    middle = values[order[(lower, upper), columns], columns]
    out[unit] = 0
    out[unit, live] = middle.mean(axis=0)

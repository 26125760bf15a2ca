"""The Leiden algorithm, which looks for the groups of the highest modularity.

At the resolution γ, the modularity is the share of the links' weight that lies inside
groups, less γ·Σ s², where s is a group's share of all degrees. Vertices are visited in
the order of their numbers, which should be random. Labels are int32, from 0 up.
"""

import dataclasses
import functools
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import each, one_by_one, spans
from lowdim._core.types import Floats, Ints
from lowdim._kernels.graphs import leiden as kernel


@dataclasses.dataclass(frozen=True)
class Network:
    """A symmetric graph in CSR form, with float32 weights above 0 and no loops.

    A vertex may stand for a group, and its degree then counts the links inside it too.
    """

    weights: Floats
    heads: Ints
    first_edge: Ints
    degrees: Floats

    @classmethod
    def of(cls, links: csr_array) -> Self:
        """Add each link to its reverse. A weight must not vanish in float32."""
        both = links + links.T
        both.eliminate_zeros()
        both.data = np.maximum(both.data, 1e-9, dtype=np.float32)
        heads, first_edge = both.indices.astype(np.int32), both.indptr.astype(np.intp)
        return cls(both.data, heads, first_edge, both.sum(axis=1).astype(np.float64))

    def __len__(self) -> int:
        return len(self.degrees)

    @property
    def arrays(self) -> tuple[Floats, Ints, Ints]:
        return self.weights, self.heads, self.first_edge

    @property
    def matrix(self) -> csr_array:
        return csr_array(self.arrays, shape=(len(self), len(self)))

    @functools.cached_property
    def blocks(self) -> list[slice]:
        return spans(len(self), 5 * len(self.heads) / len(self))

    def singletons(self) -> Ints:
        return np.arange(len(self), dtype=np.int32)

    def aggregated(self, labels: Ints) -> "Network":
        """The network whose vertices are these groups."""
        sizes, room = np.bincount(labels), len(self.heads) + 1
        members = order_by_label(labels), np.append(0, np.cumsum(sizes))
        weights, heads = np.empty(room, np.float32), np.empty(room, np.int32)
        first_edge = np.zeros(len(sizes) + 1, np.intp)
        job = (*self.arrays, labels, *members, weights, heads, first_edge)
        sums = np.zeros(len(sizes), np.float32)
        one_by_one(
            lambda groups: kernel.aggregate(*job, sums, groups.start, groups.stop),
            spans(len(sizes), 5 * room / len(sizes)),
        )
        count, degrees = first_edge[-1], _totals(labels, self.degrees)
        return Network(
            weights[:count].copy(), heads[:count].copy(), first_edge, degrees
        )

    def within(self, labels: Ints) -> "Network":
        """Without the links between these groups, but with the same degrees."""
        inside = labels.repeat(np.diff(self.first_edge)) == labels[self.heads]
        first_edge = np.searchsorted(np.flatnonzero(inside), self.first_edge)
        return Network(
            self.weights[inside], self.heads[inside], first_edge, self.degrees
        )

    def modularity(self) -> float:
        """At resolution 1, with each vertex as a group."""
        total = self.degrees.sum() or 1
        between = self.weights.sum(dtype=np.float64) / total
        return float(1 - between - np.square(self.degrees / total).sum())


class Level(NamedTuple):
    """Each vertex's group, and the network whose vertices are those groups."""

    labels: Ints
    groups: Network

    def joined(self, parents: Ints) -> "Level":
        """With each group as part of the group that `parents` names."""
        return Level(parents[self.labels], self.groups.aggregated(parents))


def leiden(network: Network, resolution: float, start: Ints | None = None) -> Level:
    """One iteration, from the groups `start` or else from single vertices.

    Every group is connected, since it is built by joining linked pieces.
    """
    price = resolution / (network.degrees.sum() or 1)
    vertex_of = network.singletons()
    labels = network.singletons() if start is None else start
    while True:
        labels = _moved(network, price, labels)
        pieces = renumbered(_refined(network, price, labels))
        if (count := pieces.max() + 1) == len(network):
            return Level(vertex_of, network)
        groups = np.empty(count, np.int32)
        groups[pieces] = labels
        network, vertex_of = network.aggregated(pieces), pieces[vertex_of]
        labels = renumbered(groups)


def renumbered(labels: Ints) -> Ints:
    """The same groups, without the labels that none has."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def _moved(network: Network, price: float, labels: Ints) -> Ints:
    """Move single vertices to other groups, until no such move gains."""
    n, labels = len(network), labels.copy()
    totals, waiting = _totals(labels, network.degrees, 2 * n), np.ones(n, np.uint8)
    job = (
        *network.arrays,
        network.degrees,
        price,
        labels,
        totals,
        waiting,
        *_scratch(n),
    )
    while waiting.any():
        one_by_one(lambda own: kernel.move(*job, own.start, own.stop), network.blocks)
    return labels


def _refined(network: Network, price: float, labels: Ints) -> Ints:
    """Cut each group into well-connected pieces, which can then move as wholes."""
    n, degrees = len(network), network.degrees
    pieces, cuts = network.singletons(), np.empty(n)
    groups = (*network.arrays, labels, cuts)
    each(lambda own: kernel.links_inside(*groups, own.start, own.stop), network.blocks)
    totals = _totals(labels, degrees, 2 * n)
    state = pieces, degrees.copy(), cuts, *_scratch(n)
    job = (*network.arrays, degrees, price, labels, totals, *state)
    one_by_one(lambda own: kernel.refine(*job, own.start, own.stop), network.blocks)
    return pieces


def _totals(labels: Ints, degrees: Floats, count: int = 0) -> Floats:
    return np.bincount(labels, degrees, count).astype(np.float64, copy=False)


def _scratch(n: int) -> tuple[Floats, Ints]:
    return np.zeros(2 * n, np.float32), np.empty(2 * n + 1, np.int32)

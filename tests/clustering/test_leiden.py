"""Leiden against its own guarantees, and against igraph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import lowdim
from lowdim._methods.clustering.leiden import Network, leiden
from lowdim._methods.clustering.levels import at_resolution

pytestmark = pytest.mark.usefixtures("build")


def random_network(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 120)
    links = rng.exponential(size=(n, n)) * (rng.random((n, n)) < rng.uniform(1, 5) / n)
    return Network.of(csr_array(np.triu(links, 1)))


def plain_modularity(W, labels, resolution):
    degrees = W.sum(axis=1)
    gains = W - resolution * np.outer(degrees, degrees) / W.sum()
    return gains[labels[:, None] == labels].sum() / W.sum()


@pytest.mark.parametrize("seed", range(12))
def test_groups_are_connected_and_no_merge_gains(seed):
    network, resolution = random_network(seed), [0.2, 1, 5][seed % 3]
    W = network.matrix.toarray().astype(float)
    labels, groups = leiden(network, resolution)
    inside = csr_array(W * (labels[:, None] == labels))
    assert connected_components(inside)[0] == len(groups) == labels.max() + 1

    members = np.eye(len(groups))[labels]
    between = members.T @ W @ members
    assert_allclose(groups.degrees, between.sum(axis=1), 1e-5)
    np.fill_diagonal(between, 0)
    assert_allclose(groups.matrix.toarray(), between, 1e-5)
    expected = resolution * np.outer(groups.degrees, groups.degrees) / W.sum()
    assert (between <= expected + 1e-4 * W.sum()).all()
    assert groups.modularity() == pytest.approx(
        plain_modularity(W, labels, 1), abs=1e-5
    )


def test_the_modularity_is_as_high_as_igraphs():
    igraph = pytest.importorskip("igraph")
    X = np.random.default_rng(0).normal(size=(1500, 4))
    network = Network.of(lowdim.neighbors(X, 10).graph())
    W = network.matrix.toarray()
    theirs = igraph.Graph.Weighted_Adjacency(W, "undirected").community_leiden(
        "modularity", "weight"
    )
    ours = plain_modularity(W, at_resolution(network, 1).labels, 1)
    assert ours > 0.985 * plain_modularity(W, np.array(theirs.membership), 1)

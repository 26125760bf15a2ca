"""The affinities, forces and divergence, against their definitions in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.sparse import vstack
from scipy.spatial.distance import cdist
from scipy.special import entr
from support import cloud

import lowdim
from lowdim._embedding import descent, links, repulsion
from lowdim._embedding.affinities import by_perplexity, by_rank
from lowdim._embedding.attraction import Attraction
from lowdim._embedding.far_links import far_links
from lowdim._embedding.force import Step


def entropy(weights):
    return entr(weights).sum()


def gaussians(distances, perplexity):
    def weights(row, log_beta):
        w = np.exp(-np.exp(log_beta) * (row**2 - row[0] ** 2))
        return w / w.sum()

    def solved(row):
        goal = np.log(perplexity)
        return weights(row, brentq(lambda b: entropy(weights(row, b)) - goal, -40, 40))

    return np.array([solved(row) for row in distances])


def joint(nn, weights):
    P = np.zeros((len(weights),) * 2)
    np.put_along_axis(P, nn.indices, weights, axis=1)
    return (P + P.T) / (2 * len(P))


def kernel(Y, alpha):
    q = 1 / (1 + cdist(Y, Y, "sqeuclidean") / alpha)
    np.fill_diagonal(q, 0)
    return q, q**alpha / np.sum(q**alpha)


def divergence(P, Q):
    return np.sum(P[P > 0] * np.log(P[P > 0] / Q[P > 0]))


@pytest.mark.parametrize("perplexity", [1.5, 10, 29])
def test_affinities_have_their_perplexity_at_any_density(build, perplexity):
    distances = (
        lowdim.neighbors(cloud(80), 30).distances * np.geomspace(1e-6, 1e6, 80)[:, None]
    )
    expected = gaussians(distances, perplexity)
    assert_allclose(by_perplexity(distances, perplexity), expected, atol=2e-4)


def test_ties_share_their_weight_and_absent_neighbours_have_none(build):
    distances = np.array([[2, 2, 2, 2, 3], [1, 1, 1, 1, 1], [0, 1, 1, 4, np.inf]])
    weights = by_perplexity(distances, 2)
    assert_allclose(weights[:2], [[0.25] * 4 + [0], [0.2] * 5], atol=1e-6)
    assert (np.exp(entropy(weights[2])), weights[2, 4]) == (pytest.approx(2, 1e-3), 0)
    assert_allclose(by_rank(distances)[2], np.array([12, 5, 5, 3, 0]) / 25, 1e-6)


def test_repeated_links_add_up_from_either_end(monkeypatch):
    monkeypatch.setattr(links, "BLOCK_ROWS", 3)
    rng = np.random.default_rng(0)
    heads = (np.arange(20)[:, None] + rng.integers(1, 20, (20, 40))) % 20
    weights, P = rng.random(heads.shape, np.float32), np.zeros((20, 20))
    np.add.at(P, (np.arange(20)[:, None], heads), weights)
    blocks = links.symmetrized(np.int32(heads), weights, links.local_numbering(heads))
    found = vstack([block.matrix(20) for block in blocks]).toarray()
    assert_allclose(found, (P + P.T) / 40, 1e-6)


def test_the_links_are_symmetric_under_any_numbering(monkeypatch):
    monkeypatch.setattr(links, "BLOCK_ROWS", 7)
    monkeypatch.setattr(links, "CACHED_ROWS", 10)
    nn = lowdim.neighbors(cloud(300), 9)
    weights, numbering = by_rank(nn.distances), links.local_numbering(nn.indices)
    blocks = links.symmetrized(nn.indices.copy(), weights.copy(), numbering)
    P = vstack([block.matrix(300) for block in blocks]).toarray()
    assert_allclose(P[np.ix_(numbering.rank, numbering.rank)], joint(nn, weights), 1e-6)


@pytest.mark.parametrize(("angle", "tol"), [(0, 2e-3), (repulsion.ANGLE, 0.03)])
@pytest.mark.parametrize("alpha", [1, 0.875, 0.6])
@pytest.mark.parametrize("p", [1, 2, 3, 5])
def test_the_forces_are_the_gradient(build, p, alpha, angle, tol):
    nn, Y = lowdim.neighbors(cloud(700), 11), 3 * cloud(700, p, seed=1)
    Y[:20] = Y[0]
    weights = by_rank(nn.distances)
    P, (q, Q) = joint(nn, weights), kernel(Y, alpha)
    blocks = links.symmetrized(nn.indices, weights, links.local_numbering(nn.indices))
    places = descent.padded(Y)
    pull = Attraction([blocks], places.shape, alpha)
    push = repulsion.Repulsion(700, p, alpha, angle)
    descent.update([push, pull], Step(places, 0, 3, (1,)))
    for force, strengths in [(pull, 3 * P * q), (push, -Q * q)]:
        found = force.strength * force.field
        expected = strengths.sum(axis=1)[:, None] * Y - strengths @ Y
        error = np.linalg.norm(alpha * found[:, :p] - expected)
        assert error < tol * np.linalg.norm(expected)
    found = pull.divergence(places, (1,), push.normaliser)
    assert found == pytest.approx(divergence(P, Q), abs=tol)


@pytest.mark.parametrize("exaggeration", [1, 4])
def test_tsne_reports_the_standard_divergence(exaggeration):
    X = cloud(400, 8)
    nn, fit = lowdim.neighbors(X, 90), lowdim.tsne(X, exaggeration=exaggeration)
    expected = divergence(joint(nn, gaussians(nn.distances, 30)), kernel(fit, 1)[1])
    assert fit.kl_divergence == pytest.approx(expected, abs=3e-3)


def test_far_links_sample_each_scale():
    X = cloud(3000).astype(np.float32)
    heads, weights = far_links(X, np.random.default_rng(0))
    ranks = np.take_along_axis(cdist(X[:300], X).argsort().argsort(), heads[:300], 1)
    # The j-th nearest in a random 1/m of the rows is at rank j·m on average.
    assert_allclose(ranks.reshape(300, 3, 4).mean(axis=(0, 2)), [20, 80, 320], 0.1)
    assert_allclose(weights, 1 / 12)

"""The affinities, forces and divergence, against their definitions in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.sparse import csr_array, eye_array
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import entr
from support import cloud

import lowdim
from lowdim._core.numerics.lists import as_matrix
from lowdim._data.spaces.vector_space import vector_space
from lowdim._graph.graph import neighbor_graph
from lowdim._graph.weights import by_rank
from lowdim._methods.base.springs import Springs
from lowdim._methods.sne import affinities as links
from lowdim._methods.sne import forces
from lowdim._methods.sne.affinities import far_links, tightness
from lowdim._methods.sne.descent import Descent, Phase, add_forces
from lowdim._methods.sne.forces import (
    CELLS,
    LONGEST_QUANTILE,
    PIN_SHARE,
    STRENGTH,
    Attraction,
    Layout,
    Pinning,
    Step,
    as_field,
    zero_field,
)
from lowdim._methods.sne.multiscale_sne import _growth_dimension
from lowdim._methods.sne.tsne import by_perplexity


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


def blocks_of(given, order=None):
    n = given.shape[0]
    return links.symmetrized(given, n, np.arange(n) if order is None else order)


def matrix_of(blocks):
    n = blocks[-1].first + len(blocks[-1].weights)
    P = np.zeros((n, n))
    for first, heads, weights, starts, tails, theirs in blocks:
        rows, inward = first + np.arange(len(weights)), slice(starts[0], starts[-1])
        own = heads[: weights.size].reshape(weights.shape)
        np.add.at(P, (rows[:, None], own), weights)
        np.add.at(P, (rows.repeat(np.diff(starts)), tails[inward]), theirs[inward])
    return P


def gradient(force, Y, exaggeration=1.0, rebuild=True):
    slopes = zero_field(*Y.shape)
    add_forces([force], Step(as_field(Y), exaggeration, rebuild), slopes)
    return slopes[:, : Y.shape[1]]


def along_pairs(strengths, Y):
    return strengths.sum(axis=1)[:, None] * Y - strengths @ Y


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def neighborhoods(X):
    space = vector_space(X, "euclidean")
    return neighbor_graph(space, 24, np.random.default_rng(0))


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
    assert_allclose(by_rank(distances, 0)[2], np.array([12, 5, 5, 3, 0]) / 25, 1e-6)
    assert_allclose(by_rank(np.array([[1.0, 2]]), offset=1), [[0.6, 0.4]], 1e-6)
    alone = np.full((1, 5), np.inf)
    assert not by_rank(alone).any()
    assert not by_perplexity(alone, 2).any()


def test_repeated_links_add_up_from_either_end(build, monkeypatch):
    monkeypatch.setattr(links, "BLOCK_ROWS", 3)
    rng = np.random.default_rng(0)
    heads = (np.arange(20)[:, None] + rng.integers(1, 20, (20, 40))) % 20
    weights, P = rng.random(heads.shape, np.float32), np.zeros((20, 20))
    np.add.at(P, (np.arange(20)[:, None], heads), weights)
    blocks = blocks_of(as_matrix(np.int32(heads), weights, 20))
    assert_allclose(matrix_of(blocks), (P + P.T) / 40, 1e-6)


@pytest.mark.parametrize("kept", [1, 0.7])
def test_the_links_are_symmetric_under_any_numbering(monkeypatch, kept):
    monkeypatch.setattr(links, "BLOCK_ROWS", 7)
    nn = lowdim.neighbors(cloud(300), 9)
    weights = by_rank(nn.distances) * (np.random.default_rng(0).random((300, 9)) < kept)
    given = as_matrix(nn.indices.copy(), weights.copy(), 300)
    given.eliminate_zeros()
    rank = np.argsort(order := links.local_order(given))
    P = matrix_of(blocks_of(given, order))
    assert_allclose(P[np.ix_(rank, rank)], joint(nn, weights), 1e-6)


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("p", [1, 2, 3, 5, 20, 40, 70])
def test_the_attraction_is_the_gradient(build, p, even):
    nn, Y = lowdim.neighbors(cloud(200), 19), cloud(200, p, seed=1)
    weights = by_rank(nn.distances)
    weights[::2, -1] *= even
    expected = along_pairs(3 * joint(nn, weights) * kernel(Y, 0.875)[0] / 0.875, Y)
    given = as_matrix(nn.indices, weights, 200)
    given.eliminate_zeros()
    assert (
        error(gradient(Attraction(blocks_of(given), p, 0.875), Y, 3), expected) < 2e-3
    )


@pytest.mark.parametrize(("angle", "tol"), [(0, 2e-3), (forces.ANGLE, 0.04)])
@pytest.mark.parametrize("tail", [0.6, 0.875, 1, 1.25])
@pytest.mark.parametrize("p", [1, 2, 3, 5])
def test_the_repulsion_is_the_gradient(build, p, tail, angle, tol):
    Y = 3 * cloud(500, p, seed=1)
    Y[:20] = Y[0]
    q, Q = kernel(Y, tail)
    found = gradient(forces.TreeRepulsion(500, p, tail, angle), Y)
    assert error(found, -along_pairs(Q * q / tail, Y)) < tol


@pytest.mark.parametrize("p", [4, 20])
def test_the_sampled_repulsion_is_right_on_average(build, p):
    Y = cloud(1500, p) + 10 * cloud(6, p, seed=1)[np.arange(1500) % 6]
    q, Q = kernel(Y, 1)
    expected = -along_pairs(Q * q, Y)
    force = forces.SampledRepulsion(1500, p, 1, 100, np.random.default_rng(0))
    draws = [gradient(force, Y, rebuild=at % 8 == 0) for at in range(100)]
    assert error(np.mean(draws, axis=0), expected) < min(
        0.1, error(draws[0], expected) / 3
    )
    assert sum(starts[-1] for _, starts in force._lists.values()) < 150 * len(
        force._groups
    )


@pytest.mark.parametrize("p", [2, 3])
def test_the_layout_is_the_gradient_of_stress_towards_rank_images(build, p):
    rng, cells = np.random.default_rng(0), np.arange(300) % 10
    centres = np.float32(np.exp(3 * cloud(10, 5, seed=2)))
    Y, weights = cloud(300, p) + 9 * cloud(10, p, 1)[cells], rng.uniform(0.5, 1.5, 300)
    c = np.array([np.average(Y[cells == a], 0, weights[cells == a]) for a in range(10)])
    images = np.sort(pdist(c))[pdist(centres).argsort().argsort()]
    longest = np.quantile(images, LONGEST_QUANTILE, method="hazen")
    d, delta = cdist(c, c), squareform(np.minimum(images, longest))
    delta *= np.sum(d**2) / np.sum(d * delta)
    slopes = along_pairs((1 - delta / (d + np.eye(10))) / 10, c)[cells]
    squares = 1 + c.var(axis=0).sum() + np.square(Y - c[cells]).sum(axis=1)
    strength = 0.5 * 3 * STRENGTH / (300 + CELLS)
    force = Layout(centres, cells, weights, p, layout=0.5)
    expected = strength * slopes * (weights / squares)[:, None]
    assert error(gradient(force, Y, 3), expected) < 1e-3


@pytest.mark.parametrize("p", [2, 5])
def test_the_divergence_adds_up_the_links_of_a_pair(build, monkeypatch, p):
    monkeypatch.setattr(links, "BLOCK_ROWS", 7)
    rng, Y, P, kinds = np.random.default_rng(0), cloud(60, p), np.zeros((60, 60)), []
    for k in (20, 7):
        heads = (np.arange(60)[:, None] + rng.integers(1, 30, (60, k))) % 60
        weights = np.float32(rng.dirichlet(np.ones(k), 60) / 2)
        np.add.at(P, (np.arange(60)[:, None], heads), weights)
        blocks = blocks_of(as_matrix(np.int32(heads), weights, 60))
        kinds.append(Attraction(blocks, p, 0.875))
    normaliser = np.sum((kernel(Y, 0.875)[0] / 0.875) ** 0.875)
    expected = divergence((P + P.T) / 120, kernel(Y, 0.875)[1])
    found = forces.divergence(kinds, as_field(Y), normaliser)
    assert found == pytest.approx(expected, rel=1e-4)


def test_a_spring_is_a_link_to_the_pin():
    pins, Y = np.array([[0.0, 0], [np.nan, np.nan]]), np.array([[3.0, 4], [1, 1]])
    force = Pinning(Springs(pins, stiffness=8, reach=2), weights=np.array([1.5, 0.5]))
    pull = 8 * PIN_SHARE * 1.5 / 2 * Y[0] / (2**2 + 5**2)
    assert_allclose(gradient(force, Y), [pull, [0, 0]], 1e-6)


@pytest.mark.parametrize("stiffness", [1e-3, 1, 8, 50, 1e9])
def test_a_row_settles_where_its_spring_first_balances_the_pull_away(stiffness):
    """At stiffness 8 two balances merge at √27, and a fixed-point iteration crawls."""
    away = np.array([0, 0.1, 3, 5.19, 5.2, 14.5, 1e6])
    free = np.column_stack([away, 0 * away]) + 7
    springs = Springs(np.full_like(free, 7), stiffness, reach=1)
    found = springs.settled(free)
    assert_allclose(springs.slopes(found), free - found, rtol=1e-4, atol=1e-6)
    shorter = np.linspace(0, 0.999, 1000)[:, None] * (found[:, 0] - 7)
    assert np.all(stiffness * shorter / (1 + shorter**2) <= away - shorter)


def test_a_rigid_spring_holds_its_row_and_leaves_the_free_ones():
    springs = Springs(np.array([[1.0, 2], [np.nan, np.nan]]), np.inf, reach=1)
    assert_allclose(springs.settled(np.full((2, 2), 9.0)), [[1, 2], [9, 9]])


def test_the_descent_balances_whatever_forces_it_is_given():
    class Towards:
        def __init__(self, goal, strength):
            self.goal, self.strength = as_field(goal), strength

        def update(self, step):
            self.field = step.places - self.goal
            yield []

    a, b = cloud(50, 3), cloud(50, 3, seed=1)
    descent = Descent(
        0 * a, [Towards(a, 1), Towards(b, 3)], np.full(50, 0.1), framed=True
    )
    found = descent.run([Phase(1, (1, 1))], 200, np.random.default_rng(0))
    assert_allclose(found, (a + 3 * b) / 4, atol=1e-4)


def test_a_graph_with_no_links_does_not_pull():
    blocks = blocks_of(csr_array((5, 5), dtype=np.float32))
    assert not gradient(Attraction(blocks, 2, 1), cloud(5, 2)).any()


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_intrinsic_dimension_is_a_cubes_own(dimension):
    rng = np.random.default_rng(0)
    X = rng.random((4000, dimension)) @ np.linalg.qr(cloud(9, dimension))[0].T
    found = _growth_dimension(neighborhoods(X), rng)
    assert found == pytest.approx(dimension, rel=0.2)


def test_small_clusters_do_not_pass_for_a_low_dimension():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 20)) + 30 * rng.normal(size=(25, 20)).repeat(40, axis=0)
    assert _growth_dimension(neighborhoods(X), rng) > 4.5


def test_chance_in_an_even_density_is_not_blown_up():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (3000, 2))
    torus = np.hstack([np.cos(angles), np.sin(angles)])
    assert np.log(tightness(neighborhoods(torus), 1)).std() < 0.25


@pytest.mark.parametrize("exaggeration", [1, 4])
def test_tsne_reports_the_standard_divergence(exaggeration):
    X = cloud(400, 8)
    nn, fit = lowdim.neighbors(X, 90), lowdim.tsne(X, exaggeration=exaggeration)
    expected = divergence(joint(nn, gaussians(nn.distances, 30)), kernel(fit, 1)[1])
    assert fit.kl_divergence == pytest.approx(expected, abs=3e-3)


def far_heads(X):
    near, rng = eye_array(len(X), format="csr"), np.random.default_rng(0)
    [found] = far_links(np.float32(X), near, 0.2, rng)
    assert_allclose(np.median(found.sum(axis=1)), 0.2 / 0.8, 1e-6)
    return found.indices.reshape(len(X), -1)


@pytest.mark.parametrize("n", [3000, 8000])
def test_far_links_sample_each_scale(build, n):
    X = cloud(n)
    ranks = cdist(X[:400], X).argsort().argsort()
    ranks = np.take_along_axis(ranks, far_heads(X)[:400], 1).reshape(400, -1, 4)
    # The nearest in a random 1/m of the rows is at rank m on average.
    splits = links.FIRST_SPLIT * links.NEXT_SPLIT ** np.arange(ranks.shape[1])
    assert ranks.min() > 0
    assert_allclose(ranks.mean(axis=(0, 2)), 4 * splits, 0.3)


def test_far_links_among_points_on_one_spot_search_small_groups():
    heads = far_heads(np.zeros((30_000, 2)))
    assert np.bincount(heads[:, 0]).max() < 5 * links.USUAL_GROUP

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from lowdim import ConvergenceWarning
from lowdim._core.numerics import preconditioners, sparse_eigen
from lowdim._core.numerics.sparse_eigen import lowest_eigenpairs


def path(n):
    """The Laplacian of a path, and all its eigenvalues."""
    steps = sparse.eye_array(n - 1, n, k=1) - sparse.eye_array(n - 1, n)
    return (steps.T @ steps).tocsr(), 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2


def grid(*sides):
    matrix, values = path(sides[0])
    for side in sides[1:]:
        other, more = path(side)
        matrix, values = sparse.kronsum(matrix, other), np.add.outer(values, more)
    shuffled = np.random.default_rng(0).permutation(values.size)
    return sparse.csr_array(matrix)[shuffled][:, shuffled], np.sort(values, None)


def check(matrix, expected, p):
    values, vectors = lowest_eigenpairs(matrix, np.ones(len(expected)), p)
    assert_allclose(values, expected[1 : p + 1], rtol=1e-6)
    assert_allclose(vectors @ vectors.T, np.eye(p), atol=1e-9)
    assert_allclose(vectors.sum(axis=1), 0, atol=1e-8)
    assert_allclose(vectors @ matrix, values[:, None] * vectors, atol=1e-6)


@pytest.fixture
def no_factor(monkeypatch):
    monkeypatch.setattr(preconditioners, "FACTOR_RATE", 0)


@pytest.mark.parametrize("sides", [(90,), (5000, 3), (40, 40), (6, 6, 6, 6, 5)])
@pytest.mark.parametrize("p", [1, 7])
def test_grids_have_their_known_eigenvalues_with_every_repeat(sides, p):
    check(*grid(*sides), p)


@pytest.mark.parametrize("sides", [(300, 4), (9, 9, 9)])
def test_the_polynomial_alone_finds_them_too(sides, no_factor):
    check(*grid(*sides), 3)


def test_a_factor_that_memory_cannot_hold_is_not_made(monkeypatch):
    monkeypatch.setattr(preconditioners, "available_memory", lambda: 10**6)
    matrix, _ = grid(400, 400)
    inverse = preconditioners.Preconditioner(matrix)
    target = matrix[[5]].toarray()
    miss = np.linalg.norm(inverse.solve(target, 0.1) @ matrix - target)
    assert 1e-3 < miss / np.linalg.norm(target) < 0.4


@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_PASSES"])
def test_running_out_of_work_warns(limit, no_factor, monkeypatch):
    monkeypatch.setattr(sparse_eigen, limit, 3)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        lowest_eigenpairs(path(2000)[0], np.ones(2000), 2)


def test_eigenvalues_that_rounding_hides_warn():
    line = path(3000)[0]
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        lowest_eigenpairs(line @ line @ line @ line, np.ones(3000), 2)


def test_a_hub_does_not_slow_the_polynomial(no_factor, monkeypatch):
    matrix = grid(9, 9, 9)[0]
    spokes = sparse.eye_array(729, format="lil")[1:400]
    spokes[:, 0] = -1
    matrix = sparse.csr_array(matrix + spokes.T @ spokes)
    monkeypatch.setattr(sparse_eigen, "MAX_PASSES", 300)
    check(matrix, np.linalg.eigvalsh(matrix.toarray()), 2)

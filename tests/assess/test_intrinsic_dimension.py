import numpy as np
import pytest
from support import cloud

import lowdim
from lowdim import intrinsic_dimension


def sphere(n, dimension):
    X = np.random.default_rng(0).normal(size=(n, dimension + 1))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("dimension", [1, 2, 3, 5, 7])
def test_spheres_and_cubes_in_30_columns(dimension):
    cube = np.random.default_rng(0).uniform(size=(3000, dimension))
    for X, slack in ((sphere(3000, dimension), 0.06), (cube, 0.15)):
        turn = np.linalg.qr(cloud(30, X.shape[1]))[0].T
        assert intrinsic_dimension(X @ turn) == pytest.approx(dimension, rel=slack)


def test_curved_shapes():
    t = np.random.default_rng(0).uniform(0, 30, 1000)
    helix = np.column_stack([np.cos(t), np.sin(t), t / 5])
    assert intrinsic_dimension(helix) == pytest.approx(1, abs=0.05)
    roll = lowdim.datasets.swiss_roll(2000).data
    assert intrinsic_dimension(roll) == pytest.approx(2, abs=0.1)
    assert intrinsic_dimension(roll, sample=1500) == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("sides", [(200,), (30, 30), (12, 12, 12)])
def test_the_ties_of_a_grid_do_not_mislead(sides):
    grid = np.indices(sides).reshape(len(sides), -1).T
    assert round(intrinsic_dimension(np.pad(grid, ((0, 0), (0, 3))))) == len(sides)


def test_more_neighbours_look_past_noise():
    X = np.pad(sphere(3000, 1), ((0, 0), (0, 3)))
    X += 0.01 * np.random.default_rng(1).normal(size=X.shape)
    assert intrinsic_dimension(X, k=8) > 3
    assert intrinsic_dimension(X, k=300) == pytest.approx(1, abs=0.1)


def test_twins_units_offsets_and_distances_change_nothing():
    X = sphere(300, 2)
    expected = pytest.approx(intrinsic_dimension(X), rel=1e-4)
    for same in (np.tile(X, (3, 1)), np.float32(X * 1e-25), X * 1e25, X + 1.7e9):
        assert intrinsic_dimension(same) == expected
    assert intrinsic_dimension(lowdim.distances(X), metric="precomputed") == expected


def test_degenerate_tables():
    assert intrinsic_dimension(np.ones((9, 3))) == 0
    assert intrinsic_dimension([[0, 0], [1, 1]]) == 1
    assert intrinsic_dimension(np.eye(6)) == 5
    with pytest.raises(ValueError, match="9 distinct rows"):
        intrinsic_dimension(cloud(9), k=9)


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean"])
def test_a_squared_distance_does_not_halve_the_estimate(metric):
    estimate = intrinsic_dimension(sphere(500, 2), metric=metric)
    assert estimate == pytest.approx(2, abs=0.2)

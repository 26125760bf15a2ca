"""A group that is unlike the other rows gets their recall too."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lowdim

N, K = 12_000, 15


def off_the_axes(rng, size):
    """Most of the group's spread is in columns that barely vary among the others."""
    X = rng.normal(size=(N, 300)) * np.repeat([3, 0.2, 0.02], [10, 50, 240])
    X[:size] = rng.normal(size=(size, 300)) * np.repeat([0.3, 0.1], [10, 290])
    X[:size, :10] += 20
    return X


def sheet_off_the_axes(rng, size):
    X = rng.normal(size=(N, 300)) * np.repeat([3, 0.2, 0.02], [10, 50, 240])
    X[:size] = rng.normal(size=(size, 300)) * np.repeat([0.02, 1, 0.02], [99, 4, 197])
    return X


def near_copies(rng, size):
    """Closer together than float32 can tell, from where their cells' centres are."""
    X = rng.normal(size=(N, 8)) @ rng.normal(size=(8, 30))
    spreads = np.repeat([1e-4, 1e-6, 1e-9], size // 3)[:, None]
    X[:size] = X[-3:].repeat(size // 3, axis=0) + spreads * rng.normal(size=(size, 30))
    return X


def between_clusters(rng, size):
    """The others find all their neighbours in their nearest cells."""
    X = rng.normal(size=(N, 40)) + 6 * rng.normal(size=(N // 100, 40)).repeat(100, 0)
    X[:size] = 6 * rng.normal(size=(size, 40))
    return X


@pytest.mark.parametrize(
    ("table", "size"),
    [
        (off_the_axes, 60),
        (off_the_axes, 600),
        (sheet_off_the_axes, 150),
        (near_copies, 120),
        (between_clusters, 100),
    ],
)
def test_a_small_group_is_found_as_well_as_the_rest(table, size):
    X = table(np.random.default_rng(0), size)
    nn, own = lowdim.neighbors(X, K), np.arange(0, size, size // 60)
    assert not nn.exact
    true = cdist(X[own], X)
    radii = np.sort(true)[:, K, None] * (1 + 1e-9)
    for listed in (nn.indices[own], nn.query(X[own], K + 1)[0]):
        assert np.mean(np.take_along_axis(true, listed, axis=1) <= radii) >= 0.9
    assert (nn.query(X[own], 1)[0][:, 0] == own).all()

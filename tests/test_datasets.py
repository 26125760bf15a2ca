import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from lowdim import datasets


@pytest.mark.parametrize(
    ("name", "shape"),
    [("open_box", (316, 3)), ("abalone", (4177, 7)), ("cities", (312, 2))],
)
def test_shapes_agree(name, shape):
    table = getattr(datasets, name)()
    assert table.data.shape == shape == (len(table.target), len(table.feature_names))


def test_the_boxs_edges_are_its_close_pairs():
    box = datasets.open_box()
    close = KDTree(box.data).query_pairs(0.3)
    assert len(close) == 616
    assert set(map(tuple, np.sort(box.edges).tolist())) == close


def test_the_flat_roll_keeps_small_distances():
    roll = datasets.swiss_roll(3000, noise=0)
    gaps, nearest = KDTree(roll.data).query(roll.data, 2)
    flat = np.linalg.norm(roll.flat - roll.flat[nearest[:, 1]], axis=1)
    assert_allclose(flat, gaps[:, 1], rtol=0.01)


def test_the_first_abalone():
    shells = datasets.abalone()
    assert_array_equal(
        shells.data[0], [0.455, 0.365, 0.095, 0.514, 0.2245, 0.101, 0.15]
    )
    assert shells.target[0] == 15


def test_sydney_is_south_and_east():
    cities = datasets.cities()
    [sydney] = cities.data[cities.target == "Australia/Sydney"]
    assert_allclose(sydney, [-33.87, 151.22], atol=0.01)

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import cloud

import lowdim
from lowdim import plot

FRAME = pd.DataFrame(cloud(200, 3), columns=[r"$\bad$", "_b", "c"])
PLANE = np.random.default_rng(0).uniform(size=(300, 2))


@pytest.fixture(scope="module")
def som():
    return lowdim.som(FRAME, (4, 5))


@pytest.mark.parametrize(
    ("sides", "grid"),
    [
        ((4, 5), "hexagonal"),
        ((4, 5), "rectangular"),
        ((9,), "auto"),
        ((2, 3, 4), "auto"),
    ],
)
def test_each_unit_has_a_tile_of_its_own(sides, grid):
    fit = lowdim.som(FRAME, sides, grid=grid)
    tiles = plot.umatrix(fit).collections[0]
    assert_array_equal(tiles.get_array(), fit.umatrix.ravel())
    corners = [path.vertices[:-1] for path in tiles.get_paths()]
    centres = np.mean(corners, axis=1)
    inside = [Path(each).contains_points(centres) for each in corners]
    assert_array_equal(inside, np.eye(len(centres)))
    if len(sides) == 2:
        assert_allclose(centres, fit.positions, atol=1e-12)
        # The tiles meet: an inner one shares each corner with 2 hexagons or 3 squares.
        shared = (cdist(corners[7], np.vstack(corners)) < 1e-9).sum(axis=1)
        assert set(shared) == {3 if grid == "hexagonal" else 4}


def test_units_can_show_numbers_or_categories(som):
    values = np.r_[np.nan, np.arange(19.0)]
    tiles = plot.umatrix(som, values).collections[0]
    assert tiles.get_clim() == (0, 18) and tiles.get_array().mask.sum() == 1
    ax = plot.umatrix(som, ["a", "b"] * 10)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) == 2


def test_component_planes_show_each_feature_under_its_plain_name(som):
    axes = plot.component_planes(som)
    assert [ax.get_title() for ax in axes] == list(FRAME)
    for ax, values in zip(axes, som.codebook.prototypes.T, strict=True):
        assert_array_equal(ax.collections[0].get_array(), values)
    axes[0].figure.canvas.draw()  # As a formula, the first name would raise.
    one = plot.component_planes(som, ["c", 1], ax=plt.subplots()[1])
    assert [ax.get_title() for ax in one.child_axes] == ["c", "_b"]


def assert_on_borders(ax, sites, metric="euclidean"):
    """Each drawn point is as near to two sites, and each site has a border."""
    points = ax.lines[0].get_xydata()
    gaps = cdist(points[~np.isnan(points[:, 0])], sites, metric)
    first, second = np.sort(gaps)[:, :2].T
    assert (second - first).max() < 0.005 * np.ptp(sites)
    assert len(np.unique(gaps.argsort()[:, :2])) == len(sites)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_voronoi_borders_follow_the_codebooks_metric(metric):
    codebook = lowdim.quantize(PLANE, 9, metric=metric)
    ax = plot.voronoi(codebook, PLANE)
    assert_on_borders(ax, codebook.prototypes, metric)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [9, 300]


def test_voronoi_of_a_map_a_som_and_collinear_points():
    fit = lowdim.sammon(FRAME, prototypes=12)
    assert_on_borders(plot.voronoi(fit), fit.prototype_embedding)
    fit = lowdim.som(PLANE, (3, 3))
    assert_on_borders(plot.voronoi(fit), fit.codebook.prototypes)
    line = np.array([[0, 0], [1, 0], [3, 0]])
    assert_on_borders(plot.voronoi(line), line)


def test_voronoi_stops_at_the_poles():
    places = (PLANE - 0.5) * (179, 359)
    ax = plot.voronoi(lowdim.quantize(places, 5, metric="haversine"), places)
    assert -90 <= min(ax.get_xlim()) < max(ax.get_xlim()) <= 90


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda som: plot.umatrix(som.codebook), "result of som"),
        (lambda som: plot.umatrix(som, np.ones(200)), "20 units"),
        (lambda som: plot.component_planes(som, ["d"]), "named 'd'"),
        (lambda som: plot.component_planes(som, [3]), "at most 2"),
        (lambda som: plot.component_planes(lowdim.som(cloud(9, 70))), "features="),
        (lambda som: plot.voronoi(som), "3 columns"),
        (lambda som: plot.voronoi(lowdim.pca(FRAME)), "no prototypes"),
    ],
)
def test_bad_arguments_are_refused(som, draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(som)

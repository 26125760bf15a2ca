import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import triu
from scipy.spatial import KDTree
from support import cloud, read_csv

import lowdim
from lowdim import plot

Y = cloud(30, 2)
BOX = lowdim.datasets.open_box()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_scatter_draws_each_row_with_equal_scales():
    given = plt.subplots()[1]
    assert plot.scatter(Y, ax=given) is given
    assert_array_equal(given.collections[0].get_offsets(), Y)
    given.figure.canvas.draw()
    origin, across, up = given.transData.transform([(0, 0), (1, 0), (0, 1)])
    assert across[0] - origin[0] == pytest.approx(up[1] - origin[1])


def test_later_limits_and_shared_axes_are_respected():
    ax = plot.scatter(Y, ax=plt.subplots(2, sharex=True, sharey=True)[1][0])
    ax.set(xlim=(0, 1), ylim=(0, 5))
    ax.figure.canvas.draw()
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 1), (0, 5))


@pytest.mark.parametrize(
    ("p", "name"), [(1, "rectilinear"), (3, "3d"), (5, "rectilinear")]
)
def test_other_dimensions(p, name):
    points = cloud(30, p)
    ax = plot.scatter(points, points[:, 0])
    assert ax.name == name
    assert_array_equal(ax.collections[0].get_offsets()[:, 0], points[:, 0])
    ax.figure.canvas.draw()


@pytest.mark.parametrize(
    ("color", "names"),
    [
        (np.array(["b", "a", "c"] * 10), ["a", "b", "c"]),
        ([10, 2, 3] * 10, ["2", "3", "10"]),
        ([True, False, True] * 10, ["False", "True"]),
        (["a", None, float("nan")] * 10, ["a", "missing"]),
        (pd.Series(["a", "b", None] * 10, dtype="string"), ["a", "b", "missing"]),
        (pd.Series([1, 2, None] * 10, dtype="Int64"), ["1", "2", "missing"]),
        (pd.Categorical(["a", "z", "m"] * 10, ["z", "q", "m", "a"]), ["z", "m", "a"]),
        (pl.Series(["b", "a", None] * 10, dtype=pl.Categorical), ["a", "b", "missing"]),
    ],
)
def test_categories_get_a_legend_that_matches_the_dots(color, names):
    ax = plot.scatter(Y, color)
    assert legend_of(ax) == names
    assert len(ax.figure.axes) == 1
    keys = [mark.get_color() for mark in ax.get_legend().legend_handles]
    assert len(set(keys)) == len(names)
    for value, face in zip(color, ax.collections[0].get_facecolors(), strict=True):
        assert (
            tuple(face)
            == keys[names.index("missing" if pd.isna(value) else str(value))]
        )


@pytest.mark.parametrize(
    "color",
    [np.arange(30), np.arange(30.0), [None, *range(1, 30)], pl.Series(range(30))],
)
def test_numbers_get_a_colour_bar(color):
    ax = plot.scatter(Y, color)
    assert ax.get_legend() is None
    assert ax.figure.axes[1].get_ylim()[1] == 29
    assert len(ax.collections[0].get_offsets()) == 30


def test_a_million_points_keep_their_outliers_and_their_range_of_colour():
    points = np.random.default_rng(0).standard_t(3, (1_000_000, 2))
    dots = plot.scatter(points, points[:, 0]).collections[0]
    drawn = np.asarray(dots.get_offsets())
    assert len(drawn) <= 150_000
    assert_array_equal(dots.get_array(), drawn[:, 0])
    assert np.allclose(dots.get_clim(), np.percentile(points[:, 0], [2, 98]), 1e-3)
    far = points[np.abs(points).max(axis=1) > 10]
    assert KDTree(drawn).query(far)[0].max() < np.ptp(points) / 200


@pytest.mark.parametrize("usetex", [False, True])
def test_labels_stay_plain_text(usetex):
    awkward = ["_first", r"$5 to $\nonsense{"]
    frame = pd.DataFrame(Y, columns=awkward, index=awkward * 15)
    with plt.rc_context({"text.usetex": usetex}):
        figure, axes = plt.subplots(3)
        plot.scatter(frame, pd.Series(awkward * 15, name=awkward[1]), ax=axes[0])
        plot.scatter(frame, frame[awkward[1]], labels=True, ax=axes[1])
        plot.biplot(frame, Y, ax=axes[2])
    ours = [t for t in figure.findobj(Text) if t.get_text().strip() in awkward]
    assert len(ours) == 3 + 31 + 2
    assert not any(text.get_usetex() or text.get_parse_math() for text in ours)
    if not usetex:
        figure.canvas.draw()


def test_graph_draws_given_edges():
    lines = plot.graph(BOX.data[:, :2], BOX.edges).collections[1]
    assert_array_equal(lines.get_segments(), BOX.data[:, :2][BOX.edges])
    solid = plot.graph(BOX.data, BOX.edges)
    solid.figure.canvas.draw()
    assert len(solid.collections[1].get_segments()) == 616


def test_graph_draws_each_link_of_a_result_once():
    fit = lowdim.isomap(cloud(), 5)
    assert len(plot.graph(fit).collections[1].get_segments()) == triu(fit.graph).nnz


def test_biplot_arrows_follow_the_correlations():
    frame = read_csv("swiss")
    fit = lowdim.sammon(frame)
    ax = plot.biplot(frame, fit)
    tips = {text.get_text(): text.get_position() for text in ax.texts}
    tips = np.array([tips[name] for name in frame])
    expected = np.corrcoef(frame.T, fit.embedding.T)[:-2, -2:]
    assert_allclose(tips / np.abs(tips).max(), expected / np.abs(expected).max())


def test_biplot_writes_the_farthest_species_at_their_averages():
    counts = pd.DataFrame({"left": [1, 0, 0], "all": [1, 1, 1], "right": [0, 1, 3]})
    ax = plot.biplot(counts, [[-4, 0], [0, 0], [4, 0]], kind="weighted", top=2)
    written = {text.get_text(): text.get_position() for text in ax.texts}
    assert written == {"left": (-4, 0), "right": (3, 0)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scatter(Y, [1, 2]), "each of the 30 rows"),
        (lambda: plot.scatter(Y, "species"), "name of a colour"),
        (lambda: plot.scatter(Y, labels=["a"]), "30 rows"),
        (lambda: plot.scatter(Y, ax=plt.subplots(2)[1]), "one Matplotlib Axes"),
        (lambda: plot.graph(Y), "no graph of its own"),
        (lambda: plot.graph(Y, [[0, 30]]), "0 to 29"),
        (lambda: plot.graph(Y, [[0.5, 1]]), "pairs of row numbers"),
        (lambda: plot.biplot(lowdim.sammon(Y)), r"biplot\(X, Y\)"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

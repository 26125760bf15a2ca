"""No colour may mislead: one class has one, and no two classes share one."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import colormaps, colors
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from skimage.color import rgb2lab
from support import cloud

import lowdim
from lowdim import plot

Y = cloud(30, 2)
ABC = np.array(list("abc") * 10)
GREY = (0.78, 0.78, 0.78, 1)


def legend_of(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return [(text.get_text(), mark.get_color()) for text, mark in pairs]


def faces_of(dots):
    dots.update_scalarmappable()
    return list(map(tuple, dots.get_facecolor()))


def least_difference(rgba):
    """In CIELAB, where about 2 is just noticeable between large patches."""
    return pdist(rgb2lab(to_rgba_array(rgba)[:, :3])).min()


@pytest.mark.parametrize(
    "palette", [None, "Set1", "viridis", ["red", "green", "blue", "gold"]]
)
@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_class_keeps_its_colour_across_calls(palette, is_repeated):
    query = np.array(list("cdb") * 10)
    ax = plot.scatter(Y, ABC, palette=palette)
    plot.scatter(Y + 1, query, ax=ax, palette=palette if is_repeated else None)
    key = dict(legend := legend_of(ax))
    assert [name for name, _ in legend] == list("abcd")
    assert least_difference(list(key.values())) > 10
    for dots, classes in zip(ax.collections, (ABC, query), strict=True):
        assert faces_of(dots) == [key[name] for name in classes]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.arange(30) % 3, np.full(30, 2.0)),
        (np.arange(30) % 3, np.full(30, "2")),
        (pd.Categorical(np.arange(30) + 2), np.arange(30) + 2),
        (["salmon", "trout", "cod"] * 10, ["cod"] * 29 + ["salmon"]),
        (["salmon", "trout", "cod"] * 10, ["salmon"] * 30),
    ],
)
def test_a_class_keeps_its_colour_in_another_type(first, second):
    ax = plot.scatter(Y, first)
    before = legend_of(ax)
    plot.scatter(Y, second, ax=ax)
    assert legend_of(ax) == before
    assert len(ax.figure.axes) == 1
    names = [str(each).removesuffix(".0") for each in second]
    assert faces_of(ax.collections[1]) == [dict(before)[name] for name in names]


def test_panels_of_one_figure_agree_on_the_classes_that_they_share():
    left, middle, right = plt.subplots(1, 3)[1]
    plot.scatter(Y, ABC, ax=left)
    plot.scatter(Y, list("bc") * 15, ax=middle)
    plot.scatter(Y, list("xy") * 15, ax=right)
    assert legend_of(middle) == legend_of(left)[1:]
    assert legend_of(right)[0][1] == legend_of(left)[0][1]


def test_another_palette_is_obeyed_and_explained():
    ax = plot.scatter(Y, ABC)
    plot.scatter(Y, ["a"] * 30, ax=ax, palette={"a": "black"})
    assert legend_of(ax)[3] == ("a", (0, 0, 0, 1))


def test_cleared_axes_start_afresh():
    ax = plot.scatter(Y, ABC)
    first = legend_of(ax)[0][1]
    ax.clear()
    assert legend_of(plot.scatter(Y, ["z"] * 30, ax=ax)) == [("z", first)]


def test_plain_dots_do_not_pass_for_a_class():
    for order in ([ABC, None], [None, ABC]):
        ax = plt.subplots()[1]
        for color in order:
            plot.scatter(Y, color, ax=ax)
        used = {face for dots in ax.collections for face in faces_of(dots)}
        assert len(used) == 4


def test_a_class_keeps_its_marker_across_calls():
    ax = plot.scatter(Y, style=ABC)
    plot.scatter(Y, style=list("cd") * 15, ax=ax)
    shapes = [dots.get_paths()[0].vertices.tobytes() for dots in ax.collections]
    assert shapes[3] == shapes[2] and len(set(shapes)) == 4
    assert [name for name, _ in legend_of(ax)] == list("abcd")


@pytest.mark.parametrize("options", [{}, {"cmap": "magma"}, {"norm": "log"}])
def test_numbers_share_one_scale_and_one_bar_across_calls(options):
    ax = plot.scatter(Y, np.linspace(1, 2, 30), **options)
    plot.scatter(Y, np.arange(30) % 3 + 2, ax=ax, **{"vmax": None} | options)
    assert [dots.get_clim() for dots in ax.collections] == [(1, 4), (1, 4)]
    assert faces_of(ax.collections[0])[-1] == faces_of(ax.collections[1])[0]
    (_, bar) = ax.figure.axes
    assert bar.get_ylim() == pytest.approx((1, 4))


def test_given_limits_stay_and_another_colormap_gets_its_own_bar():
    ax = plot.scatter(Y, Y[:, 0], vmin=0, vmax=1)
    plot.scatter(Y, 9 * Y[:, 0], ax=ax)
    assert [dots.get_clim() for dots in ax.collections] == [(0, 1), (0, 1)]
    assert len(plot.scatter(Y, Y[:, 1], ax=ax, cmap="Reds").figure.axes) == 3


@pytest.mark.parametrize("name", ["color", "c"])
def test_an_open_norm_spans_all_the_markers(name):
    values = {name: np.arange(30.0)}
    ax = plot.scatter(Y, style=ABC, norm=colors.Normalize(), **values)
    assert {dots.get_clim() for dots in ax.collections} == {(0, 29)}


def test_infinities_take_the_ends_of_the_scale_and_missing_values_grey():
    faces = faces_of(
        plot.scatter(Y[:5], [-np.inf, 0, 1, np.inf, np.nan]).collections[0]
    )
    assert faces[0] == faces[1] != faces[2] == faces[3]
    assert faces[4] == GREY


@pytest.mark.parametrize("form", [np.asarray, pd.Categorical, lambda x: x.astype(str)])
@pytest.mark.parametrize("clusters", [1, 3, 23])
def test_the_noise_of_a_clustering_is_grey(form, clusters):
    labels = np.arange(240) % (clusters + 1) - 1
    ax = plot.scatter(cloud(240, 2), form(labels))
    key = dict(legend_of(ax))
    assert len(key) == clusters + 1 and key["-1"] == GREY
    assert faces_of(ax.collections[0]) == [key[str(label)] for label in labels]
    assert least_difference(list(key.values())) > 8


def test_minus_one_is_a_class_beside_plus_one_or_with_a_colour_of_its_own():
    assert GREY not in dict(legend_of(plot.scatter(Y, [-1, 1] * 15))).values()
    for palette in ({-1: "r", 0: "g", 1: "b"}, ["r", "g", "b"]):
        ax = plot.scatter(Y, [-1, 0, 1] * 10, palette=palette)
        assert legend_of(ax)[0] == ("-1", (1, 0, 0, 1))


@pytest.mark.parametrize(
    ("values", "are_classes"),
    [
        (np.arange(260) % 26, True),
        (np.arange(260) % 26 + 18, False),
        (np.arange(260) % 26 * 2, False),
        (np.arange(260) % 130, False),
        (np.arange(260) - 1, False),
    ],
)
def test_whole_numbers_are_classes_if_a_clustering_could_give_them(values, are_classes):
    ax = plot.scatter(cloud(260, 2), values)
    assert (ax.get_legend() is not None) == are_classes


@pytest.mark.parametrize("palette", [None, "tab20", "tab10", "Set2"])
@pytest.mark.parametrize("count", [26, 60])
def test_many_classes_can_be_told_apart(palette, count):
    classes = [None, *(f"type {at:02}" for at in range(count))]
    ax = plot.scatter(cloud(count + 1, 2), classes, palette=palette)
    names, keys = zip(*legend_of(ax), strict=True)
    assert list(names) == [*classes[1:], "missing"]
    assert faces_of(ax.collections[0]) == [GREY, *keys[:-1]]
    assert least_difference(keys) > 8


def test_a_cyclic_colormap_does_not_give_its_two_ends():
    keys = [key for _, key in legend_of(plot.scatter(Y, ABC, palette="twilight"))]
    assert least_difference(keys) > 20


def test_a_legend_says_how_many_classes_it_leaves_out():
    ax = plot.scatter(cloud(200, 2), np.arange(200) // 2 - 1)
    assert [name for name, _ in legend_of(ax)[-2:]] == ["and 39 more", "-1"]
    assert len(set(faces_of(ax.collections[0]))) == 100


@pytest.mark.parametrize(
    "names", [[f"C{at}" for at in range(1, 12)], ["gray", "grey"], ["ivory", "snow"]]
)
def test_classes_are_not_taken_for_colours_that_look_alike(names):
    ax = plot.scatter(Y[: len(names)], names)
    assert least_difference(faces_of(ax.collections[0])) > 10


def test_curves_differ_and_share_one_legend():
    score = lowdim.quality(cloud(30, 3), Y)
    ax = plot.rnx({f"map {at}": score for at in range(8)})
    plot.rnx({f"map {at}": score for at in range(8, 14)}, ax=ax, lw=3)
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 14
    assert len(ax.get_legend().get_texts()) == 14
    assert ax.lines[-1].get_linewidth() == 3


def test_no_class_hides_another_in_a_crowd():
    classes = np.repeat(["a", "b"], 4000)
    on_top = faces_of(plot.scatter(cloud(8000, 2), classes).collections[0])[-1000:]
    assert 400 < on_top.count(on_top[0]) < 600


def test_a_rare_class_inside_a_crowd_is_drawn_whole():
    points, classes = cloud(400_000, 2), np.zeros(400_000, int)
    classes[np.argsort(np.hypot(*points.T))[:30]] = 1
    ax = plot.scatter(points, classes)
    assert faces_of(ax.collections[0]).count(dict(legend_of(ax))["1"]) == 30


@pytest.mark.parametrize(
    "column",
    [
        Y[:, :1],
        Y[:, :1].tolist(),
        pd.DataFrame({"depth": Y[:, 0]}),
        pl.DataFrame({"depth": Y[:, 0]}),
        csr_array(Y[:, :1]),
    ],
)
def test_one_column_is_a_value_for_each_row(column):
    ax = plot.scatter(Y, column, s=Y[:, :1] ** 2, labels=ABC[:, None])
    assert_array_equal(ax.collections[0].get_array(), Y[:, 0])
    assert_array_equal(ax.collections[0].get_sizes(), Y[:, 0] ** 2)
    assert {text.get_text().strip() for text in ax.texts} == set("abc")
    assert ax.figure.axes[1].get_ylabel() == "depth" * hasattr(column, "columns")
    assert len(plot.scatter(Y, style=ABC[:, None]).collections) == 3


def test_periods_get_a_colour_bar():
    months = pd.period_range("2020-01", periods=40, freq="M")
    ax = plot.scatter(cloud(40, 2), months)
    assert ax.get_legend() is None and len(set(faces_of(ax.collections[0]))) == 40


def test_plain_dots_leave_the_legend_as_it_is():
    ax = plot.scatter(Y, ax=plot.scatter(Y, ABC, legend=False))
    assert ax.get_legend() is None


def test_rgb_is_a_colour():
    for rgb in (np.eye(3), [(1, 0, 0), (0, 1, 0), (0, 0, 1)]):
        faces = faces_of(plot.scatter(Y[:3], rgb).collections[0])
        assert_array_equal(np.array(faces)[:, :3], np.eye(3))
    assert faces_of(plot.scatter(Y, (1, 0, 0)).collections[0]) == [(1, 0, 0, 1)]


def test_a_colorizer_sets_the_scale():
    module = pytest.importorskip("matplotlib.colorizer")
    scale = module.Colorizer("magma", colors.Normalize(0, 4))
    values, som = np.arange(30) % 3, lowdim.som(Y, (5, 6))
    for ax in (
        plot.scatter(Y, values, colorizer=scale),
        plot.scatter(Y, c=values, colorizer=scale),
        plot.comparison({"a": Y}, values, colorizer=scale)[0],
        plot.umatrix(som, values, colorizer=scale),
    ):
        assert_allclose(faces_of(ax.collections[0]), colormaps["magma"](values / 4))
        ax.figure.canvas.draw()
    assert plot.scatter(Y, values, colorizer=scale).collections[0].colorizer is scale

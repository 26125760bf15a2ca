"""Colours, markers, outlines, labels and axes, as a figure for a paper needs them."""

import datetime
import itertools
import re
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import colormaps, dates
from matplotlib.colors import to_rgba, to_rgba_array
from numpy.testing import assert_allclose, assert_array_equal
from support import cloud

import lowdim
from lowdim import plot

Y = cloud(30, 2)
CODES = np.arange(30) % 3
CLASSES = np.array(list("xyz"))[CODES]
NAMES = [f"plot{at}" for at in range(30)]
FRAME = pd.DataFrame(cloud(30, 4), index=NAMES, columns=list("abcd"))
FIT = lowdim.pca(FRAME)

# Every picture that colours rows, as a function that gives its axes.
COLORERS = {
    "scatter": lambda color, **options: plot.scatter(FIT, color, **options),
    "graph": lambda color, **options: plot.graph(FIT, [[0, 1]], color=color, **options),
    "biplot": lambda color, **options: plot.biplot(FIT, color=color, **options),
    "comparison": lambda color, **options: plot.comparison({"": FIT}, color, **options)[
        0
    ],
    "voronoi": lambda color, **options: plot.voronoi(
        Y[:2], FIT, color=color, **options
    ),
}
every_colorer = pytest.mark.parametrize("draw", COLORERS.values(), ids=COLORERS)


def dots_of(ax):
    return max(ax.collections, key=lambda each: len(each.get_offsets()))


def keys_of(ax):
    return to_rgba_array([mark.get_color() for mark in ax.get_legend().legend_handles])


@every_colorer
def test_colours_and_sizes_are_matched_by_label(draw):
    shuffled = FRAME.sort_index()
    dots = dots_of(draw(shuffled.a, s=shuffled.b**2))
    assert_array_equal(dots.get_array(), FRAME.a)
    assert_array_equal(dots.get_sizes(), FRAME.b**2)


def test_texts_markers_and_panels_are_matched_by_label():
    names = pd.Series(NAMES, NAMES).sort_index()
    ax = plot.scatter(lowdim.pca(FRAME, 3), labels=names)
    assert [text.get_text().strip() for text in ax.texts] == NAMES
    ax = plot.scatter(FIT, style=FRAME.a.sort_index() > 0)
    assert_array_equal(ax.collections[1].get_offsets(), FIT[FRAME.a > 0])
    panels = plot.comparison({"a": FIT, "b": FIT.to_frame().sort_index()})
    assert_array_equal(dots_of(panels[1]).get_offsets(), FIT)


@every_colorer
def test_tight_layout_works_after_a_colour_bar(draw):
    ax = draw(Y[:, 0])
    plt.tight_layout()
    assert ax.figure.axes[-1].get_position().x1 < 1


RGB = ["red", "green", "blue"]


@pytest.mark.parametrize(
    ("options", "colors"),
    [
        ({"cmap": "Set1"}, colormaps["Set1"](range(3))),
        ({"cmap": "viridis"}, colormaps["viridis"]([0, 0.5, 1])),
        ({"c": np.array(RGB)[CODES]}, RGB),
        ({"c": CODES, "cmap": "magma"}, colormaps["magma"]([0, 0.5, 1])),
        ({"palette": [*RGB, "pink"]}, RGB),
        ({"palette": dict(zip("zyx", RGB[::-1], strict=True))}, RGB),
    ],
)
def test_the_dots_and_the_legend_have_the_colours_asked_for(options, colors):
    ax = plot.scatter(Y, CLASSES, **options)
    assert_allclose(dots_of(ax).get_facecolor(), to_rgba_array(colors)[CODES])
    assert_allclose(keys_of(ax), to_rgba_array(colors))


@every_colorer
def test_matplotlibs_options_do_what_they_say(draw):
    dots = dots_of(draw(CLASSES, cmap="Set1", edgecolors="k"))
    assert_allclose(dots.get_facecolor(), colormaps["Set1"](CODES))
    assert_array_equal(dots.get_edgecolor(), [to_rgba("k")])
    assert dots.get_linewidth()[0] > 0


def test_colours_that_cut_across_the_classes_get_no_legend():
    ax = plot.scatter(Y, CLASSES, c=Y[:, 0])
    assert_array_equal(dots_of(ax).get_array(), Y[:, 0])
    assert ax.get_legend() is None
    assert_array_equal(dots_of(plot.biplot(FIT, c=Y[:, 0])).get_array(), Y[:, 0])


def test_limits_make_whole_numbers_a_scale():
    assert dots_of(plot.scatter(Y, CODES, vmin=0, vmax=5)).get_clim() == (0, 5)


def test_hollow_dots_have_their_colours_on_their_edges():
    ax = plot.scatter(Y, CLASSES, facecolors="none")
    assert len(dots_of(ax).get_facecolor()) == 0
    assert_allclose(dots_of(ax).get_edgecolor(), keys_of(ax)[CODES])


@pytest.mark.parametrize("names", [RGB * 10, [f"#0000{at:02}" for at in range(30)]])
def test_names_of_colours_are_those_colours(names):
    assert_allclose(
        dots_of(plot.scatter(Y, names)).get_facecolor(), to_rgba_array(names)
    )


def test_digits_are_not_taken_for_shades_of_grey():
    assert_array_equal(
        keys_of(plot.scatter(Y, list("01") * 15)), keys_of(plot.scatter(Y, CODES))[:2]
    )


DAYS = pd.date_range("2020-03-01", periods=30)


@pytest.mark.parametrize(
    "days",
    [
        DAYS.to_numpy(),
        pd.Series(DAYS.tz_localize("Asia/Tokyo")),
        list(DAYS.tz_localize("America/Lima").to_pydatetime()),
        [None, *DAYS.date[1:]],
        pl.Series(DAYS.to_numpy()).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_get_a_colour_bar_of_dates(days):
    figure = plot.scatter(Y, days).figure
    figure.canvas.draw()
    assert "2020-03-09" in [
        text.get_text() for text in figure.axes[1].get_yticklabels()
    ]
    last = dates.date2num(datetime.date(2020, 3, 30))
    assert dots_of(figure.axes[0]).get_array()[-1] == pytest.approx(last, abs=0.5)


@pytest.mark.filterwarnings("ignore:Only 1 of the 2 leading")
def test_shares_total_at_most_100_percent_and_say_of_what():
    squared_distances = np.subtract.outer(np.arange(8), np.arange(8)) ** 2
    for fit, whole in (
        (
            lowdim.classical_mds(squared_distances, metric="precomputed"),
            "the map's variance",
        ),
        (lowdim.classical_mds(cloud(30, 20), metric="chebyshev"), "the trace"),
        (lowdim.lda(FRAME, CLASSES), "separation"),
        (lowdim.correspondence_analysis(FRAME.abs()), "inertia"),
        (FIT, "variance"),
    ):
        ax = plot.scatter(fit)
        shares = re.findall(rf"([\d.]+)% of {whole}", ax.get_xlabel() + ax.get_ylabel())
        assert len(shares) == 2
        assert sum(map(float, shares)) <= 100.01


def test_any_two_axes_can_be_drawn():
    fit = lowdim.pca(FRAME, 3)
    for ax in (plot.scatter(fit, axes=(2, 0)), plot.biplot(fit, axes=(2, 0))):
        assert_array_equal(dots_of(ax).get_offsets(), fit[:, [2, 0]])
        assert ax.get_xlabel().startswith(
            f"axis 3 ({fit.explained_variance_ratio[2]:.1%}"
        )
    tips = np.array([text.xy for text in ax.texts if hasattr(text, "xy")])
    loadings = fit.components.T[:, [2, 0]]
    assert_allclose(
        tips / np.abs(tips).max(), loadings / np.abs(loadings).max(), atol=1e-9
    )


def test_links_follow_the_chosen_axes():
    points = cloud(30, 3)
    lines = plot.graph(points, [[0, 1]], axes=(2, 0)).collections[1]
    assert_array_equal(lines.get_segments(), [points[:2, [2, 0]]])


def test_each_class_of_style_has_a_marker_of_its_own_on_one_scale_of_colour():
    ax = plot.scatter(Y, Y[:, 0], style=CLASSES)
    for code, dots in enumerate(ax.collections):
        assert_array_equal(dots.get_offsets(), Y[code == CODES])
        assert dots.get_clim() == (Y[:, 0].min(), Y[:, 0].max())
    assert len({dots.get_paths()[0].vertices.tobytes() for dots in ax.collections}) == 3
    assert [mark.get_marker() for mark in ax.get_legend().legend_handles] == list("o^s")


def test_an_ellipse_holds_95_percent_of_a_normal_class():
    points = cloud(5000, 2) @ [[3, 1], [0, 0.1]]
    (ellipse,) = plot.scatter(points, ["a"] * 5000, outline="ellipse").patches
    on_unit_circle = ellipse.get_patch_transform().inverted().transform(points)
    assert np.mean(np.hypot(*on_unit_circle.T) < 1) == pytest.approx(0.95, abs=0.01)


def test_a_hull_goes_around_a_class_a_line_or_nothing():
    points = [[0, 0], [2, 0], [0, 2], [0.5, 0.5], [5, 5], [7, 7], [6, 6], [9, 0]]
    ax = plot.scatter(points, list("xxxxyyyz"), outline="hull")
    corners = [set(map(tuple, patch.get_xy())) for patch in ax.patches]
    assert corners == [{(0, 0), (2, 0), (0, 2)}, {(5, 5), (7, 7)}]


def test_labels_do_not_overprint_and_species_differ_from_variables():
    counts = FRAME.abs().add_prefix("species ")
    found = lowdim.explain(
        FIT, {"depth": FRAME.a, "chance": Y[::-1, 1], "soil": CLASSES}
    )
    ax = plot.biplot(counts, FIT, kind="weighted", variables=found, labels=True)
    ax.figure.canvas.draw()
    texts = {text.get_text().strip(): text for text in ax.texts if text.get_text()}
    assert {*NAMES, *counts, "depth", "chance", "soil: x"} < set(texts)
    boxes = [text.get_window_extent() for text in texts.values()]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert (
        len({texts[name].get_color() for name in ("plot0", "species a", "depth")}) == 3
    )


def test_an_explanation_is_drawn_by_its_strength():
    found = lowdim.explain(
        Y, {"depth": Y @ (1, 1), "chance": cloud(30, 1, seed=1)[:, 0]}
    )
    arrows = [text for text in plot.biplot(found).texts if hasattr(text, "xy")]
    tips = np.array([arrow.xy for arrow in arrows]) - Y.mean(axis=0)
    tips /= np.linalg.norm(tips[0])
    for tip, name in zip(tips, found.r2, strict=True):
        assert_allclose(tip, found.directions[name] * found.r2[name] ** 0.5)
    assert [arrow.arrow_patch.get_linestyle() for arrow in arrows] == ["-", "--"]


def test_without_textalloc_labels_are_still_written(monkeypatch):
    monkeypatch.setitem(sys.modules, "textalloc", None)
    with pytest.warns(lowdim.LowdimWarning, match=r"lowdim\[plot\]"):
        assert len(plot.scatter([[0, 0], [0, 0], [1, 1]], labels=True).texts) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": (0, 2)}, "2 axes, counted from 0"),
        ({"axes": 1}, r"such as \(0, 1\)"),
        ({"color": CLASSES, "palette": RGB[:2]}, "2 colours, for 3 classes"),
        ({"color": CLASSES, "palette": {"x": "red"}}, "the class 'y'"),
        ({"color": CLASSES, "c": RGB}, "use palette"),
        ({"color": Y[:, 0], "palette": RGB}, "use cmap"),
        ({"outline": "ellipse"}, "around classes"),
        ({"color": CLASSES, "outline": "box"}, "one of"),
        ({"style": CLASSES[1:]}, "each of the 30 rows"),
        ({"style": CLASSES, "marker": "x"}, "Leave out marker"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        plot.scatter(Y, **options)

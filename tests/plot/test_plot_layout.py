"""Names on clusters, and a figure that is fit for a paper."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from support import cloud

import lowdim
from lowdim import plot

CODES = np.arange(300) % 3
CENTRES = np.array([[0, 0], [20, 0], [0, 20]])
Y = CENTRES[CODES] + cloud(300, 2)
CLASSES = np.array(list("xyz"))[CODES]


def names_on(ax):
    return {text.get_text(): text for text in ax.texts if text.get_text()}


def overlap(texts):
    boxes = [Text.get_window_extent(text) for text in texts]
    return any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def inches_of(ax):
    ax.figure.canvas.draw()
    return ax.get_window_extent().size / ax.figure.dpi


def test_each_name_is_written_on_its_cluster():
    found = lowdim.describe(Y, CLASSES, feature_names=["east", "north"])
    own = {"x": "first", "y": "$5 to $10", "z": "third"}
    for names, texts in (
        (True, "xyz"),
        (own, own.values()),
        (found, found.names.values()),
    ):
        written = names_on(plot.scatter(Y, CLASSES, names=names))
        for text, centre in zip(texts, CENTRES, strict=True):
            assert np.linalg.norm(written[text].get_position() - centre) < 2
            assert not written[text].get_parse_math()


def test_a_name_goes_on_the_larger_part_of_a_split_class_and_none_on_noise():
    labels = np.where(CODES == 2, -1, 0)
    labels[1::6] = -1
    (name,) = plot.scatter(Y, labels, names=True).texts
    assert name.get_text() == "0"
    assert np.linalg.norm(name.get_position()) < 2


def test_names_make_classes_of_any_whole_numbers_and_do_not_overprint():
    ax = plot.scatter(cloud(300, 2), np.arange(300) % 20 * 100, names=True)
    ax.figure.canvas.draw()
    assert len(names_on(ax)) == 20
    assert not overlap(names_on(ax).values())


@pytest.mark.parametrize("p", [1, 3])
def test_names_go_on_strips_on_solids_and_on_markers(p):
    ax = plot.scatter(cloud(300, p), style=CLASSES, names={"y": "only"})
    ax.figure.canvas.draw()
    assert list(names_on(ax)) == ["only"]


@pytest.mark.parametrize(
    ("color", "names", "message"),
    [
        (None, True, "go on classes"),
        (Y[:, 0], True, "go on classes"),
        (CLASSES, list("abc"), "use labels"),
        (CLASSES, {0: "a"}, "same labels"),
    ],
)
def test_bad_names(color, names, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot.scatter(Y, color, names=names)


@pytest.mark.parametrize("count", [3, 26])
def test_long_names_do_not_squeeze_the_map(count):
    long = "CD4-positive, CD25-positive, alpha-beta regulatory T cell of kind {}"
    ax = plot.scatter(Y, [long.format(at % count) for at in range(300)])
    assert np.all(inches_of(ax) > 0.9 * inches_of(plot.scatter(Y, CLASSES)))
    legend, figure = ax.get_legend().get_window_extent(), ax.figure.bbox
    assert figure.contains(*legend.min) and figure.contains(*legend.max)


def test_the_callers_figure_keeps_its_size():
    figure, ax = plt.subplots(figsize=(4, 3))
    plot.scatter(Y, np.char.multiply(CLASSES, 30), ax=ax)
    assert tuple(figure.get_size_inches()) == (4, 3)


def test_only_axes_with_units_have_ticks():
    for method in (lowdim.tsne, lowdim.multiscale_sne, lowdim.nonmetric_mds):
        ax = plot.scatter(method(cloud(100, 3)))
        assert len(ax.get_xticks()) == len(ax.get_yticks()) == 0
    for fit in (Y, lowdim.pca(Y), lowdim.sammon(Y[:20])):
        assert len(plot.scatter(fit).get_xticks()) > 2


def test_new_rows_leave_the_shares_on_the_axes():
    fit = lowdim.pca(Y)
    ax = plot.scatter(fit.transform(Y[:5]), ax=plot.scatter(fit))
    assert "% of variance" in ax.get_xlabel()


def test_a_subfigure_takes_labels_names_and_keys():
    figure = plt.figure(figsize=(10, 5), layout="constrained")
    left, right = (part.subplots() for part in figure.subfigures(1, 2))
    plot.scatter(
        cloud(40, 2), Y[:40, 0], labels=[f"site {i}" for i in range(40)], ax=left
    )
    plot.scatter(Y, CLASSES, names=True, ax=right)
    assert len(names_on(left)) == 40 and len(names_on(right)) == 3
    assert not overlap(names_on(left).values())
    figure.canvas.draw()


def test_a_spectrum_takes_matplotlibs_options_and_says_what_it_shares_out():
    bars = plot.spectrum([2, 1, -1], color="black", width=0.5).patches
    assert bars[0].get_facecolor() == (0, 0, 0, 1) != bars[2].get_facecolor()
    assert bars[0].get_width() == 0.5
    assert "variance" not in plot.spectrum(lowdim.lda(Y, CLASSES)).get_ylabel()

"""A figure with its groups' names on it."""

import io
import itertools
import pickle

import numpy as np
import pytest
from matplotlib import pyplot as plt
from scipy.spatial.distance import cdist, pdist
from support import cloud

import lowdim
from lowdim._drawing.palette import ALIKE, differences, distinct_colors


def patchwork(count, n=6000):
    """A square that is cut into groups of uneven size, with a long name for each."""
    rng = np.random.default_rng(0)
    Y, centres = rng.random((n, 2)), rng.random((count, 2))
    names = {at: f"subject {at}, matter, concern" for at in range(count)}
    return Y, cdist(Y, centres).argmin(axis=1), names


def shown_names(ax):
    """Their boxes, which must lie within the axes and overlap no other."""
    ax.figure.draw_without_rendering()
    texts = [x for x in ax.texts if x.get_visible() and "subject" in x.get_text()]
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(
        ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes
    )
    return {int(x.get_text().replace(",", " ").split()[1]): x for x in texts}


@pytest.mark.parametrize("count", [5, 70])
def test_every_name_is_shown_and_none_overlaps(count):
    Y, groups, names = patchwork(count)
    ax = lowdim.plot.scatter(Y, groups, names=names)
    shown, sizes = shown_names(ax), np.bincount(groups)
    assert len(shown) == count and ax.get_legend() is None
    assert shown[sizes.argmax()].get_size() >= shown[sizes.argmin()].get_size()
    ax.figure.set_size_inches(5, 4)
    ax.set_xlim(0.2, 1.1)
    assert 0 < len(shown_names(ax)) <= count
    pickle.loads(pickle.dumps(ax.figure)).savefig(io.BytesIO(), format="pdf")


def test_names_that_find_no_room_are_counted():
    Y, groups, names = patchwork(70)
    ax = lowdim.plot.scatter(Y, groups, names=names, ax=plt.subplots(figsize=(4, 3))[1])
    shown = shown_names(ax)
    assert np.bincount(groups).argmax() in shown and len(shown) < 70
    assert f"No room to name {70 - len(shown)} " in ax.texts[-1].get_text()


def test_groups_that_touch_differ_in_colour():
    Y, groups, _ = patchwork(70, 3000)
    colors = np.empty((70, 4))
    colors[groups] = (
        lowdim.plot.scatter(Y, groups.astype(str)).collections[0].get_facecolor()
    )
    a, b = groups[np.argwhere(cdist(Y, Y) < 0.02).T]
    a, b = a[a != b], b[a != b]
    in_order = distinct_colors(70)
    across_borders = differences(colors, colors)[a, b]
    assert across_borders.min() > ALIKE and np.percentile(across_borders, 5) > 0.12
    assert np.percentile(differences(in_order, in_order)[a, b], 5) < 0.08
    assert pdist(colors).min() > 0


@pytest.mark.parametrize("n", [10_000, 200_000])
def test_many_dots_fill_their_region(n):
    ax = lowdim.plot.scatter(np.random.default_rng(0).random((n, 2)), "black")
    ax.figure.canvas.draw()
    screen = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, 0]
    (x0, y0), (x1, y1) = ax.transData.transform([(0, 0), (1, 1)]).astype(int)
    assert 1 - screen[y0:y1, x0:x1].mean() / 255 > 0.45


def test_a_skewed_amount_uses_the_whole_scale():
    amounts = np.exp(2 * cloud(2000, 1)[:, 0])
    dots = lowdim.plot.scatter(cloud(2000, 2), amounts).collections[0]
    assert dots.get_clim() == pytest.approx(np.percentile(amounts, [2, 98]), rel=0.05)
    assert dots.colorbar.extend == "both"
    even = lowdim.plot.scatter(cloud(2000, 2), np.log(amounts)).collections[0]
    assert even.get_clim() == (np.log(amounts).min(), np.log(amounts).max())

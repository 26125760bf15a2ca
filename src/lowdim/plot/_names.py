"""Each class's name: on its cluster, or beside the map at the end of a leader line.

Texts have a size in points and clusters one in the data's units, so the names are
placed anew each time that the figure is drawn. All lengths here are in pixels.
"""

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from lowdim._core.types import Bools, Floats, Ints
from lowdim._drawing.anchors import anchor_of
from lowdim._drawing.palette import darkened
from lowdim.plot._canvas import PLAIN, can_measure_text, enlarge, whole_figure, wrapped

# In points: the smallest and the largest name, where the classes are many.
SIZES = (7, 11.5)

# Where most names have more letters than this, as a table's do, none exceeds this size.
LONG_LETTERS, LONG_SIZE = 30, 8

# A longer line would reach over the next cluster: among few classes, and among many.
LINE_LETTERS = (24, 16)

# This many of the largest classes are named in place, even among the dots of others.
ALWAYS_IN_PLACE = 12

# Any other name is led outside if other classes lie under more than this share of it.
MOST_HIDDEN = 0.4

# A name steps aside if it would hide more of a class's dots: among few, and among many.
MOST_COVERED = (0.3, 0.75)

# The places that a name tries around its cluster, in its own widths and heights.
MOVES = np.array([(x, y) for x in np.arange(-4, 5) / 6 for y in np.arange(-5, 6) / 4])

# The names beside the map may take this share of the axes' width, on each side.
MOST_MARGIN = 0.22

# So many dots show where the classes lie.
SAMPLE = 5000


def write_names(
    ax: Any, points: Floats, codes: Ints, texts: dict[int, str], colors: Floats | None
) -> None:
    """Do this last. `texts` and `colors` are by the classes' codes."""
    counts = np.bincount(codes)
    order = sorted(texts, key=lambda code: -counts[code])
    names, are_many = [], len(texts) > ALWAYS_IN_PLACE
    are_long = np.median([len(text) for text in texts.values()]) > LONG_LETTERS
    for code in order:
        weight = np.sqrt(counts[code] / counts[order[0]])
        size = np.interp(weight if are_many else 0.75, (0.2, 1), SIZES)
        size = min(size, LONG_SIZE) if are_long else size
        color = None if colors is None else colors[code]
        text = _in_lines(texts[code], LINE_LETTERS[are_many and not are_long])
        anchor = anchor_of(points[codes == code])
        names.append(_Name(code, anchor, _text(ax, anchor, text, size, color)))
    if ax.name == "3d" or not can_measure_text():
        return
    some = np.random.default_rng(0).permutation(len(points))[:SAMPLE]
    layout = ax.add_artist(_Layout(names, points[some], codes[some]))
    layout.settle()


def _in_lines(text: str, letters: int) -> str:
    """A line ends after a comma if it can, so that a phrase stays whole."""
    lines = [""]
    for phrase in re.split(r"(?<=,) ", text):
        if len(joined := f"{lines[-1]} {phrase}".lstrip()) <= letters:
            lines[-1] = joined
        else:
            lines.append(wrapped(phrase, letters + 4, whole_words=True))
    return "\n".join(filter(None, lines))


class _Name(NamedTuple):
    code: int
    anchor: Floats
    text: Any


def _text(ax: Any, anchor: Floats, text: str, size: float, color: Floats | None) -> Any:
    ink: Any = to_rgb(rcParams["text.color"])
    paper = ax.get_facecolor()
    if color is not None:  # On dark paper, the dots' own colour stands out.
        ink = darkened(color) if np.mean(paper[:3]) > 0.5 else color[:3]
    return ax.text(
        *anchor,
        text,
        color=tuple(ink),
        size=size * rcParams["font.size"] / 10,
        weight="bold",
        linespacing=1,
        ha="center",
        va="center",
        zorder=6,
        in_layout=False,
        path_effects=[withStroke(linewidth=size / 3, foreground=paper)],
        **PLAIN,
    )


class _Layout(Artist):
    """Places the names, which are drawn after it, and draws their leader lines."""

    zorder = 5
    axes: Any

    def __init__(self, names: list[_Name], points: Floats, codes: Ints) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._names, self._points, self._codes = names, points, codes
        self._leaders: list[Line2D] = []

    def settle(self) -> None:
        """Make room beside the map if names need it, and drop those that find none."""
        ax, figure = self.axes, whole_figure(self.axes)
        figure.draw_without_rendering()
        if self._n_crowded:
            self._widen()
            figure.draw_without_rendering()
        if lost := [name for name in self._names if not name.text.get_visible()]:
            self._names = [name for name in self._names if name.text.get_visible()]
            for name in lost:
                name.text.remove()
            note = f"No room to name {len(lost):,} of the smaller groups"
            look = {"size": "x-small", "color": "0.45", "ha": "right", "va": "top"}
            ax.annotate(note, (1, 0), (0, -3), "axes fraction", "offset points", **look)

    def draw(self, renderer: Any) -> None:
        self._place(renderer)
        for line in self._leaders:
            line.draw(renderer)

    def _widen(self) -> None:
        ax = self.axes
        margin = min(self._widest, MOST_MARGIN * ax.bbox.width)
        enlarge(ax, 2 * margin / ax.figure.dpi)
        whole_figure(ax).draw_without_rendering()
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        width, height = ax.get_position(original=True).size * ax.figure.bbox.size
        room = np.array([width - 2 * margin, height])
        half = 0.52 * np.max((high - low) / room) * np.array([width, height])
        limits = np.array([(low + high) / 2 - half, (low + high) / 2 + half])
        if ax.get_autoscale_on() and ax.get_aspect() != "auto":
            ax.set(xlim=limits[:, 0], ylim=limits[:, 1])

    def _place(self, renderer: Any) -> None:
        ax, names = self.axes, self._names
        frame, gap = ax.bbox.get_points(), renderer.points_to_pixels(2.5)
        anchors = ax.transData.transform(np.reshape([x.anchor for x in names], (-1, 2)))
        for name in names:
            name.text.set(visible=True, transform=ax.transData, ma="center")
        boxes = (name.text.get_window_extent(renderer) for name in names)
        sizes = np.reshape([box.size for box in boxes], (-1, 2)) + gap * np.array(
            [3, 1.5]
        )
        dots = _Dots(ax.transData.transform(self._points), self._codes, frame, 2 * gap)

        in_view = np.all((anchors >= frame[0]) & (anchors <= frame[1]), axis=1)
        covered = MOST_COVERED[len(names) > ALWAYS_IN_PLACE]
        centres = np.full(anchors.shape, np.nan)
        for at in np.flatnonzero(in_view).tolist():
            tries = anchors[at] + MOVES * sizes[at]
            hidden = dots.share_of_others(names[at].code, tries, sizes[at])
            costs = np.linalg.norm(MOVES, axis=1) + 2 * hidden
            costs += 4 * (dots.classes_hidden(tries, sizes[at]) - covered).clip(0)
            costs[~_are_free(tries, sizes[at], centres, sizes, frame)] = np.inf
            best = costs.argmin()
            is_clear = at < ALWAYS_IN_PLACE or hidden[best] <= MOST_HIDDEN
            if costs[best] < np.inf and is_clear:
                centres[at] = tries[best]
        crowded = np.flatnonzero(in_view & np.isnan(centres[:, 0]))
        self._n_crowded, self._widest = len(crowded), sizes[crowded, 0].max(initial=0)
        _lead_outside(crowded, anchors, sizes, centres, dots, frame)

        self._leaders = []
        for at, (name, shift) in enumerate(zip(names, centres - anchors, strict=True)):
            name.text.set_visible(not np.isnan(shift[0]))
            if name.text.get_visible():
                name.text.set_transform(ax.transData + Affine2D().translate(*shift))
                if at in crowded:
                    self._lead(name.text, anchors[at], centres[at], sizes[at])

    def _lead(self, text: Any, anchor: Floats, centre: Floats, size: Floats) -> None:
        side = np.sign(anchor[0] - centre[0])
        text.set(ma="right" if side > 0 else "left")
        ends = np.array([anchor, (centre[0] + side * size[0] / 2, centre[1])])
        line = Line2D(*ends.T, color=text.get_color(), linewidth=0.5, alpha=0.75)
        line.set(marker="o", markevery=[0], markersize=2.5, markeredgewidth=0)
        line.set_figure(self.axes.figure)
        self._leaders.append(line)


class _Dots:
    """The classes of the dots on a coarse raster of the axes, with −1 for none."""

    def __init__(self, pixels: Floats, codes: Ints, frame: Floats, cell: float) -> None:
        is_in = np.all((pixels >= frame[0]) & (pixels < frame[1]), axis=1)
        self.pixels, self._origin, self._cell = pixels[is_in], frame[0], cell
        self._owner = np.full(self._cells(frame[1]) + 1, -1)
        cells = tuple(self._cells(self.pixels).T)
        self._owner[cells] = codes[is_in]
        self._shares = np.zeros(self._owner.shape)
        np.add.at(self._shares, cells, 1 / np.bincount(codes)[codes[is_in]])

    def share_of_others(self, code: int, centres: Floats, size: Floats) -> Floats:
        """How much of a box at each centre would hide other classes."""
        is_other = (self._owner >= 0) & (self._owner != code)
        area = self._under(np.ones(is_other.shape), centres, size)
        return self._under(is_other, centres, size) / np.maximum(area, 1)

    def classes_hidden(self, centres: Floats, size: Floats) -> Floats:
        """The shares of each class's dots under a box at each centre, added up."""
        return self._under(self._shares, centres, size)

    def _under(self, raster: Any, centres: Floats, size: Floats) -> Any:
        """The raster's sum under each box, from a summed-area table."""
        sums = np.pad(raster.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        x0, y0 = self._cells(centres - size / 2).clip(0, raster.shape).T
        x1, y1 = (self._cells(centres + size / 2) + 1).clip(0, raster.shape).T
        return sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]

    def _cells(self, pixels: Floats) -> Any:
        return ((pixels - self._origin) // self._cell).astype(np.intp)


def _are_free(
    tries: Floats, size: Floats, centres: Floats, sizes: Floats, frame: Floats
) -> Bools:
    """Whether a box at each of `tries` is within the frame, and overlaps no other."""
    overlaps = np.abs(tries[:, None] - centres) < (size + sizes) / 2 - 0.01
    is_in = (tries - size / 2 >= frame[0] - 0.01) & (
        tries + size / 2 <= frame[1] + 0.01
    )
    return is_in.all(axis=1) & ~np.any(np.all(overlaps, axis=2), axis=1)


def _lead_outside(
    crowded: Ints,
    anchors: Floats,
    sizes: Floats,
    centres: Floats,
    dots: _Dots,
    frame: Floats,
) -> None:
    """Give the crowded names `centres` in a column on each side, while there is room.

    The assignment of least total length has no two leader lines that cross.
    """
    if not len(crowded) or not len(dots.pixels):
        return
    width, height = sizes[crowded].max(axis=0)
    heights = np.arange(frame[0, 1] + height / 2, frame[1, 1] - height / 2, height)
    left, right = dots.pixels[:, 0].min(), dots.pixels[:, 0].max()
    left, right = max(left, frame[0, 0] + width), min(right, frame[1, 0] - width)
    if left >= right:
        return
    slots = np.array([(x, y) for x in (left, right) for y in heights]).reshape(-1, 2)
    outwards = np.repeat([(-0.5, 0), (0.5, 0)], len(heights), axis=0)
    largest = np.array([width, height])
    is_free = _are_free(slots + outwards * width, largest, centres, sizes, frame)
    slots, outwards = slots[is_free], outwards[is_free]
    led = crowded[: len(slots)]
    rows, chosen = linear_sum_assignment(cdist(anchors[led], slots))
    centres[led[rows]] = slots[chosen] + outwards[chosen] * sizes[led[rows]]

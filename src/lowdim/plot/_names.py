"""Each class's name, written on its cluster."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_rgb
from matplotlib.patheffects import withStroke
from matplotlib.transforms import offset_copy
from scipy.spatial.distance import cdist

from lowdim._assess.describe import Description
from lowdim._assess.groups import Classes
from lowdim._core.types import Floats
from lowdim.plot._canvas import PLAIN, can_measure_text, whole_figure, wrapped
from lowdim.plot._colorings import Categories, Coloring

# Enough rows to find where a class is densest.
SAMPLE = 300

# A longer line would reach over the next cluster.
LINE_LETTERS = 24

# A name has its class's colour, mixed with this share of the colour of text.
SHADE = 0.45

# A name that would cover another tries these moves, in points, the nearest first.
MOVES = sorted(
    ((x, y) for x in range(-96, 97, 12) for y in range(-72, 73, 6)),
    key=lambda move: move[0] ** 2 / 2 + move[1] ** 2,
)

# After a move of more points than this, a line ties the name to its cluster.
LOOSE = 15


def read_names(names: Any, classes: Classes | None) -> dict[int, str]:
    """The text for each class that gets one, by its code."""
    if names is None or names is False:
        return {}
    if classes is None:
        raise ValueError("names go on classes. Give some as color or style.")
    if names is True:
        return dict(enumerate(classes.names[: len(classes.levels)]))
    names = names.names if isinstance(names, Description) else names
    if not isinstance(names, Mapping):
        raise TypeError(
            "names must be True, a dict of class to text, or what describe returns, "
            f"not {type(names).__name__}. For a text beside each row, use labels."
        )
    texts = {
        code: str(names[level])
        for code, level in enumerate(classes.levels)
        if level in names
    }
    if names and classes.levels and not texts:
        raise ValueError(
            f"names has texts for classes such as {next(iter(names))!r}, but those "
            f"drawn are such as {classes.levels[0]!r}. Give both the same labels."
        )
    return texts


def write_names(
    ax: Any, points: Floats, coloring: Coloring, classes: Classes, texts: dict[int, str]
) -> None:
    """Do this last. Where names would overlap, that of the smaller class moves."""
    look = {
        "ha": "center",
        "va": "center",
        "size": "medium" if max(map(len, texts.values())) < 4 else "small",
        "weight": "bold",
        "zorder": 6,
        "in_layout": False,
        "path_effects": [withStroke(linewidth=2.5, foreground=ax.get_facecolor())],
        **PLAIN,
    }
    sizes, written = np.bincount(classes.codes), []
    for code in sorted(texts, key=lambda code: -sizes[code]):
        place = _densest(points[classes.codes == code])
        text = wrapped(texts[code], LINE_LETTERS)
        color = ink = np.array(to_rgb(rcParams["text.color"]))
        if isinstance(coloring, Categories):
            color = SHADE * ink + (1 - SHADE) * coloring.colors[code, :3]
        written.append(ax.text(*place, text, color=tuple(color), **look))
    if ax.name != "3d" and can_measure_text():
        whole_figure(ax).draw_without_rendering()
        _move_apart(ax, written)


def _densest(points: Floats) -> Floats:
    """The middle of the tightest third. The mean may lie between two clusters."""
    some = points[:: -(-len(points) // SAMPLE)]
    distances = cdist(some, some)
    nearest = np.argsort(distances, axis=1)[:, : len(some) // 3 + 1]
    best = np.take_along_axis(distances, nearest[:, -1:], axis=1).argmin()
    return some[nearest[best]].mean(axis=0)


def _move_apart(ax: Any, names: list[Any]) -> None:
    shifts = np.array(MOVES) * ax.figure.dpi / 72
    frame, settled = ax.get_window_extent().get_points(), np.empty((0, 2, 2))
    for name in names:
        boxes = name.get_window_extent().padded(1).get_points() + shifts[:, None]
        low, high = boxes[:, None, 0], boxes[:, None, 1]
        covers = ((low < settled[:, 1]) & (high > settled[:, 0])).all(axis=2)
        is_outside = ((low < frame[0]) | (high > frame[1])).any(axis=(1, 2))
        best = np.argmin(2 * covers.sum(axis=1) + is_outside)
        x, y = MOVES[best]
        name.set_transform(offset_copy(ax.transData, whole_figure(ax), x, y, "points"))
        settled = np.vstack([settled, boxes[[best]]])
        if np.hypot(x, y) > LOOSE:
            line = {"arrowstyle": "-", "color": "0.3", "linewidth": 0.6, "shrinkA": 6}
            at = {"xytext": (x, y), "textcoords": "offset points"}
            place = name.get_position()
            ax.annotate("", place, arrowprops=line, zorder=5, in_layout=False, **at)

"""Texts beside points, moved apart where they would be written over each other."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from lowdim._core.extras import import_extra
from lowdim._core.types import Floats
from lowdim._core.warnings import LowdimWarning, warn
from lowdim.plot._canvas import PLAIN, can_measure_text, whole_figure

# More labels than this are not moved apart, since no arrangement would be readable.
MOST_MOVED = 300

# Labels keep clear of this many dots. Among more, there is no clear place.
MOST_AVOIDED = 600

# Where textalloc looks for room, in shares of the axes' size, and at how many places.
SEARCH = {
    "margin": 0.005,
    "min_distance": 0.008,
    "max_distance": 0.25,
    "nbr_candidates": 600,
}


class Label(NamedTuple):
    """`look` has the text's properties, and `ha` and `va` align it at first."""

    point: Floats
    text: str
    look: dict[str, Any]
    ha: str = "left"
    va: str = "bottom"


def write_labels(
    ax: Any,
    labels: list[Label],
    dots: Floats,
    arrows: Sequence[Floats] = (),
    *,
    fontsize: float | str = "small",
) -> None:
    """Do this last, since it depends on the axes' limits and size.

    Earlier labels get the nearer places. Those that move keep clear of the `dots`, and
    of the `arrows`, each of which is its two ends.
    """
    size = FontProperties(size=fontsize).get_size_in_points()
    shared = {"zorder": 5, "in_layout": False, **PLAIN}
    texts = [
        ax.text(*point, text, ha=ha, va=va, size=size, **shared, **look)
        for point, text, look, ha, va in labels
    ]
    if ax.name == "3d" or not 0 < len(texts) <= MOST_MOVED or not can_measure_text():
        return
    boxes = _make_room(ax, texts)
    if not any(box.count_overlaps(boxes[:at]) for at, box in enumerate(boxes)):
        return
    try:
        textalloc = import_extra("textalloc")
    except ModuleNotFoundError as error:
        warn(f"Some labels overlap, and were not moved. {error}", LowdimWarning)
        return
    points = np.array([label.point for label in labels])
    obstacles = np.vstack([points, dots[:MOST_AVOIDED]])
    *_, moved, _ = textalloc.allocate(
        _OfWholeFigure(ax),
        *points.T,
        [label.text for label in labels],
        x_scatter=obstacles[:, 0],
        y_scatter=obstacles[:, 1],
        x_lines=[ends[:, 0] for ends in arrows] or None,
        y_lines=[ends[:, 1] for ends in arrows] or None,
        textsize=size,
        fontweight=[label.look.get("weight", "normal") for label in labels],
        linecolor="0.6",
        linewidth=0.5,
        plot_kwargs={"scalex": False, "scaley": False},
        **SEARCH,
        **shared,
    )
    for old, new, label in zip(texts, moved, labels, strict=True):
        if new is not None:  # Where there is no room, it stays as it was.
            old.remove()
            new.set(**label.look)


class _OfWholeFigure:
    """Axes for textalloc, which asks things of their figure that a SubFigure lacks."""

    def __init__(self, ax: Any) -> None:
        self._ax = ax

    def get_figure(self) -> Any:
        return whole_figure(self._ax)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ax, name)


def _make_room(ax: Any, texts: list[Any]) -> list[Bbox]:
    """Widen the axes' limits to hold the texts, and give their boxes on the screen."""
    whole_figure(ax).draw_without_rendering()
    together = Bbox.union([text.get_window_extent() for text in texts])
    ax.update_datalim(ax.transData.inverted().transform(together.get_points()))
    ax.autoscale_view()
    ax.apply_aspect()
    return [text.get_window_extent() for text in texts]

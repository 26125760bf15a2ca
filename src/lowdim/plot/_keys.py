"""The legend and the colour bar beside a map."""

from typing import Any

from matplotlib.lines import Line2D

from lowdim.plot._canvas import plain_legend
from lowdim.plot._colors import Categories, Classes, Coloring, Numbers
from lowdim.plot._points import MARKERS

# Beyond this, as with a colour of its own for each row, a legend would fill the figure.
MOST_ENTRIES = 60


def add_key(
    ax: Any,
    dots: Any,
    coloring: Coloring,
    shapes: Classes | None = None,
    marker: Any = "o",
) -> None:
    """Explain the colours of `dots`, and the markers that the `shapes` have."""
    if isinstance(coloring, Numbers):
        coloring.add_bar(ax, dots)
    groups = []
    if isinstance(coloring, Categories) and len(coloring.colors) <= MOST_ENTRIES:
        classes, markers = coloring.classes, [marker] * len(coloring.colors)
        if shapes is not None and _are_same(shapes, classes):
            shapes, markers = None, list(MARKERS)
        pairs = zip(coloring.colors, markers, strict=False)
        groups.append((classes, [_mark(dots, tuple(c), m) for c, m in pairs]))
    if shapes is not None:
        marks = [_mark(dots, "0.3", m) for m in MARKERS[: len(shapes.names)]]
        groups.append((shapes, marks))
    if not groups:
        return

    handles, labels = groups[0][1], list(groups[0][0].names)
    for classes, marks in groups[1:]:
        heading = ["", classes.title] if classes.title else [""]
        handles += [Line2D([], [], ls="")] * len(heading) + marks
        labels += heading + classes.names
    corner = (1.12 if ax.name == "3d" else 1, 1)
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": corner}
    placement = {"loc": "best"} if isinstance(coloring, Numbers) else beside
    plain_legend(ax, handles, labels, groups[0][0].title, **placement)


def _are_same(a: Classes, b: Classes) -> bool:
    return a.names == b.names and bool((a.codes == b.codes).all())


def _mark(dots: Any, color: Any, marker: Any) -> Line2D:
    """A dot of this colour, hollow or edged if the `dots` are."""
    faces, edges = dots.get_facecolor(), dots.get_edgecolor()
    mark = Line2D([], [], ls="", marker=marker, color=color)
    if not len(faces):
        mark.set_markerfacecolor("none")
    elif len(edges) == 1 and edges[0].tolist() != faces[0].tolist():
        mark.set_markeredgecolor(tuple(edges[0]))
    return mark

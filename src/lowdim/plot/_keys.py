"""The legend and the colour bar, which explain all the dots on one axes."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lowdim.plot._canvas import make_room_for_legend, plain_legend, whole_figure
from lowdim.plot._colorings import Categories, Coloring, Numbers
from lowdim.plot._markers import Shapes

# Beyond this, a legend would fill the figure. It then lists the first classes.
MOST_ENTRIES = 60


class Layer(NamedTuple):
    """How one call drew its dots."""

    coloring: Coloring
    shapes: Shapes | None
    marker: Any


# Keyed weakly by artist, so that clearing the axes drops the entry.
_LAYERS: WeakKeyDictionary[Any, Layer] = WeakKeyDictionary()


def remember(
    dots: Any, coloring: Coloring, shapes: Shapes | None = None, marker: Any = "o"
) -> None:
    if type(coloring) is Coloring and len(faces := dots.get_facecolor()) == 1:
        coloring = Coloring(tuple(faces[0]))
    _LAYERS[dots] = Layer(coloring, shapes, marker)


def layers_on(ax: Any) -> dict[Any, Layer]:
    """By their dots, oldest first. `ax` may be None."""
    drawn = getattr(ax, "collections", ())
    return {dots: _LAYERS[dots] for dots in drawn if dots in _LAYERS}


def colorings_on(ax: Any) -> list[Coloring]:
    return [layer.coloring for layer in layers_on(ax).values()]


def colorings_beside(ax: Any) -> list[Coloring]:
    """The classes on the other axes of the figure."""
    others = whole_figure(ax).axes if isinstance(ax, Axes) else []
    drawn = (
        each for other in others if other is not ax for each in colorings_on(other)
    )
    return [each for each in drawn if isinstance(each, Categories)]


def add_key(ax: Any, *, classes: bool = True) -> None:
    """Explain the colours and the markers. A later call adds to the same key.

    Without `classes`, the colours of classes are left out.
    """
    layers = layers_on(ax)
    dots, (coloring, shapes, _) = list(layers.items())[-1]
    if type(coloring) is Coloring and shapes is None:
        return
    bars = [each for each in layers if each.colorbar is not None]
    if isinstance(coloring, Numbers):
        if not (shared := [each for each in bars if each.norm is coloring.norm]):
            coloring.add_bar(ax, dots)
        elif coloring.title:
            label = shared[0].colorbar.ax.yaxis.label
            titles = dict.fromkeys([*label.get_text().split(", "), coloring.title])
            label.set_text(", ".join(filter(None, titles)))

    of_colors, of_markers = _sections(layers)
    sections = [x for x in (of_colors, of_markers)[not classes :] if x.marks]
    if not sections:
        return
    handles, labels = sections[0].entries()
    for section in sections[1:]:
        heading = ["", section.title] if section.title else [""]
        marks, names = section.entries()
        handles += [Line2D([], [], ls="")] * len(heading) + marks
        labels += heading + names
    if any(isinstance(layer.coloring, Numbers) for layer in layers.values()):
        plain_legend(ax, handles, labels, sections[0].title, loc="best")
    else:
        corner = (1.12 if ax.name == "3d" else 1, 1)
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": corner}
        plain_legend(ax, handles, labels, sections[0].title, **beside)
        make_room_for_legend(ax)


class _Section:
    """The entries of a legend under one title. Each name and look is there once."""

    def __init__(self) -> None:
        self.title: str | None = None
        self.marks: dict[tuple[bool, str, Any], tuple[Any, Any, Any]] = {}

    def add(self, dots: Any, classes: Any, colors: Any, markers: Any, by: Any) -> None:
        """`by` is the colours or the markers: whichever stands for the classes."""
        self.title = self.title or classes.title
        for at, name in enumerate(classes.names):
            is_rest = at == len(classes.levels)
            self.marks.setdefault(
                (is_rest, name, by[at]), (dots, colors[at], markers[at])
            )

    def entries(self) -> tuple[list[Any], list[str]]:
        named, rest = ([key for key in self.marks if key[0] == r] for r in (0, 1))
        keys = named[:MOST_ENTRIES] + rest
        handles = [_mark(*self.marks[key]) for key in keys]
        labels = [name for _, name, _ in keys]
        if len(named) > MOST_ENTRIES:
            handles.insert(MOST_ENTRIES, Line2D([], [], ls=""))
            labels.insert(MOST_ENTRIES, f"and {len(named) - MOST_ENTRIES:,} more")
        return handles, labels


def _sections(layers: dict[Any, Layer]) -> tuple[_Section, _Section]:
    of_colors, of_markers = _Section(), _Section()
    for dots, (coloring, shapes, marker) in layers.items():
        if isinstance(coloring, Categories) and not _are_bare_colors(coloring):
            classes, colors = coloring.classes, list(map(tuple, coloring.colors))
            markers = [marker] * len(colors)
            if shapes is not None and _are_same(shapes, coloring):
                markers, shapes = shapes.markers, None
            of_colors.add(dots, classes, colors, markers, by=colors)
        if shapes is not None:
            greys = ["0.3"] * len(shapes.markers)
            of_markers.add(dots, shapes.classes, greys, shapes.markers, shapes.markers)
    return of_colors, of_markers


def _are_bare_colors(coloring: Categories) -> bool:
    """Whether the rows were given colours, and too many for a list of them to help."""
    names = coloring.classes.names
    return len(names) > MOST_ENTRIES and all(name[:1] == "#" for name in names[:-1])


def _are_same(shapes: Shapes, coloring: Categories) -> bool:
    a, b = shapes.classes, coloring.classes
    return a.names == b.names and np.array_equal(a.codes, b.codes)


def _mark(dots: Any, color: Any, marker: Any) -> Line2D:
    """A dot of this colour, hollow or edged if the `dots` are."""
    faces, edges = dots.get_facecolor(), dots.get_edgecolor()
    mark = Line2D([], [], ls="", marker=marker, color=color)
    if not len(faces):
        mark.set_markerfacecolor("none")
    elif len(edges) == 1 and edges[0].tolist() != faces[0].tolist():
        mark.set_markeredgecolor(tuple(edges[0]))
    return mark

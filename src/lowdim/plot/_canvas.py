"""Axes, panels and text."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

# A caller's labels are data: "$5 to $10" is no formula, and "a_b" no subscript.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

# A legend's column has this many lines, and a line this many letters.
LEGEND_ROWS = 20
LEGEND_LETTERS = 32

# A legend may take this many inches from the map. For more, our own figure grows.
LEGEND_INCHES = 1.0

# The figures that were made here, and the inches by which each has grown.
_GROWTH: WeakKeyDictionary[Any, float] = WeakKeyDictionary()


def single_axes(ax: Any, *, solid: bool = False) -> Any:
    """The caller's axes, or new ones, in three dimensions if `solid`."""
    if ax is None:
        ax = _figure().add_subplot(projection="3d" if solid else None)
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
    return ax


def flat_axes(ax: Any) -> Any:
    ax = single_axes(ax)
    if ax.name == "3d":
        raise ValueError("This picture is flat. Pass 2-D axes.")
    return ax


def panels(ax: Any, count: int, inches: float) -> tuple[list[Any], Any]:
    """`count` axes to draw on, and what the public function returns.

    `ax` is None for a new figure, one Axes to divide up, or an Axes for each panel.
    """
    rows = max(1, round(math.sqrt(count) * 0.85))
    columns = math.ceil(count / rows)
    if ax is None:
        figure = _figure(figsize=(inches * columns + 0.6, inches * rows + 0.3))
        made = [figure.add_subplot(rows, columns, at + 1) for at in range(count)]
        return made, np.array(made)
    if isinstance(ax, Axes):
        if count == 1:
            return [ax], ax
        ax.set_axis_off()
        cells = (divmod(at, columns) for at in range(count))
        size = (0.76 / columns, 0.8 / rows)
        return [
            ax.inset_axes(((column + 0.04) / columns, 1 - (row + 1) / rows, *size))
            for row, column in cells
        ], ax
    given = list(np.ravel(ax))
    if len(given) < count or not all(isinstance(each, Axes) for each in given):
        raise ValueError(
            f"This picture has {count} panels. Pass one Axes to divide up, or at "
            f"least {count}."
        )
    return given[:count], ax


def whole_figure(ax: Any) -> Any:
    """The figure itself, where `ax.figure` may be a SubFigure of it."""
    return ax.figure.canvas.figure


def can_measure_text() -> bool:
    return not rcParams["text.usetex"] or shutil.which("latex") is not None


def equal_scales(ax: Any) -> None:
    """Make a unit as long on every axis, once all is drawn.

    A thin map is padded to fill its axes. Matplotlib's own way of doing that would
    overrule the limits that a caller sets afterwards.
    """
    if ax.name != "3d":
        room = ax.get_position(original=True).size * ax.figure.bbox.size
        half = room * np.max(ax.dataLim.size / room) / 2
        centre = ax.dataLim.get_points().mean(axis=0)
        ax.update_datalim([centre - half, centre + half])
        ax.autoscale_view()
    ax.set_aspect("equal")


def plain_legend(
    ax: Any,
    handles: Sequence[Any],
    labels: Sequence[str],
    title: str | None = None,
    **placement: Any,
) -> None:
    labels = [wrapped(label, LEGEND_LETTERS) for label in labels]
    lines = sum(label.count("\n") + 1 for label in labels)
    # The labels go in afterwards, or Matplotlib would drop any that begins with "_".
    legend = ax.legend(
        handles,
        ["label"] * len(handles),
        title=title and wrapped(title, LEGEND_LETTERS),
        frameon=False,
        ncols=math.ceil(lines / LEGEND_ROWS),
        fontsize="small" if lines > LEGEND_ROWS / 2 else None,
        alignment="left",
        columnspacing=1,
        handletextpad=0.4,
        **placement,
    )
    legend.get_title().set(**PLAIN)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)


def make_room_for_legend(ax: Any) -> None:
    """Widen a figure that was made here, so that its legend leaves the map its size."""
    figure = whole_figure(ax)
    if figure not in _GROWTH or not can_measure_text():
        return
    inches = ax.get_legend().get_window_extent().width / figure.dpi
    if (growth := inches - LEGEND_INCHES - _GROWTH[figure]) > 0:
        width, margins = figure.get_figwidth(), figure.subplotpars
        figure.set_figwidth(width + growth)
        shrink = width / (width + growth)
        figure.subplots_adjust(left=margins.left * shrink, right=margins.right * shrink)
        _GROWTH[figure] += growth


def enlarge(ax: Any, wider: float, higher: float = 0) -> None:
    """By so many inches, if the figure was made here."""
    if (figure := whole_figure(ax)) in _GROWTH:
        figure.set_size_inches(np.add(figure.get_size_inches(), (wider, higher)))


def wrapped(text: str, letters: int, *, whole_words: bool = False) -> str:
    """With `whole_words`, only a word of over twice so many letters is broken."""
    if whole_words:
        letters = min(max([letters, *map(len, text.split())]), 2 * letters)
    return "\n".join(
        textwrap.fill(line, letters) if len(line) > letters else line
        for line in text.split("\n")
    )


def check_names(name: str, names: Any, count: int, what: str) -> list[str]:
    if isinstance(names, str) or not np.iterable(names):
        raise TypeError(f"{name} must be a list of texts, not {names!r}.")
    if getattr(names, "shape", ())[1:] == (1,):
        names = np.asarray(names)[:, 0]
    texts = [str(each) for each in names]
    if len(texts) != count:
        raise ValueError(
            f"{name} has {len(texts)} entries, but needs one for each of the "
            f"{count} {what}."
        )
    return texts


def feature_names(given: Any, columns: Sequence[str] | None, d: int) -> list[str]:
    """The caller's names, or else a frame's, or else scikit-learn's x0, x1, …"""
    if given is not None:
        return check_names("feature_names", given, d, "features")
    return list(columns or (f"x{at}" for at in range(d)))


def _figure(**options: Any) -> Any:
    from matplotlib import pyplot  # Code that brings its own axes needs no backend.

    # Under a constrained layout, tight_layout would fail once there is a colour bar.
    figure = pyplot.figure(layout="tight", **options)
    _GROWTH[figure] = 0
    return figure

"""Axes, panels and text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

# A caller's labels are data: "$5 to $10" is no formula, and "a_b" no subscript.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

LEGEND_ROWS = 20


def single_axes(ax: Any, *, solid: bool = False) -> Any:
    """The caller's axes, or new ones, in three dimensions if `solid`."""
    if ax is None:
        return _figure().add_subplot(projection="3d" if solid else None)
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
    # The labels go in afterwards, or Matplotlib would drop any that begins with "_".
    legend = ax.legend(
        handles,
        ["label"] * len(handles),
        title=title,
        frameon=False,
        ncols=math.ceil(len(handles) / LEGEND_ROWS),
        **placement,
    )
    legend.get_title().set(**PLAIN)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)


def check_names(name: str, names: Any, count: int, what: str) -> list[str]:
    if isinstance(names, str) or not np.iterable(names):
        raise TypeError(f"{name} must be a list of texts, not {names!r}.")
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
    return pyplot.figure(layout="tight", **options)

"""A map's points, as they are put on axes."""

from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection

from lowdim._core.inputs import read_table
from lowdim._core.types import Data, Floats, Ints
from lowdim.plot._canvas import PLAIN, single_axes
from lowdim.plot._colors import Coloring

# Matplotlib takes about a second for this many coloured dots.
MOST_DOTS = 50_000
CELLS = 100_000


def read_points(Y: Data) -> Floats:
    if getattr(Y, "ndim", None) == 1:
        Y = np.asarray(Y)[:, None]
    return read_table(Y, name="Y", min_rows=1).whole()


def lay_out(Y: Data, points: Floats, ax: Any) -> tuple[Any, Floats]:
    """Labelled axes, and the points with one column for each of their dimensions.

    The points of a 1-D map are spread upwards at random, so as not to hide each other.
    """
    n, p = points.shape
    ax = single_axes(ax, solid=p == 3)
    width = 3 if ax.name == "3d" else 2
    if width == 3 and p < 3:
        raise ValueError(f"Y has {p} of the 3 columns that 3-D axes need.")
    shares = getattr(Y, "explained_variance_ratio", None)
    for at, name in enumerate("xyz"[: min(p, width)]):
        share = "" if shares is None else f" ({shares[at]:.1%})"
        getattr(ax, f"set_{name}label")(f"axis {at + 1}{share}", **PLAIN)
    if p > 1:
        return ax, points[:, :width]
    ax.set_yticks([])
    return ax, np.column_stack([points, np.random.default_rng(0).uniform(-1, 1, n)])


def draw_dots(
    ax: Any, points: Floats, coloring: Coloring, style: dict[str, Any]
) -> Any:
    rows = _visible(points)
    defaults = {
        "s": float(np.clip(12_000 / len(rows), 1.5, 30)),
        "linewidth": 0,
        "rasterized": len(rows) > 10_000,
        "zorder": 2,
    }
    if ax.name == "3d":
        defaults["depthshade"] = False  # It would change what the colours mean.
    style = normalize_kwargs(style, PathCollection)
    colors = coloring.style(rows)
    if "norm" in style:
        colors = {key: colors[key] for key in colors.keys() - {"vmin", "vmax"}}
    if "marker" in style:
        del defaults["linewidth"]  # A marker such as "x" is all line.
    for key in style.keys() & {"s", "c", "alpha"}:
        if np.ndim(style[key]) and len(style[key]) == len(points):
            style[key] = np.asarray(style[key])[rows]
    return ax.scatter(*points[rows].T, **defaults | colors | style)


def _visible(points: Floats) -> Ints:
    """The rows to draw. Of very many, those that the others would not hide.

    That is a random sample, and one row for each cell of a fine grid that the sample
    leaves empty, so no outlier is lost.
    """
    n, width = points.shape
    if n <= MOST_DOTS:
        return np.arange(n)
    order = np.random.default_rng(0).permutation(n)
    side = round(CELLS ** (1 / width))
    cells = np.zeros(n, np.intp)
    for axis in points.T.astype(np.float64):
        steps = (axis - axis.min()) * ((side - 0.5) / (np.ptp(axis) or 1))
        cells = cells * side + steps.astype(np.intp)
    tenants = np.full(side**width, -1)
    tenants[cells[order]] = order
    tenants[cells[order[:MOST_DOTS]]] = -1
    return np.concatenate([tenants[tenants >= 0], order[:MOST_DOTS]])

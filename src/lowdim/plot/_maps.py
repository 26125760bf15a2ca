"""A map's rows, alone or with their links."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from scipy.sparse import coo_array, issparse

from lowdim._input.matching import match_rows, row_index
from lowdim._input.options import check_choice, check_flag
from lowdim._input.variables import name_of
from lowdim._runtime.types import Data, Floats, Ints
from lowdim.plot._canvas import check_names, equal_scales
from lowdim.plot._colors import Classes, classes_of, read_color, read_entries
from lowdim.plot._keys import add_key
from lowdim.plot._labels import Label, write_labels
from lowdim.plot._outlines import Outline, draw_outlines
from lowdim.plot._points import (
    MARKERS,
    as_drawn,
    choose_axes,
    draw_dots,
    lay_out,
    read_options,
    read_points,
)


def scatter(
    Y: Data,
    color: Any = None,
    *,
    labels: Sequence[Any] | bool | None = None,
    legend: bool = True,
    axes: Sequence[int] | None = None,
    palette: Any = None,
    style: Any = None,
    outline: Outline = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a map, with the same scale on every axis.

    Beyond 50,000 rows, those that others would hide are left out.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        The map.
    color : array-like of shape (N,) or str, optional
        A value for each row, or the name of one colour. Numbers and dates get a colour
        bar. Text, booleans, categoricals, and integers with at most 12 distinct values
        get a legend. Names of colours are those colours. Missing values are grey.
    labels : sequence of length N, or True, optional
        A text to write beside each row. True takes a DataFrame's row labels. On a flat
        picture, up to 300 are moved apart if they overlap.
    legend : bool, default True
        Whether to add the legend or colour bar.
    axes : sequence of int, optional
        Which axes of the map to draw, such as (0, 2). One is drawn as a strip, and
        three in 3-D. The default is (0, 1), or all of a map of one or three.
    palette : list of colours, dict of class to colour, or colormap, optional
        The colours of the classes, in the legend's order.
    style : array-like of shape (N,), optional
        A class for each row, shown by its marker.
    outline : None, "ellipse" or "hull"
        What to draw around each class of `color`, or else of `style`. An ellipse holds
        95% of a normal distribution with the class's mean and covariance.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **options
        Passed to Matplotlib's ``scatter``, such as ``s``, ``alpha`` and ``cmap``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> roll = lowdim.datasets.swiss_roll()
    >>> ax = lowdim.plot.scatter(lowdim.isomap(roll.data), roll.target)
    """
    ax, dots, texts = draw_map(
        Y,
        color,
        labels=labels,
        legend=legend,
        axes=axes,
        palette=palette,
        style=style,
        outline=outline,
        ax=ax,
        **options,
    )
    write_labels(ax, texts, dots)
    return ax


def graph(
    Y: Data, edges: Any = None, *, color: Any = None, ax: Any = None, **options: Any
) -> Any:
    """Draw a map with lines between linked rows, which show its folds and tears.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        The map.
    edges : array-like of shape (E, 2), or sparse matrix of shape (N, N), optional
        The pairs of rows to link. The default is a result's ``graph``, which after
        ``prototypes=`` links the prototypes.
    color : array-like of shape (N,) or str, optional
        As in `scatter`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **options
        Passed to `scatter`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> ax = lowdim.plot.graph(lowdim.sammon(box.data), box.edges, color=box.target)
    """
    vertices = read_points(Y)
    is_of_prototypes = edges is None and getattr(Y, "codebook", None) is not None
    if edges is None and (edges := getattr(Y, "graph", None)) is None:
        raise ValueError(
            "Y has no graph of its own, as the results of isomap, cda and isotop do. "
            "Pass the edges to draw."
        )
    if is_of_prototypes:
        vertices = read_points(Y.prototype_embedding)
    pairs = _read_edges(edges, len(vertices))
    options.setdefault("s", float(np.clip(4000 / len(Y), 1.5, 16)))
    ax = scatter(Y, color, ax=ax, **options)
    axes = choose_axes(options.get("axes"), vertices.shape[1], ax)
    segments = as_drawn(vertices, axes)[pairs]
    look: dict[str, Any] = {
        "color": "0.15" if is_of_prototypes else "0.55",
        "linewidth": 0.6 if len(pairs) < 3000 else 0.3,
        "zorder": 3 if is_of_prototypes else 1,
        "rasterized": len(pairs) > 10_000,
    }
    if ax.name != "3d":
        ax.add_collection(LineCollection(list(segments), **look), autolim=False)
    elif len(segments):
        from mpl_toolkits.mplot3d.art3d import Line3DCollection  # type: ignore

        ax.add_collection(Line3DCollection(segments, **look), autolim=False)
    return ax


def draw_map(
    Y: Data,
    color: Any,
    *,
    labels: Sequence[Any] | bool | None = None,
    legend: bool = True,
    axes: Sequence[int] | None = None,
    palette: Any = None,
    style: Any = None,
    outline: Outline = None,
    ax: Any = None,
    **options: Any,
) -> tuple[Any, Floats, list[Label]]:
    """`scatter` but for its last steps: gives the axes, the dots and their labels."""
    points, options = read_points(Y), read_options(options, Y)
    n, chosen = len(points), choose_axes(axes, points.shape[1], ax)
    coloring = read_color(color, n, options, of=Y, palette=palette)
    shapes = _read_shapes(match_rows(style, Y, "style"), n, options)
    texts, legend = _row_names(Y, labels, n), check_flag("legend", legend)
    if check_choice("outline", outline, (None, "ellipse", "hull")) and len(chosen) != 2:
        raise ValueError("outline needs a flat picture. Pass axes=(0, 1).")

    ax, shown = lay_out(Y, chosen, ax), as_drawn(points, chosen)
    if outline:
        draw_outlines(ax, shown, outline, coloring, shapes)
    dots = draw_dots(ax, shown, coloring, options, shapes)
    if legend:
        add_key(ax, dots, coloring, shapes, options.get("marker", "o"))
    if len(chosen) > 1:
        equal_scales(ax)
    pairs = zip(shown, texts, strict=False)
    return ax, shown, [Label(point, f" {text}", {}) for point, text in pairs if text]


def _read_shapes(style: Any, n: int, options: dict[str, Any]) -> Classes | None:
    if style is None:
        return None
    if "marker" in options:
        raise ValueError("style chooses the markers. Leave out marker.")
    variable = read_entries(style, n, "style must have a class")
    return classes_of(variable, name_of(style), len(MARKERS) - 1)


def _row_names(Y: Data, labels: Any, n: int) -> list[str]:
    if labels is None or labels is False:
        return []
    if labels is True:
        if (index := row_index(Y)) is None:
            return [str(at) for at in range(n)]
        levels = (index.get_level_values(at).astype(str) for at in range(index.nlevels))
        return [", ".join(map(str, parts)) for parts in zip(*levels, strict=True)]
    return check_names("labels", match_rows(labels, Y, "labels"), n, "rows")


def _read_edges(edges: Any, n: int) -> Ints:
    if issparse(edges):
        if edges.shape != (n, n):
            raise ValueError(
                f"The graph has shape {edges.shape}, but the map has {n} points. "
                "Pass the map of the graph's own vertices."
            )
        links = coo_array(edges)
        low, high = np.sort([links.row, links.col], axis=0).astype(np.int64)
        return np.column_stack(np.divmod(np.unique(low * n + high), n))
    pairs = np.asarray(edges)
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(
            "edges must be pairs of row numbers or a sparse matrix, not "
            f"{pairs.dtype} values of shape {pairs.shape}."
        )
    if pairs.min() < 0 or pairs.max() >= n:
        raise ValueError(
            f"edges names rows {pairs.min()} to {pairs.max()}, but the map's are "
            f"0 to {n - 1}."
        )
    return pairs

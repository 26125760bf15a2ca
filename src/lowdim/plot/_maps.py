"""A map's rows, alone or with their links."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.collections import LineCollection
from scipy.sparse import coo_array, issparse

from lowdim._assess.describe import Description, read_names
from lowdim._assess.groups import Classes
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.matching import match_rows, row_index
from lowdim._data.options import check_choice, check_flag
from lowdim.plot._canvas import LEGEND_ROWS, check_names, enlarge, equal_scales
from lowdim.plot._colorings import Categories
from lowdim.plot._colors import read_color
from lowdim.plot._keys import add_key, colorings_beside, colorings_on, layers_on
from lowdim.plot._labels import Label, write_labels
from lowdim.plot._markers import read_shapes
from lowdim.plot._names import write_names
from lowdim.plot._outlines import Outline, draw_outlines, draw_wash
from lowdim.plot._points import (
    FEW_DOTS,
    MOST_VECTORS,
    as_drawn,
    choose_axes,
    dot_area,
    draw_dots,
    lay_out,
    read_options,
    read_points,
)

Names: TypeAlias = bool | Mapping[Any, Any] | Description | None

# More links than this are drawn thinner, so that the dots still show.
MANY_LINKS = 3000


def scatter(
    Y: Data,
    color: Any = None,
    *,
    names: Names = None,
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

    Later calls on the same axes keep each class's colour and marker, and add to one
    legend or colour bar. Beyond 50,000 rows, those that others would hide are left out.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        The map.
    color : array-like of shape (N,) or str, optional
        A value for each row, or the name of one colour. Numbers and dates get a colour
        bar. Text, booleans, categoricals, the labels of a clustering, and integers
        with at most 12 distinct values get a legend. Names of colours are those
        colours. Missing values, and a clustering's −1, are grey.
    names : True, dict of class to text, or Description, optional
        What to write on each class of `color`, or else of `style`: its label, a text
        of your own, or the name that `lowdim.describe` gave it. Crowded names are led
        beside the map. If there is no room there either, the figure says so.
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
        names=names,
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
    options.setdefault("s", dot_area(len(Y), share=1 / 3))
    ax = scatter(Y, color, ax=ax, **options)
    axes = choose_axes(options.get("axes"), vertices.shape[1], ax)
    segments = as_drawn(vertices, axes)[pairs]
    look: dict[str, Any] = {
        "color": "0.15" if is_of_prototypes else "0.55",
        "linewidth": 0.6 if len(pairs) < MANY_LINKS else 0.3,
        "zorder": 3 if is_of_prototypes else 1,
        "rasterized": len(pairs) > MOST_VECTORS,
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
    names: Names = None,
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
    shown = as_drawn(points, chosen)
    coloring = read_color(
        color,
        n,
        options,
        of=Y,
        places=shown,
        palette=palette,
        earlier=colorings_on(ax),
        beside=colorings_beside(ax),
        as_classes=names is not None and names is not False and style is None,
    )
    earlier = [layer.shapes for layer in layers_on(ax).values() if layer.shapes]
    shapes = read_shapes(match_rows(style, Y, "style"), n, options, earlier)
    classes: Classes | None = shapes.classes if shapes else None
    classes = coloring.classes if isinstance(coloring, Categories) else classes
    class_names = _class_names(names, classes)
    texts, legend = _row_names(Y, labels, n), check_flag("legend", legend)
    if check_choice("outline", outline, (None, "ellipse", "hull")) and len(chosen) != 2:
        raise ValueError("outline needs a flat picture. Pass axes=(0, 1).")
    if outline and classes is None:
        raise ValueError("outline goes around classes. Give some as color or style.")

    is_new = ax is None
    ax = lay_out(Y, chosen, ax)
    if is_new and class_names:
        _suit_names(ax, len(class_names))
    if outline and classes:
        draw_outlines(ax, shown, outline, coloring, classes)
    by_color = coloring.colors if isinstance(coloring, Categories) else None
    if class_names and classes and n > FEW_DOTS:
        options.setdefault("alpha", 0.7)  # So that the names stand out.
        if by_color is not None and len(chosen) == 2:
            draw_wash(ax, shown, by_color[classes.codes])
    draw_dots(ax, shown, coloring, options, shapes)
    if legend:
        add_key(ax, classes=by_color is None or not _are_key(class_names, classes))
    if len(chosen) > 1:
        equal_scales(ax)
    if class_names and classes:
        write_names(ax, shown, classes.codes, class_names, by_color)
    pairs = zip(shown, texts, strict=False)
    return ax, shown, [Label(point, f" {text}", {}) for point, text in pairs if text]


def _class_names(names: Names, classes: Classes | None) -> dict[int, str]:
    """The text for each class that gets one, by its code."""
    if names is None or names is False:
        return {}
    if classes is None:
        raise ValueError("names go on classes. Give some as color or style.")
    if names is True:
        return dict(enumerate(classes.names[: len(classes.levels)]))
    if not isinstance(names, Mapping | Description):
        raise TypeError(
            "names must be True, a dict of class to text, or what describe returns, "
            f"not {type(names).__name__}. For a text beside each row, use labels."
        )
    texts = read_names(names, classes.levels)
    return {code: texts[x] for code, x in enumerate(classes.levels) if x in texts}


def _are_key(names: dict[int, str], classes: Classes | None) -> bool:
    """Whether the names leave nothing for a legend of the classes to say."""
    if not names or classes is None:
        return False
    are_numbers = all(
        x.lstrip("-").isdecimal() for x in classes.names[: len(classes.levels)]
    )
    return are_numbers or len(names) > LEGEND_ROWS


def _suit_names(ax: Any, count: int) -> None:
    """A new figure grows with its names, and loses axes that have no scale to show."""
    inches = min(np.sqrt(count) / 2, 5)
    enlarge(ax, inches, inches)
    if ax.name != "3d" and not len(ax.get_xticks()):
        ax.set_axis_off()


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

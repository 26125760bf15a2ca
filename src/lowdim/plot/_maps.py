"""A map's rows, alone or with their links or features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from scipy.sparse import coo_array, issparse

from lowdim._assess.feature_scores import ScoreKind, feature_scores
from lowdim._core import frames
from lowdim._core.matching import row_index
from lowdim._core.options import check_count, check_flag
from lowdim._core.types import Data, Floats, Ints
from lowdim.plot import _canvas
from lowdim.plot._canvas import PLAIN, check_names, equal_scales
from lowdim.plot._colors import read_color
from lowdim.plot._points import draw_dots, lay_out, read_points

FEATURE_COLOR = "firebrick"


def scatter(
    Y: Data,
    color: Any = None,
    *,
    labels: Sequence[Any] | bool | None = None,
    legend: bool = True,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw a map, with the same scale on every axis.

    A map of one axis is drawn as a strip, and one of three in 3-D. Of more, the first
    two are drawn. Beyond 50,000 rows, those that others would hide are left out.

    Parameters
    ----------
    Y : array-like of shape (N, p), or Projection
        The map.
    color : array-like of shape (N,) or str, optional
        A value for each row, in order, or the name of one colour. Numbers get a
        colour bar. Text, booleans, categoricals, and integers with at most 12
        distinct values get a legend. Missing values are grey.
    labels : sequence of length N, or True, optional
        A text to write beside each row. True takes a DataFrame's row labels.
    legend : bool, default True
        Whether to add the legend or colour bar.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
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
    points = read_points(Y)
    coloring = read_color(color, len(points))
    texts, legend = _row_names(Y, labels, len(points)), check_flag("legend", legend)
    ax, shown = lay_out(Y, points, ax)
    dots = draw_dots(ax, shown, coloring, style)
    if legend:
        coloring.add_key(ax, dots)
    for point, text in zip(shown, texts, strict=False):
        if text:
            ax.text(*point, f" {text}", size="small", va="bottom", **PLAIN)
    if points.shape[1] > 1:
        equal_scales(ax)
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
    segments = lay_out(Y, vertices, ax)[1][pairs]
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


def biplot(
    X: Data,
    Y: Data | None = None,
    *,
    kind: ScoreKind = "correlation",
    feature_names: Sequence[Any] | None = None,
    top: int | None = 30,
    color: Any = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a map together with its features, on at most two axes.

    Parameters
    ----------
    X : array-like of shape (N, d)
        Features of the mapped rows. A result that has ``components``, such as that
        of `lowdim.pca`, can be given alone instead, to draw those as arrows.
    Y : array-like of shape (N, p), or Projection
        The map.
    kind : "correlation" or "weighted", default "correlation"
        As in `lowdim.feature_scores`. Correlations are arrows, stretched alike to
        suit the map. Weighted averages are names, written where they lie.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names.
    top : int or None, default 30
        Draw only this many features, those farthest from the centre. None draws all.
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
    >>> fit = lowdim.isomap(box.data)
    >>> ax = lowdim.plot.biplot(box.data, fit, feature_names=box.feature_names)
    """
    if Y is None:
        Y, scores, columns = X, _components(X, kind), X._columns
    else:
        scores = feature_scores(X, Y, kind=kind)
        columns = frames.column_names(X) if frames.is_frame(X) else None
    names = _canvas.feature_names(feature_names, columns, len(scores))
    top = len(scores) if top is None else check_count("top", top)
    points, scores = read_points(Y)[:, :2], scores[:, :2].astype(np.float64)
    centre = points.mean(axis=0, dtype=np.float64)
    offsets = scores - centre if kind == "weighted" else scores
    lengths = np.linalg.norm(offsets, axis=1)
    chosen = np.sort(np.argsort(-lengths, kind="stable")[:top])
    if kind == "correlation":
        reach = np.quantile(np.linalg.norm(points - centre, axis=1), 0.95)
        offsets = offsets * (reach / (lengths.max() or 1))
    tips = centre + offsets[chosen]
    starts = np.broadcast_to(centre, tips.shape)
    if points.shape[1] == 1:  # Each feature gets a line of its own, above the strip.
        heights = np.linspace(3, 1.3, len(chosen))
        starts, tips = (np.column_stack([ends, heights]) for ends in (starts, tips))

    ax = _canvas.flat_axes(ax)
    scatter(Y, "0.6" if color is None else color, ax=ax, **options)
    for at, start, tip in zip(chosen, starts, tips, strict=True):
        _draw_feature(ax, names[at], start if kind == "correlation" else None, tip)
    room_for_names = 1.6 if kind == "correlation" else 1.2
    ax.update_datalim(starts + room_for_names * (tips - starts))
    ax.autoscale_view()
    return ax


def _draw_feature(ax: Any, name: str, start: Floats | None, tip: Floats) -> None:
    look = {"color": FEATURE_COLOR, "size": "small", "zorder": 4, **PLAIN}
    if start is None:
        ax.text(*tip, name, ha="center", va="center", **look)
        return
    arrow = {"arrowstyle": "->", "color": FEATURE_COLOR, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tip, start, arrowprops=arrow, zorder=4)
    # Names that continue their arrows fan out, where level ones would overlap.
    angle = np.degrees(np.arctan2(*(tip - start)[::-1]))
    leftwards = abs(angle) > 90
    ax.text(
        *tip,
        name,
        rotation=angle + 180 * leftwards,
        rotation_mode="anchor",
        ha="right" if leftwards else "left",
        va="center",
        **look,
    )


def _components(fit: Any, kind: ScoreKind) -> Floats:
    if kind != "correlation" or not hasattr(fit, "components"):
        raise ValueError(
            "Pass the features and their map, as biplot(X, Y). Only a result with "
            "components, such as that of pca, can be drawn alone, and only as arrows."
        )
    return fit.components.T


def _row_names(Y: Data, labels: Any, n: int) -> list[str]:
    if labels is None or labels is False:
        return []
    if labels is True:
        if (index := row_index(Y)) is None:
            return [str(at) for at in range(n)]
        levels = (index.get_level_values(at).astype(str) for at in range(index.nlevels))
        return [", ".join(map(str, parts)) for parts in zip(*levels, strict=True)]
    return check_names("labels", labels, n, "rows")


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

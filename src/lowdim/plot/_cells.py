"""The cells of a self-organizing map, or of a codebook."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection

from lowdim._core.types import Data, Floats, Ints
from lowdim._data.options import check_count
from lowdim._data.rows import read_table
from lowdim._data.variables import Variable
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._methods.prototypes.som import SOMResult
from lowdim.plot import _canvas
from lowdim.plot._canvas import PLAIN, flat_axes, panels
from lowdim.plot._colorings import Coloring, Numbers
from lowdim.plot._colors import read_color
from lowdim.plot._keys import add_key, colorings_on, remember
from lowdim.plot._points import draw_dots, read_options
from lowdim.plot._scales import numbers

# More panels than this are too small to read, and slow to draw.
MOST_PLANES = 64

# The borders of Voronoi cells are traced on a raster of this many pixels a side.
PIXELS = 700

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
HEXAGON = np.array([(np.cos(a), np.sin(a)) for a in np.arange(6) * np.pi / 3]) / 3**0.5


def umatrix(fit: SOMResult, color: Any = None, *, ax: Any = None, **style: Any) -> Any:
    """Draw a SOM's units, shaded by how far each lies from the adjacent ones.

    Dark ridges part the clusters. The units are at their ``positions``, so `scatter`
    can draw rows on top. A grid of three sides is cut into layers, side by side.

    Parameters
    ----------
    fit : SOMResult
        The map.
    color : array-like of shape (m,), optional
        A number or category for each unit, to show in place of the distances, such
        as ``fit.codebook.counts`` or ``fit.codebook.average(values)``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
        Passed to Matplotlib's ``PolyCollection``, such as ``cmap`` and ``clim``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> ax = lowdim.plot.umatrix(lowdim.som(lowdim.datasets.open_box().data))
    """
    corners = _tile_corners(fit)
    if color is None:
        style.setdefault("cmap", "bone_r")
        distances = Variable("number", fit.umatrix.ravel())
        coloring: Coloring = numbers(distances, "distance", style)
    else:
        coloring = read_color(color, len(corners), style, what="units")
    ax = flat_axes(ax)
    tiles = _draw_units(ax, corners, coloring, style)
    # Rows that are drawn on top share the units' classes, but not their distances.
    if color is None and isinstance(coloring, Numbers):
        coloring.add_bar(ax, tiles)
    else:
        remember(tiles, coloring)
        add_key(ax)
    return ax


def component_planes(
    fit: SOMResult,
    features: Sequence[int | str] | None = None,
    *,
    feature_names: Sequence[Any] | None = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw a SOM once for each feature, with its units coloured by their values.

    Parameters
    ----------
    fit : SOMResult
        The map.
    features : sequence of int or str, optional
        The numbers or names of the features to draw. The default is all, if there
        are no more than 64.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names.
    ax : matplotlib.axes.Axes or array of them, optional
        One to divide up, or one for each feature. The default is a new figure.
    **style
        Passed to Matplotlib's ``PolyCollection``, such as ``cmap`` and ``clim``.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Or `ax`, if it was given.

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> fit = lowdim.som(box.data)
    >>> lowdim.plot.component_planes(fit, feature_names=box.feature_names).shape
    (3,)
    """
    corners = _tile_corners(fit)
    names = _canvas.feature_names(feature_names, fit._columns, fit.codebook.shape[1])
    chosen = _choose(features, names)
    axes, drawn = panels(ax, len(chosen), inches=2.4)
    for panel, at in zip(axes, chosen, strict=True):
        values, own = Variable("number", fit.codebook.prototypes[:, at]), dict(style)
        coloring = numbers(values, None, own)
        tiles = _draw_units(flat_axes(panel), corners, coloring, own)
        coloring.add_bar(panel, tiles, aspect=12)
        panel.set_title(names[at], size="medium", **PLAIN)
    return drawn


def voronoi(
    fit: Any, X: Data = None, *, color: Any = None, ax: Any = None, **style: Any
) -> Any:
    """Draw prototypes in a plane, with the borders between their cells.

    Parameters
    ----------
    fit : Codebook, Projection, or array-like of shape (m, 2)
        A codebook or SOM of rows with two columns, whose cells follow its own metric.
        Or a map made with ``prototypes=``, for the cells of their places on it. Or
        the prototypes themselves.
    X : array-like of shape (N, 2), optional
        Rows to draw too. For a map with prototypes, the default is its embedding.
    color : array-like of shape (N,) or str, optional
        The colours of those rows, as in `scatter`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
        Passed to Matplotlib's ``scatter`` for the rows, or else for the prototypes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll().data[:, [0, 2]]
    >>> ax = lowdim.plot.voronoi(lowdim.quantize(X, 30), X)
    """
    if getattr(fit, "prototype_embedding", None) is not None:
        fit, X = fit.prototype_embedding, fit if X is None else X
    elif isinstance(fit, SOMResult):
        fit = fit.codebook
    elif hasattr(fit, "embedding"):
        raise TypeError(
            "This map has no prototypes. Pass a Codebook, a SOM, or a map of "
            "distances that was fitted with prototypes=."
        )
    columns = getattr(fit, "_columns", None)
    sites = _read_plane(fit, "fit")
    rows = sites if X is None else _read_plane(X, "X", columns)
    plain = "black" if X is None else "0.7"
    style = read_options(style, X)
    color = plain if color is None else color
    coloring = read_color(color, len(rows), style, of=X, earlier=colorings_on(ax))
    borders, low, high = _trace(_encoder(fit, sites), np.vstack([sites, rows]))

    ax = flat_axes(ax)
    ax.plot(*borders.T, color="0.25", linewidth=0.6, zorder=3)
    if X is not None:
        ax.scatter(*sites.T, color="black", s=10, linewidth=0, zorder=4)
    draw_dots(ax, rows, coloring, style)
    add_key(ax)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    for set_label, name in zip(
        (ax.set_xlabel, ax.set_ylabel), columns or (), strict=False
    ):
        set_label(name, **PLAIN)
    return ax


def _tile_corners(fit: SOMResult) -> Floats:
    """The corners of each unit's tile."""
    if not isinstance(fit, SOMResult):
        raise TypeError(f"fit must be a result of som, not {type(fit).__name__}.")
    p = len(fit.grid_shape)
    x, y, layer = np.pad(fit.positions, ((0, 0), (0, 3 - p))).T
    centres = np.column_stack([x + layer * (fit.grid_shape[0] + 1), y])
    tile = HEXAGON if fit.grid == "hexagonal" else SQUARE
    if p == 1:  # A long chain would be too thin to see.
        tile = tile * (1, max(1, len(centres) / 8))
    return centres[:, None] + tile


def _draw_units(
    ax: Any, corners: Floats, coloring: Coloring, style: dict[str, Any]
) -> Any:
    # An edge of the tile's own colour closes the seams that smoothing leaves.
    tiles = PolyCollection(list(corners), edgecolor="face", linewidth=0.3)
    coloring.paint(tiles)
    tiles.set(**{key: style[key] for key in style.keys() - {"colorizer"}})
    ax.add_collection(tiles)
    ax.margins(0.01)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return tiles


def _choose(features: Any, names: list[str]) -> list[int]:
    if features is None and len(names) > MOST_PLANES:
        raise ValueError(
            f"The map has {len(names)} features, too many to draw unasked. Choose some "
            "with features=, or for images use basis_images."
        )
    if features is None:
        return list(range(len(names)))
    if isinstance(features, str) or np.ndim(features) != 1 or not len(features):
        raise TypeError(
            f"features must be a list of numbers or names, not {features!r}."
        )
    if unknown := [f for f in features if isinstance(f, str) and f not in names]:
        raise ValueError(
            f"No feature is named {unknown[0]!r}. The first is {names[0]!r}."
        )
    why = f"The map has {len(names)} features"
    return [
        names.index(feature)
        if isinstance(feature, str)
        else check_count("a feature's number", feature, 0, len(names) - 1, why)
        for feature in features
    ]


def _read_plane(X: Data, name: str, columns: tuple[str, ...] | None = None) -> Floats:
    table = read_table(X, name=name, min_rows=1, columns=columns)
    if table.d != 2:
        raise ValueError(
            f"Cells are drawn in a plane, but {name} has {table.d} columns. Map the "
            "rows to two first, as sammon(X, prototypes=m) does."
        )
    return table.whole().astype(np.float64)


def _encoder(fit: Any, sites: Floats) -> Callable[[Floats], Ints]:
    from scipy.spatial import KDTree

    if isinstance(fit, Codebook):
        return fit.encode
    return lambda points: KDTree(sites).query(points)[1]


def _trace(
    encode: Callable[[Floats], Ints], points: Floats
) -> tuple[Floats, Floats, Floats]:
    """The borders around the points, and the two corners of the area searched."""
    low, high = points.min(axis=0), points.max(axis=0)
    size = (high - low).max() or 1
    margin = np.maximum(size / 20, size / 6 - (high - low) / 2)
    try:
        return (
            _borders(encode, low - margin, high + margin),
            low - margin,
            high + margin,
        )
    except ValueError:  # The margin has left the metric's domain, as past a pole.
        return _borders(encode, low, high), low, high


def _borders(encode: Callable[[Floats], Ints], low: Floats, high: Floats) -> Floats:
    """The sides that part pixels of different cells, as a line broken by NaN."""
    step = (high - low) / PIXELS
    pixels = np.indices((PIXELS, PIXELS)).reshape(2, -1).T
    cells = encode(low + (pixels + 0.5) * step).reshape(PIXELS, PIXELS)
    sides = []
    for axis, across in enumerate(np.eye(2)):
        before = np.argwhere(np.diff(cells, axis=axis))
        sides.append(np.stack([before + across, before + 1, before * np.nan], axis=1))
    return low + np.concatenate(sides).reshape(-1, 2) * step

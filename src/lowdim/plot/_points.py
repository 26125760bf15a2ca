"""A map's points, as they are put on axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection

from lowdim._assess.reading import own_metric, setting
from lowdim._core.types import Data, Floats, Ints
from lowdim._data.matching import match_rows
from lowdim._data.options import check_count
from lowdim._data.rows import read_table
from lowdim._drawing.thinning import thinned
from lowdim.plot._canvas import PLAIN, single_axes
from lowdim.plot._colorings import Categories, Coloring
from lowdim.plot._keys import remember
from lowdim.plot._markers import Shapes
from lowdim.plot._scales import on_one_scale

# Matplotlib takes about a second for this many coloured dots.
MOST_DOTS = 50_000

# A map is cut into this many cells, each about as large as a dot.
CELLS = 100_000

# More dots than this are shuffled, or the class that is drawn last would hide others.
CROWDED = 5000

# More shapes than this are rasterized, to keep a PDF small.
MOST_VECTORS = 10_000

# In square points, the area of a dot among up to so many. More dots are smaller, but
# only as the root of their count, so that together they fill in regions.
DOT_AREA = 30
FEW_DOTS = 400

# The options of Matplotlib's scatter that may have an entry for each dot.
PER_DOT = {"s", "c", "alpha", "edgecolor", "facecolor", "linewidth"}

# What a method's explained_variance_ratio is a share of, if not the variance.
SHARES_OF = {"lda": "separation"} | dict.fromkeys(
    ("canonical_correspondence", "correspondence_analysis", "famd", "mca"), "inertia"
)

# These keep neighbours or ranks, so a length on their maps has no unit.
WITHOUT_UNITS = {
    "autoencoder",
    "isotop",
    "laplacian_eigenmaps",
    "lle",
    "multiscale_sne",
    "nonmetric_mds",
    "tsne",
}


def read_points(Y: Data) -> Floats:
    if getattr(Y, "ndim", None) == 1:
        Y = np.asarray(Y)[:, None]
    return read_table(Y, name="Y", min_rows=1).whole()


def choose_axes(axes: Sequence[int] | None, p: int, ax: Any) -> list[int]:
    """Which of a map's p axes to draw on `ax`, which is None if yet to be made."""
    is_solid = getattr(ax, "name", None) == "3d"
    if axes is None:
        if is_solid and p < 3:
            raise ValueError(f"Y has {p} of the 3 columns that 3-D axes need.")
        return list(range(3 if is_solid or (ax is None and p == 3) else min(p, 2)))
    counts = (1, 2, 3) if ax is None else (3,) if is_solid else (1, 2)
    if np.ndim(axes) != 1 or len(axes) not in counts:
        raise ValueError(
            f"axes must be the numbers of {' or '.join(map(str, counts))} of the map's "
            f"axes, such as (0, 1), not {axes!r}. Matplotlib's Axes go in ax."
        )
    why = f"The map has {p} axes, counted from 0"
    return [check_count("each of axes", at, 0, p - 1, why) for at in axes]


def lay_out(Y: Data, axes: list[int], ax: Any) -> Any:
    """Matplotlib's axes, named for these axes of the map."""
    ax = single_axes(ax, solid=len(axes) == 3)
    for at, name in zip(axes, "xyz", strict=False):
        axis, label = getattr(ax, f"{name}axis"), f"axis {at + 1}{_share(Y, at)}"
        # New rows come as a plain array, and leave the shares of their map in place.
        if not axis.get_label_text().startswith(f"{label} ("):
            axis.set_label_text(label, **PLAIN)
        if setting(Y, "_method") in WITHOUT_UNITS:
            axis.set_ticks([])
    if len(axes) == 1:
        ax.set_yticks([])
    return ax


def as_drawn(points: Floats, axes: list[int]) -> Floats:
    """The points of one axis are spread upwards at random, so as not to hide."""
    if len(axes) > 1:
        return points[:, axes]
    heights = np.random.default_rng(0).uniform(-1, 1, len(points))
    return np.column_stack([points[:, axes], heights])


def read_options(options: dict[str, Any], of: Data = None) -> dict[str, Any]:
    """A copy of the options for Matplotlib's scatter, under their usual names."""
    options = normalize_kwargs(options, PathCollection)
    for name in options.keys() & PER_DOT:
        options[name] = match_rows(options[name], of, name)
        if getattr(options[name], "shape", ())[1:] == (1,):
            options[name] = np.ravel(options[name])
    return options


def draw_dots(
    ax: Any,
    points: Floats,
    coloring: Coloring,
    options: dict[str, Any],
    shapes: Shapes | None = None,
) -> Any:
    """`options` come from `read_options`. Each of the `shapes` gets its own marker."""
    rows = _visible(points, coloring, shapes)
    options = _defaults(ax, len(rows), coloring, options) | options
    c = np.asarray(options.get("c", ()))
    if c.shape == (len(points),) and c.dtype.kind in "iuf":
        options = on_one_scale(c, options)
    if shapes is None:
        dots = _scatter(ax, points, rows, coloring, options)
    else:
        if not (c.size or coloring.style(rows[:0]) or "facecolor" in options):
            coloring = Coloring("C0")  # Or each marker would get the next colour.
        for code, marker in enumerate(shapes.markers):
            own = rows[shapes.classes.codes[rows] == code]
            dots = _scatter(ax, points, own, coloring, options | {"marker": marker})
    remember(dots, coloring, shapes, options.get("marker", "o"))
    return dots


def dot_area(count: int, share: float = 1) -> float:
    """For `count` dots that get this `share` of the usual ink."""
    return float(DOT_AREA * np.sqrt(share * min(1, share * FEW_DOTS / max(count, 1))))


def _defaults(
    ax: Any, count: int, coloring: Coloring, options: dict[str, Any]
) -> dict[str, Any]:
    defaults: dict[str, Any] = {
        "s": dot_area(count) * _room(ax) ** (count > FEW_DOTS),
        "rasterized": count > MOST_VECTORS,
        "zorder": 2,
    }
    if ax.name == "3d":
        defaults["depthshade"] = False  # It would change what the colours mean.
    if isinstance(coloring, Categories) and (coloring.colors == 1).all(axis=1).any():
        defaults |= {"edgecolor": "0.4", "linewidth": 0.5}  # White would not show.
    elif not options.keys() & {"marker", "edgecolor", "facecolor"}:
        defaults["linewidth"] = 0  # A marker such as "x" is all line.
    return defaults


def _room(ax: Any) -> float:
    """The area of the axes, in those of a default figure."""
    inches = ax.get_position(original=True).size * ax.figure.bbox.size / ax.figure.dpi
    return float(np.clip(inches.min() ** 2 / 3.7**2, 0.3, 3))


def _scatter(
    ax: Any, points: Floats, rows: Ints, coloring: Coloring, options: dict[str, Any]
) -> Any:
    colors, options = coloring.style(rows), dict(options)
    if options.get("colorizer") is not None:  # It holds its own cmap and norm.
        colors = {key: colors[key] for key in colors.keys() - {"norm", "cmap"}}
    for key in options.keys() & PER_DOT:
        is_listed = np.ndim(options[key]) and not isinstance(options[key], tuple)
        if is_listed and len(options[key]) == len(points):
            options[key] = np.asarray(options[key])[rows]
    if "facecolor" not in options or not colors:
        return ax.scatter(*points[rows].T, **colors | options)
    # Matplotlib would let the colours overrule the face, so they go to the edges.
    face = options.pop("facecolor")
    dots = ax.scatter(*points[rows].T, **colors | options)
    if "edgecolor" not in options:
        dots.set_edgecolor(
            None if dots.get_array() is not None else dots.get_facecolor()
        )
    dots.set_facecolor(face)
    return dots


def _share(Y: Data, at: int) -> str:
    """An axis's share of the variance, as its label gives it."""
    if (shares := getattr(Y, "explained_variance_ratio", None)) is None:
        return ""
    method, shares = setting(Y, "_method"), np.maximum(shares, 0)
    whole = SHARES_OF.get(method, "variance")
    # Classical scaling divides by the trace, which negative eigenvalues make smaller.
    if shares.sum() > 1 + 1e-6:
        shares, whole = shares / shares.sum(), "the map's variance"
    elif method in ("classical_mds", "rda") and own_metric(Y) not in (
        "euclidean",
        "seuclidean",
    ):
        whole = "the trace"
    return f" ({shares[at]:.1%} of {whole})"


def _visible(points: Floats, coloring: Coloring, shapes: Shapes | None) -> Ints:
    """The rows to draw, in order. Of very many, those that others would not hide."""
    has_classes = isinstance(coloring, Categories)
    if len(points) <= (CROWDED if has_classes else MOST_DOTS):
        return np.arange(len(points))
    kinds = (
        each for each in (coloring, shapes) if isinstance(each, Categories | Shapes)
    )
    sample, others = thinned(
        [points], [each.classes.codes for each in kinds], MOST_DOTS, CELLS
    )
    return np.concatenate([sample, others])

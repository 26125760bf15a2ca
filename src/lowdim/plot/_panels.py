"""Pictures of several panels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lowdim._core.types import Floats
from lowdim._data.matching import match_rows
from lowdim._data.options import check_count
from lowdim.plot._canvas import PLAIN, equal_scales, panels
from lowdim.plot._colors import read_color
from lowdim.plot._keys import add_key
from lowdim.plot._points import (
    as_drawn,
    choose_axes,
    dot_area,
    draw_dots,
    read_options,
    read_points,
)


def comparison(
    maps: Mapping[str, Any],
    color: Any = None,
    *,
    palette: Any = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw several maps of the same rows side by side, under their labels.

    Parameters
    ----------
    maps : Comparison, or dict of label to map
        What `lowdim.compare` returned, whose scores are shown too, or any arrays or
        results. Of each, the first two axes are drawn.
    color, palette : optional
        As in `scatter`. The panels share one key.
    ax : matplotlib.axes.Axes or array of them, optional
        One to divide up, or one for each map. The default is a new figure.
    **style
        Passed to Matplotlib's ``scatter``, such as ``s``, ``alpha`` and ``cmap``.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Or `ax`, if it was given.

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> ranking = lowdim.compare(box.data, ["pca", "isomap", "cda"])
    >>> lowdim.plot.comparison(ranking, box.target).shape
    (3,)
    """
    if not isinstance(maps, Mapping) or not maps:
        raise TypeError("maps must be a result of compare, or a dict of label to map.")
    first = next(iter(maps.values()))
    points = {
        label: read_points(match_rows(Y, first, str(label)))
        for label, Y in maps.items()
    }
    n, *others = sorted({len(each) for each in points.values()})
    if others:
        raise ValueError(
            f"The maps must be of the same rows, but have {n} and {others[0]}."
        )
    style = {"s": dot_area(n, share=1 / 3)} | read_options(style, first)
    coloring = read_color(color, n, style, of=first, palette=palette)
    scores = getattr(maps, "auc", {})
    axes, drawn = panels(ax, len(maps), inches=2.8)
    for panel, (label, places) in zip(axes, points.items(), strict=True):
        shown = as_drawn(places, choose_axes(None, places.shape[1], panel))
        draw_dots(panel, shown, coloring, style)
        score = f", auc {scores[label]:.3f}" if scores else ""
        panel.set_title(f"{label}{score}", size="medium", **PLAIN)
        panel.set(xticks=[], yticks=[])
        if places.shape[1] > 1:
            equal_scales(panel)
    add_key(axes[-1])
    return drawn


def basis_images(
    fit: Any, image_shape: Sequence[int], *, ax: Any = None, **style: Any
) -> Any:
    """Draw each component, or each prototype, of a fit to flattened images.

    Each image has a scale of its own. Signed ones run from blue through white, for 0,
    to red, and the others from black to white.

    Parameters
    ----------
    fit : Projection, Codebook, or array-like of shape (n, d)
        A result with ``components`` or a ``codebook``, or the images as rows.
    image_shape : (height, width) or (height, width, 3)
        The shape that a row had before it was flattened.
    ax : matplotlib.axes.Axes or array of them, optional
        One to divide up, or one for each image. The default is a new figure.
    **style
        Passed to Matplotlib's ``imshow``, such as ``cmap``.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Or `ax`, if it was given.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> images = np.random.default_rng(0).random((50, 8 * 8))
    >>> lowdim.plot.basis_images(lowdim.pca(images, 6), (8, 8)).shape
    (6,)
    """
    basis = _basis(fit)
    shape = tuple(check_count("image_shape", side) for side in np.ravel(image_shape))
    if len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise ValueError(
            f"image_shape must be (height, width) or (height, width, 3), not {shape}."
        )
    if math.prod(shape) != basis.shape[1]:
        raise ValueError(
            f"image_shape {shape} has {math.prod(shape)} pixels, but the fit has "
            f"{basis.shape[1]} features. Give the shape of one training image."
        )
    signed = bool(basis.min() < 0)
    look = {"cmap": "RdBu_r" if signed else "gray", "interpolation": "nearest"}
    axes, drawn = panels(ax, len(basis), inches=min(1.3, 9 / math.sqrt(len(basis))))
    for panel, row in zip(axes, basis, strict=True):
        image, largest = row.reshape(shape), np.abs(row).max() or 1
        limits = {"vmin": -largest * signed, "vmax": largest}
        if len(shape) == 3:
            image = (image / largest + signed) / (1 + signed)
        panel.imshow(image, **look | ({} if "norm" in style else limits) | style)
        panel.set(xticks=[], yticks=[])
    return drawn


def _basis(fit: Any) -> Floats:
    holder = fit if getattr(fit, "codebook", None) is None else fit.codebook
    basis = getattr(holder, "components", getattr(holder, "prototypes", holder))
    if hasattr(basis, "embedding") or np.ndim(basis) != 2 or not len(basis):
        raise TypeError(
            "fit must have components or prototypes, as the results of pca, nmf, som "
            "and quantize do, or be an array with an image in each row."
        )
    return np.asarray(basis, np.float64)

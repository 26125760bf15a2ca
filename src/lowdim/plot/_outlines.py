"""The region of each class: an ellipse, a hull, or a wash of its colour."""

from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.image import AxesImage
from matplotlib.patches import Ellipse, Patch, Polygon
from scipy.ndimage import gaussian_filter
from scipy.spatial import ConvexHull, QhullError

from lowdim._assess.groups import Classes
from lowdim._core.types import Floats
from lowdim.plot._colorings import Categories, Coloring

Outline: TypeAlias = Literal["ellipse", "hull"] | None

# This many standard deviations hold 95% of a normal distribution in the plane.
RADIUS = np.sqrt(-2 * np.log(0.05))


# The tint under named groups: its side and its blur in pixels, and its highest opacity.
WASH_PIXELS, WASH_BLUR, WASH_ALPHA = 256, 2.5, 0.25


def draw_outlines(
    ax: Any, points: Floats, kind: Outline, coloring: Coloring, classes: Classes
) -> None:
    for code in range(len(classes.levels)):
        members = points[classes.codes == code].astype(np.float64)
        if len(members) < 2:
            continue
        color = coloring.colors[code] if isinstance(coloring, Categories) else [0.3] * 3
        patch = _ellipse(members) if kind == "ellipse" else _hull(members)
        patch.set(facecolor=(*color[:3], 0.1), edgecolor=(*color[:3], 0.8), zorder=1)
        ax.add_patch(patch)


def draw_wash(ax: Any, points: Floats, colors: Floats) -> None:
    """Tint the ground under dots of these `colors`, so that classes are regions."""
    side = 1.2 * np.ptp(points, axis=0).max() or 1
    low = (points.min(axis=0) + points.max(axis=0) - side) / 2
    x, y = ((points - low) / side * WASH_PIXELS).astype(np.intp).T
    bands = [np.bincount(y * WASH_PIXELS + x, own, WASH_PIXELS**2) for own in colors.T]
    image = np.reshape(np.transpose(bands), (WASH_PIXELS, WASH_PIXELS, 4))
    image = gaussian_filter(image, (WASH_BLUR, WASH_BLUR, 0))
    density = image[..., 3].copy()
    image /= np.maximum(density, 1e-12)[..., None]
    image[..., 3] = WASH_ALPHA * np.tanh(3 * density / np.median(density[y, x]))
    extent = (low[0], low[0] + side, low[1], low[1] + side)
    wash = AxesImage(ax, origin="lower", extent=extent, interpolation="bilinear")
    wash.set(data=image.clip(0, 1), in_layout=False)
    ax.add_image(wash)


def _ellipse(points: Floats) -> Patch:
    variances, axes = np.linalg.eigh(np.cov(points.T))
    short, long = 2 * RADIUS * np.sqrt(np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))
    return Ellipse(tuple(points.mean(axis=0)), long, short, angle=angle)


def _hull(points: Floats) -> Patch:
    try:
        return Polygon(points[ConvexHull(points - points[0]).vertices])
    except QhullError:  # The points lie on a line.
        along = points[:, np.ptp(points, axis=0).argmax()]
        return Polygon(points[[along.argmin(), along.argmax()]])

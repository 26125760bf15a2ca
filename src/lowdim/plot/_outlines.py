"""An ellipse or a hull around each class."""

from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.patches import Ellipse, Patch, Polygon
from scipy.spatial import ConvexHull, QhullError

from lowdim._assess.groups import Classes
from lowdim._core.types import Floats
from lowdim.plot._colorings import Categories, Coloring

Outline: TypeAlias = Literal["ellipse", "hull"] | None

# This many standard deviations hold 95% of a normal distribution in the plane.
RADIUS = np.sqrt(-2 * np.log(0.05))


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

"""The orthogonal Procrustes problem (Schönemann, 1966)."""

import numpy as np

from lowdim._core.types import Floats


def best_rotation(moving: Floats, fixed: Floats) -> Floats:
    """The rotation or reflection R that brings `moving @ R` closest to `fixed`.

    It turns about the origin, so centre both sets of points first.
    """
    left, _, right = np.linalg.svd(moving.T @ fixed)
    return left @ right

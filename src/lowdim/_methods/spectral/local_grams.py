"""The shape of a neighbourhood: the inner products of a row's offsets within it."""

from typing import Any

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.space import Space


def local_grams(space: Space, rows: Any, nearest: Ints) -> Floats:
    """(n, k, k) for n rows. Each matrix is scaled to a trace of 1, or is zero."""
    grams = space.local_grams(rows, nearest)
    traces = np.trace(grams, axis1=1, axis2=2)
    return grams / np.where(traces > 0, traces, 1)[:, None, None]


def gram_cost(space: Space, k: int) -> float:
    """For a row's Gram matrix, and a decomposition of it."""
    assert space.vectors is not None
    return k * (3 * space.vectors.size / len(space) + 20 * k + k * k)


def outer(vectors: Floats) -> Floats:
    """Each row's outer product with itself."""
    return vectors[:, :, None] * vectors[:, None]

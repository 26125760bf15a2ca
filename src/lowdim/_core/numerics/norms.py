"""The pairwise kernel's norms, on plain arrays of one precision."""

import numpy as np

from lowdim._core.alignment import aligned_zeros
from lowdim._core.types import Floats, Ints
from lowdim._kernels.distances import pairwise


def pack(rows: Floats) -> Floats:
    """Lay rows out in the panels that `pairwise.fill` reads, padded with zeros."""
    (m, d), width = rows.shape, pairwise.panel_width(rows)
    whole, rest = divmod(m, width)
    panels = aligned_zeros((whole + (rest > 0), d, width), rows.dtype)
    panels[:whole] = rows[: m - rest].reshape(whole, width, d).transpose(0, 2, 1)
    if rest:
        panels[whole, :, :rest] = rows[m - rest :].T
    return panels


def between(rows: Floats, reference: Floats, norm: int = pairwise.EUCLIDEAN) -> Floats:
    out = np.empty((len(rows), len(reference)), rows.dtype)
    pairwise.fill(rows, pack(reference), norm, out, len(reference))
    return out


def smallest(distances: Floats, k: int) -> tuple[Floats, Ints]:
    """The k smallest entries of each row, ascending, and their columns."""
    values = np.empty((len(distances), k), distances.dtype)
    columns = np.empty(values.shape, np.intp)
    pairwise.smallest(distances, values, columns)
    return values, columns


def power_of_two(size: float) -> float:
    """A unit near `size`, by which numbers can be divided without rounding."""
    return float(2.0 ** np.frexp(size)[1]) if size > 0 else 1.0


def products_of_offsets(own: Floats, among: Floats) -> Floats:
    """By the law of cosines, the products of the offsets from each row to k others.

    `own` (n, k) has its squared distances to them, and `among` (n, k, k) theirs.
    """
    return (own[:, :, None] + own[:, None] - among) / 2

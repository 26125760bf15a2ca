"""Classical scaling of a kernel matrix, of which only the lower half is at hand."""

from collections.abc import Sequence

import numpy as np

from lowdim._core.threads import each
from lowdim._core.types import Floats
from lowdim._kernels import gram
from lowdim._numerics.eigen import leading_eigenpairs
from lowdim._spectral.scaling import Scaling

# A task for each of this many groups of strips: each has a whole output of its own.
MOST_GROUPS = 16


def symmetric_product(strips: Sequence[Floats], vectors: Floats) -> Floats:
    """vectors @ matrix in float64.

    Each strip holds the matrix's next rows, at least up to the last of their own
    columns.
    """
    (b, m), dtype = vectors.shape, strips[0].dtype
    padded = np.zeros((b + -b % gram.VECTORS, m), dtype)
    padded[:b] = vectors
    stops = np.cumsum([len(strip) for strip in strips])

    def of_group(group: range) -> Floats:
        total = np.zeros((b, m))
        for at in group:
            part = np.zeros((len(padded), stops[at]), dtype)
            gram.add_symmetric_product(strips[at], padded, part)
            total[:, : stops[at]] += part[:b]
        return total

    count = int(np.clip(m * m // 500_000, 1, min(MOST_GROUPS, len(strips))))
    groups = [range(first, len(strips), count) for first in range(count)]
    return np.sum(each(of_group, groups[::-1]), axis=0)


def kernel_scaling(strips: Sequence[Floats], p: int) -> Scaling:
    """The leading axes of J·K·J. One whose eigenvalue is not positive is zero."""
    m, eps = sum(map(len, strips)), float(np.finfo(strips[0].dtype).eps)

    def centred(vectors: Floats) -> Floats:
        return vectors - vectors.mean(axis=1, keepdims=True)

    values, vectors = np.zeros(p), np.zeros((p, m))
    values[:m], vectors[:m] = leading_eigenpairs(
        lambda v: centred(symmetric_product(strips, centred(v))),
        m,
        min(p, m),
        max(1e-9, 8 * eps),
    )
    means = symmetric_product(strips, np.ones((1, m)))[0] / m
    values[np.abs(values) <= 16 * eps * max(np.abs(means).sum(), values[0])] = 0
    roots = np.sqrt(np.maximum(values, 0))[:, None]
    vectors[:] = centred(vectors)
    axes = np.divide(vectors, roots, out=np.zeros_like(vectors), where=roots > 0)
    return Scaling(values, (vectors * roots).T, np.nan, axes, -axes @ means)

"""Classical scaling: coordinates from the eigenvectors of a doubly centred matrix.

With J the centring matrix, the inner products are B = −½·J·δ²·J for distances, and
B = J·K·J for a kernel. Neither B nor δ² is ever stored.
"""

from typing import NamedTuple

import numpy as np

from lowdim._core.numerics.eigen import Operator, leading_eigenpairs, signs
from lowdim._core.numerics.products import Strips, strips_of, symmetric_product
from lowdim._core.types import Floats


class Scaling(NamedTuple):
    """A row's place is (δ² or k) @ coefficients.T + offset: Nyström's formula.

    `trace` is B's, the sum of all its eigenvalues. It is known only for distances.
    """

    eigenvalues: Floats
    places: Floats
    trace: float
    coefficients: Floats
    offset: Floats

    def place(self, delta: Floats) -> Floats:
        """Other rows, from their distances to these, in the precision of those."""
        coefficients = self.coefficients.astype(delta.dtype, copy=False)
        return np.square(delta) @ coefficients.T + self.offset


def inner_products(strips: Strips, *, squared: bool = True) -> Operator:
    """B, as an operator: of distances if `squared`, and else of a kernel."""

    def apply(vectors: Floats) -> Floats:
        images = _centred(symmetric_product(strips, _centred(vectors), squared=squared))
        return -0.5 * images if squared else images

    return apply


def classical_scaling(
    delta: Floats, p: int, *, tol: float | None = None, masses: Floats | None = None
) -> Scaling:
    """The p leading axes of a square matrix of distances.

    With `masses` of mean 1, it is as if each row were repeated in that proportion.
    """
    return _scaling(strips_of(delta), p, True, tol, masses)


def landmark_scaling(delta: Floats, most: int) -> Scaling:
    """Up to `most` axes of a few landmarks: at least one, and none of mere rounding."""
    values, places, trace, coefficients, offset = classical_scaling(
        delta.astype(np.float64, copy=False), min(most, len(delta))
    )
    p = max(1, np.count_nonzero(values > 100 * np.finfo(delta.dtype).eps * values[0]))
    flips = signs(places.T[:p])
    return Scaling(
        values[:p],
        places[:, :p] * flips,
        trace,
        coefficients[:p] * flips[:, None],
        offset[:p] * flips,
    )


def kernel_scaling(strips: Strips, p: int, masses: Floats | None = None) -> Scaling:
    """The p leading axes of a kernel matrix."""
    return _scaling(strips, p, False, None, masses)


def _scaling(
    strips: Strips, p: int, squared: bool, tol: float | None, masses: Floats | None
) -> Scaling:
    """An axis whose eigenvalue is not positive is a zero column."""
    m, eps = sum(map(len, strips)), float(np.finfo(strips[0].dtype).eps)
    factor, weights = -0.5 if squared else 1.0, np.ones(m) if masses is None else masses
    root = np.sqrt(weights)

    def contrasts(vectors: Floats) -> Floats:
        """Jᵀ·W^½·v, where J now subtracts the weighted mean."""
        vectors = vectors * root
        return vectors - vectors.sum(axis=1, keepdims=True) / m * weights

    def weighted(vectors: Floats) -> Floats:
        images = symmetric_product(strips, contrasts(vectors), squared=squared)
        return factor * contrasts(images * root) / root

    operator = inner_products(strips, squared=squared) if masses is None else weighted
    values, vectors = np.zeros(p), np.zeros((p, m))
    values[:m], vectors[:m] = leading_eigenpairs(
        operator, m, min(p, m), tol or max(1e-9, 8 * eps)
    )
    means = factor * symmetric_product(strips, weights[None], squared=squared)[0] / m
    values[np.abs(values) <= 16 * eps * max(np.abs(means) @ weights, values[0])] = 0

    roots, centred = np.sqrt(np.maximum(values, 0))[:, None], contrasts(vectors)
    axes = np.divide(centred, roots, out=np.zeros_like(centred), where=roots > 0)
    trace = float(-means @ weights) if squared else np.nan
    places = (centred * roots / weights).T
    return Scaling(values, places, trace, factor * axes, -axes @ means)


def _centred(vectors: Floats) -> Floats:
    return vectors - vectors.sum(axis=1, keepdims=True) / vectors.shape[1]

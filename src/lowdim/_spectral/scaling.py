"""Classical scaling: coordinates from the eigenvectors of a doubly centred matrix.

With J the centring matrix, the inner products are B = −½·J·δ²·J for distances, and
B = J·K·J for a kernel. Neither B nor δ² is ever stored.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._numerics.eigen import Operator, leading_eigenpairs
from lowdim._numerics.products import Strips, product, strips_of, symmetric_product
from lowdim._runtime.types import Floats

Correction: TypeAlias = Literal["lingoes", "cailliez"] | None

# Distances below this many units are between twins, which no correction separates.
TWINS = 1e-8


class Scaling(NamedTuple):
    """A row's place is (δ² or k) @ coefficients.T + offset: Nyström's formula.

    `trace` is B's, the sum of all its eigenvalues. It is known only for distances.
    """

    eigenvalues: Floats
    places: Floats
    trace: float
    coefficients: Floats
    offset: Floats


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


def correction_constant(delta: Floats, correction: Correction) -> float:
    """The least constant with which the correction makes the distances Euclidean."""
    if correction is None:
        return 0.0
    m, of_squares = len(delta), inner_products(strips_of(delta))
    of_distances = inner_products(strips_of(delta), squared=False)
    noise = (
        16
        * np.finfo(delta.dtype).eps
        * product(delta, np.ones((1, m)), squared=True).mean()
    )

    def lowest(c: float) -> tuple[float, Floats]:
        # Adding c to every distance gives B(δ²) − c·JδJ + ½c²·J, whose last term
        # moves all eigenvalues alike.
        values, vectors = leading_eigenpairs(
            lambda v: c * of_distances(v) - of_squares(v) if c else -of_squares(v),
            m,
            1,
            1e-6,
        )
        return c * c / 2 - values[0], vectors

    value, vector = lowest(0)
    if value >= -noise:
        return 0.0
    if correction == "lingoes":
        return float(-value)
    # Along the lowest eigenvector, the eigenvalue is a quadratic in c. Its larger
    # root never passes Cailliez's constant, and repeating converges quadratically.
    constant = 0.0
    for _ in range(100):
        linear, fixed = (
            np.vdot(vector, term(vector)) for term in (of_distances, of_squares)
        )
        root = float(linear + np.sqrt(max(linear**2 - 2 * fixed, 0)))
        if root <= constant * (1 + 1e-10):
            break
        constant = root
        vector = lowest(constant)[1]
    return constant


def corrected(delta: Floats, correction: Correction, constant: float) -> Floats:
    """Lingoes adds 2c to each δ², and Cailliez c to each δ, in place if it may."""
    if not constant:
        return delta
    out, apart = (delta if delta.flags.writeable else delta.copy()), delta > TWINS
    if correction == "lingoes":
        return np.hypot(out, np.sqrt(2 * constant), out=out, where=apart)
    return np.add(out, constant, out=out, where=apart)

"""Classical scaling: coordinates from the eigenvectors of a doubly centred matrix.

With J the centring matrix, the inner products are B = −½·J·δ²·J for distances, and
B = J·K·J for a kernel. Neither B nor δ² is ever stored.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._core.threads import each, spans
from lowdim._core.types import Floats
from lowdim._kernels import matrices
from lowdim._numerics.eigen import Operator, leading_eigenpairs

Correction: TypeAlias = Literal["lingoes", "cailliez"] | None

# Distances below this many units are between twins, which no correction separates.
TWINS = 1e-8


class Scaling(NamedTuple):
    """A row's place is (δ² or k) @ coefficients.T + offset: Nyström's formula."""

    eigenvalues: Floats
    places: Floats
    trace: float
    coefficients: Floats
    offset: Floats


def product(matrix: Floats, vectors: Floats, *, squared: bool) -> Floats:
    """matrix @ vectors.T in float64, on all workers, its entries squared if asked."""
    vectors = np.ascontiguousarray(vectors, matrix.dtype)
    out = np.empty((len(matrix), len(vectors)))
    blocks = spans(len(matrix), vectors.size * max(1, 4 / len(vectors)) / 2, 2)
    each(
        lambda rows: matrices.product(matrix[rows], vectors, squared, out[rows]), blocks
    )
    return out


def inner_products(matrix: Floats, *, squared: bool = True) -> Operator:
    def apply(vectors: Floats) -> Floats:
        centred = vectors - vectors.mean(axis=1, keepdims=True)
        images = np.ascontiguousarray(product(matrix, centred, squared=squared).T)
        images -= images.mean(axis=1, keepdims=True)
        return -0.5 * images if squared else images

    return apply


def classical_scaling(
    matrix: Floats, p: int, *, squared: bool = True, tol: float | None = None
) -> Scaling:
    """Scale distances, or with `squared=False` a kernel matrix.

    An axis whose eigenvalue is not positive is a zero column.
    """
    m, eps = len(matrix), float(np.finfo(matrix.dtype).eps)
    operator = inner_products(matrix, squared=squared)
    values, vectors = leading_eigenpairs(
        operator, m, min(p, m), tol or max(1e-9, 8 * eps)
    )
    values, vectors = (
        np.pad(values, (0, p - len(values))),
        np.pad(vectors, ((0, p - len(values)), (0, 0))),
    )

    factor = -0.5 if squared else 1.0
    means = factor * product(matrix, np.ones((1, m)), squared=squared)[:, 0] / m
    trace = float(-means.sum() + (0 if squared else np.trace(matrix, dtype=np.float64)))
    values[np.abs(values) <= 16 * eps * max(np.abs(means).sum(), values[0])] = 0

    roots = np.sqrt(np.maximum(values, 0))[:, None]
    vectors -= vectors.mean(axis=1, keepdims=True)
    axes = np.divide(vectors, roots, out=np.zeros_like(vectors), where=roots > 0)
    return Scaling(values, (vectors * roots).T, trace, factor * axes, -axes @ means)


def correction_constant(delta: Floats, correction: Correction) -> float:
    """The least constant with which the correction makes the distances Euclidean."""
    if correction is None:
        return 0.0
    m, of_squares = len(delta), inner_products(delta)
    of_distances = inner_products(delta, squared=False)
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

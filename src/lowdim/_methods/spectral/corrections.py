"""Adding a constant to distances, so that classical scaling finds them Euclidean."""

from typing import Literal, TypeAlias

import numpy as np

from lowdim._core.numerics.eigen import leading_eigenpairs
from lowdim._core.numerics.products import product, strips_of
from lowdim._core.types import Floats
from lowdim._core.warnings import warn
from lowdim._graph.landmarks.scaling import inner_products

Correction: TypeAlias = Literal["lingoes", "cailliez"] | None

# Rows closer than this many units are equal, and no correction may separate them.
TWINS = 1e-8

# An eigenvalue under so many roundings of the mean squared distance is noise.
NOISE_ULPS = 16
# The constant depends on the square of an eigenvector's error, so a rough one will do.
EIGEN_TOLERANCE = 1e-6
# The iteration for Cailliez's constant stops at this relative change, or these steps.
CONVERGED, MOST_STEPS = 1e-10, 100


def correction_constant(delta: Floats, correction: Correction) -> float:
    """The least constant with which the correction makes the distances Euclidean."""
    if correction is None:
        return 0.0
    m, of_squares = len(delta), inner_products(strips_of(delta))
    of_distances = inner_products(strips_of(delta), squared=False)
    noise = (
        NOISE_ULPS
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
            EIGEN_TOLERANCE,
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
    for _ in range(MOST_STEPS):
        linear, fixed = (
            np.vdot(vector, term(vector)) for term in (of_distances, of_squares)
        )
        root = float(linear + np.sqrt(max(linear**2 - 2 * fixed, 0)))
        if root <= constant * (1 + CONVERGED):
            break
        constant = root
        vector = lowest(constant)[1]
    else:
        warn(
            f"Cailliez's constant was still growing after {MOST_STEPS} steps, so some "
            "eigenvalues may stay negative. Use correction='lingoes'."
        )
    return constant


def corrected(delta: Floats, correction: Correction, constant: float) -> Floats:
    """Lingoes adds 2c to each δ², and Cailliez c to each δ, in place if it may."""
    if not constant:
        return delta
    out, apart = (delta if delta.flags.writeable else delta.copy()), delta > TWINS
    if correction == "lingoes":
        return np.hypot(out, np.sqrt(2 * constant), out=out, where=apart)
    return np.add(out, constant, out=out, where=apart)

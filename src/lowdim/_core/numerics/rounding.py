"""What counts as rounding."""

from typing import Any

import numpy as np

from lowdim._core.types import Bools, Floats

# A sum of squares, or an eigenvalue, below this share of the total is float64's
# rounding. It is some hundreds of ε, since errors build up over long sums.
ROUNDING = 1e-13

# A flaw up to this share of the largest entry may be float32's rounding.
FLOAT32_ROUNDING = 1e-6

# A total that should be constant, such as that of a row's shares, wavers this much.
ULPS = 3


def is_rounding(spread: Floats, size: Floats, dtype: Any) -> Bools:
    """Whether values of this size and precision could owe their spread to rounding.

    `spread` is a standard deviation. Whatever divides by one asks this first.
    """
    return spread <= ULPS * float(np.finfo(dtype).eps) * np.abs(size)


def fits_float32(sizes: Any) -> bool:
    """Whether positive numbers leave float32 room for the sums that they enter."""
    return bool(np.all((sizes > 1e-20) & (sizes < 1e20)))


def without_rounding(squares: Floats, mean: Floats, n: int, dtype: Any) -> Floats:
    """Sums of n squared deviations from `mean`, with 0 for those of mere rounding."""
    return np.where(is_rounding(np.sqrt(squares / n), mean, dtype), 0, squares)

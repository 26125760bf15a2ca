"""Arrays that start on a cache line. Vectors that straddle two cost up to 20%."""

import math

import numpy as np
from numpy.typing import DTypeLike

from lowdim._core.types import Floats

CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)

"""Type aliases."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from pandas import DataFrame

    Frame: TypeAlias = DataFrame
else:
    Frame = Any  # pandas is optional.

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Precision: TypeAlias = type[np.float32] | type[np.float64]

# An array-like, a DataFrame, a SciPy sparse matrix or a Dask array.
Data: TypeAlias = Any
Init: TypeAlias = Literal["auto", "random"] | ArrayLike
Landmarks: TypeAlias = Literal["auto"] | int | None
Progress: TypeAlias = Literal["auto"] | bool | Callable[[Any], object]
Seed: TypeAlias = (
    int
    | Sequence[int]
    | np.random.SeedSequence
    | np.random.BitGenerator
    | np.random.Generator
    | None
)

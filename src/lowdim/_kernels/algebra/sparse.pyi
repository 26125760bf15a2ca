from typing import Any

from lowdim._core.types import Floats, Ints

PAD: int

def multiply(
    out: Floats, values: Floats, columns: Any, starts: Ints, other: Floats, p: int
) -> None: ...
def add_scatter_product(
    sums: Floats,
    values: Floats,
    columns: Any,
    starts: Ints,
    weights: Floats,
    vectors: Floats,
) -> None: ...
def add_column_sums(
    values: Floats,
    columns: Any,
    starts: Ints,
    weights: Floats,
    origins: Floats,
    sums: Floats,
) -> None: ...
def add_row_squares(
    values: Floats, columns: Any, starts: Ints, terms: Floats, out: Floats
) -> None: ...

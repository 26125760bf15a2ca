from lowdim._core.types import Floats

VECTORS: int

def gaussian(
    block: Floats, factor: float, row_terms: Floats, column_terms: Floats
) -> None: ...
def polynomial(block: Floats, constant: float, degree: int) -> None: ...
def add_symmetric_product(
    strip: Floats, m: int, vectors: Floats, squared: bool, out: Floats
) -> None: ...

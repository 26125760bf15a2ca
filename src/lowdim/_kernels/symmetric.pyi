from lowdim._core.types import Floats

def diagonalize(
    matrix: Floats, values: Floats, vectors: Floats, beside: Floats
) -> bool: ...

from lowdim._core.types import Floats, Ints

DEVIATIONS: int
SQUARES: int
PRODUCTS: int

def group_means(
    counts: Floats, origins: Floats, offsets: Floats, rows: Floats, groups: Ints
) -> None: ...
def deviations(
    out: Floats, kind: int, rows: Floats, groups: Ints, origins: Floats, offsets: Floats
) -> None: ...
def products_about(out: Floats, rows: Floats, origin: Floats, sums: Floats) -> None: ...
def project(
    out: Floats,
    rows: Floats,
    mean: Floats,
    weights: Floats,
    squares: Floats | None = None,
    factors: Floats | None = None,
) -> None: ...

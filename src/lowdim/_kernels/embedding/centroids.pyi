from lowdim._core.types import Floats, Ints

def stress_slopes(
    places: Floats,
    cells: Ints,
    weights: Floats,
    totals: Floats,
    masses: Floats,
    distances: Floats,
    centroids: Floats,
    slopes: Floats,
    ratios: Floats,
    out: Floats,
) -> None: ...

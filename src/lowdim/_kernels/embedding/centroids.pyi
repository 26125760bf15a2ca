from lowdim._core.types import Floats, Ints

def add_up(places: Floats, cells: Ints, weights: Floats, sums: Floats) -> None: ...
def stress_slopes(
    places: Floats,
    cells: Ints,
    weights: Floats,
    centroids: Floats,
    masses: Floats,
    targets: Floats,
    slopes: Floats,
    ratios: Floats,
    out: Floats,
) -> None: ...

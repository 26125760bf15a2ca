from lowdim._core.types import Floats, Ints

def nearest(
    rows: Floats,
    means: Floats,
    axes: Floats,
    zoom: float,
    centre: Floats,
    panels: Floats,
    halves: Floats,
    scratch: Floats,
    labels: Ints,
) -> None: ...
def project(
    rows: Floats,
    means: Floats,
    axes: Floats,
    zoom: float,
    labels: Ints,
    scratch: Floats,
    points: Floats,
    squares: Floats,
) -> None: ...
def add_moments(
    rows: Floats,
    means: Floats,
    axes: Floats,
    zoom: float,
    labels: Ints,
    scratch: Floats,
    sums: Floats,
) -> float: ...
def turn(
    means: Floats,
    axes: Floats,
    zoom: float,
    counts: Ints,
    sums: Floats,
    new_means: Floats,
    new_axes: Floats,
) -> None: ...

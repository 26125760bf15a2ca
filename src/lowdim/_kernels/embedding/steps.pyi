from lowdim._core.types import Floats

def add(slopes: Floats, strength: float, field: Floats, places: Floats) -> float: ...
def move(
    places: Floats,
    slopes: Floats,
    velocities: Floats,
    gains: Floats,
    rate: float,
    momentum: float,
    longest: float,
    zoom: float,
) -> None: ...

from lowdim._core.types import Floats

def add(slopes: Floats, strength: float, field: Floats, places: Floats) -> float: ...
def move(
    places: Floats,
    slopes: Floats,
    velocities: Floats,
    gains: Floats,
    rates: Floats,
    pace: float,
    momentum: float,
    longest: float,
    zoom: float,
) -> None: ...

from lowdim._core.types import Floats

UNEQUAL: int
CANBERRA: int
POWERS: int
KNOWN_SQUARES: int
GOWER: int

def fill(
    rows: Floats, panels: Floats, kind: int, settings: Floats, out: Floats, m: int
) -> None: ...

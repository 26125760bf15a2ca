from lowdim._core.types import Floats

def stimulate(
    delta: Floats,
    spacings: Floats,
    stimuli: Floats,
    rates: Floats,
    widths: Floats,
    Y: Floats,
) -> None: ...

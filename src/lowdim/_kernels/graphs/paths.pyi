from lowdim._core.types import Floats, Ints

GROUP: int

def sweep(
    lengths: Floats,
    heads: Ints,
    first_edge: Ints,
    detours: Ints,
    entries: Ints,
    entry_lengths: Floats,
    targets: Ints,
    out: Floats,
    out_rows: Ints,
    max_visits: int,
) -> bool: ...
def extend(
    table: Floats, entries: Ints, entry_lengths: Floats, out: Floats
) -> None: ...

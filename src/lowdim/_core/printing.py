"""Small tables of figures as plain text."""

import math
from collections.abc import Iterable, Sequence


def as_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, of which the first holds names. NaN is left blank."""
    lines = [list(header), *([*map(_cell, row)] for row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for name, *cells in lines
    )


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value:.0e}" if 0 < value < 0.001 else f"{value:.3f}"

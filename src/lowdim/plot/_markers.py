"""A marker for each class of `style`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lowdim._assess.groups import Classes, classes_of, read_entries

# The markers that can be told apart at the size of a dot.
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*", "<", ">", "p")
MARKER_OF_THE_REST = "."


class Shapes(NamedTuple):
    classes: Classes
    markers: list[str]


def read_shapes(
    style: Any, n: int, options: dict[str, Any], earlier: Sequence[Shapes]
) -> Shapes | None:
    """A class keeps the marker that it has among the `earlier` dots."""
    if style is None:
        return None
    if "marker" in options:
        raise ValueError("style chooses the markers. Leave out marker.")
    variable, title = read_entries(style, n, "style must have a class")
    known = {
        name: marker
        for classes, markers in earlier
        for name, marker in zip(classes.names, markers, strict=True)
        if marker != MARKER_OF_THE_REST
    }
    free = [marker for marker in MARKERS if marker not in known.values()]
    present = known.keys() & map(str, variable.as_category().levels)
    classes = classes_of(variable, title, len(present) + len(free), present)
    names = classes.names[: len(classes.levels)]
    markers = [known.get(name) or free.pop(0) for name in names]
    return Shapes(classes, markers + [MARKER_OF_THE_REST] * classes.has_rest)

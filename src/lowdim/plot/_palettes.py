"""A colour for each class, from what the caller gave as `palette`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, is_color_like, to_rgba_array

from lowdim._assess.groups import Classes
from lowdim._core.types import Floats
from lowdim._drawing.palette import ALIKE, GREY, PALETTE, differences, distinct_colors

# A colormap with no more colours than this is a list of distinct ones, and no ramp.
MOST_LISTED = 32


def class_colors(
    classes: Classes, palette: Any, known: Mapping[str, Floats], taken: Floats
) -> Floats:
    """A colour for each name. The `known` keep theirs, and others avoid the `taken`."""
    names = classes.names[: len(classes.levels)]
    if isinstance(palette, Mapping):
        if lacking := [level for level in classes.levels if level not in palette]:
            raise ValueError(f"palette has no colour for the class {lacking[0]!r}.")
        colors = to_rgba_array([palette[level] for level in classes.levels])
    else:
        new = [name for name in dict.fromkeys(names) if name not in known]
        fresh = _fresh_colors(len(new), palette, taken, classes.has_rest)
        by_name = {**known, **dict(zip(new, fresh, strict=True))}
        colors = np.reshape([by_name[name] for name in names], (-1, 4))
    return np.vstack([colors, GREY])[: len(classes.names)]


def named_colors(levels: Sequence[Any]) -> dict[Any, Any] | None:
    """A palette, if the classes are all colours, and can be told apart by them."""
    if not levels or not all(map(_names_a_color, levels)):
        return None
    words = to_rgba_array([level for level in levels if not level.startswith("#")])
    if np.count_nonzero(differences(words, words) < ALIKE) > len(words):
        return None
    return {level: level for level in levels}


def _names_a_color(level: Any) -> bool:
    """To Matplotlib, "0" is black, "none" is unseen, and "C1" is the same as "C11"."""
    is_word = isinstance(level, str) and not re.match(r"C?[\d.]|(?i:none$)", level)
    return is_word and is_color_like(level)


def _fresh_colors(count: int, palette: Any, taken: Floats, has_grey: bool) -> Floats:
    if palette is None:
        return distinct_colors(count, PALETTE, taken)
    if not isinstance(palette, str | Colormap):
        if len(palette) < count:
            raise ValueError(
                f"palette has {len(palette)} colours, for {count} classes."
            )
        return distinct_colors(count, to_rgba_array(list(palette)), taken)
    cmap = colormaps.get_cmap(palette)
    if cmap.N <= MOST_LISTED:
        listed = cmap(np.arange(cmap.N))
        if has_grey:  # The colormap's own greys would pass for missing.
            listed = listed[np.ptp(listed[:, :3], axis=1) > 0]
        return distinct_colors(count, listed, taken)
    ends = cmap([0.0, 1.0])
    is_cyclic = differences(ends, ends)[0, 1] < ALIKE
    ramp = cmap(np.linspace(0, 1, count, endpoint=not is_cyclic))
    return distinct_colors(count, ramp, taken)

"""From a value for each row to colours."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, is_color_like, to_rgba_array

from lowdim._assess.groups import (
    NOISE,
    Classes,
    classes_of,
    holds_classes,
    read_entries,
)
from lowdim._core.types import Data, Floats
from lowdim._data.matching import match_rows
from lowdim._data.variables import Variable
from lowdim._drawing.palette import (
    ALIKE,
    GREY,
    MOST_COLORS,
    PALETTE,
    arranged,
    differences,
    distinct_colors,
)
from lowdim.plot._colorings import Categories, Coloring, Numbers
from lowdim.plot._scales import LIMITS, SCALE, numbers, scale_of

# Plain dots over coloured ones. The next colour of the axes' cycle is some class's.
NEUTRAL = "0.1"

# So many classes get the same colours on any map, in their order.
FEW_CLASSES = 12

# A colormap with no more colours than this is a list of distinct ones, and no ramp.
MOST_LISTED = 32


def read_color(
    color: Any,
    n: int,
    options: dict[str, Any],
    *,
    of: Data = None,
    places: Floats | None = None,
    palette: Any = None,
    what: str = "rows",
    earlier: Sequence[Coloring] = (),
    beside: Sequence[Coloring] = (),
    as_classes: bool = False,
) -> Coloring:
    """The colours for the n rows `of` a map, in keeping with the `earlier` ones.

    `options` are the caller's for Matplotlib. Those that the result stands for are
    taken out of them. Those `beside` are on other axes, and count only if they share
    a class. With `as_classes`, any whole numbers are classes. Many classes get
    colours that differ where they touch among the `places`.
    """
    color = match_rows(color, of, "color")
    if _is_rgb_by_row(color, n):
        options.setdefault("c", np.asarray(color))
        color = None
    if color is None or _is_one_color(color, n):
        coloring = Coloring(color)
        is_over_others = any(type(each) is not Coloring for each in earlier)
        if color is None and is_over_others and "facecolor" not in options:
            coloring = Coloring(NEUTRAL)
    else:
        need = "color must be the name of a colour, or one number or category"
        variable, title = read_entries(color, n, need, what)
        if _are_classes(variable, options, palette, earlier, as_classes):
            variable = _as_classes(variable)
            names = set(map(str, variable.levels))
            earlier = [*(c for c in beside if names & _class_names([c])), *earlier]
            coloring = _categories(variable, title, options, palette, earlier, places)
        elif "c" in options:
            coloring = Coloring()
        else:
            coloring = numbers(variable, title, options, earlier)
    if palette is not None and not isinstance(coloring, Categories):
        raise ValueError(
            "palette gives colours to classes, and color has none. Pass a class for "
            "each row as color, or for numbers use cmap."
        )
    if "c" in options and isinstance(coloring, Categories):
        return _recolored(coloring, options)
    return Coloring() if "c" in options else coloring


def _is_one_color(color: Any, n: int) -> bool:
    is_rgb = isinstance(color, tuple) and len(color) != n
    return (isinstance(color, str) or is_rgb) and is_color_like(color)


def _is_rgb_by_row(color: Any, n: int) -> bool:
    if isinstance(color, list) and color and isinstance(color[0], tuple | list):
        return len(color) == n and all(map(is_color_like, color))
    is_table = isinstance(color, np.ndarray) and color.shape in ((n, 3), (n, 4))
    return is_table and color.dtype.kind == "f" and 0 <= color.min() <= color.max() <= 1


def _are_classes(
    variable: Variable,
    options: dict[str, Any],
    palette: Any,
    earlier: Sequence[Coloring],
    as_classes: bool,
) -> bool:
    if variable.kind in ("category", "date"):
        return variable.kind == "category"
    if isinstance(palette, Mapping):
        return True
    if "c" not in options and options.keys() & LIMITS:
        return False
    if variable.kind == "number":
        # pandas makes floats of whole numbers, where some are missing.
        return _are_earlier_classes(variable, earlier) or (
            as_classes and _are_whole(variable)
        )
    if palette is not None or as_classes or _are_earlier_classes(variable, earlier):
        return True
    return holds_classes(variable) and not any(isinstance(c, Numbers) for c in earlier)


def _are_earlier_classes(variable: Variable, earlier: Sequence[Coloring]) -> bool:
    """Whether numbers are whole, and mostly the classes of earlier dots."""
    if not (names := _class_names(earlier)) or not _are_whole(variable):
        return False
    values = np.unique(variable.values[variable.known])
    return 2 * sum(str(int(value)) in names for value in values) > len(values)


def _class_names(colorings: Sequence[Coloring]) -> set[str]:
    return {n for c in colorings if isinstance(c, Categories) for n in c.classes.names}


def _as_classes(variable: Variable) -> Variable:
    if variable.kind == "number" and _are_whole(variable):
        variable = variable._replace(kind="whole")
    return variable.as_category()


def _are_whole(variable: Variable) -> bool:
    values = variable.values[variable.known]
    return bool(np.isfinite(values).all() and np.all(values == np.round(values)))


def _categories(
    variable: Variable,
    title: str | None,
    options: dict[str, Any],
    palette: Any,
    earlier: Sequence[Coloring],
    places: Floats | None,
) -> Categories:
    if palette is None and "c" not in options:
        colorizer = options.pop("colorizer", None)
        palette = options.pop("cmap", getattr(colorizer, "cmap", None))
    if palette is None and _class_names(earlier).isdisjoint(variable.levels):
        palette = named_colors(variable.levels)

    known: dict[str, Floats] = {}
    taken = [to_rgba_array([])]
    for old in earlier:
        if isinstance(old, Categories) and _is_same_palette(palette, old.palette):
            names = old.classes.names
            known |= zip(names[: len(old.classes.levels)], old.colors, strict=False)
            taken.append(old.colors)
        elif palette is None and old.color is not None:
            taken.append(to_rgba_array(old.color))
    kept = [NOISE] if NOISE in known or _colors_noise(palette, variable) else []
    classes = classes_of(variable, title, kept=kept)
    colors = class_colors(classes, palette, known, np.vstack(taken))
    count = len(classes.levels)
    is_free = palette is None and not known
    if is_free and places is not None and FEW_CLASSES < count <= MOST_COLORS:
        colors[:count] = arranged(colors[:count], places, classes.codes)
    return Categories(classes=classes, colors=colors, palette=palette)


def _is_same_palette(palette: Any, earlier: Any) -> bool:
    """Leaving the palette out continues the earlier one. A dict always has its way."""
    if palette is None or isinstance(palette, Mapping):
        return palette is None
    if np.iterable(palette) and not isinstance(palette, str):
        is_list = np.iterable(earlier) and not isinstance(earlier, str | Mapping)
        return is_list and np.array_equal(
            to_rgba_array(list(palette)), to_rgba_array(list(earlier))
        )
    return bool(palette == earlier)


def _colors_noise(palette: Any, variable: Variable) -> bool:
    """Whether the caller gave the class −1 a colour of its own."""
    if isinstance(palette, Mapping):
        return NOISE in map(str, palette)
    is_list = np.iterable(palette) and not isinstance(palette, str)
    return is_list and len(palette) >= len(variable.levels)


def _recolored(coloring: Categories, options: dict[str, Any]) -> Coloring:
    """The classes in the colours `c`. If those cut across them, there is no legend."""
    codes, c = coloring.classes.codes, options["c"]
    if np.shape(c) == codes.shape and np.asarray(c).dtype.kind in "biuf":
        given = scale_of(options).to_rgba(np.asarray(c))
    else:
        given = to_rgba_array(c if isinstance(c, str) else list(c))
    if len(given) not in (1, len(codes)):
        raise ValueError(
            f"c has {len(given)} colours, for {len(codes)} rows. To give one to each "
            "class, use palette."
        )
    colors = coloring.colors.copy()
    colors[codes] = given
    if not np.all(colors[codes] == given):
        return Coloring()
    for name in SCALE | {"c"}:
        options.pop(name, None)
    return dataclasses.replace(coloring, colors=colors)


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

"""From a value for each row to colours, and the key that explains them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps, dates, rcParams
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, is_color_like, to_rgba_array

from lowdim._input.matching import match_rows
from lowdim._input.variables import Variable, name_of, read_variable
from lowdim._runtime.types import Data, Floats, Ints
from lowdim.plot._canvas import PLAIN

GREY = "0.78"

# Whole numbers with no more distinct values than this are taken for classes.
MOST_CLASSES = 12

# A colormap with no more colours than this is a list of distinct ones, and no ramp.
MOST_LISTED = 32

# The strong colours of tab20, then the pale ones. Its greys would pass for missing.
PALETTE = to_rgba_array(
    colormaps["tab20"]([at + pale for pale in (0, 1) for at in range(0, 20, 2)])
)[np.arange(20) % 10 != 7]


@dataclasses.dataclass(frozen=True)
class Classes:
    """Row i is of the class names[codes[i]].

    The first classes are the `levels`. Any last one holds the rare and the missing.
    """

    title: str | None
    codes: Ints
    levels: list[Any]
    names: list[str]


@dataclasses.dataclass(frozen=True)
class Coloring:
    """One colour for all rows, or else the next of the axes' cycle."""

    color: Any = None

    def style(self, rows: Ints) -> dict[str, Any]:
        """The arguments with which Matplotlib's scatter colours these rows."""
        return {} if self.color is None else {"color": self.color}

    def paint(self, tiles: Any) -> None:
        """Colour a collection that has one shape for each row."""
        tiles.set_facecolor(self.color)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Numbers(Coloring):
    """With `is_date`, the values are Matplotlib's days, to be shown in `zone`."""

    title: str | None = None
    values: Floats
    bar_aspect: float = 30
    is_date: bool = False
    zone: Any = None

    def style(self, rows: Ints) -> dict[str, Any]:
        low, high = self._limits()
        return {
            "c": self.values[rows],
            "cmap": usual_colormap(),
            "vmin": low,
            "vmax": high,
            "plotnonfinite": True,
        }

    def paint(self, tiles: Any) -> None:
        values = np.ma.masked_invalid(self.values)
        tiles.set(array=values, cmap=usual_colormap(), clim=self._limits())

    def add_bar(self, ax: Any, dots: Any) -> None:
        if ax.get_subplotspec() is None:  # An inset has no room of its own to give.
            bar = ax.figure.colorbar(dots, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
        else:
            pad = 0.12 if ax.name == "3d" else 0.03
            bar = ax.figure.colorbar(dots, ax=ax, pad=pad, aspect=self.bar_aspect)
        bar.set_label(self.title or "", **PLAIN)
        if self.is_date:
            bar.locator = dates.AutoDateLocator(self.zone)
            bar.formatter = dates.AutoDateFormatter(bar.locator, self.zone)

    def _limits(self) -> tuple[float, float]:
        known = self.values[np.isfinite(self.values)]
        return (known.min(), known.max()) if len(known) else (0, 1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Categories(Coloring):
    classes: Classes
    colors: Floats

    def style(self, rows: Ints) -> dict[str, Any]:
        return {"c": self.colors[self.classes.codes[rows]]}

    def paint(self, tiles: Any) -> None:
        tiles.set_facecolor(self.colors[self.classes.codes])


def read_color(
    color: Any,
    n: int,
    options: dict[str, Any],
    *,
    of: Data = None,
    palette: Any = None,
    what: str = "rows",
) -> Coloring:
    """The colours for the n rows `of` a map.

    `options` are the caller's for Matplotlib. Those that the result stands for are
    taken out of them.
    """
    coloring = _read(match_rows(color, of, "color"), n, options, palette, what)
    if palette is not None and not isinstance(coloring, Categories):
        raise ValueError(
            "palette gives colours to classes, and color has none. Pass a class for "
            "each row as color, or for numbers use cmap."
        )
    if "c" in options and isinstance(coloring, Categories):
        return _recolored(coloring, match_rows(options["c"], of, "c"), options)
    if "c" in options:
        return Coloring()
    if "cmap" in options and isinstance(coloring, Numbers):
        options["cmap"] = usual_colormap(options["cmap"])
    return coloring


def usual_colormap(cmap: Any = None) -> Any:
    """Missing values are grey, unless the colormap has a colour for them."""
    cmap = colormaps.get_cmap(rcParams["image.cmap"] if cmap is None else cmap)
    return cmap if cmap.get_bad()[3] else cmap.with_extremes(bad=GREY)


def read_entries(entries: Any, n: int, need: str, what: str = "rows") -> Variable:
    if (shape := np.shape(entries)) != (n,):
        found = f"shape {shape}" if shape else repr(entries)
        raise ValueError(f"{need} for each of the {n} {what}, not {found}.")
    return read_variable(entries)


def classes_of(variable: Variable, title: str | None, most: int | None) -> Classes:
    """The `most` commonest classes are kept apart, and all else is one."""
    variable = variable.as_category()
    count = len(variable.levels)
    codes = np.nan_to_num(variable.values, nan=count).astype(np.intp)
    sizes = np.bincount(codes, minlength=count + 1)
    shown = np.sort(np.argsort(-sizes[:-1], kind="stable")[:most])
    renumbered = np.full(count + 1, len(shown))
    renumbered[shown] = range(len(shown))
    levels = [variable.levels[code] for code in shown]
    rest = ["other"] * (count > len(shown)) + ["missing"] * bool(sizes[-1])
    names = [*map(str, levels), *[" or ".join(rest)] * bool(rest)]
    return Classes(title, renumbered[codes], levels, names)


def _read(
    color: Any, n: int, options: dict[str, Any], palette: Any, what: str
) -> Coloring:
    if color is None or (isinstance(color, str) and is_color_like(color)):
        return Coloring(color)
    need = "color must be the name of a colour, or one number or category"
    variable, title = read_entries(color, n, need, what), name_of(color)
    if variable.kind == "date":
        days = variable.values + dates.date2num(np.datetime64("1970"))
        return Numbers(title=title, values=days, is_date=True, zone=variable.zone)
    if variable.kind != "category" and not isinstance(palette, Mapping):
        has_scale = "c" not in options and options.keys() & {"norm", "vmin", "vmax"}
        if variable.kind == "number" or has_scale:
            return Numbers(title=title, values=variable.values)
        if palette is None and len(variable.as_category().levels) > MOST_CLASSES:
            return Numbers(title=title, values=variable.values)
    if palette is None and "c" not in options:
        palette = options.pop("cmap", None)
    if (
        palette is None
        and variable.levels
        and all(map(_names_a_colour, variable.levels))
    ):
        palette = {level: level for level in variable.levels}
    classes = classes_of(variable, title, len(PALETTE) if palette is None else None)
    colors = np.vstack([_colors_for(classes.levels, palette), to_rgba_array(GREY)])
    return Categories(classes=classes, colors=colors[: len(classes.names)])


def _names_a_colour(level: Any) -> bool:
    """Matplotlib also reads "0" and "1" as black and white, and "none" as unseen."""
    is_word = isinstance(level, str) and not level[:1].isdigit()
    return is_word and level.lower() != "none" and is_color_like(level)


def _colors_for(levels: list[Any], palette: Any) -> Floats:
    count = len(levels)
    if palette is None:
        return PALETTE[:count]
    if isinstance(palette, str | Colormap):
        cmap = colormaps.get_cmap(palette)
        is_list = count <= cmap.N <= MOST_LISTED
        return cmap(np.arange(count) if is_list else np.linspace(0, 1, count))
    if isinstance(palette, Mapping):
        if lacking := [level for level in levels if level not in palette]:
            raise ValueError(f"palette has no colour for the class {lacking[0]!r}.")
        palette = [palette[level] for level in levels]
    if len(palette) < count:
        raise ValueError(f"palette has {len(palette)} colours, for {count} classes.")
    return to_rgba_array(list(palette)[:count])


def _recolored(coloring: Categories, c: Any, options: dict[str, Any]) -> Coloring:
    """The classes in the colours `c`. If those cut across them, there is no legend."""
    codes = coloring.classes.codes
    if np.shape(c) == codes.shape and np.asarray(c).dtype.kind in "biuf":
        scale = ScalarMappable(options.get("norm"), options.get("cmap"))
        scale.set_clim(options.get("vmin"), options.get("vmax"))
        given = scale.to_rgba(np.asarray(c))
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
    for name in ("c", "cmap", "norm", "vmin", "vmax"):
        options.pop(name, None)
    return dataclasses.replace(coloring, colors=colors)

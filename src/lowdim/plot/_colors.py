"""From a value for each row to colours, and the key that explains them."""

import dataclasses
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.colors import is_color_like, to_rgba_array
from matplotlib.lines import Line2D

from lowdim._core.types import Floats, Ints
from lowdim.plot._canvas import PLAIN, plain_legend

GREY = "0.78"

# Whole numbers with no more distinct values than this are taken for classes.
MOST_CLASSES = 12

# The strong colours of tab20, then the pale ones. Its greys would pass for missing.
PALETTE = to_rgba_array(
    colormaps["tab20"]([at + pale for pale in (0, 1) for at in range(0, 20, 2)])
)[np.arange(20) % 10 != 7]


@dataclasses.dataclass(frozen=True)
class Coloring:
    """One colour for all rows: the given one, or the next of the axes' cycle."""

    title: str | None = None
    color: str | None = None

    def style(self, rows: Ints) -> dict[str, Any]:
        """The arguments with which Matplotlib's scatter colours these rows."""
        return {} if self.color is None else {"color": self.color}

    def paint(self, tiles: Any) -> None:
        """Colour a collection that has one shape for each row."""
        tiles.set_facecolor(self.color)

    def add_key(self, ax: Any, dots: Any) -> None:
        """Explain the colours of `dots` beside the axes."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Numbers(Coloring):
    values: Floats
    bar_aspect: float = 30

    def style(self, rows: Ints) -> dict[str, Any]:
        low, high = self._limits()
        return {
            "c": self.values[rows],
            "cmap": _usual_colormap(),
            "vmin": low,
            "vmax": high,
            "plotnonfinite": True,
        }

    def paint(self, tiles: Any) -> None:
        values = np.ma.masked_invalid(self.values)
        tiles.set(array=values, cmap=_usual_colormap(), clim=self._limits())

    def add_key(self, ax: Any, dots: Any) -> None:
        if ax.get_subplotspec() is None:  # An inset has no room of its own to give.
            bar = ax.figure.colorbar(dots, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
        else:
            pad = 0.12 if ax.name == "3d" else 0.03
            bar = ax.figure.colorbar(dots, ax=ax, pad=pad, aspect=self.bar_aspect)
        bar.set_label(self.title or "", **PLAIN)

    def _limits(self) -> tuple[float, float]:
        known = self.values[np.isfinite(self.values)]
        return (known.min(), known.max()) if len(known) else (0, 1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Categories(Coloring):
    codes: Ints
    names: list[str]
    colors: Floats

    def style(self, rows: Ints) -> dict[str, Any]:
        return {"c": self.colors[self.codes[rows]]}

    def paint(self, tiles: Any) -> None:
        tiles.set_facecolor(self.colors[self.codes])

    def add_key(self, ax: Any, dots: Any) -> None:
        marks = [Line2D([], [], ls="", marker="o", color=tuple(c)) for c in self.colors]
        corner = (1.12 if ax.name == "3d" else 1, 1)
        plain_legend(
            ax, marks, self.names, self.title, loc="upper left", bbox_to_anchor=corner
        )


def read_color(color: Any, n: int, what: str = "rows") -> Coloring:
    if color is None or (isinstance(color, str) and is_color_like(color)):
        return Coloring(color=color)
    values = np.asarray(color)
    if values.shape != (n,):
        found = repr(color) if values.ndim == 0 else f"shape {values.shape}"
        raise ValueError(
            f"color must be the name of a colour, or one number or category for each "
            f"of the {n} {what}, not {found}."
        )
    name = getattr(color, "name", None)
    title = None if name is None else str(name) or None
    dtype = getattr(color, "dtype", values.dtype)
    if hasattr(declared := getattr(dtype, "categories", ()), "to_list"):
        return _categories(title, _entries(color), declared.to_list())
    # NumPy reads a frame's integers as floats if some are missing.
    if values.dtype.kind == "f" and "int" not in str(dtype).lower():
        return Numbers(title, values=np.ma.filled(np.ma.asarray(color), np.nan))
    if values.dtype.kind in "iu" and len(np.unique(values)) > MOST_CLASSES:
        return Numbers(title, values=values.astype(np.float64))
    if values.dtype.kind == "M":
        years = (values - np.datetime64("1970-01-01")) / np.timedelta64(31556952, "s")
        return Numbers(title, values=1970 + years)
    entries = _entries(color)
    present = [each for each in dict.fromkeys(entries) if not _is_missing(each)]
    if not all(isinstance(each, Real) for each in present):
        return _categories(title, entries, sorted(present, key=str))
    if len(present) <= MOST_CLASSES and not any(isinstance(x, float) for x in present):
        return _categories(title, entries, sorted(present))
    numbers = [np.nan if _is_missing(each) else each for each in entries]
    return Numbers(title, values=np.array(numbers, np.float64))


def _usual_colormap() -> Any:
    return colormaps.get_cmap(rcParams["image.cmap"]).with_extremes(bad=GREY)


def _entries(color: Any) -> list[Any]:
    if hasattr(color, "to_list"):
        return color.to_list()
    return np.ma.asarray(color, object).tolist()


def _categories(title: str | None, entries: list[Any], order: list[Any]) -> Categories:
    """The commonest categories get a colour each, and all else is grey."""
    code_of = {category: code for code, category in enumerate(order)}
    codes = np.array([code_of.get(each, len(order)) for each in entries])
    *counts, n_missing = np.bincount(codes, minlength=len(order) + 1)
    commonest = np.argsort(-np.array(counts), kind="stable")[: len(PALETTE)]
    shown = sorted(code for code in commonest if counts[code])
    renumbered = np.full(len(order) + 1, len(shown))
    renumbered[shown] = range(len(shown))
    names, colors = [str(order[code]) for code in shown], PALETTE[: len(shown)]
    has_others = np.count_nonzero(counts) > len(shown)
    if rest := ["other"] * int(has_others) + ["missing"] * int(n_missing > 0):
        names.append(" or ".join(rest))
        colors = np.vstack([colors, to_rgba_array(GREY)])
    return Categories(title, codes=renumbered[codes], names=names, colors=colors)


def _is_missing(value: Any) -> bool:
    # pandas' NA refuses to be a truth value, even once compared with itself.
    return value is None or type(value).__name__ == "NAType" or value != value

"""The three ways to colour rows: all alike, on a scale, or by class."""

import dataclasses
from typing import Any

import numpy as np
from matplotlib import dates

from lowdim._assess.groups import Classes
from lowdim._core.types import Floats, Ints
from lowdim.plot._canvas import PLAIN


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

    title: str | None
    values: Floats
    norm: Any
    cmap: Any
    fixed: tuple[bool, bool]  # Whether the caller set the lower and the upper limit.
    is_date: bool = False
    zone: Any = None

    def style(self, rows: Ints) -> dict[str, Any]:
        scale = {"norm": self.norm, "cmap": self.cmap, "plotnonfinite": True}
        return {"c": self._bounded()[rows], **scale}

    def paint(self, tiles: Any) -> None:
        values = np.ma.masked_invalid(self._bounded())
        tiles.set(array=values, cmap=self.cmap, norm=self.norm)

    def add_bar(self, ax: Any, dots: Any, aspect: float = 30) -> None:
        """It ends in an arrow where values lie beyond it."""
        known = self.values[np.isfinite(self.values)]
        beyond = np.any(known < self.norm.vmin) + 2 * np.any(known > self.norm.vmax)
        look: dict[str, Any] = {"extend": ("neither", "min", "max", "both")[beyond]}
        if ax.get_subplotspec() is None:  # An inset has no room of its own to give.
            look["cax"] = ax.inset_axes((1.03, 0, 0.04, 1))
        else:
            look |= {
                "ax": ax,
                "pad": 0.12 if ax.name == "3d" else 0.03,
                "aspect": aspect,
            }
        bar = ax.figure.colorbar(dots, **look)
        bar.set_label(self.title or "", **PLAIN)
        if self.is_date:
            bar.locator = dates.AutoDateLocator(self.zone)
            bar.formatter = dates.AutoDateFormatter(bar.locator, self.zone)

    def _bounded(self) -> Floats:
        """Infinities take the ends of the scale, or they would pass for missing."""
        ends = {"neginf": self.norm.vmin, "posinf": self.norm.vmax}
        return np.nan_to_num(self.values, nan=np.nan, **ends)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Categories(Coloring):
    classes: Classes
    colors: Floats
    palette: Any = None

    def style(self, rows: Ints) -> dict[str, Any]:
        return {"c": self.colors[self.classes.codes[rows]]}

    def paint(self, tiles: Any) -> None:
        tiles.set_facecolor(self.colors[self.classes.codes])

"""Numbers and dates on a scale of colour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, dates, rcParams
from matplotlib.cm import ScalarMappable

from lowdim._core.types import Floats
from lowdim._data.variables import Variable
from lowdim._drawing.palette import GREY
from lowdim.plot._colorings import Coloring, Numbers

# Matplotlib's options that set a scale, and all those that turn numbers into colours.
LIMITS = {"norm", "vmin", "vmax", "colorizer"}
SCALE = LIMITS | {"cmap"}


def numbers(
    variable: Variable,
    title: str | None,
    options: dict[str, Any],
    earlier: Sequence[Coloring] = (),
) -> Numbers:
    """The scale of earlier dots is widened to hold these, unless another is given."""
    is_date, values = variable.kind == "date", variable.values
    if is_date:
        values = values + dates.date2num(np.datetime64("1970"))
    scale = scale_of(options)
    norm, cmap = scale.norm, scale.get_cmap()
    if not cmap.get_bad()[3]:
        cmap = cmap.with_extremes(bad=GREY)
    fixed = (norm.vmin is not None, norm.vmax is not None)
    known = values[np.isfinite(values)]
    is_plain = options.get("norm") is None and options.get("colorizer") is None
    norm.autoscale_None(_limits(known) if is_plain and not any(fixed) else known)
    norm.autoscale_None([0, 1])
    for old in reversed(earlier):
        if not isinstance(old, Numbers) or old.is_date != is_date:
            continue
        asked = {name for name in SCALE if options.get(name) is not None}
        is_same_ramp = "cmap" not in asked or cmap == old.cmap
        if is_same_ramp and (not asked & LIMITS or _is_same_norm(norm, fixed, old)):
            low, high = old.norm.vmin, old.norm.vmax
            if len(known) and not all(old.fixed):
                old.norm.vmin = low if old.fixed[0] else min(low, norm.vmin)
                old.norm.vmax = high if old.fixed[1] else max(high, norm.vmax)
            norm, cmap, fixed = old.norm, old.cmap, old.fixed
            break
    for name in SCALE - {"colorizer"}:
        options.pop(name, None)
    return Numbers(
        title=title,
        values=values,
        norm=norm,
        cmap=cmap,
        fixed=fixed,
        is_date=is_date,
        zone=variable.zone,
    )


def _limits(values: Floats) -> Floats:
    """The extremes, unless a few of them would leave all other values one colour.

    The limits are then the 2nd and the 98th percentile, as on the page.
    """
    if not len(values):
        return values
    tail = len(values) // 50
    inner = np.sort(values)[[tail, -1 - tail]]
    return inner if 0 < 3 * np.ptp(inner) < np.ptp(values) else values


def on_one_scale(c: Floats, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with limits that hold all of `c`, though it is drawn in parts."""
    scale = scale_of(options)
    scale.norm.autoscale_None(np.ma.masked_invalid(c))
    if options.get("colorizer") is not None:
        return options
    return options | {"norm": scale.norm, "vmin": None, "vmax": None}


def scale_of(options: dict[str, Any]) -> Any:
    """What turns numbers into colours under these options of Matplotlib's."""
    if options.get("colorizer") is not None:
        return ScalarMappable(colorizer=options["colorizer"])
    cmap = colormaps.get_cmap(options.get("cmap") or rcParams["image.cmap"])
    scale = ScalarMappable(options.get("norm"), cmap)
    scale.set_clim(options.get("vmin"), options.get("vmax"))
    return scale


def _is_same_norm(norm: Any, fixed: tuple[bool, bool], old: Numbers) -> bool:
    is_equal = np.equal((norm.vmin, norm.vmax), (old.norm.vmin, old.norm.vmax))
    is_alike = type(norm) is type(old.norm) and fixed == old.fixed
    return norm is old.norm or (is_alike and bool(is_equal[list(fixed)].all()))

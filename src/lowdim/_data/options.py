"""Checks of scalar arguments and starting arrays."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Literal, TypeVar

import numpy as np

from lowdim._core.types import Floats, Init, Seed
from lowdim._core.warnings import argument
from lowdim._data.rows import read_table

Option = TypeVar("Option")

# A schedule is laid out in memory before it runs.
MOST_EPOCHS = 10_000


def check_count(
    name: str, value: Any, least: int = 1, most: int | None = None, why: str = ""
) -> int:
    """A whole number in range. `why` explains `most`, as in "X has 5 rows"."""
    name = argument(name)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    if most is not None and int(value) > most:
        reason = f"{why}, so " if why else ""
        raise ValueError(f"{reason}{name} must be at most {most}, not {value}.")
    return int(value)


def check_positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (number == 0 and not or_zero):
        bound = "0 or more" if or_zero else "above 0"
        raise ValueError(f"{name} must be finite and {bound}, not {value}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: Option, choices: Collection[object]) -> Option:
    if not isinstance(value, str | None) or value not in choices:
        listed = ", ".join(map(repr, choices))
        names = [choice for choice in choices if isinstance(choice, str)]
        close = difflib.get_close_matches(str(value).lower(), names, 1, 0.55)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.{hint}")
    return value


def check_rng(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{argument('rng')} must be a whole number of 0 or more, a "
            f"numpy.random.Generator, or None for fresh randomness, not {rng!r}."
        ) from error


def check_epochs(epochs: int) -> int:
    return check_count("epochs", epochs, most=MOST_EPOCHS)


def check_stopping(
    n_init: int | None, max_iter: int, tol: float
) -> tuple[int | None, int, float]:
    return (
        None if n_init is None else check_count("n_init", n_init),
        check_count("max_iter", max_iter),
        check_positive("tol", tol, or_zero=True),
    )


def check_init(
    init: Init, shape: tuple[int, int], what: str
) -> Literal["auto", "random"] | Floats:
    """One of the two names, or a float64 copy of an array of the given shape.

    `what` explains the shape, as in "a point for each prototype".
    """
    if isinstance(init, str):
        check_choice("init, if not an array,", init, ("auto", "random"))
        return "auto" if init == "auto" else "random"
    start = read_table(init, name="init", min_rows=1).whole().astype(np.float64)
    if start.shape != shape:
        raise ValueError(
            f"init must have shape {shape}, not {start.shape}. Give {what}."
        )
    return start

"""The library's warnings, and the names that its messages give to arguments."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NAMES: ContextVar[dict[str, str] | None] = ContextVar("lowdim_names", default=None)


class LowdimWarning(UserWarning):
    """The base of every warning that lowdim gives."""


class ConvergenceWarning(LowdimWarning):
    """A method ran out of iterations. Its result is usable, but not final."""


class DataWarning(LowdimWarning):
    """The data and the options do not suit each other, and the result shows it."""


def warn(message: str, category: type[LowdimWarning] = DataWarning) -> None:
    """Warn, pointing at the first caller outside the library."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("lowdim."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unless_converged(converged: bool, max_iter: int) -> None:
    if not converged:
        warn(
            f"The fit was still improving after max_iter={max_iter} iterations. "
            "Raise max_iter, or loosen tol.",
            ConvergenceWarning,
        )


@contextmanager
def renaming(names: dict[str, str]) -> Iterator[None]:
    """Give `argument` the names under which the caller passed its arguments."""
    token = _NAMES.set(names)
    try:
        yield
    finally:
        _NAMES.reset(token)


def argument(name: str) -> str:
    """What a message should call an argument. An estimator's `p` is n_components."""
    return (_NAMES.get() or {}).get(name, name)

"""The library's warnings, and the names that its messages give to arguments."""

import re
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
    warnings.warn(_renamed(message), category, stacklevel=level)


def warn_unless_converged(converged: bool, max_iter: int) -> None:
    if not converged:
        warn(
            f"The fit was still improving after max_iter={max_iter} iterations. "
            "Raise max_iter, or loosen tol.",
            ConvergenceWarning,
        )


@contextmanager
def renaming(names: dict[str, str]) -> Iterator[None]:
    """Make the errors and warnings inside call arguments by the caller's names."""
    token = _NAMES.set(names)
    try:
        yield
    except (TypeError, ValueError) as error:
        if len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (_renamed(error.args[0]),)
        raise
    finally:
        _NAMES.reset(token)


def is_renamed(name: str) -> bool:
    return name in (_NAMES.get() or ())


def _renamed(message: str) -> str:
    names = _NAMES.get() or {}
    # Quoted text is the caller's own, such as the name of a column.
    words = r"(?<!\w)'[^']*'|[\w-]+"
    return re.sub(words, lambda word: names.get(word[0], word[0]), message)

"""The library's warnings."""

import sys
import warnings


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

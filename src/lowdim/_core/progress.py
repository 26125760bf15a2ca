"""Telling the caller how far a call has come."""

import contextlib
import sys
import time
from typing import Any, NamedTuple

from lowdim._core.types import Progress

# A call that ends sooner shows no bar.
QUIET_SECONDS = 2.0


class Step(NamedTuple):
    """What a `progress` callable receives. `total` is None if it is not known."""

    stage: str
    done: int
    total: int | None


class Reporter:
    """Sends steps to a callable, or to a bar once a call has proved slow."""

    def __init__(self, progress: Progress) -> None:
        if not (callable(progress) or progress in ("auto", True, False)):
            raise ValueError(
                f"progress must be 'auto', True, False or a callable, not {progress!r}."
            )
        self._progress = progress
        self._show_from = time.monotonic() + (progress == "auto") * QUIET_SECONDS
        self._bar: Any = None
        self._stage = ""

    def report(self, stage: str, done: int, total: int | None) -> None:
        if callable(self._progress):
            self._progress(Step(stage, done, total))
        elif self._progress and time.monotonic() >= self._show_from:
            try:
                self._draw(stage, done, total)
            except Exception:  # A closed, absent or odd stream must not end a fit.
                self._progress = False

    def close(self) -> None:
        if self._bar is not None:
            with contextlib.suppress(Exception):
                self._bar.close()

    def _draw(self, stage: str, done: int, total: int | None) -> None:
        if sys.stderr is None or (self._progress == "auto" and not _is_watched()):
            self._progress = False
            return
        if self._bar is None or self._stage != stage or done < self._bar.n:
            from tqdm import tqdm

            sys.stderr.flush()  # A broken stream fails before the bar is half made.
            # tqdm's monitor thread would outlive the call.
            unmonitored = type("Bar", (tqdm,), {"monitor_interval": 0})
            self.close()
            self._stage = stage
            self._bar = unmonitored(desc=stage, total=total, initial=done, leave=False)
        self._bar.update(done - self._bar.n)


def _is_watched() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or sys.stderr.isatty()

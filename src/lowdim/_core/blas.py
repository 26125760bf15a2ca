"""Holding BLAS to one thread while any call runs.

Its own threads would compete with ours and change how it rounds. On Windows, OpenBLAS
also hangs if several callers use its threads at once.

Usually the count belongs to the process, so calls from several threads share one hold,
and the last to end restores it. MKL, and a BLAS built on OpenMP, count per thread.
"""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
# The calls that now hold BLAS to one thread. A set, unlike a count, stays right if
# Ctrl-C interrupts a call as it enters or leaves.
_holds: set[tuple[int, object]] = set()
_process_counts: dict[Any, int] = {}


@contextmanager
def single_threaded() -> Iterator[None]:
    """Every thread that works for a call does so inside this."""
    hold = threading.get_ident(), object()
    # SciPy brings a copy of its own, once anything has imported its linear algebra.
    libraries = _libraries("scipy.linalg" in sys.modules)
    thread_counts: dict[Any, int] = {}
    try:
        with _lock:
            _holds.add(hold)
            for library in libraries:
                # threadpoolctl gives None for a library whose count it cannot read.
                if (count := library.get_num_threads() or 1) > 1:
                    kept = thread_counts if _is_per_thread(library) else _process_counts
                    kept[library] = count
                    _set_count(library, 1)
        yield
    finally:
        with _lock:
            _holds.discard(hold)
            while thread_counts:
                _set_count(*thread_counts.popitem())
            _restore_unless_held()


def _restore_unless_held() -> None:
    while not _holds and _process_counts:
        _set_count(*_process_counts.popitem())


def _after_fork() -> None:
    """Only the forking thread lives on in a child, so the others' holds never end."""
    thread = threading.get_ident()
    _holds.difference_update([hold for hold in _holds if hold[0] != thread])
    try:
        _restore_unless_held()
    finally:
        _lock.release()


@functools.cache
def _libraries(with_scipy: bool) -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api == "mkl" or layer == "openmp"


def _set_count(library: Any, count: int) -> None:
    from threadpoolctl import OpenBLASController

    # threadpoolctl gives OpenBLAS to the first thread that sets it, and silently
    # ignores the others. So take it, and leave it free.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


if sys.platform != "win32":  # A child must not inherit the lock while it is held.
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_after_fork,
    )

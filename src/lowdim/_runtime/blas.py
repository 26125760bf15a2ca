"""Holding BLAS to one thread while any call runs.

Its setting belongs to the whole process, so calls from several threads share a count,
and the last to end restores it.
"""

import functools
import os
import sys
import threading
from typing import Any

_lock = threading.Lock()
_n_calls = 0
_original_threads: dict[Any, int] = {}


def hold() -> None:
    global _n_calls
    # SciPy brings a copy of its own, once anything has imported its linear algebra.
    libraries = _libraries("scipy.linalg" in sys.modules)
    with _lock:
        _n_calls += 1
        for library in libraries:
            if (count := library.get_num_threads()) > 1:
                _original_threads[library] = count
                library.set_num_threads(1)


def release() -> None:
    global _n_calls
    with _lock:
        _n_calls -= 1
        while _n_calls == 0 and _original_threads:
            library, count = _original_threads.popitem()
            library.set_num_threads(count)


@functools.cache
def _libraries(with_scipy: bool) -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


if sys.platform != "win32":  # A child must not inherit the lock while it is held.
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock.release,
    )

"""The thread policy.

A public call opens `running`, and the code below it shares out work with `each`.
The pool lives for that one call, because a lasting pool hangs after a fork. Work
is cut into blocks by its size alone and results come back in block order, so the
number of threads never changes a bit of them. For that reason, and so that it does
not compete with the pool, BLAS has one thread meanwhile.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar

from lowdim._core import blas
from lowdim._core.machine import TooLargeError, available_cpus
from lowdim._core.pool import Pool
from lowdim._core.progress import Reporter
from lowdim._core.types import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# A block's target time: long beside Python's overhead, and short enough to balance.
BLOCK_NANOSECONDS = 2_000_000


class _Cancelled(BaseException):
    """Ends a pool thread's task, because the calling thread was interrupted."""


class _Call:
    """The threads and the progress report of one public call."""

    def __init__(self, workers: int | None, progress: Progress) -> None:
        self.workers = workers
        self.reporter = Reporter(progress)
        self.thread = threading.get_ident()
        self.pool: Pool | None = None
        self.sharing = False
        self.cancelled = False

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Meanwhile, this thread works for the call."""
        token = _CALL.set(self)
        try:
            with blas.single_threaded():
                yield
        finally:
            _CALL.reset(token)

    def share(self, work: Callable[[], None], n_tasks: int) -> None:
        """Run `work` on as many threads as so many tasks can use."""
        self.workers = self.workers or available_cpus()
        self.pool = self.pool or Pool(self.joined)
        self.sharing = True
        self.pool.run(work, min(self.workers, n_tasks) - 1)
        self.sharing = False


_CALL: ContextVar[_Call | None] = ContextVar("lowdim_call", default=None)


@contextmanager
def running(workers: int | None = None, progress: Progress = False) -> Iterator[None]:
    """Apply the `workers` and `progress` options to all that runs inside."""
    if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
        raise ValueError(
            f"workers must be a count of 1 or more, or None for all, not {workers!r}."
        )
    call = _Call(workers, progress)
    try:
        with call.joined():
            yield
    except MemoryError as error:
        if isinstance(error, TooLargeError):
            raise
        raise TooLargeError(
            f"Memory ran out ({error}). Use fewer rows or columns, or float32."
        ) from error
    finally:
        call.cancelled = True
        if call.pool:
            call.pool.close()
            call.pool = None
        call.reporter.close()


def tick(stage: str, done: int, total: int | None = None) -> None:
    """Report a step. Inside a shared-out task, only look for a Ctrl-C."""
    call = _CALL.get()
    if call and call.cancelled:
        raise _Cancelled
    if call and stage and not call.sharing:
        call.reporter.report(stage, done, total)


def spans(n: int, cost: float, least: int = 1) -> list[slice]:
    """Cut n rows into blocks worth a task, of a multiple of `least` rows each.

    Every `cost` in the package means the same: the nanoseconds that one row takes on
    one core, to within a factor of a few. Its terms count the numbers that a row
    meets, at a rate for each: about 1 for one that NumPy passes over, and 1/40 for a
    multiply-add in a tiled kernel. A cost decides only how work is cut up, and is
    never measured, so that the blocks, and their rounding, are the same in each run.
    """
    size = least * max(1, int(BLOCK_NANOSECONDS / (max(cost, 1.0) * least)))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def one_by_one(
    task: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> list[Result]:
    """As `each`, on the calling thread: for tasks that must run in order."""
    results = []
    for done, item in enumerate(items, 1):
        results.append(task(item))
        tick(stage, done, len(items))
    return results


def each(
    task: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> list[Result]:
    """`task(item)` for every item, on all workers. Nested use stays on its thread."""
    call = _CALL.get()
    if call is None or call.sharing or len(items) < 2:
        return one_by_one(task, items, stage)

    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    queue, lock = iter(range(len(items))), threading.Lock()

    def work() -> None:
        while not (errors or call.cancelled):
            with lock:
                at = next(queue, None)
            if at is None:
                return
            try:
                results[at] = task(items[at])
            except Exception as error:
                errors[at] = error
            if stage and threading.get_ident() == call.thread:
                call.reporter.report(stage, at, len(items))

    call.share(work, len(items))
    if errors:
        raise errors[min(errors)]  # The first task's, as on one thread.
    tick(stage, len(items), len(items))
    return results


def fold(
    task: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    items: Sequence[Item],
    stage: str = "",
) -> Result:
    """Merge the results of `each` in order, as they come, so that few are held."""
    finished: dict[int, Result] = {}
    lock, n_merged = threading.Lock(), 0

    def run(at: int) -> None:
        nonlocal n_merged
        part = task(items[at])
        with lock:
            finished[at] = part
            while 0 in finished and n_merged + 1 in finished:
                n_merged += 1
                finished[0] = merge(finished[0], finished.pop(n_merged))

    each(run, range(len(items)), stage)
    return finished[0]

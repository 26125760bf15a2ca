"""Threads that join in the caller's work with little delay.

A descent hands out hundreds of jobs of a fraction of a millisecond, and waking a thread
that sleeps takes about as long. So a thread that waits first watches a counter for a
moment, as those of OpenMP and BLAS do.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from lowdim._kernels._cpu import Counter

Message = TypeVar("Message")

# On Windows, Ctrl-C does not end a wait, so none lasts more than these seconds.
LONGEST_WAIT = 0.1


class _Channel(Generic[Message]):
    def __init__(self) -> None:
        self.queue, self._sent = SimpleQueue[Message](), Counter()

    def send(self, message: Message) -> None:
        self.queue.put(message)
        self._sent.add_one()

    def receive(self) -> Message:
        if self.queue.empty():
            self._sent.watch()
        while True:
            with suppress(Empty):
                return self.queue.get(timeout=LONGEST_WAIT)


class Pool:
    """Its threads start when they are first needed, and each lives in a `setting()`."""

    def __init__(self, setting: Callable[[], AbstractContextManager[None]]) -> None:
        self._setting, self._threads = setting, list[threading.Thread]()
        self._jobs = _Channel[Callable[[], None] | None]()
        self._ends = _Channel[BaseException | None]()

    def run(self, job: Callable[[], None], n_helpers: int) -> None:
        """Call `job` here, and on any helpers that are ready before that returns."""
        while len(self._threads) < n_helpers:
            (thread := threading.Thread(target=self._serve, name="lowdim")).start()
            self._threads.append(thread)
        for _ in range(n_helpers):
            self._jobs.send(job)
        job()
        while n_helpers and not self._jobs.queue.empty():
            with suppress(Empty):
                self._jobs.queue.get_nowait()
                n_helpers -= 1
        for error in [self._ends.receive() for _ in range(n_helpers)]:
            if error:
                raise error

    def close(self) -> None:
        self._jobs.send(None)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        with self._setting():
            while job := self._jobs.receive():
                try:
                    job()
                except BaseException as error:
                    self._ends.send(error)
                else:
                    self._ends.send(None)
                del job  # It may hold large arrays.
        self._jobs.send(None)  # For the next thread.

"""BLAS has one thread during a call, whichever thread makes it, and its own after."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import MagicMock

import pytest
from support import cloud
from threadpoolctl import ThreadpoolController, threadpool_limits

import lowdim
from lowdim._core import blas
from lowdim._core.threads import each, running


def counts():
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return {library.get_num_threads() for library in libraries}


@pytest.fixture
def two_threads():
    if not counts():
        pytest.skip("threadpoolctl sees no BLAS here, as with Apple's Accelerate")
    with threadpool_limits(2):
        if counts() != {2}:
            pytest.skip("this BLAS cannot have two threads")
        yield


@pytest.fixture
def elsewhere():
    """Calls a function on another thread, which is the same one each time."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()


def counts_in_a_call():
    seen = set()

    def metric(a, b):
        seen.update(counts())
        lowdim.distances([a, b])  # An inner call must not restore them.
        seen.update(counts())
        return abs(a - b).sum()

    lowdim.distances(cloud(3), metric=metric, workers=1)
    return seen


def counts_in_workers():
    both = threading.Barrier(2)

    def task(_):
        both.wait(30)
        return counts()

    with running(workers=2):
        return each(task, range(2))


@pytest.mark.usefixtures("two_threads")
def test_a_call_holds_it_on_any_thread(elsewhere):
    for _ in range(2):
        assert counts_in_a_call() == {1} and counts() == {2}
        assert elsewhere(counts_in_a_call) == {1} and counts() == {2}


@pytest.mark.usefixtures("two_threads")
def test_it_is_held_on_the_workers():
    assert counts_in_workers() == [{1}, {1}]


@pytest.mark.usefixtures("two_threads")
def test_it_is_held_until_the_last_call_ends(elsewhere):
    before = elsewhere(counts)
    with ExitStack() as first:
        first.enter_context(running())
        last = running()
        elsewhere(last.__enter__)
    during = elsewhere(counts)
    elsewhere(lambda: last.__exit__(None, None, None))
    assert during == {1}
    assert counts() == {2} and elsewhere(counts) == before


@pytest.mark.usefixtures("two_threads")
def test_another_thread_may_limit_it_after_a_call(elsewhere):
    def limited():
        with threadpool_limits(1):
            return counts()

    counts_in_a_call()
    assert elsewhere(limited) == {1}


@pytest.mark.usefixtures("two_threads")
def test_it_is_still_restored_after_ctrl_c_in_the_wait_for_a_hold(monkeypatch):
    lock = MagicMock()
    lock.__enter__.side_effect = [KeyboardInterrupt, None]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(blas, "_lock", lock)
        counts_in_a_call()
    assert counts_in_a_call() == {1} and counts() == {2}


class CountPerThread(threading.local):
    """Stands in for MKL, which the wheels of NumPy do not bring."""

    internal_api, count = "mkl", 4

    def get_num_threads(self):
        return self.count

    def set_num_threads(self, count):
        self.count = count


def test_a_count_per_thread_is_held_and_restored_on_each(monkeypatch, elsewhere):
    mkl = CountPerThread()
    monkeypatch.setattr(blas, "_libraries", lambda _: [mkl])
    monkeypatch.setitem(globals(), "counts", lambda: {mkl.count})
    assert counts_in_workers() == [{1}, {1}]
    with running():
        assert elsewhere(counts_in_a_call) == {1} and elsewhere(counts) == {4}
        assert counts() == {1}
    assert counts() == {4}


def test_a_count_that_cannot_be_read_is_left_alone(monkeypatch):
    library = CountPerThread()
    library.count = None
    monkeypatch.setattr(blas, "_libraries", lambda _: [library])
    assert lowdim.pca(cloud(30)).shape == (30, 2) and library.count is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.usefixtures("two_threads")
def test_a_child_does_not_inherit_the_hold_of_another_thread(elsewhere):
    call = running()
    elsewhere(call.__enter__)
    if not (child := os.fork()):
        os._exit(counts() != {2})
    elsewhere(lambda: call.__exit__(None, None, None))
    assert os.waitpid(child, 0)[1] == 0

"""Every method beside other threads and processes, and under Ctrl-C."""

import _thread
import multiprocessing
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from catalogue import METHODS, assert_close, every, rows, taking
from numpy.testing import assert_array_equal

import lowdim
from lowdim._core.threads import each, running, tick

X, LARGE = rows(120), rows(2500)


@pytest.fixture(scope="module")
def expected():
    """A map by each method, and one that is large enough to start the threads."""
    return [method(X) for method in METHODS], lowdim.sammon(LARGE, workers=2)


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
def test_fits_in_a_child_process(start, expected):
    if start == "fork" and sys.platform == "darwin":
        pytest.skip("Apple's BLAS does not survive a fork")
    with warnings.catch_warnings():
        # Python 3.12 warns of the threads that BLAS keeps.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        pool = multiprocessing.get_context(start).Pool(1)
    with pool:
        for method, fit in zip(METHODS, expected[0], strict=True):
            assert_array_equal(pool.apply_async(method, (X,)).get(120), fit)
        threaded = pool.apply_async(lowdim.sammon, (LARGE,), {"workers": 2})
        assert_array_equal(threaded.get(120), expected[1])


def test_fits_inside_joblib(expected):
    jobs = (joblib.delayed(method)(X) for method in METHODS)
    # Its workers have fewer BLAS threads, so they may round otherwise.
    for found, fit in zip(joblib.Parallel(2)(jobs), expected[0], strict=True):
        assert lowdim.quality(X, found).auc == pytest.approx(
            lowdim.quality(X, fit).auc, abs=0.01
        )
    joblib.externals.loky.get_reusable_executor().shutdown()


def test_fits_and_transforms_from_several_threads(expected):
    fits, large = expected
    with ThreadPoolExecutor(4) as pool:
        threaded = [pool.submit(lowdim.sammon, LARGE, workers=2) for _ in range(2)]
        found = list(pool.map(lambda method: method(X), METHODS * 2))
        for fresh, fit in zip(found, fits * 2, strict=True):
            assert_array_equal(fresh, fit)
            for Y in pool.map(fresh.transform, [LARGE[:300]] * 3):
                assert_close(Y, fit.transform(LARGE[:300]), 0)
    for job in threaded:
        assert_array_equal(job.result(), large)


@pytest.fixture
def press():
    """Presses Ctrl-C, which a job in a shell's background would otherwise ignore."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda *_: _thread.interrupt_main()
    signal.signal(signal.SIGINT, inherited)


@every(taking("progress"))
def test_ctrl_c_ends_a_fit_and_its_threads(method, press):
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        method(rows(40_000, 40), workers=3, progress=press)
    assert threading.active_count() == threads
    assert method(X).shape == (120, 2)


def test_ctrl_c_does_not_wait_for_the_other_threads_queues(press):
    calls = []

    def slow_metric(a, b):
        calls.append(time.sleep(1e-5))
        if len(calls) == 2000:
            press()
        return abs(a - b).sum()

    with pytest.raises(KeyboardInterrupt):
        lowdim.distances(rows(400), metric=slow_metric, workers=3)
    assert len(calls) < 6000  # Of 80,000.


def test_ctrl_c_is_heard_while_waiting_for_another_thread(press):
    """Like Ctrl-C on Windows, `press` does not wake a thread that waits on a lock."""
    started, cancelled = threading.Event(), []

    def task(_):
        if threading.current_thread() is threading.main_thread():
            return started.wait(30)
        started.set()
        time.sleep(0.05)
        press()
        try:
            for _ in range(3000):
                time.sleep(0.01)
                tick("", 0)
        except BaseException:
            cancelled.append(True)

    with pytest.raises(KeyboardInterrupt), running(workers=2):
        each(task, range(2))
    assert cancelled

"""Time and peak memory of one call."""

import gc
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from case import Timed


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1000


def once(call):
    """The output, the seconds, and the MB by which resident memory peaked (Linux)."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    output = call()
    seconds, extra = time.perf_counter() - start, megabytes("VmHWM") - before
    if isinstance(output, Timed):
        return output.output, output.seconds, float("nan")
    return output, seconds, extra


def repeatedly(call, budget):
    """As `once`, for the median of 3 to 15 runs that follow a first.

    The first pays for imports and compilation. A call so slow that this hardly
    matters, because it outlasts `budget` seconds, is run only once more.
    """
    output = once(call)[0]
    times, peaks = [], []
    while len(times) < 15 and sum(times) < (budget if len(times) < 3 else budget / 8):
        del output
        output, seconds, extra = once(call)
        times.append(seconds)
        peaks.append(extra)
    return output, statistics.median(times), max(peaks)


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()

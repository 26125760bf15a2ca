"""Several libraries on the same data, each in a process that can be stopped."""

import math
import multiprocessing
import time
import warnings
from typing import Any, NamedTuple

from measure import once


class Entry(NamedTuple):
    """Without an output, `seconds` is how long it had run when it was stopped.

    That includes any part of its call that it would not have counted.
    """

    output: Any
    seconds: float
    megabytes: float


def _perform(call, data, rehearsal, pipe):
    warnings.simplefilter("ignore")
    try:
        call(rehearsal)  # Pays for imports and compilation.
    except (ImportError, OSError) as error:
        pipe.send(error)
        return
    pipe.send(None)
    runs, until = [], time.perf_counter() + 2
    while len(runs) < 5 and time.perf_counter() < until:
        runs.append(once(lambda: call(data)))
    pipe.send(Entry(*sorted(runs, key=lambda run: run[1])[len(runs) // 2]))


def enter(call, data, rehearsal, patience):
    """The median of a few runs, or None if the library is missing."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_perform, args=(call, data, rehearsal, theirs))
    process.start()
    theirs.close()
    try:
        if ours.recv() is not None:
            return None
        return ours.recv() if ours.poll(patience) else Entry(None, patience, math.nan)
    finally:
        process.kill()


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def timing(entry):
    """The cells for seconds and megabytes."""
    if entry is None:
        return "missing", "–"
    if entry.output is None:
        return f"over {entry.seconds:.0f}", "–"
    return f"{entry.seconds:.3g}", f"{entry.megabytes:.0f}".replace("nan", "–")


def verdict(claim, met):
    print(f"    {claim}: {'met' if met else '**missed**'}", flush=True)

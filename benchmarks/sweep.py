"""Run lowdim beside its peers over many sizes and kinds of data.

    python benchmarks/sweep.py                   # every sweep, in about ten minutes
    python benchmarks/sweep.py sammon --points   # one, with a line for each point

Where the peer is quicker and its result worse, it is also run from new starts until it
is as good. On an AVX-512 machine, lowdim's side also runs on its AVX2 kernels.
A file in cases/ adds a sweep by listing it in its SWEEPS.
"""

import argparse
import importlib
import itertools
import statistics
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import workloads
from case import Timed
from measure import in_new_process

from lowdim import _kernels

HEADER = (
    "| Method | Kernels | Peer | Rows | Median ratio | Worst ratio | Worst, as good "
    "| Best | Quality | Its gap | Too poor at | Time falls at |\n" + "|---" * 12 + "|"
)
# A larger table that takes under this share of a smaller one's time is not noise.
FALLEN = 0.85
# A peer's error is as good within this share. It may try for this many times our time.
AS_GOOD, PATIENCE = 0.001, 5


class Point(NamedTuple):
    seconds: float
    quality: float


def all_sweeps():
    files = sorted(Path(__file__).parent.glob("cases/*.py"))
    modules = (importlib.import_module(f"cases.{file.stem}") for file in files)
    return {s.name: s for module in modules for s in getattr(module, "SWEEPS", [])}


def timed(call, *arguments):
    start = time.perf_counter()
    output = call(*arguments)
    seconds = time.perf_counter() - start
    return output if isinstance(output, Timed) else Timed(output, seconds)


def run_side(name, side, budget, build=_kernels.build):
    """The median time and the quality at each (kind, size) that the data allows."""
    sweep, points = all_sweeps()[name], {}
    call = getattr(sweep.case, side)
    warnings.simplefilter("ignore")
    _kernels.select(build)
    for kind, n in itertools.product(sweep.kinds, sweep.sizes):
        if len(X := workloads.some(kind, n)) < n:
            continue
        data = sweep.prepare(X)
        if not points:  # The first call pays for imports and compilation.
            call(data)
        last, began = timed(call, data), time.perf_counter()
        times = [last.seconds]
        while len(times) < 9 and last.seconds + time.perf_counter() - began < budget:
            times.append(timed(call, data).seconds)
        quality = float(sweep.case.quality(data, last.output))
        points[kind, n] = Point(statistics.median(times), quality)
    return points


def until_as_good(name, ours, theirs):
    """The peer's points, with the time of the further starts that each needs."""
    sweep, points = all_sweeps()[name], dict(theirs)
    warnings.simplefilter("ignore")
    for at, goal in ours.items():
        if (point := theirs[at]).seconds >= goal.seconds:
            continue
        data, seed = sweep.prepare(workloads.some(*at)), 0
        sweep.again(data, seed)  # Pays for imports.
        while (
            point.quality > (1 + AS_GOOD) * goal.quality
            and point.seconds < PATIENCE * goal.seconds
        ):
            run = timed(sweep.again, data, seed := seed + 1)
            quality = float(sweep.case.quality(data, run.output))
            point = Point(point.seconds + run.seconds, min(point.quality, quality))
        points[at] = point
    return points


def named(places):
    return "; ".join(f"{kind} {n:,}" for kind, n in places) or "–"


def worst_ratio(ours, theirs):
    ratio, at = min((theirs[at].seconds / ours[at].seconds, at) for at in ours)
    return f"{ratio:.1f}× ({named([at])})"


def summary(sweep, build, ours, theirs, restarted):
    case = sweep.case
    ratios = {at: theirs[at].seconds / ours[at].seconds for at in ours}
    gaps = [ours[at].quality / theirs[at].quality - 1 for at in ours]
    poor = (
        at for at in ours if not case.good_enough(ours[at].quality, theirs[at].quality)
    )
    fallen = (
        larger
        for smaller, larger in itertools.pairwise(ours)
        if smaller[0] == larger[0]
        and ours[larger].seconds < FALLEN * ours[smaller].seconds
    )
    cells = (
        sweep.name,
        build,
        case.peer_name,
        f"{min(sweep.sizes):,} to {max(sweep.sizes):,}",
        f"{statistics.median(ratios.values()):.1f}×",
        worst_ratio(ours, theirs),
        worst_ratio(ours, restarted),
        f"{max(ratios.values()):.1f}×",
        case.quality_name,
        f"{min(gaps):+.2%} to {max(gaps):+.2%}",
        named(poor),
        named(fallen),
    )
    return f"| {' | '.join(cells)} |"


def print_points(ours, theirs):
    for at in ours:
        (own, ours_is), (peer, theirs_is) = ours[at], theirs[at]
        print(
            f"    {named([at]):16} {own:8.4f} s {peer:8.4f} s {peer / own:6.1f}×"
            f" {ours_is:12.6g} {theirs_is:12.6g}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "words", nargs="*", help="run the sweeps named with any of these"
    )
    parser.add_argument("--budget", type=float, default=0.3, help="seconds for a point")
    parser.add_argument("--points", action="store_true", help="print every point too")
    options, sweeps = parser.parse_args(), all_sweeps()
    names = [n for n in sweeps if any(word in n for word in options.words or [""])]
    if not names:
        parser.error(f"no such sweep; there are: {'; '.join(sweeps)}")
    builds = [_kernels.build] + ["avx2"] * (_kernels.build == "avx512")
    print(HEADER)
    for name in names:
        try:
            theirs = in_new_process(run_side, name, "peer", options.budget)
        except (ModuleNotFoundError, FileNotFoundError) as error:
            print(f"| {name} | missing: {error} |")
            continue
        for build in builds:
            ours = in_new_process(run_side, name, "ours", options.budget, build)
            restarted = theirs
            if sweeps[name].again:
                restarted = in_new_process(until_as_good, name, ours, theirs)
            print(summary(sweeps[name], build, ours, theirs, restarted), flush=True)
            if options.points:
                print_points(ours, restarted)


if __name__ == "__main__":
    main()

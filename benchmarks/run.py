"""Run lowdim beside its peers, and print a Markdown table.

    python benchmarks/run.py                 # every case
    python benchmarks/run.py sammon isomap   # those whose names contain a word

Each side runs in a process of its own, so that neither inherits the other's
threads or memory.
"""

import argparse
import importlib
import warnings
from pathlib import Path

from measure import in_new_process, repeatedly

HEADER = (
    "| Case | Peer | lowdim, s | Peer, s | Ratio | Target | Quality | lowdim | Peer "
    "| lowdim, MB | Peer, MB | Verdict |\n" + "|---" * 12 + "|"
)


def all_cases():
    files = sorted(Path(__file__).parent.glob("cases/*.py"))
    modules = (importlib.import_module(f"cases.{file.stem}") for file in files)
    return {case.name: case for module in modules for case in module.CASES}


def run_side(name, side, budget):
    case = all_cases()[name]
    data, call = case.data(), getattr(case, side)
    if side == "peer":
        warnings.simplefilter("ignore")
    output, seconds, megabytes = repeatedly(lambda: call(data), budget)
    return seconds, float(case.quality(data, output)), megabytes


def row(case, budget, alone):
    ours, theirs, verdict = (float("nan"),) * 3, (float("nan"),) * 3, "peer not run"
    try:
        ours = in_new_process(run_side, case.name, "ours", budget)
        if not alone:
            theirs = in_new_process(run_side, case.name, "peer", budget)
            verdict = judge(case, ours, theirs)
    except (ModuleNotFoundError, FileNotFoundError) as error:
        verdict = f"missing: {error}"
    cells = (
        case.name,
        case.peer_name,
        f"{ours[0]:.3g}",
        f"{theirs[0]:.3g}",
        f"{theirs[0] / ours[0]:.1f}×",
        f"{case.target:g}×",
        case.quality_name,
        f"{ours[1]:.6g}",
        f"{theirs[1]:.6g}",
        f"{ours[2]:.0f}",
        f"{theirs[2]:.0f}",
        verdict,
    )
    return f"| {' | '.join(cells)} |".replace("| nan×", "| –").replace("| nan", "| –")


def judge(case, ours, theirs):
    missed = {
        "speed": theirs[0] < case.target * ours[0],
        "quality": not case.good_enough(ours[1], theirs[1]),
        "memory": case.memory_share and ours[2] > case.memory_share * theirs[2],
    }
    misses = [name for name, failed in missed.items() if failed]
    return f"**misses {' and '.join(misses)}**" if misses else "met"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "words", nargs="*", help="run the cases named with any of these"
    )
    parser.add_argument("--budget", type=float, default=10, help="seconds for repeats")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    cases = all_cases()
    names = [n for n in cases if any(word in n for word in options.words or [""])]
    if not names:
        parser.error(f"no such case; there are: {'; '.join(cases)}")
    print(HEADER)
    for name in names:
        print(row(cases[name], options.budget, options.alone), flush=True)


if __name__ == "__main__":
    main()

"""The graph methods on either side of 10,000 rows of Fashion-50.

Each map is judged on its first 10,000 rows, against the exact map of just those.

python benchmarks/cliff.py       # isomap and cda
python benchmarks/cliff.py cda   # some
"""

import sys

import workloads
from measure import once
from million import verdict

import lowdim

JUDGED = 10_000

# For each count of rows, the most AUC that may be lost.
MOST_LOSS = {JUDGED: 0.0, 10_001: 0.01, 40_000: 0.03}


def main():
    X = workloads.fashion_50()
    print("| Method | Rows | s | AUC of the first 10,000 | Most loss | Verdict |")
    print("|---" * 6 + "|")
    for name in sys.argv[1:] or ["isomap", "cda"]:
        method, aucs = getattr(lowdim, name), {}
        for n, most in MOST_LOSS.items():
            fit, seconds, _ = once(lambda method=method, n=n: method(X[:n]))
            aucs[n] = lowdim.quality(X[:JUDGED], fit[:JUDGED]).auc
            met = aucs[n] >= aucs[JUDGED] - most
            figures = f"{n:,} | {seconds:.3g} | {aucs[n]:.3f} | {most:g}"
            print(f"| {name} | {figures} | {verdict(met)} |", flush=True)


if __name__ == "__main__":
    main()

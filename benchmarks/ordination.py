"""How often each permutation test rejects a true null hypothesis at the 5% level.

    python benchmarks/ordination.py [surveys]

A survey has counts of 12 species at 40 sites, whose totals differ widely. The tested
variable never adds anything to the counts. For the speeds, see cases/ordination.py.
"""

import sys
import warnings

import numpy as np

import lowdim

N, SPECIES = 40, 12
BLOCKS = np.repeat(list("abcde"), N // 5)
GROUPS = np.tile(list("wxyz"), N // 4)
FITS = {
    "`rda`": lambda X, V, **o: lowdim.rda(np.log1p(X), V, 1, **o),
    "`rda`, Bray-Curtis": lambda X, V, **o: lowdim.rda(
        X, V, 1, metric="braycurtis", **o
    ),
    "`canonical_correspondence`": lambda X, V, **o: lowdim.canonical_correspondence(
        X, V, 1, **o
    ),
}


def survey(rng, gradient, blocks):
    """The counts, x and z. Both follow z and the blocks, as strongly as asked."""
    z, block = rng.normal(size=N), np.arange(N) // (N // 5)
    x = gradient * z + blocks * rng.normal(size=5)[block] + rng.normal(size=N)
    logs = 2 + 0.5 * rng.normal(size=(N, 1)) + 0.5 * rng.normal(size=(N, SPECIES))
    logs += 0.4 * gradient * np.outer(z, rng.normal(size=SPECIES))
    logs += 0.5 * blocks * rng.normal(size=(5, SPECIES))[block]
    return rng.poisson(np.exp(logs)), x, z


def p_values(rng):
    """Of one survey of each kind, by row and column of the table."""
    shuffles = {"permutations": 99, "rng": rng}
    within = {"strata": BLOCKS, **shuffles}
    (X, x, z), (Xz, xz, zz), (Xb, xb, _) = (
        survey(rng, *effects) for effects in ((0, 0), (1, 0), (0, 1))
    )
    found = {}
    for name, fit in FITS.items():
        plain, both = fit(X, {"x": x, "z": z}), fit(Xz, {"z": zz, "x": xz})
        found[name] = {
            "Whole model": plain.test(**shuffles).p_value["model"],
            "First axis": plain.test("axis", **shuffles).p_value["axis1"],
            "Term after an effect": both.test("term", **shuffles).p_value["x"],
            "Axis after an effect": both.test("axis", **shuffles).p_value.get(
                "axis2", 1
            ),
            "`given`": fit(Xz, xz, given=zz).test(**shuffles).p_value["model"],
            "`strata`": fit(Xb, xb).test(**within).p_value["model"],
            "Both": fit(Xb, xb, given=BLOCKS).test(**within).p_value["model"],
        }
    for name, method in (("pca", lowdim.pca), ("CA", lowdim.correspondence_analysis)):
        found[f"`explain` of {name}"] = {
            "Whole model": lowdim.explain(method(X), x, **shuffles).p_value["x0"],
            "`strata`": lowdim.explain(method(Xb), xb, **within).p_value["x0"],
        }
    for center in ("median", "centroid"):
        options = {"groups": GROUPS, "metric": "braycurtis", "center": center}
        found[f"`dispersion`, {center}"] = {
            "Whole model": lowdim.dispersion(X, **options, **shuffles).p_value,
            "`strata`": lowdim.dispersion(Xb, **options, **within).p_value,
        }
        options["groups"] = np.arange(N) < 6
        found[f"`dispersion`, {center}, 6 and {N - 6} rows"] = {
            "Whole model": lowdim.dispersion(X, **options, **shuffles).p_value
        }
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", lowdim.DataWarning)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    runs = [p_values(np.random.default_rng(seed)) for seed in range(count)]
    columns = list(runs[0]["`rda`"])
    print("| Test |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name, own in runs[0].items():
        rates = [
            f"{np.mean([run[name][at] <= 0.05 for run in runs]):.1%}"
            if at in own
            else ""
            for at in columns
        ]
        print(f"| {name} |", " | ".join(rates), "|")

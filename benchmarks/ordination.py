"""How often each permutation test rejects a true null hypothesis at the 5% level.

    python benchmarks/ordination.py [surveys]

A survey has counts of 12 species at 40 sites, whose totals differ widely. The tested
variable never adds anything to the counts. A trial has 12 subjects in two arms that
do not differ, each seen at three visits that do. For the speeds, see
cases/ordination.py.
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


def trial(rng):
    """The counts, and each row's subject, arm, visit and body weight."""
    subject, visit = np.divmod(np.arange(36), 3)
    logs = 2 + 0.5 * rng.normal(size=(36, 1)) + 0.4 * rng.normal(size=(36, SPECIES))
    logs += 0.5 * rng.normal(size=(12, SPECIES))[subject]
    logs += 0.5 * rng.normal(size=(3, SPECIES))[visit]
    weight = rng.normal(size=12)[subject] + 0.3 * rng.normal(size=36)
    counts = rng.poisson(np.exp(logs))
    return counts, subject, (subject % 2).astype(str), visit.astype(str), weight


def of_trials(rng):
    X, subject, arm, visit, weight = trial(rng)
    shuffles = {"permutations": 99, "rng": rng, "strata": subject}
    slopes = (visit[:, None] == ["1", "2"]) * (arm[:, None] == "1")
    terms, found = {"arm": arm, "visit": visit, "both": slopes * 1.0}, {}
    for name, fit in FITS.items():
        by_term = fit(X, terms).test("term", **shuffles).p_value
        first = fit(X, {"weight": weight, "visit": visit}).test("term", **shuffles)
        found[name] = {
            "Arm": by_term["arm"],
            "Arm × visit": by_term["both"],
            "Weight, before visit": first.p_value["weight"],
        }
    explained = lowdim.explain(lowdim.pca(np.log1p(X)), arm, **shuffles)
    found["`explain` of pca"] = {"Arm": explained.p_value["x0"]}
    for center in ("median", "centroid"):
        spread = lowdim.dispersion(
            X, arm, metric="braycurtis", center=center, **shuffles
        )
        found[f"`dispersion`, {center}"] = {"Arm": spread.p_value}
    return found


def of_small_groups(rng):
    counts = rng.poisson(5, (12, 1000)) * (rng.random((12, 1000)) < 0.05)
    skewed = np.exp(rng.normal(size=(60, 5)))
    designs = {
        "Sparse counts, 4 and 8 rows": (counts, np.arange(12) < 4, "braycurtis"),
        "Log-normal, 6 groups of 3": (skewed[:18], np.arange(18) // 3, "euclidean"),
        "Log-normal, 6 and 54 rows": (skewed, np.arange(60) < 6, "euclidean"),
    }
    return {
        f"`dispersion`, {center}": {
            name: lowdim.dispersion(
                X, groups, metric=metric, center=center, permutations=99, rng=rng
            ).p_value
            for name, (X, groups, metric) in designs.items()
        }
        for center in ("median", "centroid")
    }


def of_surveys(rng):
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
    return found


def print_rates(runs):
    columns = list(next(iter(runs[0].values())))
    print("\n| Test |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name, own in runs[0].items():
        rates = [
            f"{np.mean([run[name][at] <= 0.05 for run in runs]):.1%}"
            if at in own
            else ""
            for at in columns
        ]
        print(f"| {name} |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", lowdim.DataWarning)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    for design in (of_surveys, of_trials, of_small_groups):
        print_rates([design(np.random.default_rng(seed)) for seed in range(count)])

"""Constrained ordination beside vegan, and factor analysis beside its two peers."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from case import Case, Timed, same

import lowdim

# Times a call on the tables X and V, and prints the figure that it gives.
TIMED = """
if (!suppressMessages(require({package}, quietly = TRUE))) quit(status = 9)
tables <- lapply(commandArgs(TRUE), read.csv, stringsAsFactors = TRUE)
X <- tables[[1]]
V <- tables[[length(tables)]]
seconds <- system.time(figure <- {call})[[3]]
cat(format(c(seconds, figure), digits = 15))
"""


def in_r(package, call, tables):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "timed.R")
        script.write_text(TIMED.format(package=package, call=call))
        paths = [Path(folder, f"{at}.csv") for at in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        finished = subprocess.run(
            ["Rscript", script, *paths], stdout=subprocess.PIPE, check=False
        )
    if finished.returncode == 9:
        raise ModuleNotFoundError(f"R's package {package}")
    finished.check_returncode()
    seconds, figure = map(float, finished.stdout.split())
    return Timed(figure, seconds)


def community(numbers, categories, n=2000, d=300):
    """Counts of species that each peak along two gradients, and what was measured."""
    rng = np.random.default_rng(0)
    sites, optima = rng.normal(size=(n, 2)), rng.normal(size=(d, 2))
    unsuited = np.sum((sites[:, None] - optima) ** 2, axis=2)
    counts = rng.poisson(0.05 + rng.lognormal(1, 1, d) * np.exp(-unsuited))
    width = numbers + categories
    values = sites @ rng.normal(size=(2, width)) + 2 * rng.normal(size=(n, width))
    variables = pd.DataFrame(values).add_prefix("v")
    for name in variables.columns[numbers:]:
        variables[name] = pd.qcut(variables[name], 3, labels=list("abc"))
    return pd.DataFrame(counts).add_prefix("s"), variables


def survey(numbers, levels, n=100_000):
    """30 answers that follow three traits. The categories share out the levels."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(n, 3)) @ rng.normal(size=(3, 30))
    table = pd.DataFrame(scores + 2 * rng.normal(size=(n, 30))).add_prefix("q")
    shares = np.array_split(np.arange(levels), 30 - numbers)
    for name, own in zip(table.columns[numbers:], shares, strict=True):
        table[name] = pd.qcut(table[name], len(own), labels=[f"l{at}" for at in own])
    return (table,)


def by_prince(name, data):
    import prince

    model = getattr(prince, name.upper())(n_components=2, random_state=0).fit(*data)
    model.row_coordinates(*data)
    return model.eigenvalues_[0]


def tested(name, ours, call, data, target):
    return Case(
        name,
        data,
        lambda data: next(iter(ours(*data).f.values())),
        functools.partial(in_r, "vegan", f"{call}$F[1]"),
        "vegan",
        lambda _, f: f,
        "first F",
        target,
        same(),
    )


def factor_cases(name, data):
    in_factominer = f"{name.upper()}(X, ncp = 2, graph = FALSE)$eig[1, 1]"
    peers = {
        "FactoMineR": functools.partial(in_r, "FactoMineR", in_factominer),
        "prince": functools.partial(by_prince, name),
    }
    return [
        Case(
            f"{name}, 100,000 × 30 with 200 levels, beside {peer_name}",
            data,
            lambda data: getattr(lowdim, name)(*data).eigenvalues[0],
            peer,
            peer_name,
            lambda _, eigenvalue: eigenvalue,
            "first eigenvalue",
            target=10,
            good_enough=same(1e-3),
        )
        for peer_name, peer in peers.items()
    ]


CASES = [
    tested(
        "PERMANOVA, 2,000 × 300, Bray-Curtis, 4 terms",
        lambda X, V: lowdim.rda(X, V, metric="braycurtis").test(),
        "adonis2(X ~ ., V, by = NULL)",
        lambda: community(2, 2),
        target=30,
    ),
    tested(
        "rda and its test, 2,000 × 300, 10 variables",
        lambda X, V: lowdim.rda(X, V).test(),
        "anova(rda(X ~ ., V))",
        lambda: community(10, 0),
        target=20,
    ),
    tested(
        "canonical_correspondence and its test, 2,000 × 300, 10 variables",
        lambda X, V: lowdim.canonical_correspondence(X, V).test(),
        "anova(cca(X ~ ., V))",
        lambda: community(10, 0),
        target=20,
    ),
    *factor_cases("mca", lambda: survey(0, 200)),
    *factor_cases("famd", lambda: survey(10, 200)),
]

"""Outside variables on a map, against vegan's envfit."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from case import Case, Timed, same

import lowdim

ENVFIT = """
if (!requireNamespace("vegan", quietly = TRUE)) quit(status = 9)
table <- read.table(commandArgs(TRUE)[1])
Y <- as.matrix(table[1:2])
variables <- table[-(1:2)]
categories <- seq_len(as.integer(commandArgs(TRUE)[2]))
variables[categories] <- lapply(variables[categories], factor)
seconds <- system.time(fit <- vegan::envfit(Y, variables, permutations = 999))[[3]]
cat(format(c(seconds, fit$vectors$r, fit$factors$r), digits = 15))
"""


def survey(categories):
    """A map of 5,000 rows and 20 variables, of which the first are of five classes."""
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(5000, 2))
    values = Y @ rng.normal(size=(2, 20)) * rng.random(20) + rng.normal(size=(5000, 20))
    values[:, :categories] = np.digitize(values[:, :categories], (-1.5, -0.5, 0.5, 1.5))
    variables = {
        f"v{at}": column.astype(int).astype(str) if at < categories else column
        for at, column in enumerate(values.T)
    }
    return Y, variables, values, categories


def envfit(data):
    Y, _, values, categories = data
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "envfit.R"), Path(folder, "rows.txt")
        script.write_text(ENVFIT)
        np.savetxt(table, np.hstack([Y, values]))
        command = ["Rscript", script, table, str(categories)]
        finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode == 9:
        raise ModuleNotFoundError("R's package vegan")
    finished.check_returncode()
    seconds, *r2 = map(float, finished.stdout.split())
    return Timed(r2, seconds)


CASES = [
    Case(
        name=f"explain, 5,000 rows, {kinds}",
        data=lambda categories=categories: survey(categories),
        ours=lambda data: list(lowdim.explain(*data[:2]).r2.values()),
        peer=envfit,
        peer_name="vegan",
        quality=lambda _, r2: np.mean(r2),
        quality_name="mean r²",
        target=20,
        good_enough=same(),
    )
    for kinds, categories in (("20 numbers", 0), ("15 numbers and 5 categories", 5))
]

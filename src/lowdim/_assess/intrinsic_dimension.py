"""How many coordinates it takes to describe the rows."""

import numpy as np

from lowdim._assess.reading import Sample
from lowdim._core.machine import require_memory
from lowdim._core.threads import running
from lowdim._core.types import Data, Progress, Seed
from lowdim._data.options import check_count, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import (
    PRECOMPUTED,
    UNSTATED,
    Metric,
    formula_of,
    straight,
)
from lowdim._graph.copies import distinct
from lowdim._graph.landmarks.coverage import varied_sample
from lowdim._graph.landmarks.sampling import EXACT_ROWS, sample_size
from lowdim._graph.linking import space_of
from lowdim._graph.search.index import Index

# Fewer neighbours give a noisy estimate, and more add bias from curvature and edges.
USUAL_NEIGHBORS = 20


def intrinsic_dimension(
    X: Data,
    *,
    k: int | None = None,
    metric: Metric = UNSTATED,
    sample: Sample = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> float:
    """Estimate the dimension of the sheet on which the rows lie, to choose `p` by.

    In D dimensions, the number of rows within a radius r grows as r^D. This measures
    that growth between each row's k/4-th and k-th nearest neighbour. Noise of that
    size raises the estimate, and beyond about 8 dimensions it runs low, because
    nearly every row then lies near an edge.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows, or with ``metric="precomputed"`` their distances. Equal rows count
        as one.
    k : int, optional
        The scale at which to look, in neighbours. More look past noise, and fewer
        follow tight curves. The default is 20, or all others if there are fewer.
    $metric
    sample : "auto", int or None, default "auto"
        Use only this many random rows. "auto" is up to 10,000, and None is all.
    $rng
    $workers
    $progress

    Returns
    -------
    float
        At most d, and less than the number of distinct rows.

    Examples
    --------
    >>> import lowdim
    >>> round(lowdim.intrinsic_dimension(lowdim.datasets.swiss_roll().data))
    2
    """
    from scipy.special import digamma

    with running(workers, progress):
        source = read_source(X, metric)
        table = source.table
        size = sample_size("sample", sample, table.n, EXACT_ROWS, least=3)
        rows = np.union1d(*varied_sample(source, size, size // 10, check_rng(rng)))
        space, _ = distinct(space_of(source, rows))
        others = len(space) - 1
        if k is None:
            k = min(USUAL_NEIGHBORS, others)
        else:
            why = f"There are {len(space)} distinct rows to use"
            k = check_count("k", k, least=2, most=others, why=why)
        most = float(min(table.d, others))
        if others < 2:
            return most
        require_memory(40 * k * len(space), f"Keeping {k:,} neighbours", "Lower k.")
        ranks = np.arange(max(1, k // 4), k + 1)
        radii = Index(space=space).among_own(k)[0][:, ranks - 1]

    # Distinct rows can be at distance 0, as parallel ones are under the cosine.
    radii = radii[radii[:, 0] > 0]
    if not len(radii):
        raise ValueError(
            f"Every row has {ranks[0]} or more others at distance 0. Drop them, or "
            "raise k."
        )
    # For a Poisson process in D dimensions, the log distance to the j-th neighbour has
    # the mean ψ(j)/D + c. Regression on ψ(j), unlike maximum likelihood, allows ties.
    slope = np.polyfit(digamma(ranks), np.log(radii).mean(axis=0), 1)[0]
    if (base := straight(source.metric)) != PRECOMPUTED:
        slope /= formula_of(base).degree
    return float(1 / slope) if slope * most > 1 else most

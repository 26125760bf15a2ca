"""t-distributed stochastic neighbour embedding."""

import functools
import math
from typing import Any

from lowdim._embedding.affinities import by_perplexity, weigh_all
from lowdim._embedding.fitting import check_exaggeration, embed, starting_map
from lowdim._embedding.force import Phase
from lowdim._embedding.result import SNEResult
from lowdim._input.options import check_epochs, check_positive
from lowdim._landmarks.coordinates import outline
from lowdim._pipeline.linking import link
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Init, Progress, Seed
from lowdim._spaces.metrics import Metric

DEFAULT_PERPLEXITY = 30.0


def tsne(
    X: Data,
    p: int = 2,
    *,
    perplexity: float | None = None,
    exaggeration: float = 1.0,
    metric: Metric | None = None,
    neighbors: Any = None,
    init: Init = "auto",
    epochs: int = 300,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> SNEResult:
    """Map rows so that neighbours stay together, and clusters stand apart.

    This is standard t-SNE. Each row spreads a Gaussian over its 3 × `perplexity`
    nearest, and P is the symmetric mean of those. The map minimises KL(P ‖ Q), where
    Q ∝ 1 / (1 + d²). It has no units, and the sizes of clusters and of the gaps
    between them mean little. Equal rows count as one.

    Parameters
    ----------
    $X
    $p
    perplexity : float, optional
        About how many neighbours count for each row. The default is 30, or a third
        of the others if there are few rows, or few edges in a precomputed graph.
    exaggeration : float, default 1
        Multiplies the attraction. 4 gives compact clusters, like UMAP's.
    $neighbors_metric
    $neighbors
    $embedding_init
    epochs : int, default 300
        How many steps the descent takes, the early ones at an exaggeration of 12.
        Each also zooms the map, so 300 do more than the customary 750.
    $rng
    $workers
    $progress

    Returns
    -------
    SNEResult

    See Also
    --------
    multiscale_sne : Keeps neighbourhoods of all sizes, with no perplexity to choose.

    References
    ----------
    van der Maaten, L. and Hinton, G. (2008). Visualizing data using t-SNE. *Journal
    of Machine Learning Research*, 9, 2579–2605.

    van der Maaten, L. (2014). Accelerating t-SNE using tree-based algorithms.
    *Journal of Machine Learning Research*, 15, 3221–3245.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll(1000).data
    >>> lowdim.quality(X, lowdim.tsne(X, 2)).auc > 0.65
    True
    """
    with running(workers, progress):
        e, epochs = check_exaggeration(exaggeration), check_epochs(epochs)
        wanted = DEFAULT_PERPLEXITY if perplexity is None else perplexity
        k = math.ceil(3 * min(check_positive("perplexity", wanted), 2**31))
        linked = link(X, p, k, metric=metric, neighbors=neighbors, rng=rng, single=True)
        near, init = linked.near, linked.start(init)
        perplexity = _reachable(perplexity, near.indices.shape[1])

        axes = outline(near, linked.p, linked.rng) if isinstance(init, str) else None
        start = starting_map(linked, init, axes)
        gaussians = functools.partial(by_perplexity, perplexity=perplexity)
        affinities = [(near.indices, weigh_all(gaussians, near.distances))]
        early = max(12.0, e)
        phases = [
            Phase(0.15, (early, early), 0.8),
            Phase(0.2, (early, e), 0.8),
            Phase(0.65, (e, e), 0.9),
        ]
        return embed("tsne", linked, affinities, start, phases, epochs, tail=1.0)


def _reachable(perplexity: float | None, k: int) -> float:
    if perplexity is None:
        return min(DEFAULT_PERPLEXITY, max(k / 3, min(k, 2)))
    if not 1 <= perplexity <= k:
        raise ValueError(
            f"perplexity must be from 1 to the count of each row's distinct "
            f"neighbours, {k}, not {perplexity}. Change it, or leave it out."
        )
    return perplexity

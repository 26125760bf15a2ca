"""t-distributed stochastic neighbour embedding."""

import functools
import math
from typing import Any

from scipy.sparse import issparse

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Progress, Seed
from lowdim._data.options import check_positive, check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._methods.sne.affinities import by_perplexity
from lowdim._methods.sne.descent import Phase
from lowdim._methods.sne.fitting import Options, Recipe, SNEResult, Supervision, embed

# The customary values.
DEFAULT_PERPLEXITY, EARLY_EXAGGERATION = 30.0, 12.0


def tsne(
    X: Data,
    p: int = 2,
    *,
    perplexity: float | None = None,
    exaggeration: float = 1.0,
    layout: float = 0.0,
    density: float = 0.0,
    y: Data = None,
    supervision: Supervision = "auto",
    pin: Data = None,
    stiffness: float = math.inf,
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
    Q ∝ 1 / (1 + d²). It has no units, and by default the sizes of clusters and the
    distances between them mean little. Equal rows count as one.

    Parameters
    ----------
    $X
    $p
    perplexity : float, optional
        About how many neighbours count for each row. The default is 30, or a third
        of the others if there are few rows, or few edges in a given graph.
    exaggeration : float, default 1
        Multiplies the attraction. 4 gives compact clusters, like UMAP's.
    layout : float, default 0
        How strongly groups of rows are held at their true distances. 0 is off, and
        from about 2 clusters begin to touch.
    density : float, default 0
        From 0 to 1: how far a region's size on the map follows its size in the data.
        At 0, tight and loose groups look alike. Given affinities hold no distances,
        so neither this nor `layout` acts on them.
    $supervision
    $pin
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
        options = Options(
            exaggeration=exaggeration,
            layout=layout,
            density=density,
            y=y,
            supervision=supervision,
            pin=pin,
            stiffness=stiffness,
            init=init,
            epochs=epochs,
        )
        wanted = DEFAULT_PERPLEXITY if perplexity is None else perplexity
        k = math.ceil(3 * min(check_positive("perplexity", wanted), 2**31))
        # Another library's graph cannot be searched again, so the default suits it.
        least = 1 if perplexity is None and issparse(neighbors) else k
        source, rng = read_for_graph(X, metric, neighbors), check_rng(rng)
        p = check_dimension(p, source.table.n)
        graph = graph_of(source, k, neighbors, rng, least=least, single=True)
        if graph.strengths is not None and perplexity is not None:
            raise ValueError("Affinities are taken as they are. Leave perplexity out.")
        perplexity = _reachable(perplexity, graph.indices.shape[1])

        gaussians = functools.partial(by_perplexity, perplexity=perplexity)
        early, late = max(EARLY_EXAGGERATION, exaggeration), exaggeration
        phases = [
            Phase(share=0.15, exaggerations=(early, early), momentum=0.8),
            Phase(share=0.2, exaggerations=(early, late), momentum=0.8),
            Phase(share=0.65, exaggerations=(late, late), momentum=0.9),
        ]
        recipe = Recipe("tsne", gaussians, far_share=0.0, tail=1.0, phases=phases)
        return embed(source, graph, p, recipe, options, rng)


def _reachable(perplexity: float | None, k: int) -> float:
    if perplexity is None:
        return min(DEFAULT_PERPLEXITY, max(k / 3, min(k, 2)))
    if not 1 <= perplexity <= k:
        raise ValueError(
            f"perplexity must be from 1 to the count of each row's distinct "
            f"neighbours, {k}, not {perplexity}. Change it, or leave it out."
        )
    return perplexity

"""A neighbour embedding of all scales at once."""

import bisect
import functools
import math
from typing import Any

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Progress, Seed
from lowdim._data.options import check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._methods.sne.affinities import by_rank, intrinsic_dimension
from lowdim._methods.sne.descent import Phase
from lowdim._methods.sne.fitting import Options, Recipe, SNEResult, Supervision, embed

# These match t-SNE at 10 and at 100 neighbours. Fewer or steeper links keep more of the
# nearest two or three, and more or flatter ones more of the nearest hundred.
NEAR_LINKS, RANK_OFFSET, FAR_SHARE = 24, 0.85, 0.2

# The kernel's tail, by the data's intrinsic dimension. A heavy tail makes room for the
# many neighbours of high dimensions, and opens gaps between clusters. Where there is
# room enough, it would crack a sheet into islands.
TAILS, DIMENSIONS = (1.25, 1.0, 0.875), (2.6, 4.2)

# A map of more axes has room enough for any data.
MOST_CROWDED_AXES = 3

# The exaggeration at the start, and after the first phase.
EARLY_EXAGGERATIONS = 6.0, 2.5


def multiscale_sne(
    X: Data,
    p: int = 2,
    *,
    exaggeration: float = 1.0,
    layout: float = 1.0,
    density: float = 0.6,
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
    """Map rows so as to keep their neighbours, the layout of groups, and density.

    Each row is linked to its 24 nearest, with weights that fall with the rank, and to
    a few rows at each larger scale. The map minimises KL(P ‖ Q) as in `tsne`, under a
    kernel whose tail suits the data's dimension. Rows of dense regions pull harder,
    and a further force holds groups at their true distances. The map has no units.
    Equal rows count as one.

    The recipe is this library's own. It takes the idea of many scales from Lee et al.,
    that of sampling them from de Bodt et al., and the tail from Kobak et al.

    Parameters
    ----------
    $X
    $p
    exaggeration : float, default 1
        Multiplies the attraction. More gives tighter clusters, with wider gaps.
    layout : float, default 1
        How strongly groups of rows are held at their true distances. 0 is off, and
        from about 2 clusters begin to touch.
    density : float, default 0.6
        From 0 to 1: how far a region's size on the map follows its size in the data.
        At 0, tight and loose groups look alike. Given affinities hold no distances,
        so neither this nor `layout` acts on them.
    $supervision
    $pin
    $neighbors_metric
    neighbors : Neighbors or sparse matrix, optional
        An earlier search of the same rows under the same metric, or another library's
        graph of their distances. Up to 24 neighbours a row are used.
    $embedding_init
    epochs : int, default 300
        How many steps the descent takes.
    $rng
    $workers
    $progress

    Returns
    -------
    SNEResult

    References
    ----------
    Lee, J. A., Peluffo-Ordóñez, D. H. and Verleysen, M. (2015). Multi-scale
    similarities in stochastic neighbour embedding. *Neurocomputing*, 169, 246–261.

    de Bodt, C., Mulders, D., Verleysen, M. and Lee, J. A. (2020). Fast multiscale
    neighbor embedding. *IEEE Transactions on Neural Networks and Learning Systems*.

    Kobak, D., Linderman, G., Steinerberger, S., Kluger, Y. and Berens, P. (2019).
    Heavy-tailed kernels reveal a finer cluster structure in t-SNE visualisations.
    *Proceedings of ECML PKDD*, 124–139.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll(1000).data
    >>> fit = lowdim.multiscale_sne(X[:900], 2)
    >>> fit.transform(X[900:]).shape
    (100, 2)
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
        source, rng = read_for_graph(X, metric, neighbors), check_rng(rng)
        p = check_dimension(p, source.table.n)
        graph = graph_of(source, NEAR_LINKS, neighbors, rng, least=1, single=True)
        ranks = functools.partial(by_rank, offset=RANK_OFFSET)
        first, second = (max(early, exaggeration) for early in EARLY_EXAGGERATIONS)
        phases = [
            Phase(share=0.15, exaggerations=(first, second), momentum=0.8),
            Phase(share=0.2, exaggerations=(second, exaggeration), momentum=0.9),
            Phase(share=0.65, exaggerations=(exaggeration, exaggeration), momentum=0.9),
        ]
        recipe = Recipe(
            "multiscale_sne", ranks, FAR_SHARE, _tail(graph, p, rng), phases
        )
        return embed(source, graph, p, recipe, options, rng)


def _tail(graph: Graph, p: int, rng: np.random.Generator) -> float:
    if graph.strengths is not None:
        return 1.0
    dimension = intrinsic_dimension(graph, rng)
    tail = TAILS[bisect.bisect(DIMENSIONS, dimension)]
    return max(tail, 1.0) if p > MOST_CROWDED_AXES else tail

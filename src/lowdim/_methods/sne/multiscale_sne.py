"""A neighbour embedding of all scales at once."""

import bisect
import math
from typing import Any

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Progress, Seed
from lowdim._data.options import check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.graph import Graph
from lowdim._graph.landmarks.coordinates import landmark_coordinates
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._graph.weights import NEAR_LINKS, by_rank, given_links
from lowdim._methods.sne.affinities import DATA_AXES, Affinities, far_links, near_links
from lowdim._methods.sne.descent import Phase, Settings
from lowdim._methods.sne.fitting import SNEResult, Steering, check_options, embed
from lowdim._methods.sne.supervision import Supervision

# The far links carry this share of P.
FAR_SHARE = 0.2

# The kernel's tail, as the data's dimension passes these bounds. A heavy tail makes
# room for the many neighbours of high dimensions, and opens gaps between clusters. In
# low dimensions it would crack a sheet into islands.
TAILS, DIMENSIONS = (1.25, 1.0, 0.875), (2.6, 4.2)

# A map of more axes than this has room for any data, and needs no heavy tail.
MOST_CROWDED_AXES = 3

# The dimension is measured on this many rows, and out to this rank, to see past noise.
DIMENSION_ROWS, DIMENSION_RANK = 128, 80

# The exaggeration at the start. It falls from there over most of the steps.
EARLY_EXAGGERATION = 4.0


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
    epochs: int = 150,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> SNEResult:
    """Map rows so as to keep their neighbours, the layout of groups, and density.

    Each row is linked to its 24 nearest, with weights that fall with the rank, and to
    a few rows at each larger scale. The map minimises KL(P ‖ Q) as in `tsne`, under a
    kernel whose tail suits the data's dimension. Rows of dense regions pull harder,
    and a further force keeps the order of the distances between groups. The map has no
    units. Equal rows count as one.

    The recipe is this library's own. It takes the idea of many scales from Lee et al.,
    that of sampling them from de Bodt et al., and the tail from Kobak et al.

    Parameters
    ----------
    $X
    $p
    exaggeration : float, default 1
        Multiplies the attraction. More gives tighter clusters, with wider gaps.
    layout : float, default 1
        How strongly the distances between groups of rows are held in their true
        order. 0 is off, and from about 2 clusters begin to touch.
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
    epochs : int, default 150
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
        check_options(exaggeration, layout, density, epochs)
        steering = Steering(y, supervision, pin, stiffness, init)
        source, rng = read_for_graph(X, metric, neighbors), check_rng(rng)
        p = check_dimension(p, source.table.n)

        # The neighbours.
        graph = graph_of(source, NEAR_LINKS, neighbors, rng, least=1, single=True)

        # The affinities, and a kernel that suits them.
        points = landmark_coordinates(graph, max(p, DATA_AXES), rng)
        if graph.strengths is None:
            tail = _tail(_growth_dimension(graph, rng), p)
            near = near_links(graph, by_rank, density)
            links = [near, *far_links(points, near, FAR_SHARE, rng)]
        else:
            tail, links = 1.0, [given_links(graph.strengths)]
        affinities = Affinities(links, points)

        # The descent.
        early, late = max(EARLY_EXAGGERATION, exaggeration), exaggeration
        phases = [
            Phase(share=0.75, exaggerations=(early, late)),
            Phase(share=0.25, exaggerations=(late, late)),
        ]
        settings = Settings(p, tail, layout, phases, epochs)
        return embed(
            "multiscale_sne", source, graph, affinities, settings, steering, rng
        )


def _tail(dimension: float, p: int) -> float:
    tail = TAILS[bisect.bisect(DIMENSIONS, dimension)]
    return max(tail, 1.0) if p > MOST_CROWDED_AXES else tail


def _growth_dimension(graph: Graph, rng: np.random.Generator) -> float:
    """The D for which the count of neighbours usually grows as radius^D.

    Unlike `intrinsic_dimension` it is a median over rows and ranks, so the jump from a
    small cluster to the next does not count. It is infinite if the distances all tie.
    """
    rows = rng.permutation(len(graph))[:DIMENSION_ROWS]
    k = min(DIMENSION_RANK, len(graph) // 4)
    if not graph.space.keeps_distances or k <= graph.distances.shape[1]:
        distances = graph.distances[rows, :k]
    else:
        distances = graph.index.from_own(rows, k)[0]
    k = distances.shape[1]
    if k < 4:
        return np.inf
    ranks = np.unique(np.geomspace(k / 4, k, 7).round().astype(int))
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(np.log(distances[:, ranks - 1])) / np.diff(np.log(ranks))
    usual = float(np.median(np.nan_to_num(growth, nan=0, posinf=0)))
    return 1 / usual if usual > 0 else np.inf

"""t-distributed stochastic neighbour embedding.

    p(j|i) ∝ exp(−β_i·δ_ij²), with β_i set by the perplexity      `by_perplexity`
    P_ij = (p(j|i) + p(i|j)) / 2N                                  `symmetrized`
    Q_ij = q_ij / Z, with q_ij = 1 / (1 + d_ij²) and Z = Σ q

The map minimises KL(P ‖ Q) = Σ P·log(P / Q). Up to a factor of 4, its gradient is
Σ_j P_ij·q_ij·(y_i − y_j), the `Attraction`, less Σ_j Q_ij·q_ij·(y_i − y_j), the
`TreeRepulsion`.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Init, Progress, Seed
from lowdim._data.options import check_positive, check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.landmarks.coordinates import landmark_coordinates
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.of_source import graph_of, read_for_graph
from lowdim._graph.ties import TIED_IN_SINGLE
from lowdim._graph.weights import given_links
from lowdim._kernels.embedding import perplexity as kernel
from lowdim._methods.sne.affinities import DATA_AXES, Affinities, near_links
from lowdim._methods.sne.descent import Phase, Settings
from lowdim._methods.sne.fitting import SNEResult, Steering, check_options, embed
from lowdim._methods.sne.supervision import Supervision

# The defaults of van der Maaten (2014).
DEFAULT_PERPLEXITY, EARLY_EXAGGERATION = 30.0, 12.0

# With this tail the map's kernel is Student's t, 1 / (1 + d²).
STUDENT_TAIL = 1.0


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
    epochs: int = 150,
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
        Multiplies the attraction. More gives tighter clusters, with wider gaps.
    layout : float, default 0
        How strongly the distances between groups of rows are held in their true
        order. 0 is off, and from about 2 clusters begin to touch.
    density : float, default 0
        From 0 to 1: how far a region's size on the map follows its size in the data.
        At 0, tight and loose groups look alike. Given affinities hold no distances,
        so neither this nor `layout` acts on them.
    $supervision
    $pin
    $neighbors_metric
    $neighbors
    $embedding_init
    epochs : int, default 150
        How many steps the descent takes, the early ones at an exaggeration of 12.
        With Nesterov's momentum and a zoom, 150 do as much as the customary 750.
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
        check_options(exaggeration, layout, density, epochs)
        steering = Steering(y, supervision, pin, stiffness, init)
        source, rng = read_for_graph(X, metric, neighbors), check_rng(rng)
        p = check_dimension(p, source.table.n)

        # The neighbours. Another library's graph cannot be searched again, so the
        # default perplexity makes do with as many as that graph has.
        k = neighbor_count(perplexity)
        least = 1 if perplexity is None and issparse(neighbors) else k
        graph = graph_of(source, k, neighbors, rng, least=least, single=True)

        # The affinities. Without a layout or pins, `points` serve only as the start.
        axes = max(p, DATA_AXES) if layout or pin is not None else p
        points = landmark_coordinates(graph, axes, rng)
        if graph.strengths is None:
            perplexity = _reachable(perplexity, graph.indices.shape[1])
            gaussians = functools.partial(by_perplexity, perplexity=perplexity)
            links = near_links(graph, gaussians, density)
        elif perplexity is None:
            links = given_links(graph.strengths)
        else:
            raise ValueError("Affinities are taken as they are. Leave perplexity out.")
        affinities = Affinities([links], points)

        # The descent.
        early, late = max(EARLY_EXAGGERATION, exaggeration), exaggeration
        phases = [
            Phase(share=0.1, exaggerations=(early, early)),
            Phase(share=0.5, exaggerations=(early, late)),
            Phase(share=0.4, exaggerations=(late, late)),
        ]
        settings = Settings(p, STUDENT_TAIL, layout, phases, epochs)
        return embed("tsne", source, graph, affinities, settings, steering, rng)


def by_perplexity(distances: Floats, perplexity: float) -> Floats:
    """p(j|i) ∝ exp(−β·δ²), with β set to give an entropy of log(perplexity)."""
    squares = np.square(distances, dtype=np.float64)
    squares[alone := np.isinf(squares[:, 0])] = 0
    costs = squares - squares[:, :1]
    costs[costs <= TIED_IN_SINGLE * squares[:, :1]] = 0
    known = np.where(np.isfinite(costs), costs, 0)
    # Dividing by the cost at the perplexity's rank puts β near 1 at any density.
    unit = known[:, min(int(perplexity), costs.shape[1] - 1)]
    unit = np.where(unit > 0, unit, known.max(axis=1))
    costs /= np.where(unit > 0, unit, 1)[:, None]
    weights = np.minimum(costs, 1e20).astype(np.float32)
    kernel.calibrate(weights, perplexity)
    weights[alone] = 0
    return weights


def neighbor_count(perplexity: float | None) -> int:
    """Three times the perplexity, as in van der Maaten (2014)."""
    wanted = DEFAULT_PERPLEXITY if perplexity is None else perplexity
    return math.ceil(3 * min(check_positive("perplexity", wanted), 2**31))


def _reachable(perplexity: float | None, k: int) -> float:
    if perplexity is None:
        return min(DEFAULT_PERPLEXITY, max(k / 3, min(k, 2)))
    if not 1 <= perplexity <= k:
        raise ValueError(
            f"perplexity must be from 1 to the count of each row's distinct "
            f"neighbours, {k}, not {perplexity}. Change it, or leave it out."
        )
    return perplexity

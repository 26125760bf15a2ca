"""A neighbour embedding of all scales at once."""

from typing import Any

from lowdim._embedding.affinities import by_rank, weigh_all
from lowdim._embedding.far_links import far_links
from lowdim._embedding.fitting import check_exaggeration, embed, starting_map
from lowdim._embedding.force import Phase
from lowdim._embedding.result import SNEResult
from lowdim._input.options import check_epochs
from lowdim._landmarks.coordinates import outline
from lowdim._pipeline.linking import link
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Init, Progress, Seed
from lowdim._spaces.metrics import Metric

NEAR_LINKS, FEWEST_NEAR_LINKS = 20, 10
OUTLINE_AXES = 64
TAIL = 0.875


def multiscale_sne(
    X: Data,
    p: int = 2,
    *,
    exaggeration: float = 1.0,
    metric: Metric | None = None,
    neighbors: Any = None,
    init: Init = "auto",
    epochs: int = 300,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> SNEResult:
    """Map rows so as to keep their neighbourhoods of every size.

    Each row is linked to its 20 nearest, with weights that fall with the rank, and to
    a few rows at each larger scale. The map minimises KL(P ‖ Q) as in `tsne`, from
    coarse to fine, under a kernel whose heavier tail keeps gaps between the clusters.
    It has no units. Equal rows count as one.

    The recipe is this library's own. It takes the idea of many scales from Lee et al.,
    that of sampling them from de Bodt et al., and the tail from Kobak et al.

    Parameters
    ----------
    $X
    $p
    exaggeration : float, default 1
        Multiplies the attraction. More gives tighter clusters, with wider gaps.
    $neighbors_metric
    neighbors : Neighbors or sparse matrix, optional
        An earlier search of the same rows under the same metric, or another library's
        graph of their distances. It needs 10 neighbours a row, and up to 20 are used.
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
        # A little less than 1 offsets the heavy tail's tendency to clump.
        e, epochs = 0.94 * check_exaggeration(exaggeration), check_epochs(epochs)
        linked = link(
            X,
            p,
            NEAR_LINKS,
            least=FEWEST_NEAR_LINKS,
            metric=metric,
            neighbors=neighbors,
            rng=rng,
            single=True,
        )
        near, init = linked.near, linked.start(init)
        axes = outline(near, max(OUTLINE_AXES, linked.p), linked.rng)
        start = starting_map(linked, init, axes)
        affinities = [(near.indices, weigh_all(by_rank, near.distances))]
        if far := far_links(axes, linked.rng):
            affinities.append(far)
        coarse, fine = ((0.3, 0.7), (0.7, 0.3)) if far else ((1.0,), (1.0,))
        first, middle = max(6.0, e), max(2.5, e)
        phases = [
            Phase(0.15, (first, middle), 0.8, coarse),
            Phase(0.2, (middle, e), 0.9, fine),
            Phase(0.65, (e, e), 0.9, fine),
        ]
        return embed("multiscale_sne", linked, affinities, start, phases, epochs, TAIL)

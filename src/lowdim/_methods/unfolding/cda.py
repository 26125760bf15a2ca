"""Curvilinear distance analysis: CCA of curvilinear distances."""

from typing import Annotated, Any

from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, StraightMetric
from lowdim._methods.base.along_graph import (
    Links,
    contracted_landmarks,
    graph_metric,
    link_neighbors,
    links_of,
)
from lowdim._methods.base.points import Prototypes, check_sizes
from lowdim._methods.unfolding.cca import (
    CCAResult,
    Falloff,
    check_schedule,
    fit_unfolding,
)
from lowdim._methods.unfolding.filling import auto_landmarks


@record("cda_result")
class CDAResult(CCAResult):
    """The map of `cda`: a `CCAResult` with one more field.

    Attributes
    ----------
    graph : scipy.sparse.csr_array
        The links between rows or prototypes, with their lengths.
    """

    graph: Annotated[csr_array, "g g", PER_ROW]


def cda(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    neighborhood: tuple[float, float] = (1.2, 0.04),
    weighting: Falloff = "step",
    radius: float | None = None,
    links: Links = "neighbors",
    metric: StraightMetric = UNSTATED,
    neighbors: Any = None,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    epochs: int = 30,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> CDAResult:
    """Unfold a sheet, tearing it where it cannot lie flat.

    Curvilinear distance analysis is `cca` on shortest paths through a graph of
    neighbouring rows, as `Curvilinear` describes.

    Parameters
    ----------
    $X
    $k
    $p
    $neighborhood
    $radius
    $links
    $graph_metric
    $neighbors
    $prototypes
    $landmarks
    $init
    $epochs
    $rng
    $workers
    $progress

    Returns
    -------
    CDAResult

    See Also
    --------
    isomap : Keeps all of these distances, and never tears.

    References
    ----------
    Lee, J. A., Lendasse, A. and Verleysen, M. (2004). Nonlinear projection with
    curvilinear distances: Isomap versus curvilinear distance analysis. *Neurocomputing*
    57, 49-76.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll(5000).data
    >>> fit = lowdim.cda(X, prototypes=600)
    >>> fit.embedding.shape, fit.prototype_embedding.shape
    ((5000, 2), (600, 2))
    """
    with running(workers, progress):
        sizes = check_schedule(neighborhood, weighting, epochs)
        source = read_source(X, graph_metric(k, radius, metric, p))
        rng = check_rng(rng)
        p, m = check_sizes(source, p, landmarks, prototypes, auto_landmarks(source))

        linked = link_neighbors(source, m, prototypes, rng, links, neighbors)
        points = contracted_landmarks(linked, m, rng)
        fields = fit_unfolding("cda", points, p, sizes, weighting, init, epochs, rng)
        return CDAResult(**fields, graph=links_of(linked))

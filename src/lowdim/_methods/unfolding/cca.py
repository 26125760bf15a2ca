"""Curvilinear component analysis."""

from lowdim._core.threads import running
from lowdim._core.types import Data, Init, Landmarks, Progress, Seed
from lowdim._data.options import check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._methods.base.along_graph import contracted_landmarks, link_neighbors
from lowdim._methods.base.points import Prototypes, check_sizes, choose_points
from lowdim._methods.unfolding.filling import auto_landmarks
from lowdim._methods.unfolding.results import CCAResult
from lowdim._methods.unfolding.tearing import Falloff, check_schedule, fit_unfolding


def cca(
    X: Data,
    p: int = 2,
    *,
    neighborhood: tuple[float, float] = (1.2, 0.04),
    weighting: Falloff = "step",
    metric: Metric = UNSTATED,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    init: Init = "auto",
    epochs: int = 30,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> CCAResult:
    """Map rows so that what is near on the map is at its true distance.

    Curvilinear component analysis minimises ΣF(d)(δ − d)². Here δ is a distance in
    the data, d the distance on the map, and F falls with d. Pairs that are far apart
    on the map cost nothing, so a closed shape is torn open rather than flattened.

    Parameters
    ----------
    $X
    $p
    $neighborhood
    $metric
    $prototypes
    $landmarks
    $init
    $epochs
    $rng
    $workers
    $progress

    Returns
    -------
    CCAResult

    See Also
    --------
    cda : The same, on distances along the data.

    References
    ----------
    Demartines, P. and Hérault, J. (1997). Curvilinear component analysis: a
    self-organizing neural network for nonlinear mapping of data sets. *IEEE
    Transactions on Neural Networks* 8(1), 148-154.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> lowdim.quality(X, lowdim.cca(X)).auc > lowdim.quality(X, lowdim.sammon(X)).auc
    True
    """
    if hasattr(p, "__len__") and not isinstance(p, str):
        raise TypeError(
            "This cca is curvilinear component analysis, and its second argument, p, "
            "is the dimension of the map. It is not canonical correspondence analysis "
            "or canonical correlation. For the first, call "
            "canonical_correspondence(species, environment)."
        )
    with running(workers, progress):
        sizes = check_schedule(neighborhood, weighting, epochs)
        source, rng = read_source(X, metric), check_rng(rng)
        p, m = check_sizes(source, p, landmarks, prototypes, auto_landmarks(source))
        if source.paths:
            linked = link_neighbors(source, m, prototypes, rng)
            points = contracted_landmarks(linked, m, rng)
        else:
            points = choose_points(source, m, prototypes, rng).shuffled(rng)
        fields = fit_unfolding("cca", points, p, sizes, weighting, init, epochs, rng)
        return CCAResult(**fields)

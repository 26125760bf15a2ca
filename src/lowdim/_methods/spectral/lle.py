"""Locally linear embedding, and its modified and tangent-space kinds."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.sparse_eigen import TOLERANCE
from lowdim._core.records import PER_ROW, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._core.warnings import argument, warn
from lowdim._data.options import check_choice, check_count, check_positive
from lowdim._data.spaces.metrics import AFFINITY, PRECOMPUTED, Curvilinear, Metric
from lowdim._graph.graph import DEFAULT_K, Graph
from lowdim._graph.of_source import metric_of
from lowdim._methods.base.by_neighbors import ByNeighbors
from lowdim._methods.base.graph_result import GraphResult
from lowdim._methods.spectral.eigenmap import eigenmap, eigenmap_fields, link_rows
from lowdim._methods.spectral.local_costs import (
    COSTS,
    barycentric,
    closed_groups,
    cost_matrix,
    gram_cost,
    local_grams,
    refilled,
)

# How many more neighbours than p each kind needs.
SPARE_NEIGHBORS = {"modified": 1, "ltsa": 2}

# The eigensolver's tolerance for axes that are arbitrary, however well they are solved.
ROUGH = 0.02


@record("lle_result")
class LLEResult(GraphResult):
    """The map of `lle`: a `Projection` with these fields.

    Attributes
    ----------
    reconstruction_error : float
        The cost that the map minimizes: the sum of its axes' eigenvalues, over all
        parts of the graph.
    graph : scipy.sparse.csr_array
        The links between rows, with their lengths.
    """

    reconstruction_error: float
    graph: Annotated[csr_array, "g g", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("reconstruction_error",)


def lle(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    method: Literal["standard", "modified", "ltsa"] = "standard",
    regularization: float = 1e-3,
    metric: Metric | None = None,
    neighbors: Any = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> LLEResult:
    """Flatten a sheet, so that each row's neighbours rebuild it as they did before.

    The axes are the lowest eigenvectors of a sum of local costs, without the constant
    one. Each has a mean of 0 and a length of 1.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows to map.
    k : int, optional
        How many nearest neighbours rebuild each row. The default is 10, or 2p if
        that is more.
    $p
    method : "standard", "modified" or "ltsa", default "standard"
        "standard" keeps one set of weights for each row. "modified" keeps several,
        and "ltsa" aligns the neighbourhoods' tangent planes. Both distort a sheet far
        less, and need a `k` of at least p + 1 and p + 2.
    regularization : float, default 1e-3
        The share of its trace that is added to each local Gram matrix's diagonal.
        "ltsa" uses it only to place new rows.
    metric : str, Minkowski or callable, optional
        The metric that chooses the neighbours. The default is that of `neighbors`, or
        else "euclidean". The weights are always those of least squares, on the rows
        as the metric sees them, so it cannot be "precomputed".
    $neighbors
    $rng
    $workers
    $progress

    Returns
    -------
    LLEResult

    References
    ----------
    Roweis, S. T. and Saul, L. K. (2000). Nonlinear dimensionality reduction by locally
    linear embedding. *Science* 290, 2323-2326.

    Zhang, Z. and Wang, J. (2007). MLLE: modified locally linear embedding using
    multiple weights. *Advances in Neural Information Processing Systems* 19.

    Zhang, Z. and Zha, H. (2004). Principal manifolds and nonlinear dimensionality
    reduction via tangent space alignment. *SIAM Journal on Scientific Computing* 26,
    313-338.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> roll = lowdim.datasets.swiss_roll(2000)
    >>> fit = lowdim.lle(roll.data, 10, method="ltsa")
    >>> bool(abs(np.corrcoef(fit[:, 0], roll.flat[:, 0])[0, 1]) > 0.999)
    True
    """
    with running(workers, progress):
        check_choice("method", method, COSTS)
        ridge = check_positive("regularization", regularization, or_zero=True)
        metric = _require_vectors(metric_of(neighbors, metric))
        default = default_k(p)
        source, graph = link_rows(X, k, p, metric, neighbors, rng, default=default)
        _check_neighborhoods(graph, method, p, ridge)

        inner = graph.split(graph.outliers)
        is_arbitrary = method == "standard" and _warn_of_closed_groups(inner, p)
        cost = cost_matrix(inner, method, p, ridge)
        tol = ROUGH if is_arbitrary else TOLERANCE
        axes = eigenmap(graph, cost, np.ones(len(graph)), p, tol)

        factors, offsets = axes.frames(axes.vectors)
        placer = ByWeights(
            index=graph.index.detached(),
            places=axes.vectors * factors + offsets,
            k=graph.indices.shape[1],
            regularization=ridge,
        )
        return LLEResult(
            **eigenmap_fields("lle", source, axes, placer),
            reconstruction_error=float(axes.eigenvalues.sum()),
        )


@record("by_weights")
class ByWeights(ByNeighbors):
    """The weights that rebuild a row from its neighbours, applied to their places."""

    regularization: float

    @property
    def cost(self) -> float:
        return self.index.cost + gram_cost(self.index.space, self.k)

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        nearest = refilled(distances, nearest)
        grams = local_grams(self.index.space, rows, nearest)
        weights = barycentric(grams, self.regularization)
        return np.einsum("ik,ikp->ip", weights, self.places[nearest])

    def _is_consistent(self) -> bool:
        has_rows = self.index.space.vectors is not None
        return super()._is_consistent() and has_rows and self.regularization >= 0


def default_k(p: int) -> int:
    return max(DEFAULT_K, 2 * check_count("p", p))


def _require_vectors(metric: Metric) -> Metric:
    if isinstance(metric, Curvilinear) or metric in (PRECOMPUTED, AFFINITY):
        raise ValueError(
            "LLE rebuilds each row from its neighbours' columns, so it cannot use "
            f"metric={metric!r}. Pass the rows themselves under a straight metric, or "
            "use laplacian_eigenmaps."
        )
    return metric


def _warn_of_closed_groups(graph: Graph, p: int) -> bool:
    """Whether there are more axes of no cost than the map has room for."""
    if (count := closed_groups(graph)) <= p + 1:
        return False
    warn(
        f"{count} groups of rows have no neighbours but their own members. Each can "
        "shrink to a point and go anywhere at no cost, so the axes are arbitrary. "
        f"Raise {argument('k')}, or use multiscale_sne, which suits groups."
    )
    return True


def _check_neighborhoods(
    graph: Graph, method: str, p: int, regularization: float
) -> None:
    (n, k), d = graph.indices.shape, graph.space.shape[1]
    if method in SPARE_NEIGHBORS and k < (least := p + SPARE_NEIGHBORS[method]):
        remedy = "Raise k" if n > least else f"X has only {n} distinct rows: add some"
        raise ValueError(
            f"method={method!r} with p={p} needs {least} neighbours for each row, and "
            f"has {k}. {remedy}, or lower p."
        )
    if regularization == 0 and k > d and method != "ltsa":
        raise ValueError(
            f"With k={k} neighbours in {d} columns, many sets of weights rebuild a row "
            "exactly. Give regularization a value above 0, or lower k."
        )

"""Laplacian eigenmaps: the smoothest functions on a neighbour graph."""

from typing import Any, Literal

from lowdim._core.threads import running
from lowdim._core.types import Data, Progress, Seed
from lowdim._data.options import check_choice
from lowdim._data.spaces.metrics import Metric
from lowdim._methods.spectral.eigenmap import (
    EigenmapResult,
    eigenmap,
    eigenmap_fields,
    link_rows,
)
from lowdim._methods.spectral.walks import Walk


def laplacian_eigenmaps(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    affinity: Literal["adaptive", "connectivity"] = "adaptive",
    metric: Metric | None = None,
    neighbors: Any = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> EigenmapResult:
    """Keep linked rows close, by the lowest eigenvectors of the graph's Laplacian.

    Two rows are linked if either is among the other's `k` nearest. With W the links'
    affinities and D their sums, the axes solve (D − W)·v = λ·D·v, and are scaled to
    vᵀ·D·v = 1. The constant solution is left out.

    Parameters
    ----------
    $X
    $eigenmap_k
    $p
    affinity : "adaptive" or "connectivity", default "adaptive"
        A link of length δ weighs exp(−δ²/(σ_i·σ_j)), where σ is a row's distance to
        its middle neighbour, or else every link weighs 1.
    $neighbors_metric
    $neighbors
    $rng
    $workers
    $progress

    Returns
    -------
    EigenmapResult

    References
    ----------
    Belkin, M. and Niyogi, P. (2003). Laplacian eigenmaps for dimensionality reduction
    and data representation. *Neural Computation* 15, 1373-1396.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> angles = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    >>> ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones(500)])
    >>> radii = np.linalg.norm(lowdim.laplacian_eigenmaps(ring), axis=1)
    >>> np.allclose(radii, radii[0])
    True
    """
    with running(workers, progress):
        check_choice("affinity", affinity, ("adaptive", "connectivity"))
        source, graph = link_rows(X, k, p, metric, neighbors, rng)

        walk = Walk.on(graph, adaptive=affinity == "adaptive")
        axes = eigenmap(graph, *walk.laplacian(), p)

        placer = walk.placer(axes, axes.vectors)
        return EigenmapResult(
            **eigenmap_fields("laplacian_eigenmaps", source, axes, placer),
            eigenvalues=source.table.cast(axes.eigenvalues[0]),
        )

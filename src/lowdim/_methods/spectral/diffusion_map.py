"""Diffusion maps: the slowest modes of a random walk on a neighbour graph."""

from typing import Any

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Progress, Seed
from lowdim._core.warnings import warn
from lowdim._data.options import check_positive
from lowdim._data.spaces.metrics import Metric
from lowdim._methods.spectral.eigenmap import (
    EigenmapResult,
    eigenmap,
    eigenmap_fields,
    link_rows,
)
from lowdim._methods.spectral.walks import Walk


def diffusion_map(
    X: Data,
    k: int | None = None,
    p: int = 2,
    *,
    time: float = 1,
    alpha: float = 1,
    metric: Metric | None = None,
    neighbors: Any = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> EigenmapResult:
    """Put rows close together if random walks from them soon go to the same places.

    The walk follows the adaptive affinities of `laplacian_eigenmaps`. With (μ, ψ) the
    leading eigenpairs of its Markov matrix after the constant one, the axes are
    μ^time·ψ. Each ψ has a mean square of 1 under the stationary distribution, so that
    distances on the map approach the diffusion distances as `p` grows.

    Parameters
    ----------
    $X
    $eigenmap_k
    $p
    time : float, default 1
        How many steps the walks take. It only scales the axes, the later ones most.
    alpha : float, default 1
        From 0 to 1. Each affinity is divided by its two rows' degrees to this power.
        1 removes the effect of their density, and 0 gives the axes of
        `laplacian_eigenmaps`.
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
    Coifman, R. R. and Lafon, S. (2006). Diffusion maps. *Applied and Computational
    Harmonic Analysis* 21, 5-30.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> t = np.linspace(0, 12, 400)
    >>> helix = np.column_stack([np.cos(t), np.sin(t), t / 5])
    >>> steps = np.diff(lowdim.diffusion_map(helix, p=1)[10:-10, 0])
    >>> bool(np.all(steps > 0) or np.all(steps < 0))
    True
    """
    with running(workers, progress):
        time = check_positive("time", time, or_zero=True)
        if (alpha := check_positive("alpha", alpha, or_zero=True)) > 1:
            raise ValueError(f"alpha must be from 0 to 1, not {alpha:g}.")
        source, graph = link_rows(X, k, p, metric, neighbors, rng)

        walk = Walk.on(graph, adaptive=True).without_density(alpha)
        axes = eigenmap(graph, *walk.laplacian(), p)
        decays, volumes = 1 - axes.eigenvalues, np.bincount(axes.parts, walk.degrees)
        # A negative μ only flips its axis, and rounding must not take it past −1.
        scales = np.minimum(np.abs(decays), 1) ** time
        if time > 1 and scales[0].max() < 1e-30:
            warn(f"After time={time:g} steps nothing is left of the map. Lower time.")
        scales *= np.sqrt(volumes)[:, None]

        placer = walk.placer(axes, axes.vectors * scales[axes.parts])
        return EigenmapResult(
            **eigenmap_fields("diffusion_map", source, axes, placer),
            eigenvalues=source.table.cast(decays[0]),
        )

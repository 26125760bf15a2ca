"""Principal component analysis."""

from numbers import Integral, Real
from typing import Literal

import numpy as np

from lowdim._input.options import check_choice, check_flag
from lowdim._input.rows import read_table
from lowdim._linear.gaps import (
    LinearWithGaps,
    axes_over_gaps,
    has_gaps,
    read_with_gaps,
    ridges_of,
)
from lowdim._linear.placer import Linear
from lowdim._linear.results import PCAResult
from lowdim._model.projection import common_fields
from lowdim._numerics.principal_axes import (
    axes_explaining,
    check_axis_count,
    principal_axes,
)
from lowdim._numerics.rounding import is_rounding
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Progress
from lowdim._storage.records import fields_of


def pca(
    X: Data,
    p: int | float = 2,
    *,
    center: bool = True,
    scale: bool = False,
    whiten: bool = False,
    missing: Literal["error", "fit"] = "error",
    workers: int | None = None,
    progress: Progress = "auto",
) -> PCAResult:
    """Project rows onto the orthogonal axes along which they vary most.

    The result is exact for a table of any shape, under any offset, and for columns
    in any units. Sparse input stays sparse.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows to map.
    p : int or float, default 2
        The dimension of the map, at most min(N, d). A float between 0 and 1 asks
        for the fewest axes that keep this share of the variance.
    center : bool, default True
        False analyses second moments about the origin, in place of variances.
    scale : bool, default False
        Give each column unit variance first. A constant one is left as it is.
    whiten : bool, default False
        Give each axis of the map unit variance. Axes beyond the rank of X are zero.
    missing : "error" or "fit", default "error"
        "fit" takes NaN as a gap, and minimises the error over the known cells, with a
        little ridge for rows that know few. ``transform`` then takes rows with gaps,
        and ``inverse_transform`` fills them. With gaps, the variances are estimates,
        and the axes of a very large table come from a sample of its rows.
    $workers
    $progress

    Returns
    -------
    PCAResult

    References
    ----------
    Pearson, K. (1901). On lines and planes of closest fit to systems of points in
    space. *Philosophical Magazine* 2(11), 559-572.

    Jolliffe, I. T. (2002). *Principal Component Analysis*, 2nd edition. Springer.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.abalone().data
    >>> lowdim.pca(X, 2, scale=True).explained_variance_ratio.round(2)
    array([0.91, 0.04])
    >>> lowdim.pca(X, 0.95, scale=True).shape
    (4177, 3)
    """
    with running(workers, progress):
        center, scale = check_flag("center", center), check_flag("scale", scale)
        whiten = check_flag("whiten", whiten)
        fits_gaps = check_choice("missing", missing, ("error", "fit")) == "fit"
        table = read_with_gaps(X) if fits_gaps else read_table(X, sparse=True)
        if isinstance(p, Real) and not isinstance(p, Integral):
            if not 0 < p < 1:
                raise ValueError(
                    f"A float p is the share of variance to keep, above 0 and below "
                    f"1, not {p}. For a number of axes, pass an int."
                )
            p = float(p)
        else:
            p = check_axis_count(p, table)
        if fits_gaps and has_gaps(table):
            axes = axes_over_gaps(table, p, center, scale)
        elif isinstance(p, float):
            axes = axes_explaining(table, p, center=center, scale=scale)
        else:
            axes = principal_axes(table, p, center=center, scale=scale)

        encoder, decoder = axes.components / axes.scale, axes.components * axes.scale
        if whiten:
            spread = np.sqrt(axes.variances)[:, None]
            size = np.linalg.norm(encoder * axes.mean, axis=1, keepdims=True)
            spread[is_rounding(spread, size, table.dtype)] = 0
            encoder /= np.where(spread > 0, spread, np.inf)
            decoder *= spread
        placer = Linear(mean=axes.mean, encoder=encoder, decoder=decoder)
        if fits_gaps:
            placer = LinearWithGaps(
                **fields_of(placer),
                components=axes.components,
                scale=axes.scale,
                ridges=ridges_of(axes),
            )
        return PCAResult(
            **common_fields("pca", table, placer, units=axes.scale if scale else None),
            components=table.cast(axes.components),
            mean=table.cast(axes.mean),
            scale=table.cast(axes.scale),
            explained_variance=table.cast(axes.variances),
            explained_variance_ratio=table.cast(
                axes.variances / (axes.total_variance or 1)
            ),
        )

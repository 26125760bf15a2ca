"""Principal component analysis."""

import functools
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from lowdim._core.numerics.rounding import is_rounding
from lowdim._core.records import fields_of, record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Progress, Seed
from lowdim._data.covariates import read_sample_weight
from lowdim._data.options import check_choice, check_flag, check_rng
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.factorial import Factorial
from lowdim._methods.linear.missing import (
    LinearWithMissing,
    axes_with_missing,
    has_missing,
    read_with_missing,
    ridges_of,
)
from lowdim._methods.linear.parallel_analysis import axes_above_chance
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import (
    Axes,
    axes_explaining,
    axis_finder,
    check_axis_count,
)
from lowdim._methods.linear.rotation import varimax
from lowdim._methods.linear.weighted import Weighted


@record("pca_result")
class PCAResult(Factorial):
    """The map of `pca`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The axes, as rows of length 1. They are orthogonal unless they were rotated.
        Those beyond the rank of X are arbitrary.
    mean : ndarray of shape (d,)
        What is subtracted from each row: zeros with ``center=False``.
    scale : ndarray of shape (d,)
        What each column is then divided by: ones with ``scale=False``.
    explained_variance : ndarray of shape (p,)
        The variance along each axis, with the divisor N − 1.
    explained_variance_ratio : ndarray of shape (p,)
        Its share of the variance of all columns.
    """

    components: Annotated[Floats, "p d"]
    mean: Annotated[Floats, "d"]
    scale: Annotated[Floats, "d"]
    explained_variance: Annotated[Floats, "p"]
    _placer: Annotated[Linear, "d p"]
    _column_squares: Annotated[Floats | None, "d"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    @property
    def loadings(self) -> Floats:
        """(p, d): the components times their axes' standard deviations.

        With ``scale=True`` these are the correlations of the columns with the axes.
        """
        return self.components * np.sqrt(self.explained_variance)[:, None]

    def _other_tables(self) -> dict[str, Any]:
        return super()._other_tables() | {"loadings": self._columns}

    @property
    def _eigenvalues(self) -> Floats:
        return self.explained_variance

    @property
    def _unit_axes(self) -> Floats:
        return self.components

    @property
    def _row_projections(self) -> Floats:
        """These differ from the embedding after whitening or a rotation."""
        return self.embedding @ (self._placer.decoder / self.scale @ self.components.T)

    @property
    def _column_projections(self) -> Floats:
        return self.loadings.T


def pca(
    X: Data,
    p: int | float | Literal["auto"] = 2,
    *,
    center: bool = True,
    scale: bool = False,
    whiten: bool = False,
    rotate: Literal["varimax"] | None = None,
    missing: Literal["error", "fit"] = "error",
    sample_weight: Data = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> PCAResult:
    """Project rows onto the orthogonal axes along which they vary most.

    The result is exact for a table of any shape, under any offset, and for columns
    in any units. For float32 rows that means five digits of each variance. Sparse
    input stays sparse.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows to map.
    p : int, float or "auto", default 2
        The dimension of the map, at most min(N, d). A float between 0 and 1 asks
        for the fewest axes that keep this share of the variance. "auto" is parallel
        analysis: it keeps axes while each exceeds the 95th percentile of those of
        tables whose columns were shuffled apart, and keeps at least one.
    center : bool, default True
        False analyses second moments about the origin, in place of variances.
    scale : bool, default False
        Give each column unit variance first. A constant one is left as it is.
    whiten : bool, default False
        Give each axis of the map unit variance. Axes beyond the rank of X are zero.
    rotate : None or "varimax"
        Turn the kept axes until each loads on few columns, with Kaiser's
        normalisation. They stay uncorrelated, and keep the same variance in all.
    missing : "error" or "fit", default "error"
        "fit" takes NaN as a missing value, and minimises the error over the known
        cells, with a little ridge for rows that know few. ``transform`` then takes
        such rows, and ``inverse_transform`` fills them. The variances are estimates of
        the complete table's, and the axes of a very large table come from a sample.
    sample_weight : array-like of shape (N,), optional
        How much each row counts. Whole weights give what repeating the rows would,
        and of others only the proportions matter. A row of weight 0 is only placed.
    $rng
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

    Horn, J. L. (1965). A rationale and test for the number of factors in factor
    analysis. *Psychometrika* 30(2), 179-185.

    Kaiser, H. F. (1958). The varimax criterion for analytic rotation in factor
    analysis. *Psychometrika* 23(3), 187-200.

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
        check_choice("rotate", rotate, (None, "varimax"))
        fits_missing = check_choice("missing", missing, ("error", "fit")) == "fit"
        table = read_with_missing(X) if fits_missing else read_table(X, sparse=True)
        counts = read_sample_weight(sample_weight, table)

        wanted = _count_or_share(p, table, counts, center, scale, rng)
        if fits_missing and has_missing(table):
            axes = axes_with_missing(table, wanted, counts, center=center, scale=scale)
        else:
            axes = _axes(table, wanted, counts, center, scale)

        components, variances = axes.components, axes.variances
        encoder = decoder = components
        if scale:
            encoder, decoder = components / axes.scale, components * axes.scale
        if whiten or rotate:
            spread = np.sqrt(variances)[:, None]
            size = np.linalg.norm(encoder * axes.mean, axis=1, keepdims=True)
            spread[is_rounding(spread, size, table.dtype)] = 0
            encoder = encoder / np.where(spread > 0, spread, np.inf)
            decoder = decoder * spread
        if rotate:
            # Whitened axes stay uncorrelated under any turn.
            turn = varimax(components * spread)
            loadings = turn @ (components * spread)
            spread = np.linalg.norm(loadings, axis=1, keepdims=True)
            divisor = np.where(spread > 0, spread, 1)
            components = np.where(spread > 0, loadings / divisor, components)
            variances, size = spread[:, 0] ** 2, 1 if whiten else divisor
            encoder, decoder = turn @ encoder * size, turn @ decoder / size

        placer = Linear(mean=axes.mean, encoder=encoder, decoder=decoder)
        if fits_missing:
            placer = LinearWithMissing(
                **fields_of(placer),
                components=axes.components,
                scale=axes.scale,
                ridges=ridges_of(axes),
            )
        units = axes.scale if scale else None
        places, squares = placer.place_and_measure(table, units)
        return PCAResult(
            **common_fields("pca", table, placer, places, units=units, weights=counts),
            components=table.cast(components),
            mean=table.cast(axes.mean),
            scale=table.cast(axes.scale),
            explained_variance=table.cast(variances),
            explained_variance_ratio=table.cast(variances / (axes.total_variance or 1)),
            _row_weights=None if counts is None else table.cast(counts.copy()),
            _row_squares=table.cast(squares),
            _column_squares=table.cast(axes.column_variances),
        )


def _count_or_share(
    p: object, table: Table, counts: Floats | None, center: bool, scale: bool, rng: Seed
) -> int | float:
    generator = check_rng(rng)
    if isinstance(p, str):
        check_choice("p, if not a number,", p, ("auto",))
        return axes_above_chance(
            table, counts, center=center, scale=scale, rng=generator
        )
    if isinstance(p, Integral) or not isinstance(p, Real):
        return check_axis_count(p, table)
    if not 0 < float(p) < 1:
        raise ValueError(
            f"A float p is the share of variance to keep, above 0 and below 1, not "
            f"{p}. For a number of axes, pass an int."
        )
    return float(p)


def _axes(
    table: Table, p: int | float, counts: Floats | None, center: bool, scale: bool
) -> Axes:
    if counts is None:
        find = axis_finder(table, center=center, scale=scale)
    else:
        rows = Weighted(table, counts / (counts.sum() - 1), center=center)
        find = functools.partial(rows.axes, scale=scale)
    return axes_explaining(find, p, table) if isinstance(p, float) else find(p)

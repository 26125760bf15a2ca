"""Redundancy analysis, on rows or on any distances between them."""

from typing import Any

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Progress
from lowdim._data.mixed import coding_of
from lowdim._data.options import check_flag
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric, straight
from lowdim._data.table import Table
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._graph.linking import space_of
from lowdim._methods.base.framed import oriented
from lowdim._methods.linear.missing import has_missing
from lowdim._methods.linear.placer import Linear, divided
from lowdim._methods.linear.scatter import numbers_a_column
from lowdim._methods.linear.weighted import Weighted
from lowdim._methods.ordination.model import Axes, Model
from lowdim._methods.ordination.response import OfProducts, OfRows, centred_products
from lowdim._methods.ordination.result import ConstrainedResult, constrained_fields
from lowdim._methods.ordination.significance import adjusted_r2
from lowdim._methods.spectral.nystrom import Nystrom


def rda(
    X: Data,
    variables: Data,
    p: int = 2,
    *,
    given: Data = None,
    metric: Metric = UNSTATED,
    scale: bool = False,
    workers: int | None = None,
    progress: Progress = "auto",
) -> ConstrainedResult:
    """Map rows along the axes that outside variables explain best.

    The axes are the principal ones of the fit of X on the variables. Under another
    metric this is distance-based RDA (db-RDA), and the result's ``test`` is PERMANOVA.
    Negative eigenvalues then count in every sum, and time and memory grow as N².

    Parameters
    ----------
    $X
    $variables
    p : int, default 2
        The dimension of the map. If the variables span fewer axes, the rest are the
        leading ones of the residual.
    $given
    $metric
    scale : bool, default False
        Give each column of X unit variance first. The metric must be Euclidean.
    $workers
    $progress

    Returns
    -------
    ConstrainedResult

    Warns
    -----
    DataWarning
        If a variable is constant, or is determined by those before it.

    See Also
    --------
    canonical_correspondence : The same for counts along long gradients.
    dispersion : Whether groups differ in their spread.

    References
    ----------
    Legendre, P. and Legendre, L. (2012). *Numerical Ecology*, 3rd edition, chapter 11.
    Elsevier.

    McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate models to community
    data: a comment on distance-based redundancy analysis. *Ecology* 82(1), 290-297.

    Examples
    --------
    >>> import lowdim
    >>> shells = lowdim.datasets.abalone()
    >>> fit = lowdim.rda(shells.data, {"rings": shells.target}, 1, scale=True)
    >>> round(fit.r2, 2), fit.test(permutations=99).p_value
    (0.3, {'model': 0.01})
    """
    with running(workers, progress):
        source, scale = read_source(X, metric), check_flag("scale", scale)
        p = check_dimension(p, source.table.n)
        source.table.require_columns(numbers_a_column(p))
        if source.metric == "euclidean":
            return _of_rows(source.table, variables, given, p, scale)
        if scale:
            raise ValueError(
                "scale=True goes with the Euclidean metric alone. Scale X yourself, or "
                "leave it out."
            )
        return _of_distances(source, variables, given, p)


def _of_rows(
    table: Table, variables: Data, given: Data, p: int, scale: bool
) -> ConstrainedResult:
    plain = _columns_of(table).rows
    spreads = np.sqrt(plain.column_variances)
    units = np.where((spreads > 0) & scale, spreads, 1)
    rows = Weighted(table, plain.weights, lambda rows: divided(rows, units)).copy()
    response = OfRows(rows)
    model = Model.read(response, table, variables, given)
    axes = model.axes(p)
    vectors = response.loadings(axes.coefficients)
    placer = Linear(
        mean=plain.mean,
        encoder=vectors / units,
        decoder=np.linalg.pinv(vectors).T * units,
    )
    return ConstrainedResult(
        **constrained_fields(
            "rda",
            table,
            model,
            axes,
            placer,
            units=units if scale else None,
            rows=rows.table.values,
        ),
        **_column_fields(table, response, axes),
        adjusted_r2=adjusted_r2(model),
        _metric="seuclidean" if scale else "euclidean",
        _row_weights=None,
    )


def _of_distances(
    source: Source, variables: Data, given: Data, p: int
) -> ConstrainedResult:
    table, space = source.table, space_of(source)
    products, means = centred_products(space)
    products /= table.n - 1
    response = OfProducts(products, np.full(table.n, 1 / (table.n - 1)))
    model = Model.read(response, table, variables, given)
    axes = model.axes(p)

    # A new row's inner products with the training rows follow from its distances.
    coefficients, kept = axes.coefficients / np.sqrt(table.n - 1), space.detached()
    placer = Nystrom(
        space=kept,
        coefficients=-0.5 * space.unit**2 * coefficients,
        offset=-coefficients @ means,
    )
    places = model.raw_places(axes)
    framed, _ = oriented(
        placer, space.anchors, places, places, rotate=False, centred=False, signed=False
    )
    is_plain = source.kind == "rows" and straight(source.metric) == source.metric
    has_numbers = source.kind == "rows" and coding_of(table).is_numeric
    columns = _columns_of(table) if has_numbers and not has_missing(table) else None
    return ConstrainedResult(
        **constrained_fields(
            "rda",
            table,
            model,
            axes,
            framed,
            # Rows give their distances again, and take far less room.
            space=kept if is_plain else None,
            products=None if is_plain else products,
        ),
        **_column_fields(table, columns, axes),
        adjusted_r2=adjusted_r2(model),
        _metric=source.metric,
        _row_weights=None,
    )


def _columns_of(table: Table) -> OfRows:
    return OfRows(Weighted(table, np.full(table.n, 1 / (table.n - 1))))


def _column_fields(table: Table, columns: OfRows | None, axes: Axes) -> dict[str, Any]:
    if columns is None:
        return {"column_embedding": None, "_column_squares": None}
    return {
        "column_embedding": table.cast(columns.loadings(axes.vectors).T),
        "_column_squares": table.cast(columns.rows.column_variances),
    }

"""Canonical correspondence analysis."""

import dataclasses

import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Data, Progress, Seed
from lowdim._data.options import check_rng
from lowdim._data.rows import read_table
from lowdim._graph.landmarks.sampling import check_dimension
from lowdim._methods.linear.correspondence_analysis import Profiles, require_counts
from lowdim._methods.linear.scatter import numbers_a_column
from lowdim._methods.ordination.model import Model
from lowdim._methods.ordination.response import OfRows
from lowdim._methods.ordination.result import ConstrainedResult, constrained_fields
from lowdim._methods.ordination.significance import adjusted_r2


def canonical_correspondence(
    X: Data,
    variables: Data,
    p: int = 2,
    *,
    given: Data = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> ConstrainedResult:
    """Map a table of counts along the axes that outside variables explain best.

    This is vegan's ``cca``: `rda` in the geometry of `correspondence_analysis`, with
    each row weighted by its sum. It suits species that each peak somewhere along a
    gradient. Sparse input stays sparse. The adjusted R² is found by permutation.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Counts or amounts, none negative. No row may be empty. An empty column takes
        no part, and is placed at the origin.
    $variables
    p : int, default 2
        The dimension of the map. If the variables span fewer axes, the rest are the
        leading ones of the residual.
    $given
    $rng
    $workers
    $progress

    Returns
    -------
    ConstrainedResult
        Its ``inverse_transform`` gives profiles.

    Warns
    -----
    DataWarning
        If a variable is constant, or is determined by those before it.

    References
    ----------
    ter Braak, C. J. F. (1986). Canonical correspondence analysis: a new eigenvector
    technique for multivariate direct gradient analysis. *Ecology* 67(5), 1167-1179.

    Peres-Neto, P. R., Legendre, P., Dray, S. and Borcard, D. (2006). Variation
    partitioning of species data matrices: estimation and comparison of fractions.
    *Ecology* 87(10), 2614-2625.

    Examples
    --------
    >>> import lowdim
    >>> counts = [[9, 1, 0], [5, 4, 1], [2, 5, 3], [0, 1, 9]]
    >>> fit = lowdim.canonical_correspondence(counts, {"depth": [1, 2, 3, 4]}, 1)
    >>> round(fit.r2, 2)
    0.78
    """
    with running(workers, progress):
        table, generator = read_table(X, sparse=True), check_rng(rng)
        table, p = table.checked(require_counts), check_dimension(p, table.n)
        table.require_columns(numbers_a_column(p))
        profiles = Profiles.of(table)
        response = OfRows(rows := profiles.rows.copy())
        model = Model.read(response, table, variables, given)
        axes = model.axes(p)
        vectors, units = response.loadings(axes.coefficients), profiles.units
        placer = dataclasses.replace(
            profiles.placer(vectors),
            decoder=profiles.placer(np.linalg.pinv(vectors).T).decoder,
        )
        return ConstrainedResult(
            **constrained_fields(
                "canonical_correspondence",
                table,
                model,
                axes,
                placer,
                rows=rows.table.values,
            ),
            column_embedding=table.cast(placer.encoder.T * np.sqrt(axes.eigenvalues)),
            adjusted_r2=adjusted_r2(model, generator),
            _metric="chisquare",
            _row_weights=table.cast(rows.weights.copy()),
            _column_squares=table.cast(rows.column_variances / units**2),
        )

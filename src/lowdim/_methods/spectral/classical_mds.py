"""Classical multidimensional scaling, or principal coordinates analysis."""

from typing import Annotated, ClassVar

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import signs
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Landmarks, Progress, Seed
from lowdim._data.options import check_choice, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._data.table import Table
from lowdim._graph.landmarks.scaling import classical_scaling
from lowdim._graph.linking import space_of
from lowdim._methods.base.distance_result import DistanceResult, distance_fields
from lowdim._methods.base.points import (
    Prototypes,
    check_sizes,
    choose_points,
    require_spread,
)
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import principal_axes
from lowdim._methods.spectral.corrections import (
    Correction,
    corrected,
    correction_constant,
)
from lowdim._methods.spectral.nystrom import (
    AUTO_LANDMARKS,
    full_eigenvalues,
    nystrom,
    reported,
)

CORRECTIONS = (None, "lingoes", "cailliez")


@record("classical_mds_result")
class ClassicalMDSResult(DistanceResult):
    """The map of `classical_mds`: a `Projection` with these fields.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The leading eigenvalues: each axis's sum of squares.
    explained_variance_ratio : ndarray of shape (p,)
        Their shares of the trace, which counts the negative eigenvalues too.
    correction_constant : float
        The c of the correction, or 0.
    $distance_fields
    """

    eigenvalues: Annotated[Floats, "p"]
    explained_variance_ratio: Annotated[Floats, "p"]
    correction_constant: float

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)


def classical_mds(
    X: Data,
    p: int = 2,
    *,
    correction: Correction = None,
    metric: Metric = UNSTATED,
    prototypes: Prototypes = None,
    landmarks: Landmarks = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> ClassicalMDSResult:
    """Map rows by the leading eigenvectors of their doubly centred squared distances.

    This is also called principal coordinates analysis, or PCoA.

    On vectors under the Euclidean metric this is PCA, which needs no N×N matrix and
    is exact for any N.

    Parameters
    ----------
    $X
    $p
    $correction
    $metric
    $prototypes
    $landmarks
    $rng
    $workers
    $progress

    Returns
    -------
    ClassicalMDSResult

    See Also
    --------
    spectrum : All the eigenvalues.

    References
    ----------
    Torgerson, W. S. (1952). Multidimensional scaling: I. Theory and method.
    *Psychometrika* 17(4), 401-419.

    Gower, J. C. (1966). Some distance properties of latent root and vector methods used
    in multivariate analysis. *Biometrika* 53, 325-338.

    Examples
    --------
    >>> import lowdim
    >>> condensed = [3, 4, 5]
    >>> fit = lowdim.classical_mds(condensed, 2, metric="precomputed")
    >>> lowdim.distances(fit.embedding)[0].round(6)
    array([0., 3., 4.])
    """
    with running(workers, progress):
        check_choice("correction", correction, CORRECTIONS)
        source, rng = read_source(X, metric), check_rng(rng)
        p, m = check_sizes(source, p, landmarks, prototypes, AUTO_LANDMARKS)
        if source.metric == "euclidean" and prototypes is None:
            return _by_principal_axes(source.table, p)
        points = choose_points(source, m, prototypes, rng, outliers=False)
        delta = points.space.matrix(source.table.dtype)
        require_spread(delta)
        constant = correction_constant(delta, correction)
        scaling = classical_scaling(
            corrected(delta, correction, constant), p, masses=points.masses
        )
        placer = nystrom(points, scaling, correction, constant)
        unit = points.space.unit ** (2 if correction == "lingoes" else 1)
        return ClassicalMDSResult(
            **distance_fields(
                "classical_mds", points, placer, scaling.places, rotate=False
            ),
            eigenvalues=full_eigenvalues(points, scaling),
            explained_variance_ratio=source.table.cast(
                scaling.eigenvalues / scaling.trace
            ),
            correction_constant=constant * unit,
        )


def _by_principal_axes(table: Table, p: int) -> ClassicalMDSResult:
    axes = principal_axes(table, p)
    variances = np.pad(axes.variances, (0, p - len(axes.variances)))
    components = np.zeros((p, table.d))
    components[variances > 0] = axes.components[axes.variances > 0]
    embedding = Linear(
        mean=axes.mean, encoder=components, decoder=components
    ).place_all(table)
    flips = signs(embedding.T)
    components = components * flips[:, None]
    placer = Linear(mean=axes.mean, encoder=components, decoder=components)
    return ClassicalMDSResult(
        **common_fields("classical_mds", table, placer, embedding * flips),
        exact=True,
        landmarks=None,
        codebook=None,
        prototype_embedding=None,
        _metric="euclidean",
        eigenvalues=reported(table, variances * (table.n - 1)),
        explained_variance_ratio=table.cast(variances / (axes.total_variance or 1)),
        correction_constant=0.0,
    )


def spectrum(
    X: Data,
    *,
    metric: Metric = UNSTATED,
    correction: Correction = None,
    workers: int | None = None,
) -> Floats:
    """All N eigenvalues of classical scaling, from the largest down.

    Negative ones show how far the distances are from being Euclidean.

    Parameters
    ----------
    $X
    $metric
    $correction
    $workers

    Returns
    -------
    ndarray of shape (N,)

    Examples
    --------
    A hub at 1 from three leaves that are 2 apart fits in no Euclidean space.

    >>> import lowdim
    >>> lowdim.spectrum([1, 1, 1, 2, 2, 2], metric="precomputed")
    array([ 2.  ,  2.  ,  0.  , -0.25])
    """
    with running(workers):
        check_choice("correction", correction, CORRECTIONS)
        source = read_source(X, metric)
        table = source.table
        if source.metric == "euclidean":
            sums = principal_axes(table, table.d).variances * (table.n - 1)
            return table.cast(np.pad(sums, (0, table.n - len(sums))))
        require_memory(
            24 * table.n**2, f"The spectrum of {table.n:,} rows", "Sample the rows."
        )
        space = space_of(source)
        delta = space.matrix(np.float64)
        products = (
            -0.5
            * corrected(delta, correction, correction_constant(delta, correction)) ** 2
        )
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        values = np.linalg.eigvalsh(products)[::-1]
        values[np.abs(values) <= 1e-14 * values[0]] = 0
        return table.cast(values * space.unit**2)

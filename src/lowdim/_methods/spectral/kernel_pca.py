"""Kernel PCA: classical scaling of a matrix of similarities."""

import dataclasses
import math
from collections.abc import Callable
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from scipy.sparse import issparse

from lowdim._core.numerics.eigen import signs
from lowdim._core.numerics.products import strips_of
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Landmarks, Progress, Seed
from lowdim._data.matrices import read_square
from lowdim._data.options import check_choice, check_count, check_positive, check_rng
from lowdim._data.rows import read_table
from lowdim._data.source import Source
from lowdim._data.table import Table
from lowdim._graph.landmarks.coverage import Sample, covering_sample
from lowdim._graph.landmarks.sampling import (
    check_dimension,
    landmark_count,
    random_rows,
)
from lowdim._graph.landmarks.scaling import kernel_scaling
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.spectral.classical_mds import ClassicalMDSResult, classical_mds
from lowdim._methods.spectral.kernel_placer import ByKernel, Folded
from lowdim._methods.spectral.kernels import (
    Function,
    Gaussian,
    Given,
    OfVectors,
    Polynomial,
    SparseSimilarity,
)
from lowdim._methods.spectral.nystrom import AUTO_LANDMARKS, reported

Kernel: TypeAlias = (
    Literal["gaussian", "rbf", "polynomial", "poly", "linear", "precomputed"]
    | Callable[..., Any]
)
KERNELS = ("gaussian", "polynomial", "linear", "precomputed")
SKLEARN_NAMES: dict[Kernel, Kernel] = {"rbf": "gaussian", "poly": "polynomial"}


@record("kernel_pca_result")
class KernelPCAResult(Projection):
    """The map of `kernel_pca`: a `Projection` with these fields.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The leading eigenvalues of the centred kernel matrix, divided by N: each
        axis's mean square.
    gamma : float or None
        The one in use, for a kernel that has one.
    exact : bool
        False if the fit used landmarks, so that its eigenvalues are estimates.
    landmarks : ndarray or None
        The row numbers of the landmarks.
    """

    eigenvalues: Annotated[Floats, "p"]
    gamma: float | None
    exact: bool
    landmarks: Annotated[Ints | None, "l"]

    _figures: ClassVar[tuple[str, ...]] = ("eigenvalues",)

    def _summary(self) -> list[str]:
        if self.landmarks is None:
            return super()._summary()
        estimate = super()._summary()[0].replace("=", "~")
        return [estimate, f"estimated from {len(self.landmarks):,} landmarks"]


def kernel_pca(
    X: Data,
    p: int = 2,
    *,
    kernel: Kernel = "gaussian",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1,
    landmarks: Landmarks = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> KernelPCAResult:
    """Find principal components in the feature space of a kernel.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        The rows to map. With ``kernel="precomputed"``, their N × N kernel matrix, and
        ``transform`` then takes a new row's values with the N training rows.
    $p
    kernel : str or callable, default "gaussian"
        "gaussian" is exp(−γ‖a − b‖²), and "polynomial" is (γ a·b + coef0)^degree.
        "linear" is a·b, which gives PCA and is exact for any N. Also "precomputed", or
        a symmetric function of two rows. "rbf" and "poly" name the first two as well.
    gamma : float, optional
        The γ of the first two kernels. The default makes the map independent of the
        data's unit: 1 over the mean of ‖a − b‖² for "gaussian", and 1 over the mean
        of ‖a‖² for "polynomial". If nine tenths of over 10,000 rows are equal, they
        count as one in those means.
    degree : int, default 3
        The degree of the polynomial kernel.
    coef0 : float, default 1
        The constant of the polynomial kernel.
    $landmarks
    $rng
    $workers
    $progress

    Returns
    -------
    KernelPCAResult

    References
    ----------
    Schölkopf, B., Smola, A. and Müller, K.-R. (1998). Nonlinear component analysis as a
    kernel eigenvalue problem. *Neural Computation* 10(5), 1299-1319.

    Examples
    --------
    >>> import lowdim
    >>> fit = lowdim.kernel_pca(lowdim.datasets.open_box().data, 4, gamma=0.2378)
    >>> fit.eigenvalues.round(3)
    array([0.137, 0.137, 0.099, 0.029])
    """
    kernel = SKLEARN_NAMES.get(kernel, kernel) if isinstance(kernel, str) else kernel
    gamma, degree, coef0 = _check_kernel(kernel, gamma, degree, coef0)
    if kernel == "linear":
        return _as_linear_kernel(
            classical_mds(
                X,
                p,
                metric="euclidean",
                landmarks=landmarks,
                workers=workers,
                progress=progress,
            )
        )
    with running(workers, progress):
        if kernel == "precomputed":
            table = _read_kernel_matrix(X)
        else:
            table = read_table(X, sparse=not callable(kernel))
        table.require_columns(4)
        p = check_dimension(p, table.n)
        m = landmark_count(landmarks, table.n, p, AUTO_LANDMARKS)
        if kernel == "precomputed":
            sample = Sample(random_rows(table.n, m, check_rng(rng)))
        else:
            source = Source(table, "euclidean")
            sample = covering_sample(source, m, check_rng(rng), outliers=False)
        chosen, masses, m = sample.rows, sample.masses, len(sample.rows)
        exact = m == table.n or sample.position is not None
        similarity: Given | OfVectors | SparseSimilarity
        if kernel == "precomputed":
            similarity, rows = Given(columns=chosen, width=table.n), None
            matrix = table.values if exact else table.values[np.ix_(chosen, chosen)]
            strips = strips_of(matrix)
        else:
            rows = table.take(chosen)
            if not (gamma or masses is None or callable(kernel)):
                gamma = _weighted_gamma(rows, masses, kernel)
            similarity = _fit_kernel(rows, kernel, gamma, degree, coef0)
            strips = similarity.strips()
        scaling = kernel_scaling(strips, p, masses)
        del strips

        placer = ByKernel(
            similarity=similarity,
            coefficients=scaling.coefficients,
            offset=scaling.offset,
        )
        embedding = scaling.places if exact else placer.place_all(table)
        if sample.position is not None:
            embedding = embedding[sample.position]
        centre = embedding.mean(axis=0, dtype=np.float64)
        flips = signs((embedding - centre).T)
        framed = Folded(
            inner=placer,
            centre=centre,
            turn=np.diag(flips),
            anchors=rows,
            places=None if rows is None else (scaling.places - centre) * flips,
        )
        return KernelPCAResult(
            **common_fields("kernel_pca", table, framed, (embedding - centre) * flips),
            eigenvalues=reported(table, scaling.eigenvalues / m),
            gamma=getattr(similarity, "gamma", None),
            exact=exact,
            landmarks=None if exact else chosen,
        )


def _fit_kernel(
    rows: Floats, kernel: Kernel, gamma: float | None, degree: int, coef0: float
) -> OfVectors | SparseSimilarity:
    if callable(kernel):
        return Function(rows=rows, function=kernel)
    if issparse(rows):
        power = degree if kernel == "polynomial" else None
        return SparseSimilarity.fit(rows, gamma, coef0, power)
    if kernel == "polynomial":
        return Polynomial.fit(rows, gamma, coef0, degree)
    return Gaussian.fit(rows, gamma)


def _weighted_gamma(rows: Any, masses: Floats, kernel: Kernel) -> float | None:
    """The default γ of all rows, from landmarks that stand for unequal numbers."""
    shares = masses / masses.sum()
    if shares.max() > 0.9:  # Most rows are equal, which would make the width tiny.
        return None
    rows = rows.astype(np.float64)
    if kernel == "gaussian" and not issparse(rows):
        rows -= shares @ rows
    usual = shares @ (rows * rows).sum(axis=1)
    if kernel == "gaussian":
        usual = 2 * (usual - np.sum((shares @ rows) ** 2))
    return 1 / float(usual) if usual > 0 else None


def _as_linear_kernel(fit: ClassicalMDSResult) -> KernelPCAResult:
    shared = {f.name: getattr(fit, f.name) for f in dataclasses.fields(Projection)}
    shared["_method"] = "kernel_pca"
    return KernelPCAResult(
        **shared,
        eigenvalues=fit.eigenvalues / len(fit),
        gamma=None,
        exact=True,
        landmarks=None,
    )


def _read_kernel_matrix(X: Data) -> Table:
    shape = np.shape(X)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"A precomputed kernel must be a square matrix, but X has shape {shape}. "
            "To pass vectors, name their kernel."
        )
    return read_square(X)


def _check_kernel(
    kernel: Kernel, gamma: float | None, degree: int, coef0: float
) -> tuple[float | None, int, float]:
    if not callable(kernel):
        check_choice("kernel, if not a function,", kernel, KERNELS)
    if isinstance(coef0, bool) or not isinstance(coef0, Real):
        raise TypeError(f"coef0 must be a number, not {coef0!r}.")
    if not math.isfinite(coef0):
        raise ValueError(f"coef0 must be finite, not {coef0}.")
    gamma = None if gamma is None else check_positive("gamma", gamma)
    return gamma, check_count("degree", degree, most=1000), float(coef0)

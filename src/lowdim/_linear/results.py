"""The results of the linear methods."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from lowdim._model.projection import Projection
from lowdim._runtime.types import Floats, Ints
from lowdim._storage.records import record


@record("pca_result")
class PCAResult(Projection):
    """The map of `pca`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The axes, as orthonormal rows. Those beyond the rank of X are arbitrary.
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
    explained_variance_ratio: Annotated[Floats, "p"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)


@record("svd_result")
class SVDResult(Projection):
    """The map of `truncated_svd`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The right singular vectors, as orthonormal rows.
    singular_values : ndarray of shape (p,)
        From the largest down.
    relative_error : float
        ‖X − embedding @ components‖ / ‖X‖, in the Frobenius norm.
    compression_ratio : float
        N·d / (p·(N + d + 1)): the table's entries for each number in U, Σ and V.
    """

    components: Annotated[Floats, "p d"]
    singular_values: Annotated[Floats, "p"]
    relative_error: float
    compression_ratio: float

    _figures: ClassVar[tuple[str, ...]] = ("relative_error", "compression_ratio")


@record("correspondence_result")
class CorrespondenceResult(Projection):
    """The map of `correspondence_analysis`: a `Projection` with these fields.

    Attributes
    ----------
    column_embedding : ndarray of shape (d, p)
        Each column's place. Rows and columns are both in principal coordinates.
    eigenvalues : ndarray of shape (p,)
        The inertia along each axis, from 0 to 1.
    explained_variance_ratio : ndarray of shape (p,)
        Its share of the total inertia, which is χ² over the table's sum.
    """

    column_embedding: Annotated[Floats, "d p"]
    eigenvalues: Annotated[Floats, "p"]
    explained_variance_ratio: Annotated[Floats, "p"]
    _metric: Literal["chisquare"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)


@record("lda_result")
class LDAResult(Projection):
    """The map of `lda`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The discriminants. The embedding is ``(X - X.mean(axis=0)) @ components.T``.
    classes : ndarray
        The distinct labels, sorted.
    explained_variance_ratio : ndarray of shape (p,)
        Each axis's share of the separation between the classes.
    """

    components: Annotated[Floats, "p d"]
    classes: Annotated[np.ndarray, "c"]
    explained_variance_ratio: Annotated[Floats, "p"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)


@record("selection_result")
class SelectionResult(Projection):
    """The map of `select_features`: a `Projection` with these fields.

    Attributes
    ----------
    indices : ndarray of shape (p,)
        The columns that were kept, best first. The embedding is ``X[:, indices]``.
    scores : ndarray of shape (d,)
        The score of every column.
    """

    indices: Annotated[Ints, "p < d"]
    scores: Annotated[Floats, "d"]

    _figures: ClassVar[tuple[str, ...]] = ("indices",)

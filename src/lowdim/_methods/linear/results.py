"""The results of the linear methods."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from lowdim._core.archive import why_levels_are_rows
from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._methods.base.projection import Projection
from lowdim._methods.linear.factorial import Factorial
from lowdim._methods.linear.placer import Linear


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
class CorrespondenceResult(Factorial):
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
    _metric: Literal["chisquare"]
    _placer: Annotated[Linear, "d p"]
    _column_squares: Annotated[Floats | None, "d"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    @property
    def _eigenvalues(self) -> Floats:
        return self.eigenvalues

    @property
    def _unit_axes(self) -> Floats:
        return self._placer.encoder * np.sqrt(self._placer.mean)

    @property
    def _column_projections(self) -> Floats:
        return self.column_embedding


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
    _counts: Annotated[Ints | None, "c"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    def _why_rows_are_needed(self) -> str | None:
        return why_levels_are_rows(self.classes, self._counts)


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

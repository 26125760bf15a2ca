"""What the results of the factorial methods share: the aids to reading their axes."""

from typing import Annotated, Any

import numpy as np

from lowdim._input.labelled import as_frame
from lowdim._input.matching import axis_names
from lowdim._model.projection import Projection
from lowdim._runtime.types import Floats, Frame
from lowdim._storage.records import record

OF_ROWS = ("row_contributions", "row_cos2")
OF_COLUMNS = ("column_contributions", "column_cos2")


@record()
class Ordination(Projection):
    """A map whose axes have eigenvalues. Its rows may have counted unequally."""

    explained_variance_ratio: Annotated[Floats, "p"]
    _row_weights: Annotated[Floats | None, "n"]

    def summary(self) -> Frame:
        """The table of eigenvalues.

        Returns
        -------
        pandas.DataFrame
            A row for each axis of the map, with its ``eigenvalue``, its ``share`` of
            the total, and the ``cumulative`` share.
        """
        shares = self.explained_variance_ratio
        return as_frame(
            np.column_stack([self._eigenvalues, shares, shares.cumsum()]),
            axis_names(len(shares)),
            ["eigenvalue", "share", "cumulative"],
        )

    def to_frame(self, field: str = "embedding") -> Frame:
        if isinstance(field, str) and (labelled := self._labelled(field)):
            return as_frame(*labelled, axis_names(self.shape[1]))
        return super().to_frame(field)

    to_frame.__doc__ = Projection.to_frame.__doc__

    def _labelled(self, field: str) -> tuple[Floats, Any] | None:
        """A table with a column for each axis and its index, if no plain field."""
        return None

    @property
    def _eigenvalues(self) -> Floats:
        raise NotImplementedError


@record()
class Factorial(Ordination):
    """The rows and the columns each have a squared distance from the centre."""

    _row_squares: Annotated[Floats | None, "n"]
    _column_squares: Annotated[Floats | None, "c"]

    @property
    def row_contributions(self) -> Floats:
        """(N, p): each row's share of the variance along each axis."""
        self._known(self._row_squares)  # Such a model has lost its weights too.
        inertia = np.square(self.embedding, dtype=np.float64)
        if self._row_weights is not None:
            inertia *= self._row_weights[:, None]
        return self._shares(inertia, inertia.sum(axis=0))

    @property
    def row_cos2(self) -> Floats:
        """(N, p): the share of a row's squared distance from the centre on an axis."""
        squares = np.square(self._row_projections, dtype=np.float64)
        return self._shares(squares, self._known(self._row_squares)[:, None])

    @property
    def column_contributions(self) -> Floats:
        """(d, p): each column's share of the variance along each axis."""
        inertia = np.square(self._unit_axes.T, dtype=np.float64)
        return self._shares(inertia, inertia.sum(axis=0))

    @property
    def column_cos2(self) -> Floats:
        """(d, p): the share of a column's squared distance from the centre on an axis.

        For a column of numbers, that is its squared correlation with the axis.
        """
        squares = np.square(self._column_projections, dtype=np.float64)
        return self._shares(squares, self._known(self._column_squares)[:, None])

    def _labelled(self, field: str) -> tuple[Floats, Any] | None:
        if field not in OF_ROWS + OF_COLUMNS:
            return None
        return getattr(self, field), (
            self._index if field in OF_ROWS else self._column_names
        )

    @property
    def _column_names(self) -> tuple[str, ...] | None:
        return self._columns

    @property
    def _unit_axes(self) -> Floats:
        """(p, c): the axes as unit vectors among the recoded columns."""
        raise NotImplementedError

    @property
    def _row_projections(self) -> Floats:
        return self.embedding

    @property
    def _column_projections(self) -> Floats:
        raise NotImplementedError

    def _shares(self, parts: Floats, wholes: Floats) -> Floats:
        """What lies at the centre has no share in anything."""
        shares = np.divide(parts, wholes, out=np.zeros(parts.shape), where=wholes > 0)
        return np.minimum(shares, 1).astype(self.embedding.dtype)

    def _known(self, squares: Floats | None) -> Floats:
        if squares is None:
            raise ValueError(
                "This model was saved without its rows, or by a release that kept no "
                "distances from the centre. Refit it to have them."
            )
        return squares

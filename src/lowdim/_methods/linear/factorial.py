"""What the results of the factorial methods share: the aids to reading their axes."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats, Frame
from lowdim._data.labelled import as_frame
from lowdim._data.matching import axis_names
from lowdim._methods.base.projection import Projection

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
        tables = self._other_tables()
        if isinstance(field, str) and field in tables:
            values = getattr(self, field)
            values = values.T if field == "loadings" else values
            return as_frame(values, tables[field], axis_names(self.shape[1]))
        try:
            return super().to_frame(field)
        except ValueError as error:
            others = ", ".join(map(repr, tables))
            raise ValueError(f"{error} It may also be {others}.") from None

    to_frame.__doc__ = Projection.to_frame.__doc__

    def _other_tables(self) -> dict[str, Any]:
        """What `to_frame` takes beside the plain fields, each with its rows' labels."""
        raise NotImplementedError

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

    def _other_tables(self) -> dict[str, Any]:
        return dict.fromkeys(OF_ROWS, self._index) | dict.fromkeys(
            OF_COLUMNS, self._column_names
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

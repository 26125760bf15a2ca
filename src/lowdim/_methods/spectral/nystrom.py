"""Nyström's formula, by which classical scaling of some points places all others."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.numerics.products import product
from lowdim._core.records import record
from lowdim._core.types import Floats, Precision
from lowdim._core.warnings import warn
from lowdim._data.table import Table
from lowdim._graph.geodesics import GraphSpace
from lowdim._graph.landmarks.scaling import Scaling
from lowdim._methods.base.by_distance import ByDistance, precision_of
from lowdim._methods.base.points import Points
from lowdim._methods.spectral.corrections import Correction, corrected

# The leading axes of so many rows are those of all, to within a few percent.
AUTO_LANDMARKS = 2000


@record("nystrom")
class Nystrom(ByDistance):
    """Classical scaling's closed form, y = δ² @ coefficients.T + offset."""

    coefficients: Annotated[Floats, "p m"]
    offset: Annotated[Floats, "p"]
    correction: Correction = None
    constant: float = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape[1], len(self.offset)

    @property
    def cost(self) -> float:
        return self.space.cost + len(self.space)

    def place(self, rows: Any) -> Floats:
        precision = precision_of(self.coefficients)
        return self.place_by(self.space.distances(rows, precision))

    def place_by(self, delta: Floats) -> Floats:
        delta = corrected(delta, self.correction, self.constant)
        return product(delta, self.coefficients, squared=True) + self.offset


def nystrom(
    points: Points,
    scaling: Scaling,
    correction: Correction = None,
    constant: float = 0.0,
) -> Nystrom:
    # With landmarks, placing takes most of the time, and float32's rounding is small
    # beside their sampling error.
    dtype: Precision = points.source.table.dtype
    if not points.exact:
        dtype = points.space.descent_precision()
    return Nystrom(
        space=points.space.detached(),
        coefficients=scaling.coefficients.astype(dtype),
        offset=scaling.offset,
        correction=correction,
        constant=constant,
    )


def placed_by_paths(points: Points, placer: Nystrom) -> Floats | None:
    """The map of all rows, if they are vertices whose paths need no search."""
    if points.whole is None or points.exact:
        return None
    assert isinstance(placer.space, GraphSpace)
    paths = placer.space.table(precision_of(placer.coefficients))
    return placer.place_by(paths)[points.whole.targets]


def full_eigenvalues(points: Points, scaling: Scaling) -> Floats:
    """The eigenvalues in the data's units, scaled from the landmarks to all rows."""
    growth = points.n / len(points.space)
    return reported(
        points.source.table, scaling.eigenvalues * growth * points.space.unit**2
    )


def reported(table: Table, eigenvalues: Floats) -> Floats:
    """Eigenvalues for a result, with a warning if some give no axis."""
    if (usable := int(np.sum(eigenvalues > 0))) < len(eigenvalues):
        warn(
            f"Only {usable} of the {len(eigenvalues)} leading eigenvalues are "
            "positive, so the map's last columns are zero. Lower p."
        )
    return table.cast(eigenvalues)

"""From the map of some points to a result for all rows."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.geodesics import straightened
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._methods.base.framed import Frame, oriented
from lowdim._methods.base.interpolation import Interpolation, interpolation
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.points import Points
from lowdim._methods.base.projection import Projection, common_fields

# The inverse of a map of a large graph interpolates between at least this many rows.
LEAST_ANCHORS = 4000


@record()
class DistanceResult(Projection):
    """A map that was made from the distances between rows."""

    exact: bool
    landmarks: Annotated[Ints | None, "l"]
    codebook: Annotated[Codebook | None, "m d"]
    prototype_embedding: Annotated[Floats | None, "m p"]
    _metric: Metric

    def _why_rows_are_needed(self) -> str | None:
        if self.codebook is not None:
            return self.codebook._why_rows_are_needed()
        return super()._why_rows_are_needed()

    def _summary(self) -> list[str]:
        if self.codebook is not None:
            return [*super()._summary(), f"on {len(self.codebook):,} prototypes"]
        if self.landmarks is None:
            return super()._summary()
        estimates = [part.replace("=", "~") for part in super()._summary()]
        return [*estimates, f"estimated from {len(self.landmarks):,} landmarks"]


def distance_fields(
    method: str,
    points: Points,
    placer: Placer,
    places: Floats,
    *,
    embedding: Floats | None = None,
    rotate: bool = True,
    frame: Frame | None = None,
) -> dict[str, Any]:
    """The fields of a `DistanceResult`, given the map of the space's rows.

    The remaining rows are placed, unless `embedding` has all rows already. The map
    is centred and turned, unless it is to be in a given `frame`.
    """
    table, quantized = points.source.table, points.codebook is not None
    if quantized:  # Between prototypes, rows are interpolated under any method.
        if not isinstance(placer, Interpolation):
            placer = interpolation(straightened(points.space), places)
        embedding = placer.place_all(table)
    elif embedding is None:
        exact = points.exact
        embedding = points.in_input_order(places) if exact else placer.place_all(table)
    anchors = _anchors(points, places, embedding)
    if frame is None:
        framed, embedding = oriented(
            placer, *anchors, embedding, rotate=rotate, unit=points.space.unit
        )
    else:
        framed = frame.around(placer, *anchors)
        embedding = framed.moved(embedding)
    return common_fields(method, table, framed, embedding, averaged=quantized) | {
        "exact": points.exact and not quantized,
        "landmarks": None if points.exact else np.sort(points.rows),
        "codebook": points.codebook,
        "prototype_embedding": (
            table.cast(points.in_input_order(framed.moved(places)))
            if quantized
            else None
        ),
        "_metric": points.source.metric,
    }


def _anchors(
    points: Points, places: Floats, embedding: Floats
) -> tuple[Floats | None, Floats]:
    """The rows between which the inverse interpolates, and their places."""
    if points.whole is None or points.exact:
        return points.space.anchors, places
    more = random_rows(
        points.n, max(0, LEAST_ANCHORS - len(places)), np.random.default_rng(0)
    )
    rows = np.union1d(points.rows, more)
    return points.whole.subset(rows).anchors, embedding[rows]

"""From the map of a problem's rows to a result for all rows."""

from typing import Annotated, Any

import numpy as np

from lowdim._core.archive import ROW_FIELDS, holds
from lowdim._core.records import record
from lowdim._core.types import Floats, Ints
from lowdim._data.spaces.metrics import Metric, formula_of, straight
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._methods.base.framed import Frame, oriented
from lowdim._methods.base.interpolation import Interpolation, interpolation
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.problem import Problem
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
        if (
            holds(self._placer, ROW_FIELDS)
            and formula_of(straight(self._metric)).averaged
        ):
            return (
                "it places new rows by their distances to training rows. Fit it with "
                "prototypes=, which are means of rows"
            )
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
    problem: Problem,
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
    table, quantized = problem.source.table, problem.codebook is not None
    if quantized:  # Between prototypes, rows are interpolated under any method.
        if not isinstance(placer, Interpolation):
            placer = interpolation(problem.space.straight(), places)
        embedding = placer.place_all(table)
    elif embedding is None:
        exact = problem.exact
        embedding = problem.in_input_order(places) if exact else placer.place_all(table)
    anchors = _anchors(problem, places, embedding)
    if frame is None:
        framed, embedding = oriented(
            placer, *anchors, embedding, rotate=rotate, unit=problem.space.unit
        )
    else:
        framed = frame.around(placer, *anchors)
        embedding = framed.moved(embedding)
    return common_fields(method, table, framed, embedding, averaged=quantized) | {
        "exact": problem.exact and not quantized,
        "landmarks": None if problem.exact else np.sort(problem.chosen),
        "codebook": problem.codebook,
        "prototype_embedding": (
            table.cast(problem.in_input_order(framed.moved(places)))
            if quantized
            else None
        ),
        "_metric": problem.source.metric,
    }


def _anchors(
    problem: Problem, places: Floats, embedding: Floats
) -> tuple[Floats | None, Floats]:
    """The rows between which the inverse interpolates, and their places."""
    if problem.whole is None or problem.exact:
        return problem.space.anchors, places
    more = random_rows(problem.n, max(0, LEAST_ANCHORS - len(places)), problem.rng)
    rows = np.union1d(problem.chosen, more)
    return problem.whole.subset(rows).anchors, embedding[rows]

"""A solver's map, moved into the frame that the caller sees."""

import dataclasses
import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.eigen import signs
from lowdim._core.records import record
from lowdim._core.types import Data, Floats
from lowdim._data.spaces.vector_space import vector_space
from lowdim._data.table import Table
from lowdim._methods.base.interpolation import interpolation
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.base.placer import Blocking, KeptRows, Placer

# At this many times their spread from the origin, float32 starts to merge neighbours.
FLOAT32_REACH = 3000


class Frame(NamedTuple):
    """The caller's own coordinates, in which a point y is at origin + unit·y."""

    origin: Floats
    unit: float

    def around(
        self, placer: Placer, anchors: Floats | None, places: Floats
    ) -> "Framed":
        return Framed(
            inner=placer,
            centre=-self.origin / self.unit,
            turn=self.unit * np.eye(len(self.origin)),
            anchors=anchors,
            places=None if anchors is None else self.origin + self.unit * places,
        )


def oriented(
    placer: Placer,
    anchors: Floats | None,
    places: Floats,
    embedding: Floats,
    *,
    rotate: bool,
    centred: bool = True,
    signed: bool = True,
    unit: float = 1.0,
) -> tuple["Framed", Floats]:
    """A placer and its embedding, in the frame that every result has.

    That is centred, turned to the principal axes, signed, and in the data's units.
    `places` are those of the `anchors`, if the fit had vectors.
    """
    by_axis = np.array(embedding.T, np.float64, order="C")
    centre = by_axis.mean(axis=1) * centred
    if centred and anchors is not None and anchors.dtype == np.float32:
        centre = _resolving_centre(by_axis, centre)
    by_axis -= centre[:, None]
    turn = np.eye(len(centre))
    if rotate:
        turn = np.linalg.eigh(np.einsum("ik,jk->ij", by_axis, by_axis))[1][:, ::-1]
    if signed:
        turn = turn * signs(np.einsum("ij,ik->jk", turn, by_axis))
    turn = turn * unit
    framed = Framed(
        inner=placer,
        centre=centre,
        turn=turn,
        anchors=anchors,
        places=None if anchors is None else (places - centre) @ turn,
    )
    return framed, framed.moved(embedding)


def _resolving_centre(by_axis: Floats, mean: Floats) -> Floats:
    """The mean of a (p, N) map, or its median if float32 could not bear that mean."""
    some = by_axis[:, :: max(1, by_axis.shape[1] // 64)]
    median = np.sort(some, axis=1)[:, some.shape[1] // 2]
    spread = np.sort(np.abs(some - median[:, None]).max(axis=0))[some.shape[1] // 2]
    return median if 0 < FLOAT32_REACH * spread < np.abs(mean - median).max() else mean


@record("framed")
class Framed(Placer):
    """y = (inner(x) − centre) @ turn, where `turn` rotates and restores the units.

    `anchors` are rows whose `places` on the finished map are known, and the inverse
    interpolates between them. They are None if the fit was given no vectors.
    """

    inner: Annotated[Placer, "d p"]
    centre: Annotated[Floats, "p"]
    turn: Annotated[Floats, "p p"]
    anchors: Annotated[Floats | csr_array | None, "m d"]
    places: Annotated[Floats | None, "m p"]

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    def blocking(self, table: Table) -> Blocking:
        return self.inner.blocking(table)

    def scorer(self, units: Floats | None) -> Scorer:
        return self.inner.scorer(units)

    def kept_rows(self) -> KeptRows | None:
        kept = self.inner.kept_rows()
        if kept is None or kept.places is None:
            return kept
        return kept._replace(places=self.moved(kept.places))

    @property
    def tears(self) -> bool:
        return self.inner.tears

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        return self.inner.read(X, columns)

    def place(self, rows: Any) -> Floats:
        return self.moved(self.inner.place(rows))

    def moved(self, places: Floats) -> Floats:
        """The inner placer's places, in this frame."""
        return np.einsum("ij,jk->ik", places - self.centre, self.turn)

    def restore(self, points: Floats) -> Floats:
        return self._inverse.place(points)

    def restore_all(self, table: Table) -> Floats:
        return self._inverse.place_all(table)

    @functools.cached_property
    def _inverse(self) -> Placer:
        return inverse_between(self.places, self.anchors)

    def _is_consistent(self) -> bool:
        return (self.anchors is None) == (self.places is None)


def inverse_between(places: Floats | None, anchors: Floats | None) -> Placer:
    """What maps points back, by interpolation between rows whose places are known."""
    if anchors is None or places is None:
        raise ValueError(
            "This map was fitted to precomputed values, or to categories or dates, "
            "so it has no features to map back to. Fit it to rows of numbers, or "
            "look up the training rows that lie nearest on the map."
        )
    # Different rows may lie very close on a map, so do not merge places as near copies.
    space = dataclasses.replace(vector_space(places, "euclidean"), hashed=False)
    # Rows that are neighbours on a map still differ in all that the map left out, so
    # allow more disagreement before calling it a tear.
    return interpolation(space, anchors, slack=6.0)

"""The result of `cluster`, and the vote that gives new rows their groups."""

import functools
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from lowdim._core.archive import Saveable
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Ints, Progress
from lowdim._data import labelled
from lowdim._data.labels import RowLabels
from lowdim._data.matching import row_index
from lowdim._data.options import check_choice
from lowdim._graph.weights import by_rank
from lowdim._methods.base.by_neighbors import ByNeighbors

# The printed form lists this many groups.
PRINTED_GROUPS = 20


@record("voting")
class Voting(ByNeighbors):
    """A row's place is three numbers: its group, its finest group, and its strength.

    The group wins the neighbours' vote, in which they have the weights of links. The
    finest group is that of the nearest neighbour who voted for the winner.
    """

    def place_among(self, rows: Any, distances: Floats, nearest: Ints) -> Floats:
        groups, own = self.places[nearest, 0], np.arange(len(nearest))
        agree = groups[:, :, None] == groups[:, None]
        winner = (agree * by_rank(distances)[:, None]).sum(axis=2).argmax(axis=1)
        strength = share_of_links(agree[own, winner], distances)
        return np.column_stack([self.places[nearest[own, winner], :2], strength])

    @functools.cached_property
    def _middle(self) -> Floats:
        """A row that is like no other joins the largest group, with no strength."""
        place: Floats = self.places[self.places[:, 0].argmin()] * [1, 1, 0]
        return place


def share_of_links(chosen: Any, distances: Floats) -> Floats:
    is_link = np.isfinite(distances)
    shares: Floats = (chosen & is_link).sum(axis=1) / np.maximum(is_link.sum(axis=1), 1)
    return shares


@record("clustering")
class Clustering(Saveable):
    """The groups that `cluster` found. NumPy takes it as its `labels`.

    Attributes
    ----------
    labels : ndarray of shape (N,)
        Each row's group, from 0 for the largest.
    levels : tuple of ndarray of shape (N,)
        Labellings from coarse to fine, each nested in the one before. `labels` is one.
    islands : ndarray of shape (N,)
        A labelling in which groups with no valley of density between them are one.
    strength : ndarray of shape (N,)
        The share of the links to each row's 15 nearest that stay in its group.
    """

    labels: Annotated[Ints, "n"]
    islands: Annotated[Ints, "n"]
    strength: Annotated[Floats, "n"]
    _levels: Annotated[Ints, "n l"]
    _placer: Annotated[Voting, "d p"]
    _columns: Annotated[tuple[str, ...] | None, "d"]
    _index: Annotated[RowLabels | None, "n"]

    @functools.cached_property
    def levels(self) -> tuple[Ints, ...]:
        return tuple(np.array(self._levels.T, np.intp, order="C"))

    def predict(
        self, X: Data, *, workers: int | None = None, progress: Progress = "auto"
    ) -> Ints:
        """Give each new row a group, by the vote of its 15 nearest training rows.

        A copy of a training row gets that row's group. A row with no neighbours, such
        as an empty document, gets group 0.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
            After ``metric="precomputed"``, distances to the N training rows.
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n,)
            For a Dask array, a lazy Dask array.
        """
        with running(workers, progress):
            table = self._placer.read(X, self._columns)
            places = table.map_lazily(self._placer.place_all, self._placer.shape[1])
            labels: Ints = places[:, 0].astype(np.intp)
            return labels

    def to_frame(self, field: str = "labels") -> Frame:
        """A field as a pandas DataFrame, labelled as the input was.

        Parameters
        ----------
        field : {"labels", "islands", "strength", "levels"}, default "labels"
            The levels are the columns ``level1``, ``level2`` and so on.

        Returns
        -------
        pandas.DataFrame
        """
        check_choice("field", field, ("labels", "islands", "strength", "levels"))
        if field != "levels":
            return labelled.as_frame(getattr(self, field), row_index(self), [field])
        names = [f"level{at + 1}" for at in range(len(self.levels))]
        return labelled.as_frame(np.transpose(self.levels), row_index(self), names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Ints:
        return np.array(self.labels, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __getitem__(self, key: Any) -> Any:
        return self.labels[key]

    def __repr__(self) -> str:
        _, firsts, sizes = np.unique(self.labels, return_index=True, return_counts=True)
        counts = ", ".join(f"{level.max() + 1:,}" for level in self.levels)
        lines = [
            f"<cluster: {len(self):,} rows, groups={len(sizes):,}, "
            f"islands={self.islands.max() + 1:,}, levels=[{counts}]>",
            "group       rows  island  strength",
        ]
        islands = self.islands[firsts]
        strengths = np.bincount(self.labels, self.strength) / sizes
        for at, size in enumerate(sizes[:PRINTED_GROUPS]):
            lines.append(f"{at:5}  {size:9,}  {islands[at]:6}  {strengths[at]:8.2f}")
        if len(rest := sizes[PRINTED_GROUPS:]):
            lines.append(f"and {len(rest):,} more, with {rest.sum():,} rows")
        return "\n".join(lines)

    def _why_rows_are_needed(self) -> str:
        return "the training rows vote on new ones. Share its labels alone"

    def _is_consistent(self) -> bool:
        labellings = self.labels, self.islands, *self._levels.T
        counts_up = all(
            np.array_equal(found := np.unique(each), range(len(found)))
            for each in labellings
        )
        return counts_up and len(self) > 0 and self._placer.shape[1] == 3

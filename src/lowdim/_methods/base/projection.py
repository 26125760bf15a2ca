"""The result that every method returns."""

import functools
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, overload

import numpy as np

from lowdim._core.archive import Saveable
from lowdim._core.records import record, schema
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Progress
from lowdim._data import labelled
from lowdim._data.labels import RowLabels
from lowdim._data.matching import axis_names, match_axes, row_index
from lowdim._data.options import check_choice, check_count
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.calibration import HeldOut, calibrate
from lowdim._methods.base.compact import AmongMeans, compacted, has_means
from lowdim._methods.base.novelty import Novelty, Residual, Scorer, scores
from lowdim._methods.base.outliers import LED_BY_OUTLIERS, warn_of_taken_axes
from lowdim._methods.base.placer import KeptRows, Placer

# The shapes of the fields that `to_frame` can label.
TABULAR = {("n", "p"), ("n",), ("c", "p"), ("s",), ("p", "d"), ("d", "p"), ("d",)}


@record()
class Projection(Saveable):
    """A map of the training rows, which can place new rows and map back.

    Each method returns a frozen subclass with that method's own fields. A result
    can be indexed, iterated and passed to NumPy as if it were its `embedding`.

    Attributes
    ----------
    embedding : ndarray of shape (N, p)
        Each training row's place on the map, in the input's order.

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> fit = lowdim.pca(X, 2)
    >>> fit[:, 0].shape, fit.inverse_transform(fit.transform(X[:4])).shape
    ((316,), (4, 3))
    """

    embedding: Annotated[Floats, "n p"]
    _method: str
    _placer: Annotated[Placer, "d p"]
    _columns: Annotated[tuple[str, ...] | None, "d"]
    _index: Annotated[RowLabels | None, "n"]
    _novelty: Annotated[Novelty | None, "d"]

    # The fields that the printed form shows.
    _figures: ClassVar[tuple[str, ...]] = ()

    @overload
    def transform(
        self,
        X: Data,
        *,
        as_frame: Literal[False] = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats: ...
    @overload
    def transform(
        self,
        X: Data,
        *,
        as_frame: Literal[True],
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Frame: ...
    def transform(
        self,
        X: Data,
        *,
        as_frame: bool = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats | Frame:
        """Place new rows on this map, each independently of the others.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
            After ``metric="precomputed"``, distances to the N training rows.
        $as_frame
        $workers
        $progress

        Returns
        -------
        ndarray or DataFrame of shape (n, p)
            For a Dask array, a lazy Dask array.
        """
        with running(workers, progress):
            table = self._placer.read(X, self._columns)
            places = table.map_lazily(self._placer.place_all, self.shape[1])
            return labelled.framed_if(as_frame, places, X, axis_names(self.shape[1]))

    @overload
    def inverse_transform(
        self,
        Y: Data,
        *,
        as_frame: Literal[False] = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats: ...
    @overload
    def inverse_transform(
        self,
        Y: Data,
        *,
        as_frame: Literal[True],
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Frame: ...
    def inverse_transform(
        self,
        Y: Data,
        *,
        as_frame: bool = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Floats | Frame:
        """Map points back into data space. The fit must have been given vectors.

        Parameters
        ----------
        Y : array-like of shape (n, p)
            Points on the map.
        $as_frame
        $workers
        $progress

        Returns
        -------
        ndarray or DataFrame of shape (n, d)
            For a Dask array, a lazy Dask array.
        """
        with running(workers, progress):
            Y = match_axes(Y, self.shape[1], "Y")
            table = read_table(Y, name="Y", min_rows=0, width=self.shape[1])
            rows = table.map_lazily(self._placer.restore_all, self._placer.shape[0])
            return labelled.framed_if(as_frame, rows, Y, self._columns)

    def novelty(
        self, X: Data, *, workers: int | None = None, progress: Progress = "auto"
    ) -> Floats:
        """Measure how far each new row lies from what the model has seen.

        A model that keeps rows or prototypes measures the distance to the nearest
        few, under its metric. Any other measures the distance from the row to its
        reconstruction, or if that is larger, how far out it lies along the map's axes.

        Parameters
        ----------
        X : array-like of shape (n, d)
            As for `transform`.
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n,)
            About 95% of fresh rows like the training rows score under 1. Well above 1,
            a row's place on the map is not to be trusted. For a Dask array, a lazy
            Dask array.

        Examples
        --------
        >>> import lowdim
        >>> X = lowdim.datasets.open_box().data
        >>> (lowdim.sammon(X).novelty([X[0] + 0.01, X[0] + 9]) > 1).tolist()
        [False, True]
        """
        if self._novelty is None:
            raise ValueError(
                "This model is from a release that kept no scale for novelty. Refit "
                "it to have one."
            )
        with running(workers, progress):
            scorer, table = self._scorer, self._placer.read(X, self._columns)
            usual = self._novelty.usual or scorer.usual_among_own()
            return table.map_lazily(functools.partial(scores, scorer, usual), 1)[:, 0]

    @functools.cached_property
    def _scorer(self) -> Scorer:
        assert self._novelty is not None
        return self._novelty.scorer(self._placer)

    def compact(
        self, m: int = 2000, *, workers: int | None = None, progress: Progress = "auto"
    ) -> "Projection":
        """A small model of this map that keeps no training row, to serve or to share.

        The map is cut into cells, and the model keeps each cell's mean row and mean
        place. It has `transform`, `inverse_transform` and `novelty`, and can be saved
        with ``rows=False``. The metric must have means, as the Euclidean, the cosine
        and "mixed" do.

        Parameters
        ----------
        m : int, default 2000
            The most means to keep. Each is of at least five distinct rows.
        $workers
        $progress

        Returns
        -------
        Projection
            Its `embedding` holds the places of the means. A model that keeps no rows
            returns itself.

        Examples
        --------
        >>> import lowdim
        >>> X = lowdim.datasets.swiss_roll(1000).data
        >>> small = lowdim.isomap(X).compact(100)
        >>> len(small) <= 100, small.transform(X[:4]).shape
        (True, (4, 2))
        """
        m = check_count("m", m, least=2)
        with running(workers, progress):
            if (reason := self._why_rows_are_needed()) is None:
                return self
            if (kept := self._kept_rows()) is None:
                raise ValueError(f"This model cannot be made compact: {reason}.")
            if not has_means(kept.space):
                raise ValueError(
                    "A compact model keeps means of rows, and under this model's "
                    "metric rows have no mean. Fit it to the rows under a metric such "
                    "as 'euclidean', 'cosine', 'hellinger' or 'mixed'."
                )
            placer, novelty = compacted(self._placer, *kept, m)
            return CompactResult(
                embedding=placer.places.astype(self.embedding.dtype),
                _method=self._method,
                _placer=placer,
                _columns=self._columns,
                _index=None,
                _novelty=novelty,
            )

    def to_frame(self, field: str = "embedding") -> Frame:
        """A field as a pandas DataFrame, labelled as the input was.

        Parameters
        ----------
        field : str, default "embedding"
            One with an entry for each training row, or for each feature, such as
            "components".

        Returns
        -------
        pandas.DataFrame
            With a row for each training row, or for each feature, so "components" is
            transposed. The columns are ``axis1``, ``axis2`` and so on, or else the one
            field.
        """
        tabular = {
            each.name: each
            for each in schema(type(self))
            if each.axes in TABULAR
            and not each.name.startswith("_")
            and getattr(self, each.name) is not None
        }
        chosen = tabular[check_choice("field", field, tabular)]
        values = getattr(self, field)
        index = self._columns if "d" in (chosen.axes or ()) else None
        if chosen.axes == ("p", "d"):
            values = values.T
        elif chosen.per_row:
            # After a fit on landmarks or prototypes, it may speak of only those.
            index = row_index(self) if len(values) == len(self) else None
        columns = axis_names(self.shape[1]) if values.ndim == 2 else [field]
        return labelled.as_frame(values, index, columns)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the embedding, (N, p)."""
        return self.embedding.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.embedding, dtype=dtype, copy=copy)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # Given a result itself, np.mean would call the `mean` field as a method.
        args = tuple(self.embedding if each is self else each for each in args)
        return self.embedding.__array_function__(func, (np.ndarray,), args, kwargs)

    def __len__(self) -> int:
        return len(self.embedding)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.embedding)

    def __getitem__(self, key: Any) -> Any:
        return self.embedding[key]

    def __repr__(self) -> str:
        d, p = self._placer.shape
        rows = f"{len(self):,} rows" if len(self) else "saved without its rows"
        parts = [rows, f"{d} -> {p} columns", *self._summary()]
        return f"<{self._method}: {', '.join(parts)}>"

    def _kept_rows(self) -> KeptRows | None:
        return self._placer.kept_rows()

    def _way_without_rows(self) -> str:
        kept = self._kept_rows()
        if kept is None or not has_means(kept.space):
            return super()._way_without_rows()
        return "Save its compact(), which keeps only means of rows"

    def _summary(self) -> list[str]:
        parts = [f"{name}={_brief(getattr(self, name))}" for name in self._figures]
        return parts + ["not converged"] * (not getattr(self, "converged", True))


@record("compact_result")
class CompactResult(Projection):
    """What `compact` gives. Its embedding is of the cells, so it is always saved."""

    embedding: Annotated[Floats, "c p"]
    _placer: Annotated[AmongMeans, "d p"]

    def __repr__(self) -> str:
        d, p = self._placer.shape
        return f"<{self._method}, compact: {len(self):,} means, {d} -> {p} columns>"

    def _why_rows_are_needed(self) -> None:
        return None


def common_fields(
    method: str,
    table: Table,
    placer: Placer,
    embedding: Floats | None = None,
    *,
    units: Floats | None = None,
    averaged: bool = False,
    weights: Floats | None = None,
    held_out: HeldOut | None = None,
) -> dict[str, Any]:
    """The fields of `Projection` itself. The embedding defaults to the placer's.

    The options serve novelty. `units` are the standard deviations that the fit divided
    the columns by, and `weights` the rows' sample weights. `averaged` says that the
    placer's reference rows are prototypes. `held_out` has measures of unseen rows, if
    the method can give better ones than the formulas in calibration.py.
    """
    if embedding is None:
        embedding = placer.place_all(table)
    if method in LED_BY_OUTLIERS:
        warn_of_taken_axes(embedding, table, weights)
    scorer, centre, stretch = placer.scorer(units), None, None
    usual: float | None
    if isinstance(scorer, Residual):
        usual, reach = calibrate(scorer, table, embedding, units, weights, held_out)
        centre, stretch = reach
    else:
        usual = scorer.usual_at_fit(table, embedding, averaged)
    return {
        "embedding": np.ascontiguousarray(table.cast(embedding)),
        "_method": method,
        "_placer": placer,
        "_columns": table.columns,
        "_index": table.index,
        "_novelty": Novelty(
            usual=usual,
            units=units,
            width=placer.shape[0],
            centre=centre,
            stretch=stretch,
        ),
    }


def _brief(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.4g}"
    shown = [f"{entry:.4g}" for entry in value[:4]] + ["..."] * (len(value) > 4)
    return f"[{', '.join(shown)}]"

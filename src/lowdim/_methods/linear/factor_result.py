"""The steps that MCA and FAMD share, and their result."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.archive import why_levels_are_rows
from lowdim._core.numerics.eigen import signs
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.records import record
from lowdim._core.types import Bools, Data, Floats
from lowdim._core.warnings import warn
from lowdim._data.covariates import read_sample_weight
from lowdim._data.options import check_count
from lowdim._data.sparse import by_entry, with_entries
from lowdim._data.table import Table
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.factorial import Factorial
from lowdim._methods.linear.indicators import (
    ByIndicators,
    Indicators,
    require_in_memory,
    without_unused_levels,
)
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import Axes
from lowdim._methods.linear.weighted import FEW_COLUMNS, Weighted

# A table of fewer rows gets no warning about a column with very many levels.
LEAST_ROWS = 20


@record("factor_result")
class FactorResult(Factorial):
    """The map of `mca` or `famd`: a `Projection` with these fields.

    The columns' contributions and cos² have a row for each of `column_embedding`'s.

    Attributes
    ----------
    column_embedding : ndarray of shape (c, p)
        A row for each level and each number, which ``to_frame`` names. In `mca` it is
        the level's place in principal coordinates. In `famd` it is the level's
        centroid, or the number's correlation with each axis.
    eigenvalues : ndarray of shape (p,)
        The inertia along each axis: the rows' mean square.
    explained_variance_ratio : ndarray of shape (p,)
        Its share of the total inertia.
    """

    column_embedding: Annotated[Floats, "c p"]
    eigenvalues: Annotated[Floats, "p"]
    _placer: Annotated[ByIndicators, "d p"]
    _metric: Literal["gower"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    @property
    def _eigenvalues(self) -> Floats:
        return self.eigenvalues

    @property
    def _column_names(self) -> tuple[str, ...]:
        return self._placer.indicators.names(self._columns)

    @property
    def _column_is_place(self) -> Bools:
        return self._placer.indicators.is_level

    @property
    def _unit_axes(self) -> Floats:
        return self._placer.linear.encoder

    @property
    def _column_projections(self) -> Floats:
        return self.column_embedding

    def _why_rows_are_needed(self) -> str | None:
        indicators = self._placer.indicators
        names = np.array(self._column_names, object)[indicators.is_level]
        return why_levels_are_rows(names, indicators.counts)

    def _other_tables(self) -> dict[str, Any]:
        return super()._other_tables() | {"column_embedding": self._column_names}


@dataclasses.dataclass(frozen=True)
class Factors:
    """The weighted SVD of a table's indicators. `axes` are zero beyond its rank."""

    table: Table
    counts: Floats | None
    indicators: Indicators
    rows: Weighted
    axes: Axes

    @classmethod
    def of(
        cls, table: Table, is_category: Bools, p: int, sample_weight: Data, size: float
    ) -> "Factors":
        """`size` multiplies every recoded column."""
        require_in_memory(table)
        counts = read_sample_weight(sample_weight, table)
        masses = np.ones(table.n) if counts is None else counts
        masses = masses / masses.sum()
        table = without_unused_levels(table, masses > 0)
        indicators = Indicators.of(table, masses, is_category)
        indicators = dataclasses.replace(indicators, factors=indicators.factors * size)
        _doubt_categories(table, indicators)
        width = indicators.shape[1]
        why = f"X has {table.n} rows and {width} levels and numbers"
        p = check_count("p", p, most=min(table.n, width), why=why)

        rows = Weighted(Table(indicators.recode(table.values)), masses)
        axes = rows.axes(p)
        real = axes.variances > ROUNDING * size**2
        flips = signs(rows.scores(axes.components)) * real
        axes = axes._replace(
            components=axes.components * flips[:, None], variances=axes.variances * real
        )
        return cls(table, counts, indicators, rows, axes)

    @property
    def loadings(self) -> Floats:
        """(c, p): the covariances of the recoded columns with the standardised axes."""
        return self.axes.components.T * np.sqrt(self.axes.variances)

    def squared_covariances(self) -> Floats:
        """For each recoded column, the sum of those with all the columns."""
        rows, mean = self.rows.table.values, self.rows.mean
        if rows.shape[1] <= FEW_COLUMNS:
            return np.sum(self.rows.covariance**2, axis=1)
        weighted = with_entries(rows, rows.data * by_entry(rows, self.rows.weights))
        moments = csr_array(rows.T @ weighted)
        squares = (moments * moments).sum(axis=1)
        return np.maximum(
            squares - mean * (2 * (moments @ mean) - mean * (mean @ mean)), 0
        )

    def result(
        self, method: Literal["mca", "famd"], columns: Floats, squares: Floats
    ) -> FactorResult:
        """`columns` are their scores, and `squares` those summed over all axes."""
        table, axes = self.table, self.axes
        linear = Linear(
            mean=axes.mean, encoder=axes.components, decoder=axes.components
        )
        placer = ByIndicators(
            indicators=self.indicators,
            linear=linear,
            form="profile" if method == "mca" else "sum",
        )
        recoded = self.rows.table
        if self.counts is not None and not self.counts.all():
            recoded = Table(placer.as_seen(table.values))  # Some levels may be unseen.
        places, row_squares = linear.place_and_measure(recoded)
        shares = axes.variances / (axes.total_variance or 1)
        return FactorResult(
            **common_fields(method, table, placer, places, weights=self.counts),
            column_embedding=table.cast(columns),
            eigenvalues=table.cast(axes.variances),
            explained_variance_ratio=table.cast(shares),
            _row_weights=None
            if self.counts is None
            else table.cast(self.counts.copy()),
            _row_squares=table.cast(row_squares),
            _column_squares=table.cast(squares),
            _metric="gower",
        )


def _doubt_categories(table: Table, indicators: Indicators) -> None:
    """A column of names or of measurements gives each rare level an axis of its own."""
    at = int(indicators.widths.argmax())
    if table.n >= LEAST_ROWS and 2 * indicators.widths[at] > table.n:
        warn(
            f"Column {repr(table.columns[at]) if table.columns else at} of X has "
            f"{indicators.widths[at]:,} levels in {table.n:,} rows, so it will swamp "
            "the others. Drop it if it names the rows. If it is a measurement, bin "
            "it, or give it to famd as numbers."
        )

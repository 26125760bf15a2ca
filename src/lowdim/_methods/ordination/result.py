"""The result of a constrained ordination."""

from typing import Annotated, Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.archive import why_levels_are_rows
from lowdim._core.records import Record, record
from lowdim._core.threads import running
from lowdim._core.types import Bools, Data, Floats, Progress, Seed
from lowdim._core.warnings import warn
from lowdim._data import labelled
from lowdim._data.covariates import read_strata
from lowdim._data.matching import axis_names
from lowdim._data.options import check_choice, check_count, check_rng
from lowdim._data.spaces.metrics import Metric
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._methods.base.placer import KeptRows, Placer
from lowdim._methods.base.projection import common_fields
from lowdim._methods.linear.factorial import Ordination
from lowdim._methods.linear.weighted import Weighted
from lowdim._methods.ordination.design import Terms
from lowdim._methods.ordination.model import Axes, Model
from lowdim._methods.ordination.response import OfProducts, OfRows, Response
from lowdim._methods.ordination.significance import (
    By,
    PermutationTest,
    permutation_test,
)
from lowdim._methods.ordination.span import averaging


@record("training")
class Training(Record):
    """What the tests need: the design, and the response in one of three forms."""

    design: Annotated[Floats, "n k"]
    weights: Annotated[Floats, "n"]
    rows: Annotated[Floats | csr_array | None, "n d"] = None
    products: Annotated[Floats | None, "n n"] = None
    space: Annotated[Space | None, "n d"] = None

    @property
    def shape(self) -> tuple[int]:
        return (len(self.design),)

    def response(self) -> Response:
        if self.rows is not None:
            return OfRows(Weighted(Table(self.rows), self.weights))
        if self.products is not None:
            return OfProducts(self.products, self.weights)
        assert self.space is not None
        return OfProducts.of_space(self.space)

    def _is_consistent(self) -> bool:
        forms = self.rows, self.products, self.space
        return sum(form is not None for form in forms) == 1 and self.weights.min() > 0


@record("removal")
class Removal(Record):
    """The `effects` of the variables, which are subtracted from a row's projection.

    If a new row comes without variables, their effect is taken to be its place times
    the `estimate`.
    """

    terms: Terms
    given: Terms | None
    effects: Annotated[Floats, "k p"]
    estimate: Annotated[Floats, "p p"]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.estimate),)

    def _is_consistent(self) -> bool:
        n_given = len(self.given.means) if self.given else 0
        return len(self.effects) == n_given + len(self.terms.means)


@record("constrained_result")
class ConstrainedResult(Ordination):
    """The map of `rda` or `canonical_correspondence`: a `Projection` with these fields.

    Attributes
    ----------
    embedding : ndarray of shape (N, p)
        Each row's place from X: vegan's "wa" scores, in its scaling 1.
    fitted : ndarray of shape (N, p)
        Each row's place from the variables: vegan's "lc" scores. On a residual axis it
        is the same as the embedding.
    column_embedding : ndarray of shape (d, p), or None
        For `canonical_correspondence`, each column's place in principal coordinates.
        For `rda`, its covariance with each standardised axis of `fitted`: an arrow.
        It is None unless X was a complete table of numbers.
    variable_embedding : ndarray of shape (k, p)
        For a number, its correlation with each axis of `fitted`: an arrow. For each
        level of a category, its centroid. ``to_frame`` gives their names.
    eigenvalues : ndarray of shape (p,)
        The inertia of `fitted` along each axis. For `rda` that is its variance.
    explained_variance_ratio : ndarray of shape (p,)
        Its share of the total inertia of X.
    constrained_axes : int
        How many of the map's axes are constrained. The rest are the residual's.
    r2 : float
        The share of the total inertia that the variables explain, after `given`.
    adjusted_r2 : float
        The same, less what so many variables would explain by chance.
    """

    fitted: Annotated[Floats, "n p"]
    column_embedding: Annotated[Floats | None, "d p"]
    variable_embedding: Annotated[Floats, "k p"]
    eigenvalues: Annotated[Floats, "p"]
    constrained_axes: int
    r2: float
    adjusted_r2: float
    _metric: Metric
    _column_squares: Annotated[Floats | None, "d"]
    _variable_r2: Annotated[Floats, "k p"]
    _removal: Annotated[Removal, "p"]
    _training: Annotated[Training | None, "n"]

    _figures: ClassVar[tuple[str, ...]] = ("r2", "adjusted_r2")

    def test(
        self,
        by: By = None,
        *,
        permutations: int = 999,
        strata: Data = None,
        rng: Seed = 0,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> PermutationTest:
        """Test by permutation whether the variables explain more than chance would.

        For `rda` under a metric, this is PERMANOVA.

        Parameters
        ----------
        by : None, "term", "margin" or "axis"
            None tests the whole model. "term" tests each variable after those before
            it, and "margin" after all the others. "axis" tests each constrained axis
            after those before it, whether the map has it or not.
        permutations : int, default 999
            How many shuffles to make. The least possible p-value is 1 / (1 + that).
        $strata
        $rng
        $workers
        $progress

        Returns
        -------
        PermutationTest

        References
        ----------
        Freedman, D. and Lane, D. (1983). A nonstochastic interpretation of reported
        significance levels. *Journal of Business and Economic Statistics* 1(4),
        292-298.

        Legendre, P., Oksanen, J. and ter Braak, C. J. F. (2011). Testing the
        significance of canonical axes in redundancy analysis. *Methods in Ecology and
        Evolution* 2(3), 269-277.

        ter Braak, C. J. F. and te Beest, D. E. (2022). Testing environmental effects
        on taxonomic composition with canonical correspondence analysis: alternative
        permutation tests are not equal. *Environmental and Ecological Statistics* 29,
        849-868.
        """
        if (kept := self._training) is None:
            raise ValueError(
                "This model was saved with rows=False, and a test needs the training "
                "data. Save it with its rows, or fit it again."
            )
        with running(workers, progress):
            check_choice("by", by, (None, "term", "margin", "axis"))
            permutations = check_count("permutations", permutations)
            blocks = read_strata(strata, self, len(self))
            removal, seed = self._removal, int(check_rng(rng).integers(2**63))
            model = Model(kept.response(), kept.design, removal.terms, removal.given)
            return permutation_test(model, by, permutations, blocks, seed)

    def transform(
        self,
        X: Data,
        *,
        variables: Data = None,
        given: Data = None,
        as_frame: bool = False,
        workers: int | None = None,
        progress: Progress = "auto",
    ) -> Any:
        """Place new rows on this map by their own values, as in `embedding`.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Rows with the training columns, which a DataFrame may have in any order.
            After ``metric="precomputed"``, distances to the N training rows.
        variables : DataFrame, Series, dict or array-like, optional
            The new rows' variables. Only a residual axis needs them, and without them
            it is estimated from the constrained axes, with a warning.
        given : DataFrame, Series, dict or array-like, optional
            The new rows' values of what the fit was given, if it was given any.
        $as_frame
        $workers
        $progress

        Returns
        -------
        ndarray of shape (n, p), or pandas.DataFrame
        """
        removal, p = self._removal, self.shape[1]
        if (given is None) != (removal.given is None):
            raise ValueError(
                "The fit had no given, so leave it out."
                if removal.given is None
                else "This map has the effects of given removed, so a new row's place "
                "depends on them. Pass given= for the new rows."
            )
        with running(workers, progress):
            table = self._placer.read(X, self._columns)
            places = table.map_lazily(self._placer.place_all, p)
            of_given, of_terms = np.split(removal.effects, [-len(removal.terms.means)])
            if removal.given is not None:
                design = removal.given.read(given, table, "given")
                places = places - removal.given.times(design, of_given)
            if variables is not None:
                design = removal.terms.read(variables, table, "variables")
                places = places - removal.terms.times(design, of_terms)
            elif removal.estimate.any():
                warn(
                    f"Only {self.constrained_axes} of the {p} axes are constrained. "
                    "The others depend on the new rows' variables, and were estimated "
                    "without them. Pass variables= for exact places."
                )
                places = places - places @ removal.estimate
            places = places.astype(table.dtype, copy=False)
            return labelled.framed_if(as_frame, places, X, axis_names(p))

    @property
    def _eigenvalues(self) -> Floats:
        return self.eigenvalues

    @property
    def _variable_names(self) -> tuple[str, ...]:
        return self._removal.terms.column_names

    @property
    def _is_centroid(self) -> Bools:
        return self._removal.terms.is_level

    @property
    def _column_is_place(self) -> bool:
        return self._method == "canonical_correspondence"

    def _other_tables(self) -> dict[str, Any]:
        return {"variable_embedding": self._variable_names}

    def _kept_rows(self) -> KeptRows | None:
        """With `given`, a row's place depends on more than the row itself."""
        return super()._kept_rows() if self._removal.given is None else None

    def _why_rows_are_needed(self) -> str | None:
        for terms in filter(None, (self._removal.terms, self._removal.given)):
            names = np.array(terms.column_names, object)[terms.is_level]
            if reason := why_levels_are_rows(names, terms.counts):
                return reason
        return super()._why_rows_are_needed()

    def _is_consistent(self) -> bool:
        kept, removal, p = self._training, self._removal, self.shape[1]
        levels = (removal.given.levels if removal.given else ()) + removal.terms.levels
        fits = kept is None or (
            kept.design.shape[1] == len(levels)
            and all(
                not own or np.array_equal(np.unique(codes), np.arange(len(own)))
                for own, codes in zip(levels, kept.design.T, strict=True)
            )
        )
        is_named = len(self._variable_names) == len(self.variable_embedding)
        return fits and is_named and 0 <= self.constrained_axes <= p


def constrained_fields(
    method: str,
    table: Table,
    model: Model,
    axes: Axes,
    placer: Placer,
    *,
    units: Floats | None = None,
    **response: Any,
) -> dict[str, Any]:
    """The fields that every constrained method fills alike.

    `response` is the one of the three forms of a `Training` that is to be kept.
    """
    weights, roots = model.response.weights, model.roots[:, None]
    raw, count = model.raw_places(axes), axes.constrained
    effects = model.effects(raw, count)
    embedding = raw - model.times(effects)
    fitted = axes.vectors.T * np.sqrt(axes.eigenvalues / weights[:, None])

    terms, design = model.parts[-1]
    of_terms = terms.times(design, effects[-len(terms.means) :])
    estimate = np.zeros((raw.shape[1],) * 2)
    estimate[:count] = np.linalg.lstsq(embedding[:, :count] * roots, of_terms * roots)[
        0
    ]
    correlations, scores = [], []
    for at, levels in enumerate(terms.levels):
        correlations.append((terms.columns(design, at) * roots).T @ axes.vectors.T)
        means = averaging(design[:, at].astype(np.intp), weights) if levels else None
        scores.append(correlations[-1] if means is None else means @ embedding)

    return common_fields(method, table, placer, raw, units=units) | {
        "embedding": np.ascontiguousarray(table.cast(embedding)),
        "fitted": np.ascontiguousarray(table.cast(fitted)),
        "variable_embedding": table.cast(np.vstack(scores)),
        "eigenvalues": table.cast(axes.eigenvalues),
        "explained_variance_ratio": table.cast(axes.eigenvalues / model.response.total),
        "constrained_axes": count,
        "r2": float(model.constrained[0].sum() / model.response.total),
        "_variable_r2": table.cast(np.vstack(correlations) ** 2),
        "_removal": Removal(
            terms=model.terms, given=model.given, effects=effects, estimate=estimate
        ),
        "_training": Training(design=model.design, weights=weights, **response),
    }

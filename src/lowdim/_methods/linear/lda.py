"""Linear discriminant analysis."""

from typing import Annotated, ClassVar

import numpy as np

from lowdim._core.archive import why_levels_are_rows
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._data.classes import read_labels
from lowdim._data.options import check_choice, check_count, check_positive
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._methods.base.calibration import FEWEST_PROBES, HeldOut, probes
from lowdim._methods.base.novelty import Reach
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.discriminants import Shrinkage, discriminants
from lowdim._methods.linear.placer import Linear


@record("lda_result")
class LDAResult(Projection):
    """The map of `lda`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The discriminants. The embedding is ``(X - X.mean(axis=0)) @ components.T``.
    classes : ndarray
        The distinct labels, sorted.
    explained_variance_ratio : ndarray of shape (p,)
        Each axis's share of the separation between the classes.
    """

    components: Annotated[Floats, "p d"]
    classes: Annotated[np.ndarray, "c"]
    explained_variance_ratio: Annotated[Floats, "p"]
    _counts: Annotated[Ints | None, "c"]

    _figures: ClassVar[tuple[str, ...]] = ("explained_variance_ratio",)

    def _why_rows_are_needed(self) -> str | None:
        return why_levels_are_rows(self.classes, self._counts)


def lda(
    X: Data,
    y: Data,
    p: int | None = None,
    *,
    shrinkage: Shrinkage | None = "auto",
    workers: int | None = None,
    progress: Progress = "auto",
) -> LDAResult:
    """Project rows onto the axes that best separate their classes.

    The axes solve S_b·w = λ·S_w·w, for the scatter between and within classes. The
    map is centred, and has unit variance within classes if S_w was not shrunk. Its
    inverse is the least-squares estimate of a row from its place.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows to map.
    y : array-like of shape (N,)
        Each row's class: numbers, text or any other labels.
    p : int, optional
        The dimension of the map. The default is the most there can be: one less
        than the number of classes, or d if that is smaller.
    shrinkage : "auto", float or None, default "auto"
        How far, from 0 to 1, to move S_w towards a multiple of the identity, with
        the columns standardised and the constant ones left out. "auto" is 0 unless
        S_w is singular, as for images and wide tables; then the amount is estimated
        from the data, and on a wide table checked on rows left out in turn. None is 0.
    $workers
    $progress

    Returns
    -------
    LDAResult

    References
    ----------
    Fisher, R. A. (1936). The use of multiple measurements in taxonomic problems.
    *Annals of Eugenics* 7(2), 179-188.

    Ledoit, O. and Wolf, M. (2004). A well-conditioned estimator for large-dimensional
    covariance matrices. *Journal of Multivariate Analysis* 88(2), 365-411.

    Examples
    --------
    >>> import lowdim
    >>> X = [[0, 0], [1, 9], [0, 8], [4, 1], [5, 9], [5, 0]]
    >>> fit = lowdim.lda(X, ["a", "a", "a", "b", "b", "b"])
    >>> fit[:, 0] > 0
    array([False, False, False,  True,  True,  True])
    """
    with running(workers, progress):
        shrinkage = _check_shrinkage(shrinkage)
        table = read_table(X)
        classes, codes = read_labels(y, table)
        most = min(len(classes) - 1, table.d)
        why = f"y has {len(classes)} classes and X has {table.d} columns"
        p = most if p is None else check_count("p", p, most=most, why=why)
        found = discriminants(table, codes, p, shrinkage)

        placer = Linear(
            mean=found.mean, encoder=found.directions, decoder=found.patterns
        )
        places = placer.place_all(table)
        held_out = _held_out(table, placer, places, found.left_out)
        return LDAResult(
            **common_fields("lda", table, placer, places, held_out=held_out),
            components=table.cast(found.directions),
            classes=classes,
            _counts=np.bincount(codes),
            explained_variance_ratio=table.cast(found.shares),
        )


def _held_out(table: Table, placer: Linear, places: Floats, moved: Floats) -> HeldOut:
    """The measures of the probe rows, whose places if left out would be `moved`."""
    rows = table.take(at := probes(table.n, FEWEST_PROBES))
    # The decoder is a regression on the places, so leaving a row out moves its
    # reconstruction by its residual times leverage / (1 − leverage).
    own = places[at].astype(np.float64)
    inverse = np.linalg.pinv(np.cov(places.T, bias=True).reshape(own.shape[1], -1))
    leverage, cross = (
        (1 + np.einsum("ij,ij->i", own @ inverse, y)) / table.n for y in (own, moved)
    )
    pull = cross / np.maximum(1 - leverage, 1 / table.n)
    misses = (1 + pull[:, None]) * (rows - placer.mean)
    misses -= (moved + pull[:, None] * own) @ placer.decoder
    return HeldOut(np.linalg.norm(misses, axis=1), Reach.of(own).lengths(moved))


def _check_shrinkage(shrinkage: Shrinkage | None) -> Shrinkage:
    if shrinkage is None:
        return 0.0
    if isinstance(shrinkage, str):
        return check_choice("shrinkage, if not a number,", shrinkage, ("auto",))
    if check_positive("shrinkage", shrinkage, or_zero=True) > 1:
        raise ValueError(f"shrinkage must be between 0 and 1, not {shrinkage}.")
    return float(shrinkage)

"""Whether groups differ in their spread."""

import dataclasses
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.printing import as_text
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Ints, Progress, Seed
from lowdim._data.covariates import read_groups, read_strata
from lowdim._data.labelled import as_frame
from lowdim._data.options import check_choice, check_count, check_rng
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._graph.linking import space_of
from lowdim._methods.ordination.response import centred_products
from lowdim._methods.ordination.spread import SpreadTest

# An eigenvalue, or a squared distance, below this share of the largest is rounding.
ROUNDING = 1e-13

# The median has settled once a step is this share of the mean distance to it.
MAX_ITER, TOL = 1000, 1e-10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dispersion:
    """What `dispersion` found. It prints as a table of the groups.

    Attributes
    ----------
    distances : ndarray of shape (N,)
        From each row to the centre of its group.
    means : dict
        Their mean in each group.
    f : float
        The F of a one-way analysis of variance of the distances.
    p_value : float
        The share of the permutations that reach as high an F.
    """

    distances: Floats
    means: dict[Any, float]
    f: float
    p_value: float
    _codes: Ints
    _index: Any

    def to_frame(self) -> Frame:
        """The distances as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each row of X, under its label, with ``group`` and ``distance``.
        """
        groups = np.fromiter(self.means, object)[self._codes].tolist()
        return as_frame({"group": groups, "distance": self.distances}, self._index)

    def __repr__(self) -> str:
        sizes = np.bincount(self._codes).tolist()
        rows = zip(self.means, sizes, self.means.values(), strict=True)
        table = as_text(["group", "n", "mean distance"], rows)
        return f"{table}\nF = {self.f:.3f}, p = {self.p_value:.3g}"


def dispersion(
    X: Data,
    groups: Data,
    *,
    metric: Metric = UNSTATED,
    center: Literal["median", "centroid"] = "median",
    permutations: int = 999,
    strata: Data = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Dispersion:
    """Test whether groups differ in how far their rows lie from their centres.

    This is PERMDISP, the companion of PERMANOVA, which can mistake a difference in
    spread for one in location. Distances are measured in principal coordinates, less
    the part on axes with negative eigenvalues. Under any metric but the Euclidean,
    time grows as N³.

    Parameters
    ----------
    $X
    groups : array-like of shape (N,)
        Each row's group.
    $metric
    center : "median" or "centroid", default "median"
        The spatial median has the least sum of distances to the group's rows, and an
        outlier hardly moves it.
    permutations : int, default 999
        How many times to deal the rows' offsets from their centres out to the groups.
        The centres are then found again, since a small group lies nearer to its own.
    $strata
    $rng
    $workers
    $progress

    Returns
    -------
    Dispersion

    See Also
    --------
    rda : Its ``test`` is PERMANOVA.

    References
    ----------
    Anderson, M. J. (2006). Distance-based tests for homogeneity of multivariate
    dispersions. *Biometrics* 62(1), 245-253.

    Examples
    --------
    >>> import lowdim
    >>> X = [[-1], [0], [1], [10], [20], [30]]
    >>> lowdim.dispersion(X, ["tight"] * 3 + ["loose"] * 3).distances
    array([ 1.,  0.,  1., 10.,  0., 10.])
    """
    with running(workers, progress):
        check_choice("center", center, ("median", "centroid"))
        permutations = check_count("permutations", permutations)
        source, generator = read_source(X, metric), check_rng(rng)
        table = source.table
        classes = read_groups(groups, table, table.n, "groups")
        blocks = read_strata(strata, table, table.n)
        codes = classes.values.astype(np.intp)
        _require_spread_within(codes)

        parts = [_less_means(part, codes) for part in _coordinates(source)]
        squares = np.zeros(table.n)
        for sign, part in zip((1, -1), parts, strict=False):
            for group in range(len(classes.levels)):
                rows = part[codes == group]
                rows -= _spatial_median(rows) if center == "median" else 0
                squares[codes == group] += sign * np.einsum("ij,ij->i", rows, rows)
        distances = np.sqrt(np.where(squares > ROUNDING * squares.max(), squares, 0))

        means = np.bincount(codes, distances) / np.bincount(codes)
        test = SpreadTest(parts, codes, center == "median")
        f, p_value = test.run(distances, permutations, blocks, generator)
        return Dispersion(
            table.cast(distances),
            dict(zip(classes.levels, means.tolist(), strict=True)),
            f,
            p_value,
            codes,
            table.index,
        )


def _require_spread_within(codes: Ints) -> None:
    if codes.max() == 0:
        raise ValueError("groups holds only one group. Give rows of two or more.")
    if np.bincount(codes).max() < 3:
        raise ValueError(
            "No group has over two rows, so the distances cannot vary within one. If "
            "groups is a measurement, cut it into bins."
        )


def _coordinates(source: Source) -> list[Floats]:
    """Principal coordinates on the positive axes, and on any negative ones."""
    table = source.table
    if source.metric == "euclidean" and not table.is_sparse:
        return [table.take(np.arange(table.n)).astype(np.float64, copy=False)]
    values, vectors = np.linalg.eigh(centred_products(space_of(source))[0])
    real, places = np.abs(values) > ROUNDING * values[-1], vectors * abs(values) ** 0.5
    return [places[:, real & (values > 0)], places[:, real & (values < 0)]]


def _less_means(rows: Floats, codes: Ints) -> Floats:
    shares = 1 / np.bincount(codes)[codes]
    return rows - (csr_array((shares, (codes, np.arange(len(codes))))) @ rows)[codes]


def _spatial_median(rows: Floats) -> Floats:
    """Weiszfeld's iteration, from the origin."""
    median = np.zeros(rows.shape[1])
    for _ in range(MAX_ITER):
        lengths = np.linalg.norm(rows - median, axis=1)
        # The median often lies on a row, which the iteration would only creep towards.
        if _excess_pull(rows, nearest := rows[lengths.argmin()]) < -TOL:
            return nearest
        apart = lengths > TOL * lengths.mean()
        if not apart.any():
            break
        weights = 1 / lengths[apart]
        step = weights @ rows[apart] / weights.sum() - median
        median += step
        if np.linalg.norm(step) <= TOL * lengths.mean():
            break
    return median


def _excess_pull(rows: Floats, point: Floats) -> float:
    """The other rows' net unit pull, less the rows on the point. A median has none."""
    lengths = np.linalg.norm(offsets := rows - point, axis=1)
    apart = lengths > np.sqrt(ROUNDING) * lengths.max()
    pull = (1 / lengths[apart]) @ offsets[apart]
    return float(np.linalg.norm(pull) - np.count_nonzero(~apart))

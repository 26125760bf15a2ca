"""Whether groups differ in their spread."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from lowdim._core.numerics.permutations import Exchange, p_values
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.printing import as_text
from lowdim._core.threads import each, running, spans
from lowdim._core.types import Data, Floats, Frame, Ints, Progress, Seed
from lowdim._data.covariates import read_groups, read_strata
from lowdim._data.labelled import as_frame
from lowdim._data.options import check_choice, check_count, check_rng
from lowdim._data.source import Source, read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._data.sparse import dense
from lowdim._graph.linking import space_of
from lowdim._methods.ordination.median import spatial_median, squares_to_centre
from lowdim._methods.ordination.response import centred_products
from lowdim._methods.ordination.span import averaging, indicators

# From this size on, a group's distances are nearly independent of each other.
LARGE_GROUP = 30

# Weiszfeld's steps towards the median of a shuffled group. The real one gets as many.
MEDIAN_STEPS = 5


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
        The share of the permutations that reach as high an F, once the distances are
        corrected for their groups' sizes.
    """

    distances: Floats
    means: dict[Any, float]
    f: float
    p_value: float
    _codes: Ints
    _index: Any
    _by_whole_strata: bool = False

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
        how = ", by shuffling whole strata" * self._by_whole_strata
        return f"{table}\nF = {self.f:.3f}, p = {self.p_value:.3g}{how}"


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
        How many shuffles to make. The least possible p-value is 1 / (1 + that).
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

    Stier, A. C., Geange, S. W., Hanson, K. M. and Bolker, B. M. (2013). Predator
    density and timing of arrival affect reef fish community assembly. *Ecology* 94(5),
    1057-1068.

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
        codes = classes.values.astype(np.intp)
        _require_spread_within(codes)
        blocks = read_strata(strata, table, table.n)
        exchange = Exchange.for_variable(classes.values, blocks, "groups")

        parts = _coordinates(source)
        for part in parts:
            part -= (averaging(codes, np.ones(table.n)) @ part)[codes]
        squares = np.zeros(table.n)
        for sign, part in zip((1, -1), parts, strict=False):
            for members in _members(codes):
                rows = part[members]
                rows -= spatial_median(rows) if center == "median" else 0
                squares[members] += sign * np.einsum("ij,ij->i", rows, rows)
        distances = np.sqrt(np.where(squares > ROUNDING * squares.max(), squares, 0))

        share, k = _between(distances[None], codes)[0], len(classes.levels)
        p_value = 1.0
        if share > 0:
            test = _Test(parts, distances, codes, exchange, center == "median")
            p_value = test.p_value(permutations, generator)
        means = np.bincount(codes, distances) / np.bincount(codes)
        return Dispersion(
            table.cast(distances),
            dict(zip(classes.levels, means.tolist(), strict=True)),
            float(share / max(1 - share, ROUNDING) * (table.n - k) / (k - 1)),
            p_value,
            codes,
            table.index,
            exchange.units is not None,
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
    """Principal coordinates on the real axes, and on any imaginary ones."""
    table = source.table
    if source.metric == "euclidean":
        rows = table.take(np.arange(table.n))
        rows = rows[:, np.unique(rows.indices)] if table.is_sparse else rows
        if not table.is_sparse or rows.shape[1] <= table.n:
            return [dense(rows).astype(np.float64, copy=False)]
    values, vectors = np.linalg.eigh(centred_products(space_of(source))[0])
    real, places = np.abs(values) > ROUNDING * values[-1], vectors * abs(values) ** 0.5
    return [places[:, real & (values > 0)], places[:, real & (values < 0)]]


class _Test:
    """Shuffles that stay valid when groups are small, skewed or far apart.

    Rows cannot be shuffled as they are, since the groups may differ in location. Nor
    can their offsets from a centre: those of a small group add up to zero, so one
    outlier lengthens them all. A group of k rows has k − 1 Helmert contrasts, which are
    uncorrelated and free of its location. Those are shuffled, and each small group is
    rebuilt from the ones that it is dealt. The rows enter from the centre outwards, so
    that an outlier is in the last contrast only.

    A large group needs no rebuilding, and is dealt distances. If whole strata are
    shuffled, the contrasts are between the strata's means.
    """

    def __init__(
        self,
        parts: list[Floats],
        distances: Floats,
        codes: Ints,
        exchange: Exchange,
        by_median: bool,
    ) -> None:
        """`parts` are the rows' offsets from their groups' means."""
        n, blocks = exchange.n, exchange.blocks
        self.codes, self.steps = codes, MEDIAN_STEPS * by_median
        self.units = np.arange(n) if exchange.units is None else exchange.units
        self.firsts = np.unique(self.units, return_index=True)[1]
        means = [averaging(self.units, np.ones(n)) @ part for part in parts]
        self.within = [x - own[self.units] for x, own in zip(parts, means, strict=True)]

        # Rows of one stratum share a place in the order, so that their contrasts match.
        strata = self.units if exchange.units is not None or blocks is None else blocks
        remoteness = _remoteness(parts[0], codes, strata)[self.firsts]
        order = np.argsort(remoteness, kind="stable")
        self.entering = [order[own] for own in _members(codes[self.firsts[order]])]
        self.contrasts = [np.empty_like(own) for own in means]
        for contrasts, own in zip(self.contrasts, means, strict=True):
            for units in self.entering:
                contrasts[units] = _helmert(own[units])
        # The first unit of a group has no contrast, so it gets a block of its own.
        blocks = np.zeros(n, np.intp) if blocks is None else blocks.astype(np.intp)
        blocks[[units[0] for units in self.entering]] = -1 - np.arange(codes.max() + 1)
        self.exchange = exchange._replace(blocks=blocks)

        self.members = _members(codes)
        self.scores = distances.copy()
        for rows, units in zip(self.members, self.entering, strict=True):
            if len(units) >= LARGE_GROUP and not by_median:
                own = [part[rows] for part in parts]
                self.scores[rows] -= _pull_on_centroid(own, distances[rows])
            # A group lies near its own centre (Stier et al., 2013).
            self.scores[rows] *= _unbiasing(len(rows))

    def p_value(self, permutations: int, rng: np.random.Generator) -> float:
        width = sum(part.shape[1] for part in self.within)
        small = sum(
            len(rows)
            for rows, units in zip(self.members, self.entering, strict=True)
            if len(units) < LARGE_GROUP
        )
        cost = 5 * len(self.codes) + 5 * small * width

        def statistic(orders: Ints) -> Floats:
            tasks = [orders[some] for some in spans(len(orders), cost)]
            return np.concatenate(each(self._shares, tasks))[:, None]

        return float(p_values(statistic, self.exchange, permutations, rng, 32)[0])

    def _shares(self, orders: Ints) -> Floats:
        scores = self.scores[orders]
        for rows, units in zip(self.members, self.entering, strict=True):
            if len(units) < LARGE_GROUP:
                real, *imaginary = self._rebuilt_squares(orders, rows, units)
                squares = np.maximum(real - sum(imaginary), 0)
                scores[:, rows] = np.sqrt(squares) * _unbiasing(len(rows))
        return _between(scores, self.codes)

    def _rebuilt_squares(
        self, orders: Ints, rows: Ints, units: Ints
    ) -> Iterator[Floats]:
        """For each part and order, a rebuilt group's squared offsets."""
        dealt = self.units[orders[:, self.firsts[units]]]
        own_unit = (self.units[rows, None] == units).argmax(axis=1)
        rebuild = _helmert(np.eye(len(units))).T[own_unit]
        for contrasts, within in zip(self.contrasts, self.within, strict=True):
            offsets = rebuild @ contrasts[dealt]
            if len(rows) > len(units):
                offsets += within[orders[:, rows]]
                offsets -= offsets.mean(axis=1, keepdims=True)
            yield squares_to_centre(offsets, self.steps)


def _members(codes: Ints) -> list[Ints]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def _remoteness(offsets: Floats, codes: Ints, strata: Ints) -> Floats:
    """For each row, its stratum's mean squared distance from the groups' medians."""
    squares = np.empty(len(codes))
    for rows in _members(codes):
        squares[rows] = squares_to_centre(offsets[None, rows], MEDIAN_STEPS)[0]
    return (np.bincount(strata, squares) / np.bincount(strata))[strata]


def _helmert(rows: Floats) -> Floats:
    """Each row less the mean of those before it, scaled to the rows' own variance."""
    before = np.arange(len(rows))[:, None]
    means = (rows.cumsum(axis=0) - rows) / before.clip(1)
    return (rows - means) * np.sqrt(before / (before + 1))


def _unbiasing(n: int) -> float:
    return float(np.sqrt(n / max(n - 1, 1)))


def _pull_on_centroid(parts: list[Floats], distances: Floats) -> Floats:
    """How each row changes its group's summed distances by moving the centroid.

    This term of the influence function is zero for a median. Without it, the test would
    underrate the noise in skewed data.
    """
    inverses = np.divide(
        1, distances, out=np.zeros(len(distances)), where=distances > 0
    )
    real, *imaginary = (part @ (inverses @ part) / len(part) for part in parts)
    return real - sum(imaginary)


def _between(distances: Floats, codes: Ints) -> Floats:
    """The share of the variance of each row of distances that lies between groups."""
    offsets = distances - distances.mean(axis=1, keepdims=True)
    between = np.sum((indicators(codes, np.ones(len(codes))) @ offsets.T) ** 2, axis=0)
    is_real = between > ROUNDING * np.square(distances).sum(axis=1)
    total = np.square(offsets).sum(axis=1)
    return np.divide(between, total, out=np.zeros(len(total)), where=is_real)

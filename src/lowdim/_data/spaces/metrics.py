"""The values that the `metric` option takes."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from lowdim._core.records import Record, record
from lowdim._data.options import check_choice, check_count, check_positive
from lowdim._data.spaces import direct, norms
from lowdim._data.spaces.formulas import Formula, OverKnownCells, Plain
from lowdim._data.spaces.standard_columns import Mixed
from lowdim._kernels.distances import columnwise, pairwise

PRECOMPUTED = "precomputed"
AFFINITY = "affinity"

# The default of `metric`. It equals "euclidean", but is another object than a caller's
# own, so that a matrix of distances can be refused only if no metric was named.
UNSTATED = "".join(["eucl", "idean"])

FORMULAS: dict[str, Formula] = {
    "euclidean": Plain(pairwise.EUCLIDEAN),
    "minkowski": Plain(pairwise.EUCLIDEAN),  # As in SciPy, whose default order is 2.
    "sqeuclidean": Plain(pairwise.SQUARES),
    "manhattan": Plain(pairwise.MANHATTAN),
    "cityblock": Plain(pairwise.MANHATTAN),
    "chebyshev": Plain(pairwise.CHEBYSHEV),
    "cosine": norms.Cosine(),
    "correlation": norms.Correlation(),
    "haversine": norms.Haversine(),
    "seuclidean": norms.Standardized(),
    "mahalanobis": norms.Mahalanobis(),
    "hellinger": norms.Hellinger(),
    "chisquare": norms.ChiSquare(),
    "aitchison": norms.Aitchison(),
    "gower": OverKnownCells(),
    "mixed": Mixed(),
    "nan_euclidean": OverKnownCells(),
    "braycurtis": direct.BrayCurtis(),
    "canberra": direct.Columnwise(columnwise.CANBERRA),
    "hamming": direct.Hamming(columnwise.UNEQUAL),
    "matching": direct.Hamming(columnwise.UNEQUAL),
    "jensenshannon": direct.JensenShannon("jensenshannon"),
    "dice": direct.Presence("dice"),
    "jaccard": direct.Presence("jaccard"),
    "rogerstanimoto": direct.Presence("rogerstanimoto"),
    "russellrao": direct.RussellRao("russellrao"),
    "sokalsneath": direct.Presence("sokalsneath"),
    "yule": direct.Presence("yule"),
}

NORM_OF_ORDER = {
    0.5: pairwise.ROOTS,
    1: pairwise.MANHATTAN,
    2: pairwise.EUCLIDEAN,
    math.inf: pairwise.CHEBYSHEV,
}


@record("minkowski", kw_only=False, eq=True)
class Minkowski(Record):
    """The distance (Σ|a − b|^order)^(1/order).

    Orders below 1 keep more contrast between near and far rows in high dimensions,
    though they break the triangle inequality. Orders 0.5, 1, 2 and infinity are the
    quickest, and other whole orders are quicker than the rest.

    Parameters
    ----------
    order : float
        Above 0. Infinity gives the Chebyshev distance.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.distances([[0, 0], [1, 4]], metric=lowdim.Minkowski(0.5))
    array([[0., 9.],
           [9., 0.]])
    """

    order: float

    def __post_init__(self) -> None:
        if self.order != math.inf:
            object.__setattr__(self, "order", check_positive("order", self.order))


@record("gower", kw_only=False, eq=True)
class Gower(Record):
    """Gower's distance, for a table of numbers, booleans, categories and dates.

    It is the weighted mean, over the columns that both rows have, of ∣a − b∣ / range
    for numbers, dates and the levels of ordered categories, and of 0 or 1 for the
    rest. ``metric="gower"`` is ``Gower()``.

    A fit keeps the ranges and the categories. A new row's number may lie outside the
    range, and a category that the fit never met differs from all known ones.

    Parameters
    ----------
    weights : dict or sequence, optional
        A weight of 0 or more for each column. In a dict, by name or position, a column
        that is left out weighs 1.
    asymmetric : sequence of str or int, default ()
        Columns in which only presence counts, by name or position. Such a column is
        left out where both rows have False or 0.

    References
    ----------
    Gower, J. C. (1971). A general coefficient of similarity and some of its
    properties. *Biometrics*, 27(4), 857–871.

    Examples
    --------
    >>> import lowdim
    >>> rows = [[1.0, "red"], [2.0, "red"], [5.0, "blue"], [None, "blue"]]
    >>> lowdim.distances(rows, metric="gower")[0]
    array([0.   , 0.125, 1.   , 1.   ])
    >>> lowdim.distances(rows, metric=lowdim.Gower({1: 4}))[0]
    array([0.  , 0.05, 1.  , 1.  ])
    """

    weights: Mapping[Any, float] | Sequence[Any] | None = None
    asymmetric: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        # Tuples, with a dict as its pairs, can be compared and saved.
        weights, columns = self.weights, self.asymmetric
        if weights is not None:
            if isinstance(weights, str) or not isinstance(weights, Iterable):
                raise TypeError(f"weights must be a dict or a list, not {weights!r}.")
            entries = weights.items() if hasattr(weights, "items") else weights
            object.__setattr__(self, "weights", tuple(map(_weight, entries)))
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        object.__setattr__(self, "asymmetric", tuple(map(_column, columns)))


def _weight(entry: Any) -> Any:
    if isinstance(entry, tuple) and len(entry) == 2:
        return _column(entry[0]), _weight(entry[1])
    if not (isinstance(entry, Real) and 0 <= float(entry) < math.inf):
        raise ValueError(f"Each of the weights must be 0 or more, not {entry!r}.")
    return float(entry)


def _column(name: Any) -> str | int:
    if isinstance(name, bool | np.bool_) or name is None:
        raise TypeError(f"A column is given by its name or its position, not {name}.")
    return int(name) if isinstance(name, Integral) else str(name)


StraightMetric: TypeAlias = str | Minkowski | Gower | Callable[..., Any]


@record("curvilinear", kw_only=False, eq=True)
class Curvilinear(Record):
    """The length of the shortest path through a graph of neighbouring rows.

    It follows a curled sheet, where a straight distance would cut across. Two rows
    are linked if either is among the other's `k` nearest. Equal rows count as one,
    and rows tied for k-th place are linked too, up to 2k in all. If the graph falls
    into parts, their closest rows are joined, with a warning.

    Parameters
    ----------
    k : int, optional
        How many neighbours to link. The default is min(10, N − 1).
    radius : float, optional
        Link all rows within this distance, in place of `k`.
    base : str, Minkowski, Gower or callable, default "euclidean"
        The metric that gives the links their lengths. With "precomputed", a sparse
        matrix is the graph itself.

    Examples
    --------
    >>> import lowdim
    >>> corner = [[0, 0], [3, 0], [3, 4]]
    >>> lowdim.distances(corner, metric=lowdim.Curvilinear(1))[0]
    array([0., 3., 7.])
    """

    k: int | None = None
    _: KW_ONLY
    radius: float | None = None
    base: StraightMetric = "euclidean"

    def __post_init__(self) -> None:
        if self.k is not None and self.radius is not None:
            raise ValueError("radius replaces k. Give only one of them.")
        if self.k is not None:
            object.__setattr__(self, "k", check_count("k", self.k))
        if self.radius is not None:
            object.__setattr__(self, "radius", check_positive("radius", self.radius))
        if isinstance(self.base, Curvilinear):
            raise TypeError(
                "The links of a graph need a straight metric, such as 'euclidean', "
                "not Curvilinear. Set k or radius on the graph itself."
            )
        check_metric(self.base)


Metric: TypeAlias = StraightMetric | Curvilinear


def check_metric(metric: Metric) -> Metric:
    """The metric in the form that a result keeps."""
    if isinstance(metric, Minkowski) and metric.order in (2, math.inf):
        return "euclidean" if metric.order == 2 else "chebyshev"
    if isinstance(metric, Gower):
        return "gower" if metric == Gower() else metric
    if isinstance(metric, Curvilinear):
        base = check_metric(metric.base)
        assert not isinstance(base, Curvilinear)
        return Curvilinear(metric.k, radius=metric.radius, base=base)
    if isinstance(metric, str) and metric == AFFINITY:
        raise ValueError(
            "Only tsne, multiscale_sne, laplacian_eigenmaps and diffusion_map take "
            "metric='affinity'. Here, pass the rows or their distances."
        )
    if isinstance(metric, str):
        return check_choice("metric", metric, (*FORMULAS, PRECOMPUTED))
    if isinstance(metric, Minkowski) or (
        callable(metric) and not isinstance(metric, type)
    ):
        return metric
    raise TypeError(
        "metric must be a name, Minkowski(order), Gower(), Curvilinear(k) or a "
        f"function of two rows, not {metric!r}."
    )


def straight(metric: Metric) -> StraightMetric:
    """The base of a curvilinear metric, and any other as it is."""
    return metric.base if isinstance(metric, Curvilinear) else metric


def gower_of(metric: StraightMetric) -> Gower | None:
    if isinstance(metric, Gower):
        return metric
    return Gower() if metric == "gower" else None


def takes_any_column(metric: StraightMetric) -> bool:
    """Whether categories and dates are measured too, and missing values allowed."""
    return metric == "mixed" or gower_of(metric) is not None


def formula_of(metric: StraightMetric) -> Formula:
    if isinstance(metric, Gower):
        return FORMULAS["gower"]
    if isinstance(metric, str):
        return FORMULAS[metric]
    if not isinstance(metric, Minkowski):
        return direct.BySciPy(metric)
    if metric.order in NORM_OF_ORDER:
        return Plain(NORM_OF_ORDER[metric.order])
    return direct.AnyMinkowski(columnwise.POWERS, metric.order)

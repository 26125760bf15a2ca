"""What sets each group of rows apart."""

import dataclasses
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from lowdim._assess.effects import Contrast, Features, read_features
from lowdim._assess.groups import read_entries
from lowdim._assess.nearest import true_neighbors
from lowdim._core.threads import each, running, spans
from lowdim._core.types import Data, Floats, Frame, Ints, Progress
from lowdim._data.classes import means_unknown, refuse_measurements
from lowdim._data.labelled import as_frame
from lowdim._data.matching import match_rows
from lowdim._data.matrices import looks_like_distances
from lowdim._data.options import check_count
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    Metric,
    check_metric,
    straight,
)
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.linking import space_of

COHESION_NEIGHBORS = 15

# A name must fit on a cluster, so it has this many features at most.
NAME_FEATURES = 3

# They come from this many, since several may be levels of one column.
NAME_CHOICES = 12

# A feature joins the first in a name only if its effect is this share of the first's.
NAME_SHARE = 0.5

# Rows are screened against this many of their group, and this many are then measured
# against all of it. So the cost is linear in the size of the group.
CANDIDATES = 128


class Lead(NamedTuple):
    """One of a group's leading features."""

    feature: str
    effect: float
    inside: float
    outside: float
    is_date: bool


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Description:
    """What `describe` found, by the groups' labels. It prints as a table.

    Attributes
    ----------
    names : dict of label to str
        A short text from each group's leading features.
    sizes : dict of label to int
        How many rows each group has.
    cohesion : dict of label to float
        The share of its rows' 15 nearest neighbours in the data that lie in the group.
        A random set of rows gets its share of all rows.
    typical : dict of label to ndarray of shape (top,)
        The positions in `X` of the rows with the least mean distance to the rest of
        their group, the most central first.
    """

    names: dict[Any, str]
    sizes: dict[Any, int]
    cohesion: dict[Any, float]
    typical: dict[Any, Ints]
    _leads: dict[Any, list[Lead]]

    def to_frame(self) -> Frame:
        """Each group's leading features, as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            With the columns ``group``, ``feature``, ``effect``, and the means
            ``inside`` and ``outside`` the group. That of a level is its share of the
            rows, that of a duration is in days, and that of a date in days since 1970.
        """
        rows = [(group, *x[:4]) for group, own in self._leads.items() for x in own]
        return as_frame(rows, None, ("group", "feature", "effect", "inside", "outside"))

    def __repr__(self) -> str:
        rows = [("group", "rows", "cohesion", "feature", "effect", "inside", "outside")]
        for group, leads in self._leads.items():
            head = (str(group), f"{self.sizes[group]:,}", f"{self.cohesion[group]:.2f}")
            for cells in map(_cells, leads) if leads else [("", "", "", "")]:
                rows.append((*head, *cells))
                head = ("", "", "")
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(map("{:{}{}}".format, row, "<>><>>>", widths)).rstrip()
            for row in rows
        )


def describe(
    X: Data,
    groups: Any,
    *,
    top: int = 5,
    feature_names: Sequence[Any] | None = None,
    metric: Metric | None = None,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Description:
    """Say what sets each group apart, and whether it is also a group in the data.

    A feature's effect is its mean inside the group less its mean outside, in units of
    its standard deviation over all rows. There are no p-values, since groups that
    were found in the data differ in it by construction.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (N, d)
        The rows. A category counts as one feature for each level, and missing values
        are left out of the means. Sparse rows give only positive effects.
    groups : array-like of shape (N,)
        A label for each row. None, NaN and −1 mean unknown, as for ``y=``, and such
        rows count only among the rest. A mask makes one group, labelled True.
    top : int, default 5
        How many features, and how many typical rows, to give for each group.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names, or else x0, x1, …
    metric : str, Minkowski, Gower, Curvilinear or callable, optional
        It finds the neighbours and the typical rows. The default is "gower" for a
        table with categories or dates, "nan_euclidean" for one with missing values,
        and otherwise "euclidean".
    $workers
    $progress

    Returns
    -------
    Description

    Examples
    --------
    >>> import lowdim
    >>> rows = [[1.0, "red"], [2.0, "red"], [8.0, "blue"], [9.0, "red"]]
    >>> lowdim.describe(rows, list("aabb"), feature_names=["size", "hue"]).names
    {'a': 'low size, hue=red', 'b': 'high size, hue=blue'}
    """
    with running(workers, progress):
        top = check_count("top", top)
        if metric is not None and straight(metric) in (PRECOMPUTED, AFFINITY):
            raise ValueError(
                f"describe compares features, and under metric={metric!r} X has none. "
                "Pass the rows themselves."
            )
        table = read_features(X)
        if metric is None and looks_like_distances(table):
            raise ValueError(
                "X looks like a matrix of distances, which has no features to compare. "
                "Pass the rows themselves, or if these are they, metric='euclidean'."
            )
        members = _read_groups(groups, table)
        features = Features(X, table, feature_names)
        metric = features.default_metric if metric is None else check_metric(metric)
        space = space_of(read_source(X, straight(metric), missing=True))

        leads, names, typical = {}, {}, {}
        for group, rows in members.items():
            contrast = features.contrast(rows)
            leads[group] = _leads(features, contrast, top)
            names[group] = _name(features, contrast) or str(group)
            typical[group] = _typical(space, rows, top)

        k = min(COHESION_NEIGHBORS, table.n - 1)
        near = true_neighbors(X, k, metric, workers, progress)

    code_of = np.full(table.n, -1)
    for code, rows in enumerate(members.values()):
        code_of[rows] = code
    shares = (code_of[near] == code_of[:, None]).mean(axis=1)
    return Description(
        names=names,
        sizes={group: len(rows) for group, rows in members.items()},
        cohesion={group: float(shares[rows].mean()) for group, rows in members.items()},
        typical=typical,
        _leads=leads,
    )


def _read_groups(groups: Any, table: Table) -> dict[Any, Ints]:
    """The rows of each group."""
    groups = match_rows(groups, table, "groups")
    variable, _ = read_entries(groups, table.n, "groups must have a label")
    if variable.kind == "date":
        raise ValueError("groups holds dates, and needs labels. Cut them into bins.")
    variable = variable.as_category()
    labels = variable.levels
    refuse_measurements(labels, "groups")
    unknown = list(compress(labels, means_unknown(labels)))
    if all(isinstance(label, bool | np.bool_) for label in labels):
        unknown = [False]
    order = np.argsort(variable.values, kind="stable")
    ends = np.searchsorted(variable.values[order], np.arange(len(labels)), "right")
    parts = zip(labels, np.split(order, ends), strict=False)
    members = {label: rows for label, rows in parts if label not in unknown}
    if not members:
        raise ValueError("groups puts no row in a group. Label some, or set them True.")
    if any(len(rows) == table.n for rows in members.values()):
        raise ValueError(
            "groups puts every row in one group, which leaves none to compare it with. "
            "Give the others another label."
        )
    return members


def _leads(features: Features, contrast: Contrast, top: int) -> list[Lead]:
    effect, inside, outside = contrast
    return [
        Lead(
            features.name(at),
            float(effect[at]),
            float(inside[at]),
            float(outside[at]),
            is_date=features.column_of[at] in features.dates,
        )
        for at in features.leading(effect, top)
    ]


def _name(features: Features, contrast: Contrast) -> str:
    """The strongest few features in words, each from a column of its own."""
    effect = contrast.effect
    words: dict[int, str] = {}
    leading = features.leading(effect, NAME_CHOICES)
    for at in leading:
        if not effect[at] or abs(effect[at]) < NAME_SHARE * abs(effect[leading[0]]):
            break
        column = features.column_of[at]
        below, above = "low ", "high "
        if features.is_sparse or column in features.booleans.union(features.levels):
            below, above = "not ", ""
        elif column in features.dates:
            below, above = "early ", "late "
        words.setdefault(
            column, (above if effect[at] > 0 else below) + features.name(at)
        )
    return ", ".join(list(words.values())[:NAME_FEATURES])


def _typical(space: Space, rows: Ints, top: int) -> Ints:
    """The rows with the least mean distance to the others."""
    candidates = rows
    if len(rows) > 2 * max(CANDIDATES, top):
        sample = np.random.default_rng(0).choice(rows, CANDIDATES, replace=False)
        to_sample, _ = _distance_sums(space, rows, np.sort(sample))
        best = np.argsort(to_sample, kind="stable")[: max(CANDIDATES, top)]
        candidates = rows[np.sort(best)]
    _, to_all = _distance_sums(space, rows, candidates)
    return candidates[np.argsort(to_all, kind="stable")[:top]]


def _distance_sums(space: Space, rows: Ints, others: Ints) -> tuple[Floats, Floats]:
    """The sums along and down the distances from the rows to the others."""
    targets = space.subset(others)

    def sums(span: slice) -> tuple[Floats, Floats]:
        distances = targets.distances(space.own_rows(rows[span]), np.float64)
        # Rows with no column in common are as far apart as any.
        distances[distances < 0] = distances.max()
        return distances.sum(axis=1), distances.sum(axis=0)

    parts = each(sums, spans(len(rows), targets.cost, targets.least_block))
    along, down = zip(*parts, strict=True)
    return np.concatenate(along), np.sum(down, axis=0)


def _cells(lead: Lead) -> tuple[str, str, str, str]:
    inside, outside = (
        str(np.datetime64(int(mean // 1), "D")) if lead.is_date else f"{mean:.4g}"
        for mean in (lead.inside, lead.outside)
    )
    return lead.feature, f"{lead.effect:+.2f}", inside, outside

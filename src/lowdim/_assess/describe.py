"""What sets each group of rows apart."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lowdim._assess.features import Contrast, Features, FeatureTable, read_features
from lowdim._assess.groups import codes_of, read_members
from lowdim._assess.naming import name_groups
from lowdim._assess.nearest import given_neighbors, true_neighbors
from lowdim._core.threads import each, running, spans
from lowdim._core.types import Data, Floats, Frame, Ints, Progress
from lowdim._data import frames
from lowdim._data.labelled import as_frame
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
from lowdim._graph.linking import space_of

COHESION_NEIGHBORS = 15

# An approximate medoid in linear time: measure all of a group's rows against FEW of
# them, and then only the most central CANDIDATES against MANY.
FEW, CANDIDATES, MANY = 32, 96, 1000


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
        Up to three features that set the group apart, and hold for much of it. No two
        groups have the same name.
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
    neighbors: Any = None,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Description:
    """Say what sets each group apart, and whether it is also a group in the data.

    A feature's effect is its mean inside the group less its mean outside, in units of
    its standard deviation over all rows. There are no p-values, since groups that
    were found in the data differ in it by construction.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (N, d), or N texts
        What explains the groups, which need not be what they were found in. A category
        has a feature for each level, and missing values are left out of the means. The
        features of texts, or of a frame's column of prose, are their words. Words and
        sparse rows give only positive effects.
    groups : array-like of shape (N,), or Clustering
        A label for each row. None, NaN and −1 mean unknown, as for ``y=``, and such
        rows count only among the rest. A mask makes one group, labelled True.
    top : int, default 5
        How many features, and how many typical rows, to give for each group.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names, or else x0, x1, …
    metric : str, Minkowski, Gower, Curvilinear or callable, optional
        The metric on `X`, which finds the typical rows. The default is "cosine" for
        texts, "gower" for a table with categories or dates, "nan_euclidean" for one
        with missing values, and otherwise "euclidean".
    neighbors : Neighbors or sparse matrix of shape (N, N), optional
        The rows' neighbours in the space in which the groups were found, which give
        ``cohesion``. The default is a Clustering's own graph, or else a search of `X`.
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
    >>> texts = ["Red wine", "Wine, and more wines", "Green tea", "Tea for two"]
    >>> lowdim.describe(texts, [0, 0, 1, 1]).names
    {0: 'wine', 1: 'tea'}
    """
    with running(workers, progress):
        top = check_count("top", top)
        if metric is not None and straight(metric) in (PRECOMPUTED, AFFINITY):
            raise ValueError(
                f"describe compares features, and under metric={metric!r} X has none. "
                "Pass the rows themselves."
            )
        source = read_features(X, feature_names)
        if metric is None and source.table and looks_like_distances(source.table):
            raise ValueError(
                "X looks like a matrix of distances, which has no features to compare. "
                "Pass the rows themselves, or if these are they, metric='euclidean'."
            )
        members = read_members(groups, X, source.n)
        if any(len(rows) == source.n for rows in members.values()):
            raise ValueError(
                "groups puts every row in one group, which leaves none to compare it "
                "with. Give the others another label."
            )
        features = Features(source)
        contrasts = {group: features.contrast(rows) for group, rows in members.items()}

        X, metric = source.measurable(
            X, None if metric is None else check_metric(metric)
        )
        filled = _filled_rows(source)
        X = X if len(filled) == source.n else frames.take_rows(X, filled)
        if neighbors is not None:
            near = given_neighbors(neighbors, source.n, COHESION_NEIGHBORS)
            cohesion = _cohesion(near, members)
        elif frames.is_clustering(groups):
            strengths = np.bincount(groups.labels, groups.strength)
            cohesion = {x: float(strengths[x] / len(own)) for x, own in members.items()}
        else:
            k = min(COHESION_NEIGHBORS, len(filled) - 1)
            near = np.repeat(np.arange(source.n)[:, None], k, axis=1)
            near[filled] = filled[true_neighbors(X, k, metric, workers, progress)]
            cohesion = _cohesion(near, members)
        space = space_of(read_source(X, straight(metric), missing=True))
        return Description(
            names=name_groups(features, members, contrasts),
            sizes={group: len(rows) for group, rows in members.items()},
            cohesion=cohesion,
            typical=_typical_rows(space, filled, members, top),
            _leads={
                x: _leads(features, own.leading(top)) for x, own in contrasts.items()
            },
        )


def read_names(names: Any, labels: Sequence[Any]) -> dict[Any, str]:
    """The `names=` option of a picture: the text of each label that has one."""
    names = names.names if isinstance(names, Description) else names
    if not isinstance(names, Mapping):
        raise TypeError(
            "names must be a dict of class to text, or what describe returns, not "
            f"{type(names).__name__}."
        )
    texts = {label: str(names[label]) for label in labels if label in names}
    if names and labels and not texts:
        raise ValueError(
            f"names has texts for classes such as {next(iter(names))!r}, but those "
            f"drawn are such as {labels[0]!r}. Give both the same labels."
        )
    return texts


def _filled_rows(source: FeatureTable) -> Ints:
    """The rows that have some value. The others are at no distance from any."""
    if source.table is None or source.texts or source.table.is_sparse:
        return np.arange(source.n)
    is_blank = source.table.map(lambda x: np.isnan(x).all(axis=1), cost=source.table.d)
    return np.flatnonzero(~is_blank)


def _cohesion(near: Ints, members: dict[Any, Ints]) -> dict[Any, float]:
    """`near` is padded with each row itself, which does not count."""
    code_of = codes_of(members, len(near))
    is_link = near != np.arange(len(near))[:, None]
    links = is_link.sum(axis=1)
    inner = np.sum(is_link & (code_of[near] == code_of[:, None]), axis=1)
    return {
        group: float(inner[rows].sum() / max(links[rows].sum(), 1))
        for group, rows in members.items()
    }


def _leads(features: Features, leading: Contrast) -> list[Lead]:
    return [
        Lead(features.name(at), effect, inside, outside, features.kinds[at] == "date")
        for at, effect, inside, outside in zip(
            *(part.tolist() for part in leading[:4]), strict=True
        )
    ]


def _typical_rows(
    space: Space, filled: Ints, members: dict[Any, Ints], top: int
) -> dict[Any, Ints]:
    """The space holds only the `filled` rows."""

    def of_group(rows: Ints) -> Ints:
        own = np.searchsorted(filled, rows).clip(max=len(filled) - 1)
        own = own[filled[own] == rows]
        return filled[_typical(space, own, top)] if len(own) else rows[:top]

    return dict(zip(members, each(of_group, list(members.values())), strict=True))


def _typical(space: Space, rows: Ints, top: int) -> Ints:
    """The rows with the least mean distance to the others."""
    shuffled, candidates = np.random.default_rng(0).permutation(rows), rows
    if len(rows) > 2 * max(CANDIDATES, top):
        to_few, _ = _distance_sums(space, rows, np.sort(shuffled[:FEW]))
        best = np.argsort(to_few, kind="stable")[: max(CANDIDATES, top)]
        candidates = rows[np.sort(best)]
    _, to_many = _distance_sums(space, np.sort(shuffled[:MANY]), candidates)
    return candidates[np.argsort(to_many, kind="stable")[:top]]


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

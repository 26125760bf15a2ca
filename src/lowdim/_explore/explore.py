"""An interactive page for looking into maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lowdim._assess.features import Features, FeatureTable, read_features
from lowdim._assess.nearest import shares_kept, true_neighbors
from lowdim._assess.reading import setting
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Ints, Progress
from lowdim._core.warnings import renaming
from lowdim._data.matching import match_rows, row_index, row_order
from lowdim._data.options import check_count
from lowdim._data.rows import read_table
from lowdim._data.spaces.metrics import Metric
from lowdim._drawing.palette import MOST_COLORS, distinct_colors
from lowdim._drawing.thinning import thinned
from lowdim._explore.columns import feature_content
from lowdim._explore.fields import Field, Images, read_fields, read_labels, with_texts
from lowdim._explore.groups import Groups
from lowdim._explore.mapped import read_mapped
from lowdim._explore.packing import narrowed, pack, rgba_bytes
from lowdim._explore.page import Page, bokeh_script
from lowdim._graph.landmarks.sampling import random_rows

# A browser without a graphics card draws this many dots in about a second.
MOST_ROWS = 200_000

# With these bytes of data, the file stays under 30 MB. Pictures may add
# `IMAGE_BYTES`. The rows come first, but leave `FEATURE_BYTES` to the features.
PAGE_BYTES = 21_000_000
FEATURE_BYTES = 8_000_000
IMAGE_BYTES = 12_000_000

# Once compressed: a row's place on a map, and one of its neighbours.
PLACE_BYTES = 8
NEIGHBOR_BYTES = 2.5

# This many rows are packed on trial, to tell the size of all.
TRIAL_ROWS = 1000

# More lines from one dot cannot be followed.
MOST_NEIGHBORS = 100


def explore(
    maps: Any,
    X: Data = None,
    *,
    features: Data = None,
    groups: Any = None,
    names: Any = None,
    fields: Data = None,
    color: Any = None,
    images: Any = None,
    feature_names: Sequence[Any] | None = None,
    k: int = 10,
    metric: Metric | None = None,
    title: str | None = None,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Page:
    """Make an interactive page that shows what each dot is, and where a map misleads.

    Hover for a row's fields, and click for its true neighbours. Lasso or search some
    rows to see what sets them apart, and to download them. Whoever gets the page can
    read all that it shows: the rows' labels, `groups`, `fields`, `color`, `images`, and
    `features` or else `X`.

    Parameters
    ----------
    maps : Projection, array-like of shape (N, p), dict of those, or Comparison
        One map, or several of the same rows. The first two axes are drawn.
    X : array-like, DataFrame or sparse matrix of shape (N, d), optional
        What was mapped. It gives the true neighbours.
    features : array-like, DataFrame or sparse matrix of N rows, or N texts, optional
        What explains a selection and names the groups, as in `describe`: texts, genes
        or raw columns. The default is `X`. If it is given, the values of `X` stay out
        of the page. Texts are shown in full.
    groups : array-like of shape (N,), or Clustering, optional
        They colour the map, and their names are written on it. The finer levels of a
        Clustering appear on zooming.
    names : dict of label to text, or Description, optional
        The groups' names. The default is those that `describe` gives the `features`,
        and without any the labels.
    fields : DataFrame, or dict of name to array-like of shape (N,), optional
        Columns to show, to search, to colour by and to download.
    color : str, or array-like of shape (N,), optional
        The name of the field to colour by at first, or a value for each row.
    images : array-like of shape (N, height, width) or (N, height, width, 3), optional
        A picture of each row, in the order of `X`, or else of the map.
    feature_names : sequence of length d, optional
        Those of `features`, or else of `X`. The default is a DataFrame's column names.
    k : int, default 10
        How many true neighbours each row has, up to 100.
    metric : str, Minkowski, Gower, Curvilinear or callable, optional
        It finds those neighbours. The default is the first map's own, and otherwise
        that of `describe`.
    title : str, optional
        The page's heading.
    $workers
    $progress

    Returns
    -------
    Page
        Beyond 200,000 rows or about 30 MB it holds a sample, and says so.

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> page = lowdim.explore(lowdim.pca(box.data), box.data, color=box.target)
    >>> page.save("box.html")
    """
    bokeh_script()  # Without the extra, fail before the search.
    k = check_count("k", k, most=MOST_NEIGHBORS)
    if X is None and metric is not None:
        raise ValueError("metric is that of X. Pass X too.")
    if X is None and features is None and feature_names is not None:
        raise ValueError("feature_names are those of features or of X. Pass X too.")
    if groups is None and names is not None:
        raise ValueError("names are those of groups. Pass groups too.")
    with running(workers, progress):
        named = _named(maps)
        first = next(iter(named.values()))
        of = _first_labelled([*named.values(), X, features, fields, groups])
        places = _read_maps(named)
        total, mapped, columns = len(places[0]), None, None
        if X is not None:
            own_names = feature_names if features is None else None
            mapped = read_mapped(X, maps, first, of, total, metric, own_names)
            columns = mapped.columns
        if features is not None:
            columns = _read_features(features, feature_names, of, total)
        grouping = None if groups is None else Groups(groups, names, of, total)
        shown, colored_by = read_fields(fields, color, of, total)
        shown = with_texts(shown, columns.texts) if columns and columns.texts else shown
        labels = read_labels(of)
        pictures = None if images is None else Images(images, X, of, total)

        room = PAGE_BYTES + IMAGE_BYTES * (pictures is not None)
        parts = [part for part in (*shown, labels, pictures) if part is not None]
        row_bytes = _bytes_per_row(parts, total) + PLACE_BYTES * len(places)
        row_bytes += NEIGHBOR_BYTES * k * (mapped is not None)
        most = min(MOST_ROWS, int((room - FEATURE_BYTES * bool(columns)) / row_bytes))
        classes = [
            own.codes for own in (*shown, grouping) if own and own.codes is not None
        ]
        rows = _choose_rows(places, classes, max(most, k + 1))
        n, notes = len(rows), []
        if n < total:
            places = [points[rows] for points in places]
            classes = [codes[rows] for codes in classes]
            mapped, columns = (
                mapped and mapped.subset(rows),
                columns and columns.subset(rows),
            )
            notes.append(
                f"This is a sample of {n:,} of the {total:,} rows, in which small "
                "groups and outliers are kept. Neighbours and figures are among these."
            )

        near, explaining, held = None, None, None
        if mapped is not None:
            near = true_neighbors(
                mapped.X, min(k, n - 1), mapped.metric, workers, progress
            )
        if columns is not None:
            explaining, left = Features(columns), room - n * row_bytes
            held, losses = feature_content(explaining, places, classes, left)
            notes += losses
        frames = [_Frame(points) for points in places]
        scores = getattr(maps, "auc", {})
        title = str(title) if title is not None else _default_title(named)
        content = {
            "title": title,
            "n": n,
            "total": total,
            "notes": notes,
            "positions": narrowed(rows) if n < total else None,
            "maps": [
                frame.content(name, scores.get(name), near, workers)
                for name, frame in zip(named, frames, strict=True)
            ],
            "labels": labels and labels.content(rows),
            "fields": [field.content(rows) for field in shown],
            "color": colored_by,
            "groups": grouping
            and grouping.content(rows, [x.drawn for x in frames], explaining),
            "images": pictures and pictures.content(rows),
            "neighbors": None if near is None else narrowed(near),
            "features": held,
            "palette": rgba_bytes(distinct_colors(MOST_COLORS)),
        }
        return Page(title, pack(content))


def _read_features(features: Data, names: Any, of: Data, n: int) -> FeatureTable:
    with renaming({"X": "features"}):
        columns = read_features(match_rows(features, of, "features"), names)
    if columns.n != n:
        raise ValueError(
            f"features has {columns.n} rows and the map has {n}. Give one for each."
        )
    return columns


def _named(maps: Any) -> dict[str, Data]:
    if isinstance(maps, list | tuple) and len(maps) and np.ndim(maps[0]) == 2:
        raise ValueError("Several maps need names. Pass them as a dict.")
    if not isinstance(maps, Mapping):
        return {setting(maps, "_method") or "map": maps}
    if not maps:
        raise ValueError("maps is empty. Pass at least one.")
    return {str(name): Y for name, Y in maps.items()}


def _default_title(named: dict[str, Data]) -> str:
    name, *others = named
    return f"{len(named)} maps" if others else "Map" if name == "map" else name


def _first_labelled(arguments: list[Data]) -> Data:
    """The first with row labels other than 0, 1, 2, …, which sets the rows' order."""
    for each in arguments:
        index = None if each is None else row_index(each)
        if index is not None and index.tolist() != list(range(len(index))):
            row_order(each, arguments[0], "X")  # It refuses shuffled row numbers.
            return each
    return arguments[0]


def _read_maps(named: dict[str, Data]) -> list[Floats]:
    """The first two axes of each."""
    of = _first_labelled(list(named.values()))
    places = []
    for name, Y in named.items():
        Y = match_rows(Y, of, name)
        Y = np.asarray(Y)[:, None] if getattr(Y, "ndim", None) == 1 else Y
        places.append(read_table(Y, name=name).whole()[:, :2].astype(np.float64))
    n, *others = sorted(set(map(len, places)))
    if others:
        raise ValueError(
            f"The maps must be of the same rows, but have {n} and {others[0]}."
        )
    return places


def _bytes_per_row(parts: Sequence[Field | Images], n: int) -> float:
    trial = random_rows(n, TRIAL_ROWS, np.random.default_rng(0))
    return sum(part.bytes_per_row(trial) for part in parts)


def _choose_rows(places: list[Floats], classes: list[Ints], most: int) -> Ints:
    """A tenth of the room is for outliers and small classes, and the rest is random."""
    if len(places[0]) <= most:
        return np.arange(len(places[0]))
    reserved = most // 10
    sample, others = thinned(
        places, classes, most - reserved, reserved // len(places) + 1
    )
    return np.sort(np.concatenate([sample, others]))


class _Frame:
    """A map as it is `drawn`: from −1 to 1 along the longer side.

    The points of a map with one axis are spread upwards at random, so as not to hide.
    """

    def __init__(self, points: Floats) -> None:
        self._points = points
        self._origin = (points.min(axis=0) + points.max(axis=0)) / 2
        self._unit = float(np.abs(points - self._origin).max()) or 1.0
        drawn = (points - self._origin) / self._unit
        if points.shape[1] == 1:
            heights = np.random.default_rng(0).uniform(-0.2, 0.2, len(points))
            drawn = np.column_stack([drawn, heights])
        self.drawn = drawn.astype(np.float32)

    def content(
        self, name: str, auc: float | None, near: Ints | None, workers: int | None
    ) -> dict[str, Any]:
        kept = None if near is None else shares_kept(self._points, near, workers)
        return {
            "name": name,
            "x": self.drawn[:, 0],
            "y": self.drawn[:, 1],
            "origin": self._origin.tolist(),
            "unit": self._unit,
            "auc": auc,
            "kept": None if kept is None else kept.astype(np.float32),
        }

"""A map with its features, and with variables from outside."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.offsetbox import AnchoredText

from lowdim._assess.explain import Explanation, on_axes
from lowdim._assess.feature_scores import Features, ScoreKind
from lowdim._assess.regressions import row_weights
from lowdim._core.threads import running
from lowdim._core.types import Bools, Data, Floats
from lowdim._data.options import check_count
from lowdim.plot import _canvas
from lowdim.plot._canvas import feature_names
from lowdim.plot._labels import Label, write_labels
from lowdim.plot._maps import draw_map
from lowdim.plot._outlines import Outline
from lowdim.plot._points import choose_axes, read_points

FEATURE = {"color": "firebrick"}
SPECIES = {"color": "firebrick", "style": "italic"}
VARIABLE = {"color": "navy", "weight": "bold"}

# The longest arrow reaches this quantile of the rows' radii, which ignores outliers.
RIM = 0.95

# Labels avoid the dots only up to this many rows. Among more, they would leave the map.
MOST_AVOIDED = 200

# An outside variable with a higher p-value is drawn dashed, or hollow.
SIGNIFICANT = 0.05


class Layer(NamedTuple):
    """Named scores, each a place on the map or else a direction.

    `explained` ranks them by how well the drawn axes show them.
    """

    names: Sequence[str]
    scores: Floats
    explained: Floats
    is_place: Bools
    is_weak: Bools
    is_outside: bool = False

    @classmethod
    def of(
        cls, names: Sequence[str], scores: Floats, explained: Floats, is_place: Any
    ) -> "Layer":
        none = np.zeros(len(names), bool)
        return cls(names, scores, explained, none | is_place, none)

    def best(self, top: int | None) -> "Layer":
        kept = np.sort(np.argsort(-self.explained, kind="stable")[:top])
        return Layer(
            [self.names[at] for at in kept],
            self.scores[kept],
            self.explained[kept],
            self.is_place[kept],
            self.is_weak[kept],
            self.is_outside,
        )


def scored_features(
    X: Data, Y: Data, kind: ScoreKind, axes: list[int], names: Any
) -> Layer:
    with running():
        features = Features(X, Y)
        table = features.table
        return Layer.of(
            features.names(feature_names(names, table.columns, table.d)),
            features.scores(kind),
            features.r2(axes),
            features.is_level | (kind == "weighted"),
        )


def own_layers(fit: Any, axes: list[int], names: Any) -> list[Layer]:
    """The columns as a result scored them, after its variables if it had any."""
    layers = []
    if (scores := getattr(fit, "variable_embedding", None)) is not None:
        explained = fit._variable_r2[:, axes].sum(axis=1)
        layer = Layer.of(fit._variable_names, scores, explained, fit._is_centroid)
        layers.append(layer._replace(is_outside=True))
    has_places = hasattr(fit, "column_embedding")
    if (scores := fit.column_embedding if has_places else fit.components.T) is not None:
        explained = np.sum(np.square(scores[:, axes], dtype=np.float64), axis=1)
        if (squares := getattr(fit, "_column_squares", None)) is not None:
            explained /= np.where(squares > 0, squares, np.inf)
        columns = getattr(fit, "_column_names", fit._columns)
        names = feature_names(names, columns, len(scores))
        is_place = getattr(fit, "_column_is_place", has_places)
        layers.append(Layer.of(names, scores, explained, is_place))
    return layers


def outside_variables(found: Explanation, axes: list[int]) -> Layer:
    with running():
        found = on_axes(found, axes)
    items = [
        (name, name, direction * found.r2[name] ** 0.5)
        for name, direction in found.directions.items()
    ] + [
        (name, f"{name}: {level}", centroid)
        for name, centroids in found.centroids.items()
        for level, centroid in centroids.items()
    ]
    variables, names, scores = zip(*items, strict=True)
    return Layer(
        names,
        np.array(scores),
        np.array([found.r2[name] for name in variables]),
        np.array([name in found.centroids for name in variables]),
        np.array([found.p_value.get(name, 0) > SIGNIFICANT for name in variables]),
        is_outside=True,
    )


def biplot(
    X: Data,
    Y: Data | None = None,
    *,
    kind: ScoreKind = "correlation",
    feature_names: Sequence[Any] | None = None,
    top: int | None = 30,
    variables: Explanation | None = None,
    fontsize: float | str = "small",
    color: Any = None,
    axes: Sequence[int] | None = None,
    palette: Any = None,
    style: Any = None,
    outline: Outline = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a map together with its features, on at most two axes.

    Parameters
    ----------
    X : array-like of shape (N, d), Projection or Explanation
        Features of the mapped rows. A result that has ``components`` or a
        ``column_embedding`` can be given alone instead, to draw those. That of
        `lowdim.rda` or `lowdim.canonical_correspondence` adds its variables, which
        makes a triplot. What `lowdim.explain` returns draws its map and its variables.
    Y : array-like of shape (N, p), or Projection
        The map.
    kind : "correlation" or "weighted", default "correlation"
        As in `lowdim.feature_scores`. Correlations are arrows, stretched alike to
        suit the map. Weighted averages, and the centroids of a category's levels, are
        crosses with their names in italics.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names.
    top : int or None, default 30
        Draw only this many features, those that the drawn axes explain best. The
        figure then says how many there are. None draws all.
    variables : Explanation, optional
        Outside variables to draw too, in bold blue. A number is an arrow whose length
        follows √r², and each class of a category a diamond. Those with a p-value above
        0.05 are dashed, or hollow. Both figures are those of the drawn axes alone.
    fontsize : float or str, default "small"
        The size of the labels.
    color, axes, palette, style, outline : optional
        As in `scatter`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **options
        Passed to `scatter`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> fit = lowdim.isomap(box.data)
    >>> ax = lowdim.plot.biplot(box.data, fit, feature_names=box.feature_names)
    """
    is_alone = Y is None and not isinstance(X, Explanation)
    if isinstance(X, Explanation):
        X, Y, variables = None, X._map if Y is None else Y, X
    elif is_alone:
        _check_drawable(Y := X, kind)
    points = read_points(Y)
    _check_variables(variables, points.shape[1])
    top = None if top is None else check_count("top", top)
    ax = _canvas.flat_axes(ax)
    chosen = choose_axes(axes, points.shape[1], ax)
    layers = [] if variables is None else [outside_variables(variables, chosen)]
    if is_alone:
        layers += own_layers(Y, chosen, feature_names)
    elif X is not None:
        layers.append(scored_features(X, Y, kind, chosen, feature_names))

    ax, dots, row_labels = draw_map(
        Y,
        "0.6" if color is None else color,
        axes=chosen,
        palette=palette,
        style=style,
        outline=outline,
        ax=ax,
        **options,
    )
    overlay = _Overlay(ax, points, row_weights(Y), chosen)
    for layer in layers:
        overlay.draw(layer.best(top))
    _say_what_is_left_out(ax, layers, top, fontsize)
    ax.autoscale_view()
    labels = overlay.labels + row_labels
    dots = dots if len(dots) <= MOST_AVOIDED else dots[:0]
    write_labels(ax, labels, dots, overlay.shafts, fontsize=fontsize)
    return ax


class _Overlay:
    """Draws named arrows and places over a map, and collects their labels."""

    def __init__(
        self, ax: Any, points: Floats, weights: Floats | None, axes: list[int]
    ) -> None:
        self._ax, self._axes = ax, axes
        self._centre = np.average(points[:, axes].astype(np.float64), 0, weights)
        radii = np.linalg.norm(points[:, axes] - self._centre, axis=1)
        self._reach = np.quantile(radii, RIM)
        self.labels: list[Label] = []
        self.shafts: list[Floats] = []

    def draw(self, layer: Layer) -> None:
        """The arrows are stretched alike, so that the longest reaches the map's rim."""
        scores = layer.scores[:, self._axes].astype(np.float64)
        longest = np.linalg.norm(scores[~layer.is_place], axis=1).max(initial=0)
        for name, score, is_place, is_weak in zip(
            layer.names, scores, layer.is_place, layer.is_weak, strict=True
        ):
            if is_place:
                self._place(name, score, layer.is_outside, is_weak)
            elif score.any():  # A constant has no direction.
                tip = self._centre + score * (self._reach / longest)
                self._arrow(name, tip, layer.is_outside, is_weak)

    def _arrow(self, name: str, tip: Floats, is_outside: bool, is_weak: bool) -> None:
        look = VARIABLE if is_outside else FEATURE
        start, tip = self._in_the_plane(self._centre), self._in_the_plane(tip)
        line = {"color": look["color"], "ls": "--" if is_weak else "-"}
        arrow = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, **line}
        self._ax.annotate("", tip, start, arrowprops=arrow, zorder=4)
        self.shafts.append(np.array([start, tip]))
        right, up = tip >= start
        outwards = "left" if right else "right", "bottom" if up else "top"
        self.labels.append(Label(tip, name, look, *outwards))

    def _place(self, name: str, point: Floats, is_outside: bool, is_weak: bool) -> None:
        look, marker = (VARIABLE, "D") if is_outside else (SPECIES, "+")
        point, fill = self._in_the_plane(point), "none" if is_weak else "full"
        self._ax.plot(
            *point, marker, color=look["color"], ms=4, fillstyle=fill, zorder=4
        )
        self.labels.append(Label(point, name, look, "center"))

    def _in_the_plane(self, point: Floats) -> Floats:
        """On one axis, each item gets a line of its own above the strip of rows."""
        if len(self._axes) == 1:
            point = np.append(point, 1.3 + 0.3 * len(self.labels))
        self._ax.update_datalim([point])
        return point


def _say_what_is_left_out(
    ax: Any, layers: list[Layer], top: int | None, fontsize: float | str
) -> None:
    notes = [
        f"{top:,} of {len(layer.names):,} "
        f"{'variables' if layer.is_outside else 'features'}: the best explained"
        for layer in layers
        if top is not None and len(layer.names) > top
    ]
    if notes:
        look = {"size": fontsize, "color": "0.35", **_canvas.PLAIN}
        note = AnchoredText("\n".join(notes), "lower right", prop=look, frameon=False)
        ax.add_artist(note)


def _check_variables(variables: Any, p: int) -> None:
    if variables is not None and not isinstance(variables, Explanation):
        raise TypeError("variables must be what lowdim.explain(Y, variables) returns.")
    if variables is not None and np.shape(variables._map)[1] != p:
        raise ValueError(
            f"variables is of a map with {np.shape(variables._map)[1]} axes, and Y "
            f"has {p}. Explain the map that is drawn."
        )


def _check_drawable(fit: Any, kind: ScoreKind) -> None:
    has_arrows = kind == "correlation" and np.ndim(getattr(fit, "components", ())) == 2
    if not (has_arrows or hasattr(fit, "column_embedding")):
        raise ValueError(
            "Pass the features and their map, as biplot(X, Y). Only a result with "
            "components, such as that of pca, can be drawn alone, and only as arrows."
        )

"""A map with its features, and with variables from outside."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._assess.explain import Explanation
from lowdim._assess.feature_scores import ScoreKind, feature_scores
from lowdim._input import frames
from lowdim._input.options import check_count
from lowdim._runtime.types import Data, Floats
from lowdim.plot import _canvas
from lowdim.plot._labels import Label, write_labels
from lowdim.plot._maps import draw_map
from lowdim.plot._outlines import Outline
from lowdim.plot._points import choose_axes, read_points

FEATURE = {"color": "firebrick"}
SPECIES = {"color": "firebrick", "style": "italic"}
VARIABLE = {"color": "navy", "weight": "bold"}

# An outside variable with a higher p-value is drawn dashed, or hollow.
SIGNIFICANT = 0.05


def biplot(
    X: Data,
    Y: Data | None = None,
    *,
    kind: ScoreKind = "correlation",
    feature_names: Sequence[Any] | None = None,
    top: int | None = 30,
    variables: Explanation | None = None,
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
        ``column_embedding`` can be given alone instead, to draw those. So can what
        `lowdim.explain` returns, to draw just its map and its variables.
    Y : array-like of shape (N, p), or Projection
        The map.
    kind : "correlation" or "weighted", default "correlation"
        As in `lowdim.feature_scores`. Correlations are arrows, stretched alike to
        suit the map. Weighted averages are crosses, with their names in italics.
    feature_names : sequence of length d, optional
        The default is a DataFrame's column names.
    top : int or None, default 30
        Draw only this many features, those farthest from the centre. None draws all.
    variables : Explanation, optional
        Outside variables to draw too, in bold blue. A number is an arrow whose length
        follows √r², and each class of a category a diamond. Those with a p-value above
        0.05 are dashed, or hollow.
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
    if isinstance(X, Explanation):
        X, Y, variables = None, X._map if Y is None else Y, X
    elif Y is None:
        Y, (scores, kind), columns = X, _own_scores(X, kind), X._columns
    else:
        scores = feature_scores(X, Y, kind=kind)
        columns = frames.column_names(X) if frames.is_frame(X) else None
    points = read_points(Y)
    _check_variables(variables, points.shape[1])
    top = None if top is None else check_count("top", top)
    ax = _canvas.flat_axes(ax)
    chosen = choose_axes(axes, points.shape[1], ax)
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

    overlay = _Overlay(ax, points, chosen)
    if variables is not None:
        _draw_variables(overlay, variables, top)
    if X is not None:
        names = _canvas.feature_names(feature_names, columns, len(scores))
        if kind == "correlation":
            overlay.arrows(names, scores, FEATURE, top)
        else:
            overlay.places(names, scores, SPECIES, top)
    ax.autoscale_view()
    write_labels(ax, overlay.labels + row_labels, dots, overlay.shafts)
    return ax


class _Overlay:
    """Draws named arrows and places over a map, and collects their labels."""

    def __init__(self, ax: Any, points: Floats, axes: list[int]) -> None:
        self._ax, self._axes = ax, axes
        self._centre = points[:, axes].mean(axis=0, dtype=np.float64)
        radii = np.linalg.norm(points[:, axes] - self._centre, axis=1)
        self._reach = np.quantile(radii, 0.95)
        self.labels: list[Label] = []
        self.shafts: list[Floats] = []

    def arrows(
        self,
        names: list[str],
        vectors: Floats,
        look: dict[str, Any],
        top: int | None,
        weak: Sequence[str] = (),
    ) -> None:
        """They are stretched alike, so that the longest reaches the map's rim."""
        offsets = vectors[:, self._axes].astype(np.float64)
        offsets *= self._reach / (np.linalg.norm(offsets, axis=1).max() or 1)
        for at, start, tip in self._farthest(offsets, top):
            if (tip == start).all():  # A constant, or a category, has no direction.
                continue
            line = {"color": look["color"], "ls": "--" if names[at] in weak else "-"}
            arrow = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, **line}
            self._ax.annotate("", tip, start, arrowprops=arrow, zorder=4)
            self.shafts.append(np.array([start, tip]))
            right, up = tip >= start
            outwards = "left" if right else "right", "bottom" if up else "top"
            self.labels.append(Label(tip, names[at], look, *outwards))

    def places(
        self,
        names: list[str],
        points: Floats,
        look: dict[str, Any],
        top: int | None,
        weak: Sequence[str] = (),
        marker: str = "+",
    ) -> None:
        offsets = points[:, self._axes] - self._centre
        for at, _, tip in self._farthest(offsets, top):
            fill = "none" if names[at] in weak else "full"
            self._ax.plot(
                *tip, marker, color=look["color"], ms=4, fillstyle=fill, zorder=4
            )
            self.labels.append(Label(tip, names[at], look, "center"))

    def _farthest(
        self, offsets: Floats, top: int | None
    ) -> list[tuple[int, Floats, Floats]]:
        """The number, start and tip of the longest offsets, for which room is made."""
        lengths = np.linalg.norm(offsets, axis=1)
        chosen = np.sort(np.argsort(-lengths, kind="stable")[:top])
        tips = self._centre + offsets[chosen]
        starts = np.broadcast_to(self._centre, tips.shape)
        if len(self._axes) == 1:  # Each gets a line of its own, above the strip.
            heights = 1.3 + 0.3 * (len(self.labels) + np.arange(len(chosen)))
            starts, tips = (np.column_stack([ends, heights]) for ends in (starts, tips))
        self._ax.update_datalim(tips)
        return list(zip(chosen, starts, tips, strict=True))


def _draw_variables(overlay: _Overlay, found: Explanation, top: int | None) -> None:
    weak = [name for name, p_value in found.p_value.items() if p_value > SIGNIFICANT]
    if names := list(found.directions):
        vectors = [found.directions[name] * found.r2[name] ** 0.5 for name in names]
        overlay.arrows(names, np.array(vectors), VARIABLE, top, weak)
    for name, centroids in found.centroids.items():
        texts = [f"{name}: {level}" for level in centroids]
        points = np.array(list(centroids.values()))
        overlay.places(texts, points, VARIABLE, top, texts * (name in weak), "D")


def _check_variables(variables: Any, p: int) -> None:
    if variables is not None and not isinstance(variables, Explanation):
        raise TypeError("variables must be what lowdim.explain(Y, variables) returns.")
    if variables is not None and np.shape(variables._map)[1] != p:
        raise ValueError(
            f"variables is of a map with {np.shape(variables._map)[1]} axes, and Y "
            f"has {p}. Explain the map that is drawn."
        )


def _own_scores(fit: Any, kind: ScoreKind) -> tuple[Floats, ScoreKind]:
    if hasattr(fit, "column_embedding"):
        return fit.column_embedding, "weighted"
    if kind != "correlation" or np.ndim(getattr(fit, "components", ())) != 2:
        raise ValueError(
            "Pass the features and their map, as biplot(X, Y). Only a result with "
            "components, such as that of pca, can be drawn alone, and only as arrows."
        )
    return fit.components.T, kind

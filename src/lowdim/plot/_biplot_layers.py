"""What a biplot draws over its map: features, and variables from outside."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lowdim._assess.explain import Explanation, on_axes
from lowdim._assess.feature_scores import Features, ScoreKind
from lowdim._core.threads import running
from lowdim._core.types import Bools, Data, Floats
from lowdim.plot._canvas import feature_names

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

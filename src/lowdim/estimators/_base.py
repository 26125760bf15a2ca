"""What turns a method into a scikit-learn transformer."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from lowdim._assess.quality import quality
from lowdim._assess.reading import over_known_cells, own_metric
from lowdim._core.types import Data, Floats, Progress
from lowdim._core.warnings import renaming
from lowdim._data.matching import match_features
from lowdim._data.spaces.metrics import AFFINITY, PRECOMPUTED, straight
from lowdim._graph.of_source import metric_of
from lowdim.estimators._conventions import (
    Derive,
    fitted_attributes,
    metric_tags,
    restored_on_failure,
    seed_of,
    validated,
    workers_of,
)

T = TypeVar("T")

RENAMED = {"n_components": "p", "n_neighbors": "k", "random_state": "rng"}


@dataclass_transform(eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Write the ``__init__`` that scikit-learn expects, from the annotated fields."""
    return dataclasses.dataclass(eq=False, repr=False)(cls)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's bases."""


@parameters
class Reducer(Transformer):
    """The methods that all the estimators share."""

    _: dataclasses.KW_ONLY
    n_jobs: int | None = -1
    progress: Progress = "auto"

    _function: ClassVar[Callable[..., Any]]
    # Which of scikit-learn's input tags hold.
    _inputs: ClassVar[tuple[str, ...]] = ()

    def fit(self, X: Data, y: Data = None) -> Self:
        """Make the map of the rows X. Only a supervised method reads y."""
        return self._fit(X)

    def fit_transform(self, X: Data, y: Data = None, **fit_params: Any) -> Floats:
        """Fit, and return a copy of the embedding."""
        return self.fit(X, y, **fit_params).result_.embedding.copy()

    def transform(self, X: Data) -> Floats:
        """Place new rows on the map."""
        check_is_fitted(self)
        return self.result_.transform(self._read(X, reset=False), **self._running())

    def inverse_transform(self, X: Data) -> Floats:
        """Map points back into data space."""
        check_is_fitted(self)
        X = match_features(X, list(self.get_feature_names_out()), "X")
        with renaming({"Y": "X"}):
            return self.result_.inverse_transform(X, **self._running())

    def novelty(self, X: Data) -> Floats:
        """How far each new row lies from what the fit has seen. Most score under 1."""
        check_is_fitted(self)
        return self.result_.novelty(self._read(X, reset=False), **self._running())

    def score(self, X: Data, y: Data = None) -> float:
        """The ``auc`` of `lowdim.quality` for these rows, once placed on the map.

        It needs at least 3 rows, and takes missing values if the method does.
        """
        if self._is_pairwise():
            raise ValueError(
                "score needs the distances among the held-out rows, and precomputed "
                "values give only those to the training rows. Pass another scoring, "
                "or fit to the rows themselves."
            )
        check_is_fitted(self)
        X, running = self._read(X, reset=False), self._running()
        own = straight(own_metric(self.result_))
        places = self.result_.transform(X, **running)
        X, metric = over_known_cells(X, self.result_, own)
        return quality(X, places, metric=metric, **running).auc

    def _fit(self, X: Data, **data: Any) -> Self:
        options = {
            RENAMED.get(name, name): value
            for name, value in self.get_params(deep=False).items()
            if name not in ("n_jobs", "supervised")
        }
        if "rng" in options:
            options["rng"] = seed_of(options["rng"])
        own_names = {RENAMED[name]: name for name in RENAMED if hasattr(self, name)}
        with restored_on_failure(self), renaming(own_names):
            X = self._read(X, reset=True)
            self.result_ = type(self)._function(X, **data, **options | self._running())
        return self

    def _read(self, X: Data, *, reset: bool) -> Data:
        return validated(self, X, self._metric(), reset=reset)

    def _running(self) -> dict[str, Any]:
        return {"workers": workers_of(self.n_jobs), "progress": self.progress}

    def _metric(self) -> Any:
        """The metric between two rows, or the kernel if that is precomputed."""
        if getattr(self, "kernel", None) == PRECOMPUTED:
            return PRECOMPUTED
        metric = getattr(self, "metric", "euclidean")
        return straight(metric_of(getattr(self, "neighbors", None), metric))

    def _is_pairwise(self) -> bool:
        return self._metric() in (PRECOMPUTED, AFFINITY)

    def __getattr__(self, name: str) -> Any:
        if derive := self._fitted_attributes().get(name):
            return derive(self.result_)
        return object.__getattribute__(self, name)  # It raises the usual error.

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fitted_attributes()]

    def _fitted_attributes(self) -> dict[str, Derive]:
        return fitted_attributes(self.result_) if "result_" in vars(self) else {}

    @property
    def _n_features_out(self) -> int:
        return self.result_.shape[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        for name in self._input_tags():
            setattr(tags.input_tags, name, True)
        return tags

    def _input_tags(self) -> set[str]:
        if not hasattr(self, "metric"):
            fits_nan = getattr(self, "missing", "") == "fit"
            return {*self._inputs, *["allow_nan"] * fits_nan}
        takes_graph = hasattr(self, "neighbors") or straight(self.metric) != self.metric
        return metric_tags(self._metric(), takes_graph)

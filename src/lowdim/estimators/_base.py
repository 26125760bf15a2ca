"""What turns a method into a scikit-learn transformer."""

import dataclasses
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lowdim._assess.quality import quality
from lowdim._assess.reading import over_known_cells, own_metric
from lowdim._input import frames
from lowdim._input.matching import match_features
from lowdim._runtime.machine import available_cpus
from lowdim._runtime.types import Data, Floats, Progress
from lowdim._runtime.warnings import renaming
from lowdim._spaces.metrics import PRECOMPUTED, gower_of, straight
from lowdim.estimators._attributes import Derive, fitted_attributes

T = TypeVar("T")

RENAMED = {"n_components": "p", "n_neighbors": "k", "random_state": "rng"}


@dataclass_transform(eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Write the ``__init__`` that scikit-learn expects, from the annotated fields."""
    return dataclasses.dataclass(eq=False, repr=False)(cls)


@parameters
class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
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
            if name != "n_jobs"
        }
        if "rng" in options:
            options["rng"] = _seed(options["rng"])
        X = self._read(X, reset=True)
        own_names = {RENAMED[name]: name for name in RENAMED if hasattr(self, name)}
        with renaming(own_names):
            self.result_ = type(self)._function(X, **data, **options | self._running())
        return self

    def _read(self, X: Data, *, reset: bool) -> Data:
        """Frames keep their labels and Dask arrays stay lazy. Methods check values."""
        as_it_is = frames.is_frame(X) or frames.is_instance(X, "dask.array", "Array")
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=as_it_is or np.ma.is_masked(X),
            accept_sparse=True,
            dtype=None if self._is_gower() else "numeric",
            ensure_all_finite=False,
        )

    def _running(self) -> dict[str, Any]:
        return {"workers": _workers(self.n_jobs), "progress": self.progress}

    def _is_gower(self) -> bool:
        return gower_of(straight(getattr(self, "metric", "euclidean"))) is not None

    def _is_pairwise(self) -> bool:
        metric = straight(getattr(self, "metric", "euclidean"))
        return PRECOMPUTED in (metric, getattr(self, "kernel", None))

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
        tags.input_tags.pairwise = self._is_pairwise()
        for name in self._inputs:
            setattr(tags.input_tags, name, True)
        skips_missing = (
            self._is_gower() or getattr(self, "metric", "") == "nan_euclidean"
        )
        tags.input_tags.allow_nan |= (
            skips_missing or getattr(self, "missing", "") == "fit"
        )
        if hasattr(self, "metric") or hasattr(self, "kernel"):
            tags.input_tags.sparse = not self._is_pairwise()
        return tags


def _seed(random_state: Any) -> Any:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return check_random_state(random_state).randint(2**31 - 1)
    return random_state


def _workers(n_jobs: int | None) -> int:
    if n_jobs is None:
        return effective_n_jobs(None)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a count of threads, or -1 for all CPUs, not {n_jobs!r}."
        )
    return n_jobs if n_jobs > 0 else max(1, available_cpus() + 1 + n_jobs)

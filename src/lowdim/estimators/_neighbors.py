"""The search for neighbours, as scikit-learn and scanpy take one."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

import lowdim
from lowdim._core.numerics.lists import as_matrix
from lowdim._core.types import Data
from lowdim._core.warnings import renaming
from lowdim._data.options import check_choice, check_count
from lowdim._data.spaces.metrics import UNSTATED, Metric, straight
from lowdim.estimators._base import RENAMED, Transformer, parameters
from lowdim.estimators._conventions import (
    metric_tags,
    restored_on_failure,
    seed_of,
    validated,
    workers_of,
)


@parameters
class KNeighborsTransformer(Transformer):
    """`lowdim.neighbors`, as scikit-learn's class is under ``mode="distance"``.

    Each row of the output has ``n_neighbors + 1`` entries, since a training row is its
    own nearest. Once fitted, ``result_`` is the `lowdim.Neighbors`.

    Examples
    --------
    >>> import lowdim
    >>> search = lowdim.estimators.KNeighborsTransformer(1)
    >>> search.fit_transform([[0.0], [1.0], [3.0]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    n_neighbors: int = 15
    _: KW_ONLY
    metric: Metric = UNSTATED
    recall: float = 0.95
    random_state: Any = 0
    n_jobs: int | None = -1

    def fit(self, X: Data, y: Data = None) -> Self:
        """Search the rows X."""
        with restored_on_failure(self), renaming({v: k for k, v in RENAMED.items()}):
            X = validated(self, X, straight(self.metric), reset=True)
            self.n_samples_fit_ = self._n_features_out = X.shape[0]
            # As in scikit-learn, too few rows are an error only in `transform`.
            k = min(check_count("k", self.n_neighbors), max(X.shape[0] - 1, 1))
            self.result_ = lowdim.neighbors(
                X,
                k,
                metric=self.metric,
                recall=self.recall,
                rng=seed_of(self.random_state),
                workers=workers_of(self.n_jobs),
            )
        return self

    def fit_transform(self, X: Data, y: Data = None) -> csr_matrix:
        """Fit, and give the graph of the rows X, without a second search."""
        if self.fit(X).result_.indices.shape[1] < self.n_neighbors:
            return self.transform(X)
        return csr_matrix(self.result_.graph(include_self=True))

    def transform(self, X: Data) -> csr_matrix:
        """The distances from each row to its nearest training rows, nearest first."""
        return self.kneighbors_graph(X, self.n_neighbors + 1, "distance")

    def kneighbors(
        self,
        X: Data = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Distances and indices. Without X, those among the training rows."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        with renaming({"k": "n_neighbors"}):
            if X is None:
                indices, distances = self.result_.indices, self.result_.distances
                why = f"The fit found {indices.shape[1]} for each row"
                k = check_count("k", k, most=indices.shape[1], why=why)
                indices, distances = indices[:, :k].copy(), distances[:, :k].copy()
            else:
                X = validated(self, X, straight(self.metric), reset=False)
                indices, distances = self.result_.query(
                    X, k, workers=workers_of(self.n_jobs)
                )
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """As `kneighbors`, in a sparse matrix of ones or of distances."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, indices = self.kneighbors(X, n_neighbors)
        values = distances if mode == "distance" else np.ones_like(distances)
        return csr_matrix(as_matrix(indices, values, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        for name in metric_tags(straight(self.metric), takes_graph=True):
            setattr(tags.input_tags, name, True)
        return tags

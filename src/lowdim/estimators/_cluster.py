"""The search for groups, as scikit-learn and BERTopic take one."""

from dataclasses import KW_ONLY
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

import lowdim
from lowdim._core.types import Data, Ints
from lowdim._core.warnings import renaming
from lowdim._data.spaces.metrics import UNSTATED, Metric, straight
from lowdim.estimators._base import parameters
from lowdim.estimators._conventions import (
    metric_tags,
    restored_on_failure,
    seed_of,
    validated,
    workers_of,
)


@parameters
class Cluster(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """`lowdim.cluster`, as a clusterer. ``n_clusters`` is its ``m``.

    Once fitted, ``labels_`` has each row's group, and ``result_`` is the
    `lowdim.Clustering`. BERTopic takes it as its ``hdbscan_model``.

    Examples
    --------
    >>> import lowdim
    >>> X = [[0.0], [0.1], [0.3], [5.0], [5.2]]
    >>> lowdim.estimators.Cluster(2).fit_predict(X).tolist()
    [0, 0, 0, 1, 1]
    """

    n_clusters: int | None = None
    _: KW_ONLY
    resolution: float | None = None
    metric: Metric = UNSTATED
    random_state: Any = 0
    n_jobs: int | None = -1

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the groups of the rows X. y is not read."""
        own_names = {"m": "n_clusters", "rng": "random_state"}
        with restored_on_failure(self), renaming(own_names):
            self.result_ = lowdim.cluster(
                validated(self, X, straight(self.metric), reset=True),
                self.n_clusters,
                resolution=self.resolution,
                metric=self.metric,
                rng=seed_of(self.random_state),
                workers=workers_of(self.n_jobs),
            )
            self.labels_ = self.result_.labels.copy()
        return self

    def predict(self, X: Data) -> Ints:
        """Give new rows their groups, by the vote of their neighbours."""
        check_is_fitted(self)
        X = validated(self, X, straight(self.metric), reset=False)
        return self.result_.predict(X, workers=workers_of(self.n_jobs))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        for name in metric_tags(straight(self.metric), takes_graph=True):
            setattr(tags.input_tags, name, True)
        return tags

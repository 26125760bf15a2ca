"""One class for each method: its function, and its options with their defaults."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

import lowdim
from lowdim._core.types import Data, Floats, Init, Landmarks
from lowdim._data.options import check_flag
from lowdim._data.spaces.metrics import PRECOMPUTED, UNSTATED, Metric
from lowdim._graph.kmeans.voronoi import has_sparse_centres, skips_missing
from lowdim._methods.sne.supervision import Supervision
from lowdim._methods.spectral.kernel_pca import Kernel
from lowdim.estimators._base import Reducer, parameters


@parameters
class _Seeded(Reducer):
    _: KW_ONLY
    random_state: Any = 0


@parameters
class _OfDistances(_Seeded):
    n_components: int = 2
    _: KW_ONLY
    metric: Metric = UNSTATED
    prototypes: int | lowdim.Codebook | None = None
    landmarks: Landmarks = "auto"


@parameters
class _OfGraph(_OfDistances):
    _: KW_ONLY
    n_neighbors: int | None = None
    radius: float | None = None
    links: str = "neighbors"
    neighbors: Any = None


@parameters
class _OfStress(_OfDistances):
    _: KW_ONLY
    pin: Data = None
    stiffness: float = math.inf
    init: Init = "auto"
    n_init: int | None = None
    max_iter: int = 1000
    tol: float = 1e-6

    def fit(self, X: Data, y: Data = None, weights: Data = None) -> Self:
        """Make the map of the rows X, with an optional weight for each pair of them."""
        return self._fit(X, weights=weights)

    def _input_tags(self) -> set[str]:
        # NaN is a missing pair, but no path can pass through one.
        is_matrix = self.metric == PRECOMPUTED and self.prototypes is None
        return super()._input_tags() | {*["allow_nan"] * is_matrix}


def _require_classes(estimator: Reducer, y: Data) -> None:
    if y is None and estimator.__sklearn_tags__().target_tags.required:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is "
            "None. Give a class label for each row."
        )


class _Supervised(Reducer):
    def fit(self, X: Data, y: Data = None) -> Self:
        """Make the map of the rows X, whose classes are y."""
        _require_classes(self, y)
        return self._fit(X, y=y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = getattr(self, "criterion", None) != "variance"
        return tags


@parameters
class PCA(_Seeded):
    """`lowdim.pca` as a transformer."""

    _function = lowdim.pca
    _inputs = ("sparse",)

    n_components: int | float | str = 2
    _: KW_ONLY
    center: bool = True
    scale: bool = False
    whiten: bool = False
    rotate: str | None = None
    missing: str = "error"

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Make the map of the rows X, with an optional weight for each."""
        return self._fit(X, sample_weight=sample_weight)


@parameters
class TruncatedSVD(Reducer):
    """`lowdim.truncated_svd` as a transformer."""

    _function = lowdim.truncated_svd
    _inputs = ("sparse",)

    n_components: int = 2


@parameters
class CorrespondenceAnalysis(Reducer):
    """`lowdim.correspondence_analysis` as a transformer."""

    _function = lowdim.correspondence_analysis
    _inputs = ("sparse", "positive_only")

    n_components: int = 2


class _OfMixedTables(Reducer):
    _inputs = ("allow_nan", "categorical", "string")

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Make the map of the rows X, with an optional weight for each."""
        return self._fit(X, sample_weight=sample_weight)

    def _metric(self) -> Any:
        return "gower"


@parameters
class MCA(_OfMixedTables):
    """`lowdim.mca` as a transformer."""

    _function = lowdim.mca

    n_components: int = 2


@parameters
class FAMD(_OfMixedTables):
    """`lowdim.famd` as a transformer."""

    _function = lowdim.famd

    n_components: int = 2


class _Constrained(Reducer):
    """It takes no `given`, since `transform` would need that of the new rows too."""

    def fit(self, X: Data, y: Data = None) -> Self:
        """Make the map of the rows X, along the axes that the variables y explain."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Give the variables that are to explain X."
            )
        return self._fit(X, variables=y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


@parameters
class RDA(_Constrained):
    """`lowdim.rda` as a transformer, whose y are the variables."""

    _function = lowdim.rda

    n_components: int = 2
    _: KW_ONLY
    metric: Metric = UNSTATED
    scale: bool = False


@parameters
class CanonicalCorrespondence(_Constrained, _Seeded):
    """`lowdim.canonical_correspondence` as a transformer, whose y are the variables."""

    _function = lowdim.canonical_correspondence
    _inputs = ("sparse", "positive_only")

    n_components: int = 2


@parameters
class LDA(_Supervised):
    """`lowdim.lda` as a transformer."""

    _function = lowdim.lda

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: str | float | None = "auto"


@parameters
class SelectFeatures(_Supervised):
    """`lowdim.select_features` as a transformer."""

    _function = lowdim.select_features
    _inputs = ("sparse",)

    n_components: int = 2
    _: KW_ONLY
    criterion: str = "fisher"

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the chosen features, or their numbers in rising order.

        The columns of `transform` come best first instead, as ``indices_`` has them.
        """
        check_is_fitted(self)
        mask = np.isin(np.arange(self.n_features_in_), self.result_.indices)
        return np.flatnonzero(mask) if indices else mask

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the chosen features, best first."""
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return names[self.result_.indices]


@parameters
class NMF(_Seeded):
    """`lowdim.nmf` as a transformer."""

    _function = lowdim.nmf
    _inputs = ("sparse", "allow_nan", "positive_only")

    n_components: int = 2
    _: KW_ONLY
    loss: str = "frobenius"
    init: Init = "auto"
    n_init: int | None = None
    max_iter: int = 2000
    tol: float = 1e-5


@parameters
class KernelPCA(_Seeded):
    """`lowdim.kernel_pca` as a transformer."""

    _function = lowdim.kernel_pca

    n_components: int = 2
    _: KW_ONLY
    kernel: Kernel = "gaussian"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1
    landmarks: Landmarks = "auto"

    def _input_tags(self) -> set[str]:
        if self._is_pairwise():
            return {"pairwise"}
        return set() if callable(self.kernel) else {"sparse"}


@parameters
class ClassicalMDS(_OfDistances):
    """`lowdim.classical_mds` as a transformer."""

    _function = lowdim.classical_mds

    _: KW_ONLY
    correction: str | None = None


@parameters
class MetricMDS(_OfStress):
    """`lowdim.metric_mds` as a transformer."""

    _function = lowdim.metric_mds

    _: KW_ONLY
    model: str = "ratio"


@parameters
class NonmetricMDS(_OfStress):
    """`lowdim.nonmetric_mds` as a transformer."""

    _function = lowdim.nonmetric_mds

    _: KW_ONLY
    ties: str = "primary"


@parameters
class Sammon(_OfStress):
    """`lowdim.sammon` as a transformer."""

    _function = lowdim.sammon


@parameters
class Isomap(_OfGraph):
    """`lowdim.isomap` as a transformer."""

    _function = lowdim.isomap


@parameters
class CCA(_OfDistances):
    """`lowdim.cca`, curvilinear component analysis, as a transformer."""

    _function = lowdim.cca

    _: KW_ONLY
    neighborhood: tuple[float, float] = (1.2, 0.04)
    weighting: str = "step"
    init: Init = "auto"
    epochs: int = 30

    # scikit-learn's checks pass y to any class named CCA, taking it for their own.
    def transform(self, X: Data, y: Data = None) -> Floats:
        """Place new rows on the map."""
        return super().transform(X)


@parameters
class CDA(_OfGraph):
    """`lowdim.cda` as a transformer."""

    _function = lowdim.cda

    _: KW_ONLY
    neighborhood: tuple[float, float] = (1.2, 0.04)
    weighting: str = "step"
    init: Init = "auto"
    epochs: int = 30


@parameters
class Isotop(_OfGraph):
    """`lowdim.isotop` as a transformer."""

    _function = lowdim.isotop

    _: KW_ONLY
    init: Init = "auto"
    epochs: int = 50


@parameters
class _Eigenmap(_Seeded):
    n_components: int = 2
    _: KW_ONLY
    n_neighbors: int | None = None
    metric: Metric | None = None
    neighbors: Any = None


@parameters
class LaplacianEigenmaps(_Eigenmap):
    """`lowdim.laplacian_eigenmaps` as a transformer."""

    _function = lowdim.laplacian_eigenmaps

    _: KW_ONLY
    affinity: str = "adaptive"


@parameters
class DiffusionMap(_Eigenmap):
    """`lowdim.diffusion_map` as a transformer."""

    _function = lowdim.diffusion_map

    _: KW_ONLY
    time: float = 1
    alpha: float = 1


@parameters
class LLE(_Eigenmap):
    """`lowdim.lle` as a transformer."""

    _function = lowdim.lle

    _: KW_ONLY
    method: str = "standard"
    regularization: float = 1e-3


@parameters
class _OfAffinities(_Seeded):
    n_components: int = 2
    _: KW_ONLY
    exaggeration: float = 1.0
    layout: float = 0.0
    density: float = 0.0
    supervised: bool = False
    supervision: Supervision = "auto"
    pin: Data = None
    stiffness: float = math.inf
    metric: Metric | None = None
    neighbors: Any = None
    init: Init = "auto"
    epochs: int = 150

    def fit(self, X: Data, y: Data = None) -> Self:
        """Make the map of the rows X. Their classes y count only if `supervised`."""
        if not check_flag("supervised", self.supervised):
            return self._fit(X)
        _require_classes(self, y)
        return self._fit(X, y=y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags


@parameters
class TSNE(_OfAffinities):
    """`lowdim.tsne` as a transformer."""

    _function = lowdim.tsne

    _: KW_ONLY
    perplexity: float | None = None


@parameters
class MultiscaleSNE(_OfAffinities):
    """`lowdim.multiscale_sne` as a transformer."""

    _function = lowdim.multiscale_sne

    _: KW_ONLY
    layout: float = 1.0
    density: float = 0.6


@parameters
class SOM(_Seeded):
    """`lowdim.som` as a transformer. It has a component for each side of its grid."""

    _function = lowdim.som

    grid_shape: tuple[int, ...] | None = None
    _: KW_ONLY
    grid: str = "auto"
    algorithm: str = "batch"
    sigma: float | tuple[float, float] | None = None
    metric: Metric = UNSTATED
    init: Init = "auto"
    epochs: int | None = None

    def _input_tags(self) -> set[str]:
        tags = super()._input_tags()
        if "sparse" in tags and "pairwise" not in tags:
            tags |= {*["allow_nan"] * skips_missing(self.metric)}
            tags -= {*["sparse"] * (not has_sparse_centres(self.metric))}
        return tags


@parameters
class Autoencoder(_Seeded):
    """`lowdim.autoencoder` as a transformer."""

    _function = lowdim.autoencoder

    n_components: int = 2
    _: KW_ONLY
    hidden: int | None = None
    epochs: int | None = None

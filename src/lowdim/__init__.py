"""Fast dimensionality reduction, with maps that take new rows and map back."""

import typing as _typing
from importlib import import_module as _import_module

from lowdim import datasets
from lowdim._assess.compare import Comparison, compare
from lowdim._assess.describe import Description, describe
from lowdim._assess.explain import Explanation, explain
from lowdim._assess.feature_scores import feature_scores
from lowdim._assess.intrinsic_dimension import intrinsic_dimension
from lowdim._assess.procrustes import Alignment, procrustes
from lowdim._assess.quality import Quality, quality
from lowdim._assess.stress import stress
from lowdim._core.config import VERSION as __version__
from lowdim._core.config import show_config
from lowdim._core.warnings import ConvergenceWarning, DataWarning, LowdimWarning
from lowdim._data.spaces.metrics import Curvilinear, Gower, Minkowski
from lowdim._explore.explore import explore
from lowdim._explore.page import Page
from lowdim._graph.distances import distances
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.neighbors import Neighbors, neighbors
from lowdim._methods.base.projection import Projection
from lowdim._methods.clustering.cluster import cluster
from lowdim._methods.clustering.result import Clustering
from lowdim._methods.linear.autoencoder import AutoencoderResult, autoencoder
from lowdim._methods.linear.correspondence_analysis import (
    CorrespondenceResult,
    correspondence_analysis,
)
from lowdim._methods.linear.factor_result import FactorResult
from lowdim._methods.linear.famd import famd
from lowdim._methods.linear.lda import LDAResult, lda
from lowdim._methods.linear.mca import mca
from lowdim._methods.linear.nmf import NMFResult, nmf
from lowdim._methods.linear.pca import PCAResult, pca
from lowdim._methods.linear.select_features import SelectionResult, select_features
from lowdim._methods.linear.truncated_svd import SVDResult, truncated_svd
from lowdim._methods.load import load
from lowdim._methods.mds.fitting import StressResult
from lowdim._methods.mds.metric_mds import metric_mds
from lowdim._methods.mds.nonmetric_mds import nonmetric_mds
from lowdim._methods.mds.sammon import sammon
from lowdim._methods.ordination.canonical_correspondence import canonical_correspondence
from lowdim._methods.ordination.dispersion import Dispersion, dispersion
from lowdim._methods.ordination.rda import rda
from lowdim._methods.ordination.result import ConstrainedResult
from lowdim._methods.ordination.significance import PermutationTest
from lowdim._methods.prototypes.local_pca import LocalPCAResult, local_pca
from lowdim._methods.prototypes.quantize import quantize
from lowdim._methods.prototypes.som import SOMResult, som
from lowdim._methods.sne.fitting import SNEResult
from lowdim._methods.sne.multiscale_sne import multiscale_sne
from lowdim._methods.sne.tsne import tsne
from lowdim._methods.spectral.classical_mds import (
    ClassicalMDSResult,
    classical_mds,
    spectrum,
)
from lowdim._methods.spectral.diffusion_map import diffusion_map
from lowdim._methods.spectral.eigenmap import EigenmapResult
from lowdim._methods.spectral.isomap import IsomapResult, isomap
from lowdim._methods.spectral.kernel_pca import KernelPCAResult, kernel_pca
from lowdim._methods.spectral.laplacian_eigenmaps import laplacian_eigenmaps
from lowdim._methods.spectral.lle import LLEResult, lle
from lowdim._methods.unfolding.cca import CCAResult, cca
from lowdim._methods.unfolding.cda import CDAResult, cda
from lowdim._methods.unfolding.isotop import IsotopResult, isotop
from lowdim._pickles import alias_released_modules as _alias_released_modules

__all__ = [
    "Alignment",
    "AutoencoderResult",
    "CCAResult",
    "CDAResult",
    "ClassicalMDSResult",
    "Clustering",
    "Codebook",
    "Comparison",
    "ConstrainedResult",
    "ConvergenceWarning",
    "CorrespondenceResult",
    "Curvilinear",
    "DataWarning",
    "Description",
    "Dispersion",
    "EigenmapResult",
    "Explanation",
    "FactorResult",
    "Gower",
    "IsomapResult",
    "IsotopResult",
    "KernelPCAResult",
    "LDAResult",
    "LLEResult",
    "LocalPCAResult",
    "LowdimWarning",
    "Minkowski",
    "NMFResult",
    "Neighbors",
    "PCAResult",
    "Page",
    "PermutationTest",
    "Projection",
    "Quality",
    "SNEResult",
    "SOMResult",
    "SVDResult",
    "SelectionResult",
    "StressResult",
    "__version__",
    "autoencoder",
    "canonical_correspondence",
    "cca",
    "cda",
    "classical_mds",
    "cluster",
    "compare",
    "correspondence_analysis",
    "datasets",
    "describe",
    "diffusion_map",
    "dispersion",
    "distances",
    "explain",
    "explore",
    "famd",
    "feature_scores",
    "intrinsic_dimension",
    "isomap",
    "isotop",
    "kernel_pca",
    "laplacian_eigenmaps",
    "lda",
    "lle",
    "load",
    "local_pca",
    "mca",
    "metric_mds",
    "multiscale_sne",
    "neighbors",
    "nmf",
    "nonmetric_mds",
    "pca",
    "procrustes",
    "quality",
    "quantize",
    "rda",
    "sammon",
    "select_features",
    "show_config",
    "som",
    "spectrum",
    "stress",
    "truncated_svd",
    "tsne",
]

_alias_released_modules()

if _typing.TYPE_CHECKING:  # It would take any name, if it saw a __getattr__.
    from lowdim import estimators as estimators
    from lowdim import plot as plot
else:

    def __getattr__(name):
        """`plot` and `estimators` need extras, so they are imported on first use."""
        if name not in ("estimators", "plot"):
            raise AttributeError(f"module 'lowdim' has no attribute {name!r}")
        return _import_module(f"lowdim.{name}")

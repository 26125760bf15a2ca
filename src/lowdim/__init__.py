"""Fast dimensionality reduction, with maps that take new rows and map back."""

import sys as _sys
import typing as _typing
from importlib import import_module as _import_module

from lowdim import datasets
from lowdim._assess.compare import Comparison, compare
from lowdim._assess.describe import Description, describe
from lowdim._assess.dispersion import Dispersion, dispersion
from lowdim._assess.explain import Explanation, explain
from lowdim._assess.feature_scores import feature_scores
from lowdim._assess.intrinsic_dimension import intrinsic_dimension
from lowdim._assess.procrustes import Alignment, procrustes
from lowdim._assess.quality import Quality, quality
from lowdim._assess.stress import stress
from lowdim._autoencoder.result import AutoencoderResult
from lowdim._embedding.result import SNEResult
from lowdim._explore.explore import explore
from lowdim._explore.page import Page
from lowdim._linear.factor_result import FactorResult
from lowdim._linear.results import (
    CorrespondenceResult,
    LDAResult,
    PCAResult,
    SelectionResult,
    SVDResult,
)
from lowdim._methods.autoencoder import autoencoder
from lowdim._methods.canonical_correspondence import canonical_correspondence
from lowdim._methods.cca import cca
from lowdim._methods.cda import cda
from lowdim._methods.classical_mds import classical_mds, spectrum
from lowdim._methods.correspondence_analysis import correspondence_analysis
from lowdim._methods.diffusion_map import diffusion_map
from lowdim._methods.distances import distances
from lowdim._methods.famd import famd
from lowdim._methods.isomap import isomap
from lowdim._methods.isotop import isotop
from lowdim._methods.kernel_pca import kernel_pca
from lowdim._methods.laplacian_eigenmaps import laplacian_eigenmaps
from lowdim._methods.lda import lda
from lowdim._methods.lle import lle
from lowdim._methods.load import load
from lowdim._methods.local_pca import local_pca
from lowdim._methods.mca import mca
from lowdim._methods.metric_mds import metric_mds
from lowdim._methods.multiscale_sne import multiscale_sne
from lowdim._methods.neighbors import neighbors
from lowdim._methods.nmf import nmf
from lowdim._methods.nonmetric_mds import nonmetric_mds
from lowdim._methods.pca import pca
from lowdim._methods.quantize import quantize
from lowdim._methods.rda import rda
from lowdim._methods.sammon import sammon
from lowdim._methods.select_features import select_features
from lowdim._methods.som import som
from lowdim._methods.truncated_svd import truncated_svd
from lowdim._methods.tsne import tsne
from lowdim._model.projection import Projection
from lowdim._neighbors.result import Neighbors
from lowdim._nmf.result import NMFResult
from lowdim._ordination.result import ConstrainedResult
from lowdim._ordination.significance import PermutationTest
from lowdim._quantization.codebook import Codebook
from lowdim._quantization.result import LocalPCAResult
from lowdim._runtime.config import VERSION as __version__
from lowdim._runtime.config import show_config
from lowdim._runtime.warnings import ConvergenceWarning, DataWarning, LowdimWarning
from lowdim._som.result import SOMResult
from lowdim._spaces.metrics import Curvilinear, Gower, Minkowski
from lowdim._spectral.eigenmap_results import EigenmapResult, LLEResult
from lowdim._spectral.results import ClassicalMDSResult, IsomapResult, KernelPCAResult
from lowdim._stress.result import StressResult
from lowdim._unfolding.results import CCAResult, CDAResult, IsotopResult

__all__ = [
    "Alignment",
    "AutoencoderResult",
    "CCAResult",
    "CDAResult",
    "ClassicalMDSResult",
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

# Released pickles name these modules by their old paths.
for _old, _new in {
    "_core": "_storage",
    "_core.records": "_storage.records",
    "_core.table": "_input.table",
    "_spaces.mixed": "_input.mixed",
    "_geometry": "_methods",
    "_geometry.distances": "_methods.distances",
}.items():
    _sys.modules[f"lowdim.{_old}"] = _sys.modules[f"lowdim.{_new}"]

if _typing.TYPE_CHECKING:  # It would take any name, if it saw a __getattr__.
    from lowdim import estimators as estimators
    from lowdim import plot as plot
else:

    def __getattr__(name):
        """`plot` and `estimators` need extras, so they are imported on first use."""
        if name not in ("estimators", "plot"):
            raise AttributeError(f"module 'lowdim' has no attribute {name!r}")
        return _import_module(f"lowdim.{name}")

"""Fast dimensionality reduction, with maps that take new rows and map back."""

from lowdim import datasets
from lowdim._assess.quality import Quality, quality
from lowdim._assess.stress import stress
from lowdim._core.config import VERSION as __version__
from lowdim._core.config import show_config
from lowdim._core.projection import Projection
from lowdim._core.storage import load
from lowdim._core.warnings import ConvergenceWarning, DataWarning, LowdimWarning
from lowdim._geometry.distances import distances
from lowdim._geometry.metrics import Curvilinear, Minkowski
from lowdim._methods.classical_mds import ClassicalMDSResult, classical_mds, spectrum
from lowdim._methods.isomap import IsomapResult, isomap
from lowdim._methods.metric_mds import metric_mds
from lowdim._methods.sammon import sammon
from lowdim._pipeline.stress import StressResult

__all__ = [
    "ClassicalMDSResult",
    "ConvergenceWarning",
    "Curvilinear",
    "DataWarning",
    "IsomapResult",
    "LowdimWarning",
    "Minkowski",
    "Projection",
    "Quality",
    "StressResult",
    "__version__",
    "classical_mds",
    "datasets",
    "distances",
    "isomap",
    "load",
    "metric_mds",
    "quality",
    "sammon",
    "show_config",
    "spectrum",
    "stress",
]

"""Pictures of maps and of their quality, drawn with Matplotlib.

Each function takes ``ax=`` and returns what it drew on. None calls ``show``.
"""

from lowdim._core.extras import import_extra

import_extra("matplotlib")

from lowdim.plot import _maps  # noqa: E402
from lowdim.plot._biplot import biplot  # noqa: E402
from lowdim.plot._cells import component_planes, umatrix, voronoi  # noqa: E402
from lowdim.plot._curves import rnx, shepard, spectrum  # noqa: E402
from lowdim.plot._maps import graph, scatter  # noqa: E402
from lowdim.plot._panels import basis_images, comparison  # noqa: E402

__all__ = [
    "basis_images",
    "biplot",
    "comparison",
    "component_planes",
    "graph",
    "rnx",
    "scatter",
    "shepard",
    "spectrum",
    "umatrix",
    "voronoi",
]

# A pickle names a function by the module that held it.
_maps.biplot = biplot  # type: ignore[attr-defined]

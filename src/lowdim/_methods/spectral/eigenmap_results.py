"""The results of the graph eigenmaps."""

from typing import Annotated, ClassVar

from scipy.sparse import csr_array

from lowdim._core.records import PER_ROW, record
from lowdim._core.types import Floats
from lowdim._methods.base.linking import GraphResult


@record("eigenmap_result")
class EigenmapResult(GraphResult):
    """The map of `laplacian_eigenmaps` or `diffusion_map`: a `Projection`.

    Attributes
    ----------
    eigenvalues : ndarray of shape (p,)
        The Laplacian's λ, ascending, or the Markov matrix's μ, descending. If the
        graph has several parts, they are those of the largest.
    graph : scipy.sparse.csr_array
        The links between rows, with their lengths. Under ``metric="affinity"``, a
        length is the reciprocal of a strength.
    """

    eigenvalues: Annotated[Floats, "p"]
    graph: Annotated[csr_array, "g g", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("eigenvalues",)


@record("lle_result")
class LLEResult(GraphResult):
    """The map of `lle`: a `Projection` with these fields.

    Attributes
    ----------
    reconstruction_error : float
        The cost that the map minimizes: the sum of its axes' eigenvalues, over all
        parts of the graph.
    graph : scipy.sparse.csr_array
        The links between rows, with their lengths.
    """

    reconstruction_error: float
    graph: Annotated[csr_array, "g g", PER_ROW]

    _figures: ClassVar[tuple[str, ...]] = ("reconstruction_error",)

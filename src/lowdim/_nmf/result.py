"""The result of NMF."""

from typing import Annotated, ClassVar

from lowdim._model.projection import Projection
from lowdim._runtime.types import Floats
from lowdim._storage.records import record


@record("nmf_result")
class NMFResult(Projection):
    """The map of `nmf`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The parts: non-negative rows of unit length, the most used first. One that
        the fit had no use for is zero.
    relative_error : float
        ‖X − embedding @ components‖ / ‖X‖, in the Frobenius norm under either loss,
        over the known entries.
    converged : bool
        False if the best start ran out of iterations.
    n_iter : int
        How many iterations it took.
    history : ndarray of shape (n_iter,)
        The loss after each: the relative error, or for "kl" the divergence over Σx.
    """

    components: Annotated[Floats, "p d"]
    relative_error: float
    converged: bool
    n_iter: int
    history: Annotated[Floats, "t"]

    _figures: ClassVar[tuple[str, ...]] = ("relative_error",)

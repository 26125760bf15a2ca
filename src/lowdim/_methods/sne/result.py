"""The result of a neighbour embedding."""

from typing import ClassVar

from lowdim._core.records import record
from lowdim._methods.base.linking import GraphResult


@record("sne_result")
class SNEResult(GraphResult):
    """The map of `tsne` or `multiscale_sne`: a `Projection` with two more fields.

    Attributes
    ----------
    kl_divergence : float
        KL(P ‖ Q) of the final map, without exaggeration. Equal rows count as one. It
        compares maps of the same method and perplexity, and `quality` any two maps.
    supervision : float or None
        How far the classes `y` were trusted, from 0 to 1, if there were any.
    """

    kl_divergence: float
    supervision: float | None

    _figures: ClassVar[tuple[str, ...]] = ("kl_divergence",)

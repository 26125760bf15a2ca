"""The result of the autoencoder."""

from typing import ClassVar

from lowdim._model.projection import Projection
from lowdim._storage.records import record


@record("autoencoder_result")
class AutoencoderResult(Projection):
    """The map of `autoencoder`: a `Projection` with this field.

    Attributes
    ----------
    mse : float
        The mean squared difference between X and its reconstruction, over all
        entries and in the units of X.
    """

    mse: float

    _figures: ClassVar[tuple[str, ...]] = ("mse",)

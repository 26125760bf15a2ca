"""The options that both embeddings share."""

import dataclasses
from typing import Literal, TypeAlias

from lowdim._core.types import Data, Init
from lowdim._data.options import check_choice, check_epochs, check_positive

Supervision: TypeAlias = Literal["auto"] | float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """As the caller gave them. The numbers are checked at once, before any search."""

    exaggeration: float
    layout: float
    density: float
    y: Data
    supervision: Supervision
    pin: Data
    stiffness: float
    init: Init
    epochs: int

    def __post_init__(self) -> None:
        usual = "1 is standard, and 4 gives compact clusters"
        _check_range("exaggeration", self.exaggeration, 0.01, 1000, usual)
        _check_range("layout", self.layout, 0, 10, "0 is off, and 1 is usual")
        _check_range("density", self.density, 0, 1, "0 makes all regions alike")
        check_epochs(self.epochs)
        if isinstance(self.supervision, str):
            check_choice("supervision, if not a number,", self.supervision, ("auto",))
        else:
            _check_range("supervision", self.supervision, 0, 1, "0 ignores y")


def _check_range(name: str, value: float, low: float, high: float, hint: str) -> None:
    if not low <= check_positive(name, value, or_zero=low == 0) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}. {hint}.")

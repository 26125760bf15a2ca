"""What a benchmark consists of."""

import dataclasses
from collections.abc import Callable
from typing import Any


def within(share):
    """Our error is at most this share above the peer's."""
    return lambda ours, theirs: ours <= theirs * (1 + share)


AS_GOOD = within(0.001)


def same(share=1e-6):
    return lambda ours, theirs: abs(ours - theirs) <= share * abs(theirs)


@dataclasses.dataclass(frozen=True)
class Case:
    """`ours` and `peer` take what `data` returns, and only they are timed.

    `quality(data, output)` scores either one's output, and `good_enough` compares the
    two scores. A peer that runs in another process returns a `Timed`.
    """

    name: str
    data: Callable[[], Any]
    ours: Callable[[Any], Any]
    peer: Callable[[Any], Any]
    peer_name: str
    quality: Callable[[Any, Any], float]
    quality_name: str
    target: float
    good_enough: Callable[[float, float], bool] = AS_GOOD
    # The most extra memory that we may use, as a share of the peer's.
    memory_share: float | None = None


@dataclasses.dataclass(frozen=True)
class Timed:
    output: Any
    seconds: float

from typing import Any

from lowdim._core.types import Floats, Ints

def move(
    weights: Floats,
    heads: Ints,
    first_edge: Ints,
    degrees: Floats,
    price: float,
    labels: Ints,
    totals: Floats,
    waiting: Any,
    sums: Floats,
    linked: Ints,
    start: int,
    stop: int,
) -> None: ...
def links_inside(
    weights: Floats,
    heads: Ints,
    first_edge: Ints,
    labels: Ints,
    out: Floats,
    start: int,
    stop: int,
) -> None: ...
def refine(
    weights: Floats,
    heads: Ints,
    first_edge: Ints,
    degrees: Floats,
    price: float,
    labels: Ints,
    totals: Floats,
    pieces: Ints,
    masses: Floats,
    cuts: Floats,
    sums: Floats,
    linked: Ints,
    start: int,
    stop: int,
) -> None: ...
def aggregate(
    weights: Floats,
    heads: Ints,
    first_edge: Ints,
    labels: Ints,
    members: Ints,
    first_member: Ints,
    out_weights: Floats,
    out_heads: Ints,
    out_first_edge: Ints,
    sums: Floats,
    start: int,
    stop: int,
) -> None: ...

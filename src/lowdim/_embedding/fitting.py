"""From affinities to a result: the steps that both embeddings share."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np

from lowdim._embedding.attraction import Attraction
from lowdim._embedding.descent import Descent, padded, update
from lowdim._embedding.force import Phase, Step
from lowdim._embedding.links import local_numbering, symmetrized
from lowdim._embedding.placer import Attracted
from lowdim._embedding.repulsion import FINE_ANGLE, Repulsion
from lowdim._embedding.result import SNEResult
from lowdim._input.options import check_positive
from lowdim._neighbors.neighborhoods import Neighborhoods
from lowdim._pipeline.linking import Linked
from lowdim._runtime.types import Floats, Ints

FIRST_SPREAD = 1e-4
PLACING_NEIGHBOURS = 15

# On a map that needs no sorting out, a row's nearest neighbour is usually within this
# many times the spacing of evenly spread points.
SETTLED = 5.0


@dataclasses.dataclass(frozen=True)
class Start:
    """A `settled` start skips the early phases, and a `given` one keeps its frame.

    Vertex i will share the place of vertex twins[i], from which it is at distance 0.
    """

    places: Floats
    twins: Ints
    given: bool = False
    settled: bool = False


def check_exaggeration(exaggeration: float) -> float:
    if not 0.01 <= check_positive("exaggeration", exaggeration) <= 1000:
        raise ValueError(
            f"exaggeration must be from 0.01 to 1000, not {exaggeration}. 1 is "
            "standard, and 4 gives compact clusters."
        )
    return float(exaggeration)


def starting_map(
    linked: Linked, init: Literal["auto", "random"] | Floats, axes: Floats | None
) -> Start:
    """`axes` are the outline, from which "auto" starts."""
    near, shape = linked.near, (len(linked.near), linked.p)
    noise, twins = linked.rng.standard_normal(shape), _twins(near)
    if isinstance(init, str):
        places: Floats = np.zeros(shape)
        if init == "auto" and axes is not None:
            places[:, : axes.shape[1]] = axes[:, : linked.p]
        return Start(FIRST_SPREAD * (_standardized(places) + 0.01 * noise), twins)
    places, spacing = _standardized(init), len(near) ** (-1 / max(linked.p, 2))
    links = np.linalg.norm(places - places[near.indices[:, 0]], axis=1)
    if places.any() and np.median(links) < min(SETTLED * spacing, 0.5):
        # An earlier map keeps its size, and one in other units gets a usual one.
        size, usual = _spread(init), np.sqrt(len(near)) / 3
        size = size if usual / 30 < size < 30 * usual else usual
        return Start(size * places + FIRST_SPREAD * noise, twins, True, True)
    return Start(FIRST_SPREAD * (places + 0.01 * noise), twins, True)


def embed(
    method: str,
    linked: Linked,
    affinities: Sequence[tuple[Ints, Floats]],
    start: Start,
    phases: Sequence[Phase],
    epochs: int,
    tail: float,
) -> SNEResult:
    """`affinities` has the heads and the weights of each kind of link, near first."""
    numbering = local_numbering(affinities[0][0])
    links = [symmetrized(heads, weights, numbering) for heads, weights in affinities]
    n, p = start.places.shape
    repulsion = Repulsion(n, p, tail)
    attraction = Attraction(links, (n, p + p % 2), tail)
    descent = Descent(start.places[numbering.order], [repulsion, attraction], tail * n)
    descent.run(phases[-1:] if start.settled else phases, epochs, linked.rng)
    fine, mixture = Repulsion(n, p, tail, FINE_ANGLE), phases[-1].mixture
    update([fine], Step(padded(descent.places), 0, 1.0, mixture))
    divergence = attraction.divergence(descent.places, mixture, fine.normaliser)

    places = descent.places[numbering.rank[start.twins]]
    k = min(PLACING_NEIGHBOURS, len(places))
    placer = Attracted(index=linked.near.index.detached(), places=places, k=k)
    free = not start.given
    fields = linked.fields(method, placer, places, rotate=free, signed=free)
    return SNEResult(**fields, kl_divergence=divergence)


def _twins(near: Neighborhoods) -> Ints:
    """Distinct rows can be at distance 0, as multiples are under the cosine metric."""
    own = np.arange(len(near))
    return np.where(near.distances[:, 0] == 0, np.minimum(own, near.indices[:, 0]), own)


def _spread(places: Floats) -> float:
    """The standard deviation of the widest axis, which outliers do not inflate."""
    offsets = np.abs(places - np.median(places, axis=0))
    return float(np.quantile(offsets, 0.68, axis=0).max() or offsets.max())


def _standardized(places: Floats) -> Floats:
    offsets = places - np.median(places, axis=0)
    return np.clip(offsets / (_spread(places) or 1), -30, 30)

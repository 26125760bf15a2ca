"""The level of the groups: the default, a resolution or a count, and those around."""

import numpy as np

from lowdim._core.types import Floats, Ints
from lowdim._data.edges import as_graph, components, edges_of
from lowdim._methods.clustering.islands import islands_of
from lowdim._methods.clustering.leiden import Level, Network, leiden

# A label among K groups takes log K / log N of the bits that name one of N rows. That
# share has this price in modularity, so more rows can afford more groups.
PRICE_OF_GROUPS = 0.8

# The resolutions of the levels. The finest suits the count of rows.
RESOLUTIONS = 2.0 ** np.arange(5, -7, -1)


def at_resolution(network: Network, resolution: float) -> Level:
    """A second iteration gains about 1% of modularity, and a third far less."""
    return leiden(network, resolution, leiden(network, resolution).labels)


def default_level(network: Network, points: Floats) -> Level:
    """The level of the greatest worth, but with no group across a clear valley.

    Modularity alone merges small groups that lie well apart (Fortunato and Barthélemy,
    2007).
    """
    fine = at_resolution(network, 1.0)
    price = PRICE_OF_GROUPS / np.log(len(network))

    def worth(level: Level) -> float:
        count = np.count_nonzero(level.groups.degrees) or 1
        return float(level.groups.modularity() - price * np.log(count))

    broad = max(_ladder(fine.groups, RESOLUTIONS[RESOLUTIONS <= 1]), key=worth)
    inside_broad = Level(fine.labels, fine.groups.within(broad.labels))
    return fine.joined(islands_of(inside_broad, points))


def with_count(network: Network, m: int) -> Level:
    """m groups, or one for each part of the network if it has more parts than that."""
    resolution = 1.0
    while len((level := at_resolution(network, resolution)).groups) < m:
        resolution *= 2
    while (excess := len(level.groups) - m) and len(level.groups.heads):
        # These are the pairs that a falling resolution would merge first. An eighth of
        # the merges at a time is nearly as good as one by one.
        tails, heads, weights = edges_of(level.groups.matrix)
        odds = weights / (level.groups.degrees[tails] * level.groups.degrees[heads])
        best = np.argsort(-odds * (tails < heads), stable=True)[: 1 + excess // 8]
        edges = tails[best], heads[best], weights[best]
        level = level.joined(components(as_graph(len(level.groups), [edges]))[1])
    return level


def levels_around(chosen: Level, network: Network) -> list[Ints]:
    """Nested labellings from coarse to fine, of which `chosen` is one."""
    resolutions = RESOLUTIONS[max(4, len(network) / 100) >= RESOLUTIONS]
    finer = _ladder(network.within(chosen.labels), resolutions)
    coarser = _ladder(chosen.groups, resolutions)
    by_count = {len(level.groups): level.labels for level in finer}
    by_count |= {len(level.groups): level.labels[chosen.labels] for level in coarser}
    by_count.pop(1, None)
    by_count[len(chosen.groups)] = chosen.labels
    return [by_count[count] for count in sorted(by_count)]


def _ladder(network: Network, resolutions: Floats) -> list[Level]:
    """A level for each falling resolution. Each merges groups of the one before."""
    levels = [Level(network.singletons(), network)]
    for resolution in resolutions:
        parents, groups = leiden(levels[-1].groups, resolution)
        levels.append(Level(parents[levels[-1].labels], groups))
    return levels[1:]

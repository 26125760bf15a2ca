"""Islands: the groups that no valley of density parts.

Two linked groups are projected on the line that best separates their means, and the
density along that line is searched for a dip. Magland and Barnett's ISO-SPLIT (2015)
has the same outline.
"""

import numpy as np

from lowdim._core.numerics.lists import order_by_label
from lowdim._core.threads import tick
from lowdim._core.types import Floats, Ints
from lowdim._methods.clustering.leiden import Level, Network, renumbered

# The density in a valley is below this share of the lower peak beside it.
DEPTH = 0.8

# Counts are smoothed over a tenth of the distance between the two sides' medians, on a
# grid that reaches as far again beyond each.
STEPS = 30
GRID = np.arange(-STEPS, 2 * STEPS + 1) / STEPS
SMOOTHING = np.exp(-0.5 * np.square(np.subtract.outer(GRID, GRID) / 0.1))

# More points a side than these turn the separating line very little.
FITTED_POINTS = 1000

# This share of the whole variance is added on each axis. Without it, the line would use
# the faint axes of a curved sheet to pull any two of its slices apart.
SHRINKAGE = 0.003

# A valley is beyond doubt if it is deep enough by this many standard errors, and
# likely by this many.
BEYOND_DOUBT, LIKELY = 2.5, 0.5

# Only the groups with the most links to a group are tested against it: so many to find
# its island, and so many to find a valley at its border. The line to a group that only
# touches its corner passes through others, and shows a false valley.
LINKED_GROUPS, ADJACENT_GROUPS = 4, 2


# A cloud with more than this share of all rows stays cut, or nothing would be said.
LARGEST_CLOUD = 0.9

# Where the points of two sides lie along a line, on which their medians are 0 and 1.
Positions = tuple[Floats, Floats]


def islands_of(level: Level, points: Floats, margin: float = BEYOND_DOUBT) -> Ints:
    """The island of each group. A valley must show by `margin` standard errors."""
    members, island = _members(level, points), level.groups.singletons()
    pairs = _most_linked_pairs(level.groups, LINKED_GROUPS)

    linked = np.split(level.groups.heads, level.groups.first_edge[1:-1])

    def side(group: int, other: int) -> list[Floats]:
        near = np.intersect1d(linked[group], linked[other])
        return [members[at] for at in (group, *near[island[near] == island[group]])]

    for a, b in pairs:
        # The second test adds the groups that the two have joined, where they touch.
        # Without it, a group that lies in a valley would join both sides.
        if not (
            island[a] == island[b]
            or _has_valley(_positions([members[a]], [members[b]]), margin)
            or _has_valley(_positions(side(a, b), side(b, a)), margin)
        ):
            island[island == island[a]] = island[b]
        tick("", 0)
    return renumbered(island)


def clouds_of(level: Level, points: Floats) -> Ints:
    """Join the groups that are mere slices of one featureless cloud.

    No likely valley may part the cloud, and no adjacent two of its slices may have a
    clear one. So a continuum with ridges in it stays cut.
    """
    members, island = _members(level, points), islands_of(level, points, LIKELY)
    stays_cut = np.bincount(island[level.labels]) > LARGEST_CLOUD * len(points)
    for a, b in _most_linked_pairs(level.groups, ADJACENT_GROUPS):
        if island[a] == island[b] and not stays_cut[island[a]]:
            positions = _positions([members[a]], [members[b]])
            stays_cut[island[a]] = _has_valley(positions, BEYOND_DOUBT)
    alone = len(island) + level.groups.singletons()
    return renumbered(np.where(stays_cut[island], alone, island))


def _members(level: Level, points: Floats) -> list[Floats]:
    ends = np.cumsum(np.bincount(level.labels))
    return np.split(points[order_by_label(level.labels)], ends[:-1])


def _most_linked_pairs(groups: Network, most: int) -> Ints:
    """Each group with those it has the most links to. The closest pairs come first."""
    links = groups.matrix.tocoo()
    order = np.lexsort((-links.data, links.row))
    kept = order[np.arange(len(order)) - groups.first_edge[links.row] < most]
    kept = kept[np.argsort(-links.data[kept] / groups.degrees[links.row[kept]])]
    pairs: Ints = np.sort(np.column_stack([links.row[kept], links.col[kept]]))
    return pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]


def _positions(a: list[Floats], b: list[Floats]) -> Positions:
    # A line that is fitted to some points parts those points even in noise. So each
    # half is projected on the line of the other.
    halves = []
    for half in (0, 1):
        line = _separating_line(_sample(a, 1 - half), _sample(b, 1 - half))
        own, other = (
            np.concatenate([points[half % len(points) :: 2] @ line for points in side])
            for side in (a, b)
        )
        start, end = np.median(own), np.median(other)
        if not start < end:
            return np.array([0.5]), np.array([0.5])
        halves.append([(side - start) / (end - start) for side in (own, other)])
    own, other = map(np.concatenate, zip(*halves, strict=True))
    return own, other


def _has_valley(positions: Positions, margin: float) -> bool:
    steps = np.rint(STEPS * (1 + np.concatenate(positions)))
    steps = steps[(steps >= 0) & (steps < len(GRID))].astype(np.intp)
    density = SMOOTHING @ np.bincount(steps, minlength=len(GRID))
    before, after = (np.maximum.accumulate(side) for side in (density, density[::-1]))
    limits = DEPTH * np.minimum(before, after[::-1])
    # Under a Gaussian window of height 1, a count's variance is its mean over √2.
    errors = np.sqrt((DEPTH * limits + density) / np.sqrt(2))
    return bool((density < limits - margin * errors)[STEPS : 2 * STEPS].any())


def _sample(side: list[Floats], half: int) -> Floats:
    step = 2 * (1 + sum(map(len, side)) // (2 * FITTED_POINTS))
    return np.vstack(
        [points[half % len(points) :: step] for points in side], dtype=float
    )


def _separating_line(a: Floats, b: Floats) -> Floats:
    """Fisher's discriminant. The scatter is shrunk the more, the fewer the points."""
    centred = np.vstack([a - a.mean(axis=0), b - b.mean(axis=0)])
    scatter = centred.T @ centred
    scatter += (
        (scatter.trace() or 1) * (SHRINKAGE + 1 / len(centred)) * np.eye(len(scatter))
    )
    line = np.linalg.solve(scatter, b.mean(axis=0) - a.mean(axis=0))
    return (line / (np.abs(line).max() or 1)).astype(np.float32)

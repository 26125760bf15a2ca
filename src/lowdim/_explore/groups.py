"""The groups that colour the page, and the names that stand on its maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._assess.describe import read_names
from lowdim._assess.features import Features
from lowdim._assess.groups import codes_of, read_members
from lowdim._assess.naming import NOTHING, name_groups
from lowdim._core.types import Data, Floats, Ints
from lowdim._data import frames
from lowdim._data.matching import row_order
from lowdim._drawing.anchors import anchor_of
from lowdim._drawing.palette import MOST_COLORS, arranged, distinct_colors
from lowdim._explore.packing import narrowed, rgba_bytes

# A finer level is worth a zoom if it has this many times the groups of the one before.
LEAST_STEP = 2.5

# A level is left out if it has more groups than this, or their mean size is less.
MOST_NAMES, LEAST_ROWS = 2000, 10


class Groups:
    """Each of the `levels`, from coarse to fine, has its groups' rows by label."""

    def __init__(self, groups: Any, names: Any, of: Data, n: int) -> None:
        self._n, self.levels = n, [read_members(groups, of, n)]
        if frames.is_clustering(groups):
            order = row_order(groups, of, "groups")
            most = min(MOST_NAMES, n / LEAST_ROWS)
            for labels in groups.levels:
                if LEAST_STEP * len(self.levels[-1]) <= labels.max() + 1 <= most:
                    labels = labels if order is None else labels[order]
                    self.levels.append(read_members(labels, None, n))
        self._names = None if names is None else read_names(names, [*self.levels[0]])

    @property
    def codes(self) -> Ints:
        return codes_of(self.levels[0], self._n)

    def content(
        self, rows: Ints, maps: Sequence[Floats], features: Features | None
    ) -> dict[str, Any]:
        """For a page that holds only these rows, as the maps and the features do."""
        position = np.full(self._n, -1)
        position[rows] = np.arange(len(rows))
        coarsest, *finer = (_among(members, position) for members in self.levels)
        names, headings = self._names, {}
        if names is None and features is None:
            names = {label: str(label) for label in coarsest}
        elif names is None and features is not None:
            names = _described(coarsest, features)
            # A label that is a word says more than any feature, so it comes first.
            headings = {x: x for x in names if isinstance(x, str) and not x.isdecimal()}
        levels = [_level(coarsest, names or {}, headings, maps)]
        if features is not None:
            for members in finer:
                found = _described(members, features)
                found = {x: name for x, name in found.items() if NOTHING not in name}
                levels.append(_level(members, found, {}, maps))

        colors = distinct_colors(len(coarsest))
        if len(colors) <= MOST_COLORS:
            colors = arranged(colors, maps[0], codes_of(coarsest, len(rows)))
        return {"levels": levels, "colors": rgba_bytes(colors)}


def _among(members: dict[Any, Ints], position: Ints) -> dict[Any, Ints]:
    """The groups on a page, given each row's position there, or −1 if it has none."""
    shown = {label: position[own][position[own] >= 0] for label, own in members.items()}
    return {label: own for label, own in shown.items() if len(own)}


def _described(members: dict[Any, Ints], features: Features) -> dict[Any, str]:
    contrasts = {label: features.contrast(own) for label, own in members.items()}
    return name_groups(features, members, contrasts)


def _level(
    members: dict[Any, Ints],
    names: dict[Any, str],
    headings: dict[Any, str],
    maps: Sequence[Floats],
) -> dict[str, Any]:
    return {
        "levels": [str(label) for label in members],
        "codes": narrowed(codes_of(members, len(maps[0]))),
        "names": [names.get(label) for label in members],
        "headings": [headings.get(label) for label in members],
        "anchors": [
            np.array([anchor_of(points[own]) for own in members.values()], np.float32)
            for points in maps
        ],
    }

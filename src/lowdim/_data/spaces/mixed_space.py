"""The space of a raw table's rows, under `metric="mixed"`."""

import dataclasses
import functools
from typing import Annotated, Self

import numpy as np

from lowdim._core.numerics.norms import power_of_two
from lowdim._core.records import HOLDS_NAN, record
from lowdim._core.types import Data, Floats, Ints
from lowdim._data import frames
from lowdim._data.mixed import UNKNOWN_LEVEL, Coding, coding_of
from lowdim._data.spaces.standard_columns import CLIP, Features, Mixed, features_of
from lowdim._data.spaces.vector_space import NormSpace
from lowdim._data.table import Table

# What stands for the name of a level that has no indicator, such as a person.
UNNAMED = "\0"


def mixed_space(rows: Floats, table: Table) -> "MixedSpace":
    """Fit the metric to the whole table, of which the space keeps these rows."""
    features, scale = features_of(table), power_of_two(CLIP)
    space = MixedSpace(
        unit=scale,
        metric="mixed",
        rows=rows,
        whitening=None,
        centre=np.zeros(len(features.sources)),
        scale=scale,
        coding=coding_of(table),
        features=features,
    )
    return space.naming(least=1)


@record("mixed_space")
class MixedSpace(NormSpace):
    """The rows are kept as `coding` reads them, and measured by their `features`."""

    rows: Annotated[Floats, "m d", HOLDS_NAN]
    coding: Annotated[Coding, "d"]
    features: Annotated[Features, "d"]

    @functools.cached_property
    def formula(self) -> Mixed:
        return Mixed(features=self.features)

    @property
    def anchors(self) -> Floats | None:
        if not self.coding.is_numeric:
            return None
        means = self.features.rows(np.zeros((1, len(self.centre))))
        return np.where(np.isnan(self.rows), means.astype(self.rows.dtype), self.rows)

    def read(self, X: Data, columns: tuple[str, ...] | None) -> Table:
        """Named columns need not include those that were left out, such as an ID."""
        coding, X = self.coding, frames.native_table(X, "X")
        has_names = frames.is_frame(X) or frames.is_record(X)
        if not (has_names and columns and len(set(columns)) == len(columns)):
            table = coding.read(X, columns)
        else:
            kept = np.unique(self.features.sources).tolist()
            kinds = tuple(coding.kinds[at] for at in kept)
            levels = tuple(coding.levels[at] for at in kept)
            names = tuple(columns[at] for at in kept)
            part = Coding(kinds=kinds, levels=levels).read(X, names)
            values = np.tile(self.features.usual.astype(part.dtype), (part.n, 1))
            values[:, kept] = part.values
            table = Table(values, columns, part.index)
        if not (is_ordered := coding.is_any("ordered")).any():
            return table
        # A new level has no place in the order, so it counts as missing.
        is_new = (table.values == UNKNOWN_LEVEL) & is_ordered
        return dataclasses.replace(table, values=np.where(is_new, np.nan, table.values))

    def unmeasured(self, rows: Floats) -> Floats:
        beyond: Floats = np.abs(self.features.scores(rows)).max(axis=1) - CLIP
        return beyond.clip(min=0) / self.unit

    def named_levels(self) -> tuple[list[str], Ints]:
        """The names of the categories' levels, and how many rows have each."""
        features = self.features
        is_level = features.levels >= 0
        places = zip(features.sources[is_level], features.levels[is_level], strict=True)
        names = [self.coding.levels[at][level] for at, level in places]
        return names, features.sizes[is_level]

    def naming(self, least: int) -> Self:
        """With a category's names kept only for the indicators of `least` rows."""
        features, names = self.features, list(self.coding.levels)
        for at in np.flatnonzero(self.coding.is_any("category")):
            kept = (features.sources == at) & (features.sizes >= least)
            levels = set(features.levels[kept].tolist())
            names[at] = tuple(
                name if level in levels else UNNAMED
                for level, name in enumerate(names[at][: 1 + max(levels, default=-1)])
            )
        coding = dataclasses.replace(self.coding, levels=tuple(names))
        return dataclasses.replace(self, coding=coding)

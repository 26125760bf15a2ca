"""The novelty of a row to a kernel's model: its distance from the rows it keeps."""

import functools

from lowdim._core.types import Floats
from lowdim._data.spaces.rows import fit_space
from lowdim._data.table import Table
from lowdim._methods.base.nearness import Nearness, nearness_in
from lowdim._methods.base.novelty import Scorer
from lowdim._methods.spectral.similarity import Given, OfVectors, Similarity
from lowdim._methods.spectral.sparse_similarity import SparseSimilarity


class KernelRows(Scorer):
    """Euclidean, since a kernel levels off, and far rows would all score alike."""

    def __init__(self, similarity: Similarity) -> None:
        self.similarity = similarity

    def measure(self, table: Table) -> Floats:
        return self._nearness.measure(table)

    def usual_at_fit(
        self, table: Table, places: Floats, averaged: bool
    ) -> float | None:
        if isinstance(self.similarity, Given) or self.similarity.shape[0] == table.n:
            return None
        return self._nearness.usual_at_fit(table, places, averaged)

    def usual_among_own(self) -> float:
        return self._nearness.usual_among_own()

    @functools.cached_property
    def _nearness(self) -> Nearness:
        if isinstance(self.similarity, SparseSimilarity):
            rows = self.similarity.squares.rows
        elif isinstance(self.similarity, OfVectors):
            rows = self.similarity.rows
        else:
            raise ValueError(
                "A row's values under a precomputed kernel leave out its own, so they "
                "do not say how far away it is. Fit to the rows, or to distances."
            )
        return nearness_in(fit_space(rows, "euclidean", Table(rows)))

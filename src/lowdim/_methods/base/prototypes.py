"""The prototypes that stand in for all rows, and the space that they form."""

from typing import Literal, TypeAlias

import numpy as np

from lowdim._core.records import fields_of
from lowdim._core.types import Floats
from lowdim._data.options import check_count
from lowdim._data.spaces.metrics import Curvilinear, formula_of, straight
from lowdim._data.spaces.space import Space
from lowdim._data.table import Table
from lowdim._graph.graph_space import GraphSpace, graph_space, linked_space, vertices
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.kmeans.fitting import fit_codebook
from lowdim._graph.kmeans.voronoi import has_sparse_centres
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._graph.search.exact import exact_search
from lowdim._graph.source import Source

Prototypes: TypeAlias = int | Codebook | None
Links: TypeAlias = Literal["neighbors", "data"]

# The rows from which a metric such as Mahalanobis's estimates its parameters.
METRIC_ROWS = 10_000


def read_codebook(
    source: Source, prototypes: int | Codebook, rng: np.random.Generator
) -> Codebook:
    table = source.table
    if source.given is not None:
        raise ValueError(
            "prototypes needs rows of features, and X holds only distances. Use "
            "landmarks instead."
        )
    if not isinstance(prototypes, Codebook):
        why = f"X has {table.n} rows"
        m = check_count("prototypes, if not a Codebook,", prototypes, 2, table.n, why)
        if table.is_sparse and not has_sparse_centres(straight(source.metric)):
            raise TypeError(
                "X is sparse, and prototypes under this metric need dense rows. Pass "
                "X.toarray(), or use landmarks instead."
            )
        return fit_codebook(Source(table, straight(source.metric)), m, rng)
    if prototypes.shape[1] != table.d:
        raise ValueError(
            f"The codebook has {prototypes.shape[1]} columns, and X has {table.d}. "
            "Quantize rows with the same columns as X."
        )
    return prototypes


def prototype_space(
    source: Source, codebook: Codebook, links: Links, rng: np.random.Generator
) -> Space:
    """The prototypes under the metric. A graph links only the prototypes."""
    fitted = source.straight_space(random_rows(source.table.n, METRIC_ROWS, rng))
    _check_coding(codebook, fitted)
    space = fitted.over(_in_column_order(codebook, source.table))
    formula_of(straight(source.metric)).check(space.vectors, 0)
    if not isinstance(source.metric, Curvilinear):
        return space
    if links == "data":
        return _linked_by_rows(space, source.table)
    return graph_space(space, source.metric.k, source.metric.radius)


def _check_coding(codebook: Codebook, space: Space) -> None:
    """Prototypes with NaN or categories mean something only as they were read."""
    theirs, ours = (
        getattr(each, "coding", None)
        for each in (codebook._cells.space.straight(), space)
    )
    codings = [
        None if c is None or c.is_numeric else fields_of(c) for c in (theirs, ours)
    ]
    has_nan = np.isnan(codebook.prototypes).any()
    if codings[0] != codings[1] or (has_nan and not space.skips_missing):
        raise ValueError(
            "The codebook has NaN or categories that X under this metric has not. "
            "Quantize X itself under the same metric, or give prototypes a count."
        )


def _in_column_order(codebook: Codebook, table: Table) -> Floats:
    own, wanted = codebook._columns, table.columns
    if own is None or wanted is None or own == wanted:
        return np.array(codebook.prototypes)
    if set(own) != set(wanted) or len(set(own)) < len(own):
        raise ValueError(
            f"The codebook has the columns {list(own)}, and X has {list(wanted)}. "
            "Quantize rows with the same columns as X."
        )
    return codebook.prototypes.take([own.index(name) for name in wanted], axis=1)


def _linked_by_rows(space: Space, table: Table) -> GraphSpace:
    """Competitive Hebbian learning: each row links its two nearest prototypes."""
    base, vertex_of = vertices(space)
    m, search = len(base), exact_search(base)
    keys = table.reduce(
        lambda rows, _: np.unique(search.nearest(rows, 2)[1] @ (m, 1)),
        np.union1d,
        cost=base.cost,
        least=base.least_block,
        stage="linking prototypes",
    )
    tails, heads = np.divmod(keys, m)
    lengths = base.matrix(np.float64)[tails, heads]
    return linked_space(base, (tails, heads, lengths), vertex_of, 2)

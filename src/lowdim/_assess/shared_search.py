"""One search for neighbours, in place of the several that `compare` would make."""

import functools
from collections.abc import Callable
from typing import Any

from lowdim._core.types import Data
from lowdim._data.options import check_count
from lowdim._data.source import Source
from lowdim._graph.graph import DEFAULT_K
from lowdim._graph.neighbors import neighbors
from lowdim._graph.weights import NEAR_LINKS
from lowdim._methods.sne.multiscale_sne import multiscale_sne
from lowdim._methods.sne.tsne import neighbor_count, tsne
from lowdim._methods.spectral.diffusion_map import diffusion_map
from lowdim._methods.spectral.isomap import isomap
from lowdim._methods.spectral.laplacian_eigenmaps import laplacian_eigenmaps
from lowdim._methods.spectral.lle import default_k, lle
from lowdim._methods.unfolding.cda import cda
from lowdim._methods.unfolding.isotop import isotop

Call = functools.partial[Any]

# With any of these, a method has neighbours already, or wants others than the nearest.
OWN_LINKS = ("neighbors", "radius", "prototypes")


def with_shared_search(
    calls: dict[str, Call], X: Data, source: Source, options: dict[str, Any]
) -> dict[str, Call]:
    """`source` is X under the metric to share, and `options` are `compare`'s."""
    needs = {label: _need(call, source) for label, call in calls.items()}
    if sum(map(bool, needs.values())) < 2 or source.is_graph:
        return calls
    if not source.table.in_memory:  # Each method then links a sample of its own.
        return calls
    k = min(max(needs.values()), source.table.n - 1)
    running = {
        name: options[name] for name in ("workers", "progress") if name in options
    }
    found = neighbors(X, k, metric=source.metric, **running)
    return {
        label: functools.partial(call, neighbors=found) if needs[label] else call
        for label, call in calls.items()
    }


def _need(call: Call, source: Source) -> int:
    """How many neighbours a call would search for under that metric, or else 0."""
    method: Callable[..., Any] = call.func
    options = call.keywords
    if any(options.get(name) is not None for name in OWN_LINKS):
        return 0
    if (options.get("metric") or "euclidean") != source.metric:
        return 0
    if method is tsne:
        return neighbor_count(options.get("perplexity"))
    if method is multiscale_sne:
        return NEAR_LINKS
    if method not in (isomap, cda, isotop, lle, laplacian_eigenmaps, diffusion_map):
        return 0
    if (k := options.get("k")) is None:
        k = default_k(options["p"]) if method is lle else DEFAULT_K
    # A graph for paths reads one more, to see whether the k-th is tied.
    return check_count("k", k) + (method in (isomap, cda, isotop))

"""One search for neighbours, in place of the several that `compare` would make."""

import functools
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from lowdim._core.types import Data
from lowdim._data.source import Source
from lowdim._graph.graph import DEFAULT_K
from lowdim._graph.neighbors import neighbors
from lowdim._graph.weights import NEAR_LINKS
from lowdim._methods.sne.multiscale_sne import multiscale_sne
from lowdim._methods.sne.tsne import DEFAULT_PERPLEXITY, tsne
from lowdim._methods.spectral.diffusion_map import diffusion_map
from lowdim._methods.spectral.isomap import isomap
from lowdim._methods.spectral.laplacian_eigenmaps import laplacian_eigenmaps
from lowdim._methods.spectral.lle import lle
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
    k, perplexity = options.get("k") or DEFAULT_K, options.get("perplexity")
    if method is tsne:
        wanted = DEFAULT_PERPLEXITY if perplexity is None else perplexity
        is_valid = isinstance(wanted, Real) and 0 < float(wanted) < math.inf
        return math.ceil(3 * wanted) if is_valid else 0
    if method is multiscale_sne:
        return NEAR_LINKS
    if not (isinstance(k, Integral) and int(k) > 0):
        return 0  # The method will say what is wrong.
    if method in (isomap, cda, isotop):
        return int(k) + 1  # One more shows whether the k-th is tied.
    if method is lle:
        return max(int(k), 2 * options["p"])
    return int(k) if method in (laplacian_eigenmaps, diffusion_map) else 0

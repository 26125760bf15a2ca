"""Several methods on the same rows, ranked by how well they keep neighbours."""

import contextlib
import dataclasses
import functools
import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse

import lowdim
from lowdim._assess.quality import Quality, quality
from lowdim._assess.reading import own_metric
from lowdim._assess.shared_search import Call, with_shared_search
from lowdim._core.threads import running
from lowdim._core.types import Data, Frame
from lowdim._data.labelled import as_frame
from lowdim._data.options import check_choice, check_count, check_rng
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import (
    PRECOMPUTED,
    UNSTATED,
    Curvilinear,
    Metric,
    check_metric,
    straight,
)
from lowdim._methods.base.projection import Projection
from lowdim._methods.prototypes.som_training import default_units

Method: TypeAlias = str | Callable[..., Any]

SCORING_OPTIONS = ("metric", "sample", "rng", "workers", "progress")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Any]):
    """What `compare` found: a mapping from each label to its result, best first.

    Attributes
    ----------
    quality : dict of str to Quality
        Each map's scores.
    seconds : dict of str to float
        How long each fit took, without a search for neighbours that several shared.
    metric : str, Minkowski, Curvilinear or callable
        The one metric on the rows under which all the maps were scored.
    """

    quality: dict[str, Quality]
    seconds: dict[str, float]
    _results: dict[str, Any]
    metric: Metric = "euclidean"

    # Mapping's own comparison would ask arrays for a truth value.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def auc(self) -> dict[str, float]:
        """The score by which the maps are ranked."""
        return {label: scores.auc for label, scores in self.quality.items()}

    def to_frame(self) -> Frame:
        """The printed table as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            With the columns ``auc``, ``layout``, ``density`` and ``seconds``, and a row
            for each label.
        """
        rows = [
            (scores.auc, scores.layout, scores.density, self.seconds[label])
            for label, scores in self.quality.items()
        ]
        columns = ("auc", "layout", "density", "seconds")
        return as_frame(rows, list(self.quality), columns).rename_axis("method")

    def __getitem__(self, label: str) -> Any:
        return self._results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [
            ("method", "auc", "layout", "density", "seconds")
        ]
        for label, scores in self.quality.items():
            error = "" if scores.sample is None else f" ± {scores.standard_error:.3f}"
            figures = scores.layout, scores.density, self.seconds[label]
            rows.append(
                (label, f"{scores.auc:.3f}{error}", *(f"{x:.3f}" for x in figures))
            )
        left, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([label.ljust(left), *map(str.rjust, cells, widths)])
            for label, *cells in rows
        ]
        space = "standardized" if self.metric == "seuclidean" else "as given"
        return "\n".join([*lines, f"scored on X {space}, with metric={self.metric!r}"])


def compare(
    X: Data,
    methods: Iterable[str] | Mapping[str, Method] | None = None,
    *,
    p: int = 2,
    **shared: Any,
) -> Comparison:
    """Run several methods on the same rows, and rank them by the ``auc`` of `quality`.

    If several of them start from each row's neighbours, one search serves them all.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows, or with ``metric="precomputed"`` their distances.
    methods : list of str, or dict of label to str or callable, optional
        Names of this package's methods, or functions that take `X` and return a map,
        from any package. The default is `pca`, `kernel_pca`, `sammon`, `cca`, `isomap`,
        `cda`, `isotop`, `tsne`, `multiscale_sne` and `som`, less those that cannot take
        the metric or `p`. `classical_mds` then stands in for `pca`.
    p : int, default 2
        The dimension of the maps.
    **shared
        Options such as ``metric``, ``k``, ``prototypes`` or ``y``. Like `p`, each goes
        to the functions that have a parameter of its name, unless `functools.partial`
        has set it. All maps are scored under the one ``metric``, or its base if it is
        curvilinear, and on the same ``sample`` of rows. With none given, that is
        "seuclidean" if every fit scaled the columns, and otherwise "euclidean".

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import lowdim
    >>> ranking = lowdim.compare(lowdim.datasets.open_box().data, ["pca", "cda"], k=8)
    >>> list(ranking), ranking["cda"].shape
    (['cda', 'pca'], (316, 2))
    """
    p = check_count("p", p)
    metric = check_metric(shared.get("metric", UNSTATED))
    scoring = _scoring_options(X, metric, shared)
    if shared.get("missing") == "fit" and "metric" not in shared:
        scoring["metric"] = "nan_euclidean"
    with running(shared.get("workers")):  # Bad rows are refused before the first fit.
        source = read_source(X, scoring["metric"])
    if methods is None:
        methods = _usual_methods(metric, p, source.is_graph)
    calls = _bind(_labelled(methods), p, source.table.n, shared)
    calls = with_shared_search(calls, X, source, shared)

    results, scores, seconds = {}, {}, {}
    for label, call in calls.items():
        with _naming(label):
            start = time.perf_counter()
            results[label] = call(X)
            seconds[label] = time.perf_counter() - start
    all_scaled = all(own_metric(fit) == "seuclidean" for fit in results.values())
    if all_scaled and "metric" not in shared:
        scoring["metric"] = "seuclidean"
    for label, fit in results.items():
        with _naming(label):
            scores[label] = quality(X, fit, **scoring)
    order = sorted(scores, key=lambda label: -scores[label].auc)
    return Comparison(
        quality={label: scores[label] for label in order},
        seconds={label: seconds[label] for label in order},
        _results={label: results[label] for label in order},
        metric=scoring["metric"],
    )


@contextlib.contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"compare was running {label!r}.")
        raise


def _scoring_options(X: Data, metric: Metric, shared: dict[str, Any]) -> dict[str, Any]:
    options = {name: shared[name] for name in SCORING_OPTIONS if name in shared}
    is_graph = straight(metric) == PRECOMPUTED and issparse(X)
    options["metric"] = Curvilinear(base=PRECOMPUTED) if is_graph else straight(metric)
    if "rng" in options:  # One seed, so that every map is scored on the same rows.
        options["rng"] = int(check_rng(options["rng"]).integers(2**63))
    return options


def _usual_methods(metric: Metric, p: int, is_graph: bool) -> list[str]:
    curved = isinstance(metric, Curvilinear)
    names = [] if curved else ["isomap", "cda", "isotop", "tsne", "multiscale_sne"]
    if curved or not is_graph:
        rigid = ["pca", "kernel_pca"] if metric == "euclidean" else ["classical_mds"]
        names = [*rigid, "sammon", "cca", *names]
    return names + ["som"] * (p <= 3 and straight(metric) != PRECOMPUTED)


def _labelled(methods: Any) -> dict[str, Callable[..., Any]]:
    if isinstance(methods, str) or not np.iterable(methods):
        raise TypeError(f"methods must be a list of names or a dict, not {methods!r}.")
    if not isinstance(methods, Mapping):
        methods = {
            check_choice("Each method", name, _names()): name for name in methods
        }
    if not methods:
        raise ValueError("methods is empty. Name at least one, or leave it out.")
    return {
        str(label): (
            method
            if callable(method)
            else getattr(
                lowdim, check_choice("A method, if not a function,", method, _names())
            )
        )
        for label, method in methods.items()
    }


def _bind(
    methods: dict[str, Callable[..., Any]], p: int, n: int, shared: dict[str, Any]
) -> dict[str, Call]:
    """Each method with those of the options that it takes."""
    calls: dict[str, Call] = {}
    unused = set(shared).difference(SCORING_OPTIONS)
    for label, method in methods.items():
        offered = {"p": p} | shared
        if getattr(method, "func", method) is lowdim.som and p != 2:
            offered.setdefault("grid_shape", _cube(n, p))
        names = _open_parameters(method)
        is_ours = method in (getattr(lowdim, name) for name in _names())
        if is_ours and shared.get("metric") == PRECOMPUTED and "metric" not in names:
            raise ValueError(f"{label} needs rows, not their distances. Leave it out.")
        options = {name: offered[name] for name in offered if name in names}
        calls[label] = functools.partial(method, **options)
        unused -= set(options)
    if unused:
        raise TypeError(
            f"None of {', '.join(methods)} takes the option {min(unused)!r}. Check its "
            "spelling, or leave it out."
        )
    return calls


def _open_parameters(method: Callable[..., Any]) -> set[str]:
    try:
        _, *names = inspect.signature(method).parameters
    except ValueError:  # A compiled function may have no signature.
        return set()
    return set(names).difference(getattr(method, "keywords", ()))


def _cube(n: int, p: int) -> tuple[int, ...]:
    """A grid of p equal sides, with about as many units as `som` chooses for two."""
    check_count("p", p, most=3, why="A SOM's grid has up to three sides")
    return (max(2, round(default_units(n) ** (1 / p))),) * p


@functools.cache
def _names() -> tuple[str, ...]:
    """The public functions that make a map.

    local_pca is left out, since its mosaic has no neighbours across its cells.
    """
    returned = {
        name: getattr(getattr(lowdim, name), "__annotations__", {}).get("return")
        for name in lowdim.__all__
    }
    return tuple(
        name
        for name, kind in returned.items()
        if inspect.isclass(kind)
        and issubclass(kind, Projection)
        and name != "local_pca"
    )

"""Pictures of how good a map is."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import rcParams
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lowdim._assess.quality import Quality
from lowdim._assess.reading import own_metric, read_data_and_map, setting
from lowdim._core.numerics import norms
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Seed
from lowdim._data.matrices import read_weights
from lowdim._data.options import check_count
from lowdim._data.spaces.metrics import Metric
from lowdim._graph.landmarks.sampling import random_rows
from lowdim._graph.linking import space_of
from lowdim._methods.base.projection import Projection
from lowdim._methods.mds.disparities import disparities
from lowdim.plot._canvas import PLAIN, plain_legend, single_axes
from lowdim.plot._colorings import Coloring
from lowdim.plot._points import SHARES_OF, draw_dots, read_options

# More bars than this are thinner than a line, and more points add nothing to a curve.
MOST_BARS = 100
MOST_CURVE_POINTS = 1000

# Beyond this many pairs their dots fade, so that the crowded parts still show.
OPAQUE_PAIRS = 3000

# Each time that the colours run out, the curves get the next of these.
DASHES = ("-", "--", ":", "-.")

# The curves that `rnx` drew, and their entries in the legend.
_CURVES: WeakKeyDictionary[Any, str] = WeakKeyDictionary()

# The field that holds a result's spectrum, and what to call it.
SPECTRA = {
    "eigenvalues": "eigenvalue",
    "explained_variance": "variance",
    "singular_values": "singular value",
    "explained_variance_ratio": "share of the {}",
}


def shepard(
    X: Data,
    Y: Data,
    *,
    metric: Metric | None = None,
    sample: int = 500,
    rng: Seed = 0,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw each pair's distance on the map against its distance in the data.

    A line shows what the method aimed for: the monotone fit of `lowdim.nonmetric_mds`,
    the affine one of interval MDS, and otherwise equality. Pairs below it are
    squeezed together, and those above it are torn apart.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows, or with ``metric="precomputed"`` their distances.
    Y : array-like of shape (N, p), or Projection
        Their map.
    metric : str, Minkowski, Curvilinear or callable, optional
        The metric on `X`. The default is a result's own, and otherwise "euclidean".
    sample : int, default 500
        Use the pairs among at most this many random rows.
    rng : int, numpy.random.Generator or None, default 0
        The source of that sample.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
        Passed to Matplotlib's ``scatter``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> ax = lowdim.plot.shepard(X, lowdim.sammon(X))
    """
    if isinstance(X, Projection) and not isinstance(Y, Projection) and metric is None:
        raise TypeError("The data comes first, and then its map: shepard(X, fit).")
    size = check_count("sample", sample, least=2)
    with running(progress="auto"):
        delta, d, weights = _pairs(X, Y, metric, size, np.random.default_rng(rng))
    ax = single_axes(ax)
    faint = {"alpha": float(np.clip(OPAQUE_PAIRS / len(d), 0.2, 0.8))}
    draw_dots(ax, np.column_stack([delta, d]), Coloring(), faint | read_options(style))
    label, line = _aim(Y, delta, d, weights)
    handles = ax.plot(*line, color="black", linewidth=1.2, zorder=3)
    plain_legend(ax, handles, [label], loc="upper left")
    ax.set(xlabel="distance in the data", ylabel="distance on the map")
    return ax


def _pairs(
    X: Data, Y: Data, metric: Metric | None, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """δ, d and the weight of each known pair among some random rows."""
    metric = own_metric(Y) if metric is None else metric
    source, places = read_data_and_map(X, Y, metric, missing=True)
    rows = random_rows(places.n, size, rng)
    space = space_of(source, rows)
    delta, points = space.matrix(np.float64), places.take(rows).astype(np.float64)
    weights = np.ones(delta.shape)
    if (own := setting(Y, "_weights")) is not None:
        weights = read_weights(own, source.table)[np.ix_(rows, rows)]
    known = np.triu((delta >= 0) & (weights > 0), 1)
    if not known.any():
        raise ValueError("No pair of the sampled rows has a distance. Raise sample.")
    d = norms.between(points, points)
    return delta[known] * space.unit, d[known], weights[known]


def _aim(
    Y: Data, delta: Floats, d: Floats, weights: Floats
) -> tuple[str, tuple[Any, Any]]:
    """The name and the vertices of the line on which a perfect map's pairs lie."""
    kind = setting(Y, "_stress_kind")
    if kind == "kruskal":
        fitted = disparities(delta, d, weights, setting(Y, "_ties") or "primary")
        order = np.lexsort((fitted, delta))
        return "monotone fit", (delta[order], fitted[order])
    if kind == "interval" and np.ptp(delta) > 0:
        line = np.polynomial.Polynomial.fit(delta, d, 1, w=np.sqrt(weights))
        return "affine fit", line.linspace(2)
    ends = np.array([0, min(delta.max(), 1.2 * d.max())])
    return "equal distances", (ends, ends)


def spectrum(values: Any, *, ax: Any = None, **style: Any) -> Any:
    """Draw eigenvalues in order. Where they level off, further axes add little.

    Parameters
    ----------
    values : array-like of shape (n,), or Projection
        What `lowdim.spectrum` returns, or a result that has eigenvalues, variances
        or singular values. Negative ones are drawn in red.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
        Passed to Matplotlib's ``bar``, or beyond 100 values to its ``plot``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.cities().data[:30]
    >>> ax = lowdim.plot.spectrum(lowdim.spectrum(X, metric="haversine"))
    """
    field = next((name for name in SPECTRA if hasattr(values, name)), "eigenvalues")
    heights = np.asarray(getattr(values, field, values))
    if heights.ndim != 1 or heights.dtype.kind not in "iuf" or not len(heights):
        raise ValueError(
            "values must be a list of eigenvalues, such as lowdim.spectrum(X), or a "
            "result that has some, such as that of pca or classical_mds."
        )
    ax, numbers = single_axes(ax), np.arange(1, len(heights) + 1)
    color = style.pop("color", "C0")
    for side, own in ((heights >= 0, color), (heights < 0, "C3")):
        if len(heights) <= MOST_BARS:
            ax.bar(numbers[side], heights[side], color=own, **style)
        else:
            ax.plot(numbers[side], heights[side], color=own, **{"marker": "."} | style)
        style.pop("label", None)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    whole = SHARES_OF.get(setting(values, "_method"), "variance")
    ax.set(xlabel="axis", ylabel=SPECTRA[field].format(whole))
    return ax


def rnx(scores: Any, *, ax: Any = None, **style: Any) -> Any:
    """Draw how well maps keep neighbourhoods, from the smallest to the largest.

    The curve is R_NX, which is 1 for a perfect map and 0 for a random one. The area
    under it is the ``auc`` in the legend.

    Parameters
    ----------
    scores : Quality, dict of label to Quality, or Comparison
        What `lowdim.quality` or `lowdim.compare` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure. A later call adds to the legend.
    **style
        Passed to Matplotlib's ``plot``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.open_box().data
    >>> ax = lowdim.plot.rnx({"Sammon": lowdim.quality(X, lowdim.sammon(X))})
    """
    named = {"": scores} if isinstance(scores, Quality) else scores
    named = getattr(named, "quality", named)
    if not (
        isinstance(named, Mapping)
        and named
        and all(isinstance(each, Quality) for each in named.values())
    ):
        raise TypeError(
            "scores must be what lowdim.quality(X, Y) returns, a dict of those, or a "
            "Comparison."
        )
    ax, style = single_axes(ax), normalize_kwargs(style, Line2D)
    for name, score in named.items():
        K = np.arange(1, len(score.r_nx) + 1)
        if len(K) > MOST_CURVE_POINTS:
            K = np.unique(np.geomspace(1, len(K), MOST_CURVE_POINTS).astype(int))
        dashes = DASHES[len(ax.lines) // len(rcParams["axes.prop_cycle"]) % len(DASHES)]
        (curve,) = ax.plot(K, score.r_nx[K - 1], **{"linestyle": dashes} | style)
        _CURVES[curve] = (
            f"{name or style.get('label', '')}  AUC {score.auc:.3f}".strip()
        )
    handles = [line for line in ax.lines if line in _CURVES]
    lowest = min(line.get_ydata().min() for line in handles)
    ax.set(xscale="log", ylim=(min(0, lowest), 1.02), xlabel="neighbourhood size K")
    ax.set_ylabel("neighbours kept, above chance (R_NX)", **PLAIN)
    plain_legend(ax, handles, [_CURVES[line] for line in handles], loc="best")
    return ax

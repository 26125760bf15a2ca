"""Every public function and its estimator, as users call them, on four large tables.

    python benchmarks/everyday.py                     # all, in over half an hour
    python benchmarks/everyday.py nmf counts          # the calls named with a word
    python benchmarks/everyday.py --rows 20000 --alone

Each call is timed once, beside its fastest peer, and beside the time to copy its input.
A model is fitted to nine tenths of the rows, and then transforms the other tenth. This
looks for gaps in speed. The other benchmarks check the quality.
"""

import argparse
import functools
import inspect
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import workloads
from case import Timed
from contest import enter, print_header, print_row

import lowdim
import lowdim.estimators

TABLES = {
    "glosses": workloads.labelled_glosses,
    "words": lambda: (workloads.gloss_words(), workloads.labelled_gloss_texts()[1]),
    "counts": workloads.labelled_counts,
    "mixed": workloads.labelled_customers,
}
ESTIMATORS = {name.lower(): name for name in lowdim.estimators.__all__}
ESTIMATORS["neighbors"] = "KNeighborsTransformer"
AS_PARAMETER = {"p": "n_components", "k": "n_neighbors"}

# Rows that warm a call up, and that serve a call whose output grows as N².
FEW_ROWS = 5000
# Any call may take this long, whatever its peer takes.
INSTANT = 0.02


class Rows:
    """A table's rows in a random order, and the other arguments that calls take."""

    def __init__(self, X, y, n=None):
        order = np.random.default_rng(0).permutation(len(y))[:n]
        new, old = np.split(order, [len(order) // 10])
        rows = getattr(X, "iloc", X)
        self.X, self.new, self.y = rows[old], rows[new], y[old]
        self.few, self.few_y = rows[old[:FEW_ROWS]], y[old[:FEW_ROWS]]
        self.variables = {"kind": self.y.astype(str)}

    @functools.cached_property
    def Y(self):
        """A map, for the calls that judge one."""
        is_frame = hasattr(self.X, "iloc")
        return np.asarray((lowdim.famd if is_frame else lowdim.pca)(self.X))

    @property
    def amounts(self):
        """Without the empty rows, on which some methods are undefined."""
        return self.X[self.X.sum(axis=1) > 0]

    @property
    def levels(self):
        return self.X.select_dtypes("category")


class Peer(NamedTuple):
    """`fit` takes the call's arguments, and may return a model that can `transform`."""

    name: str
    fit: Callable[..., Any]


class Call(NamedTuple):
    """`arguments` names attributes of `Rows`."""

    table: str
    function: str
    options: dict
    peer: Peer | None = None
    arguments: str = "X"

    def __str__(self):
        options = (f", {key}={value!r}" for key, value in self.options.items())
        return f"{self.function}({self.table}{''.join(options)})"

    def given(self, rows):
        return [getattr(rows, name) for name in self.arguments.split()]


def _fitted(path, options, *arguments):
    module, name = path.rsplit(".", 1)
    result = getattr(import_module(module), name)
    if not inspect.isclass(result):
        return result(*arguments, **options)
    model = result(**options)
    getattr(model, "fit_transform", model.fit)(*arguments)
    return model


def peer(path, **options):
    """An estimator's class or a function, by its dotted name."""
    return Peer(path.split(".")[0], functools.partial(_fitted, path, options))


def faiss_kmeans(X, m):
    """On all the rows, as ours is, and for its default of 25 steps."""
    import faiss

    model = faiss.Kmeans(X.shape[1], m, max_points_per_centroid=len(X))
    model.train(X)
    return model.assign(X)


def linear_calls():
    for p in (2, 50):
        axes = {"n_components": p}
        pca = peer("sklearn.decomposition.PCA", **axes)
        svd = peer("sklearn.decomposition.TruncatedSVD", **axes)
        for table in ("glosses", "words", "counts"):
            yield Call(table, "pca", {"p": p}, pca)
        for table in ("words", "counts"):
            nmf = peer("sklearn.decomposition.NMF", **axes)
            yield Call(table, "truncated_svd", {"p": p}, svd)
            yield Call(table, "nmf", {"p": p}, nmf)
            yield Call(table, "correspondence_analysis", {"p": p}, None, "amounts")
        yield Call("mixed", "famd", {"p": p})
        yield Call("mixed", "mca", {"p": p}, peer("prince.MCA", **axes), "levels")
        yield Call("glosses", "autoencoder", {"p": p})
    lda = "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"
    yield Call("glosses", "lda", {}, peer(lda, solver="eigen", shrinkage=0.01), "X y")
    best = peer("sklearn.feature_selection.SelectKBest", k=50)
    for table in ("glosses", "words", "counts"):
        yield Call(table, "select_features", {"p": 50}, best, "X y")
    yield Call("glosses", "rda", {}, None, "X variables")
    yield Call("counts", "canonical_correspondence", {}, None, "X variables")


METRICS = {
    "glosses": "cosine",
    "words": "cosine",
    "counts": "euclidean",
    "mixed": "mixed",
}


def nonlinear_calls():
    """Few of these have a peer that can take so many rows."""
    of_distances = "classical_mds metric_mds nonmetric_mds sammon cca isomap cda isotop"
    of_neighbors = "multiscale_sne tsne laplacian_eigenmaps diffusion_map lle"
    for table, metric in METRICS.items():
        for name in f"{of_distances} {of_neighbors}".split():
            yield Call(table, name, {"metric": metric})
    for name in ("classical_mds", "metric_mds", "isomap", "laplacian_eigenmaps"):
        yield Call("glosses", name, {"p": 50, "metric": "cosine"})
    yield Call("glosses", "multiscale_sne", {"p": 5, "metric": "cosine"})
    for p in (2, 50):
        yield Call("glosses", "kernel_pca", {"p": p})
    for name in ("sammon", "multiscale_sne", "neighbors"):
        yield Call("mixed", name, {"metric": "gower"})
    for table, metric in METRICS.items():
        yield Call(table, "cluster", {"metric": metric})
        search = Peer("pynndescent", functools.partial(_searched, metric=metric))
        is_known = metric != "mixed"
        yield Call(table, "neighbors", {"metric": metric}, search if is_known else None)


def _searched(X, metric):
    from pynndescent import NNDescent

    return NNDescent(X, metric, n_neighbors=30, n_jobs=-1).neighbor_graph


def prototype_calls():
    for m in (50, 1000):
        faiss = Peer("faiss", functools.partial(faiss_kmeans, m=m))
        yield Call("glosses", "quantize", {"m": m}, faiss)
        yield Call("glosses", "quantize", {"m": m, "metric": "cosine"}, faiss)
    kmeans = peer("sklearn.cluster.KMeans", n_clusters=50)
    for table in ("words", "counts"):
        yield Call(table, "quantize", {"m": 50}, kmeans)
    yield Call("mixed", "quantize", {"m": 50, "metric": "mixed"})
    for table, metric in METRICS.items():
        yield Call(table, "som", {"grid_shape": (20, 20), "metric": metric})
    yield Call("glosses", "local_pca", {"m": 50})


def judging_calls():
    for table, metric in METRICS.items():
        by = {"metric": metric}
        all_pairs = peer("sklearn.metrics.pairwise_distances", **by)
        all_pairs = None if metric == "mixed" else all_pairs
        yield Call(table, "distances", by, all_pairs, "few")
        yield Call(table, "intrinsic_dimension", by)
        yield Call(table, "quality", by, None, "X Y")
        yield Call(table, "stress", by | {"kind": "sammon"}, None, "X Y")
        yield Call(table, "describe", by, None, "X y")
        yield Call(table, "feature_scores", {}, None, "X Y")
    yield Call("glosses", "spectrum", {"metric": "cosine"}, None, "few")
    yield Call("glosses", "dispersion", {}, None, "few few_y")
    yield Call("glosses", "compare", {}, None, "few")
    yield Call("glosses", "explain", {}, None, "Y variables")
    yield Call("glosses", "procrustes", {}, peer("scipy.spatial.procrustes"), "Y Y")
    yield Call("glosses", "explore", {}, None, "Y")


CALLS = [*linear_calls(), *nonlinear_calls(), *prototype_calls(), *judging_calls()]


def timed(call, *arguments, **options):
    start = time.perf_counter()
    return Timed(call(*arguments, **options), time.perf_counter() - start)


def fit_and_place(fit, data):
    """The seconds for the fit, with those for the new rows, if any, as the output."""
    arguments, new = data
    model = timed(fit, *arguments)
    for name in ("transform", "query", "encode", "predict"):
        if hasattr(model.output, name):
            return Timed(timed(getattr(model.output, name), new).seconds, model.seconds)
    return Timed(np.nan, model.seconds)


def data_for(call, rows):
    new = rows.new
    if call.arguments == "amounts":
        new = new[new @ rows.X.sum(axis=0) > 0]
    if call.arguments == "levels":
        new = new.select_dtypes("category")
    return call.given(rows), new


def estimator_seconds(call, arguments):
    if (name := ESTIMATORS.get(call.function.replace("_", ""))) is None:
        return np.nan
    options = {AS_PARAMETER.get(key, key): call.options[key] for key in call.options}
    model = getattr(lowdim.estimators, name)(**options)
    return timed(getattr(model, "fit_transform", model.fit), *arguments).seconds


def measure(call, rows, few, options):
    """The cells of one line."""
    function = functools.partial(getattr(lowdim, call.function), **call.options)
    data, rehearsal = data_for(call, rows), data_for(call, few)
    ours = fit_and_place(function, data)
    as_class = np.nan if options.alone else estimator_seconds(call, data[0])
    copying = timed(data[0][0].copy).seconds
    own = ours.seconds, as_class, ours.output, copying
    entry = None
    if call.peer and not options.alone:
        race = functools.partial(fit_and_place, call.peer.fit)
        entry = enter(race, data, rehearsal, options.patience)
    if entry is None:
        return *map(shown, own), "–", "–", "–", "–"
    # A peer that was stopped would have taken longer still.
    over, placing = ("over ", np.nan) if entry.output is None else ("", entry.output)
    loses = ours.seconds > max(entry.seconds, INSTANT)
    loses |= ours.output > max(placing, INSTANT)
    ratio = f"{over}{entry.seconds / ours.seconds:.1f}×{', **loses**' * bool(loses)}"
    theirs = over + shown(entry.seconds), shown(placing)
    return *map(shown, own), call.peer.name, *theirs, ratio


def shown(seconds):
    return "–" if np.isnan(seconds) else f"{seconds:.2g}"


def untimed():
    """The public functions that do some work, and that no call covers."""
    functions = {n for n in lowdim.__all__ if inspect.isfunction(getattr(lowdim, n))}
    return functions - {call.function for call in CALLS} - {"load", "show_config"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run the calls named with these")
    parser.add_argument("--rows", type=int, help="take only so many of each table")
    parser.add_argument("--alone", action="store_true", help="no peers or estimators")
    parser.add_argument("--patience", type=float, default=60, help="seconds a peer")
    options = parser.parse_args()
    calls = [c for c in CALLS if any(word in str(c) for word in options.words or [""])]
    if not calls:
        parser.error("no call is named with any of these words")
    warnings.simplefilter("ignore")
    ours = "Call", "Fit, s", "Estimator", "New rows", "Copy of X"
    print_header(*ours, "Peer", "Its fit", "Its new rows", "Ratio")
    for table, load in TABLES.items():
        if chosen := [call for call in calls if call.table == table]:
            X, y = load()
            rows, few = Rows(X, y, options.rows), Rows(X, y, FEW_ROWS)
            for call in chosen:
                print_row(f"`{call}`", *measure(call, rows, few, options))
    if missed := untimed():
        print(f"\nNot timed: {', '.join(sorted(missed))}")


if __name__ == "__main__":
    main()

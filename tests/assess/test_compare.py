import re
from functools import partial

import numpy as np
import pytest
from catalogue import NAMES
from numpy.testing import assert_array_equal
from support import cloud, read_csv

import lowdim
from lowdim._assess import shared_search


def test_results_are_ranked_by_their_quality():
    X = cloud(80)
    ranking = lowdim.compare(X)
    assert len(ranking) == 10
    assert list(ranking.auc.values()) == sorted(ranking.auc.values(), reverse=True)
    for name, fit in ranking.items():
        assert_array_equal(fit, getattr(lowdim, name)(X))
        assert ranking.auc[name] == lowdim.quality(X, fit).auc
    table = ranking.to_frame()
    assert list(table.index) == list(ranking) and (table.seconds > 0).all()
    header, first = repr(ranking).splitlines()[:2]
    assert header.split() == ["method", "auc", "layout", "density", "seconds"]
    assert first.split()[:2] == [table.index[0], f"{table.auc.iloc[0]:.3f}"]


@pytest.mark.parametrize("p", [1, 3, 4])
def test_every_map_has_p_axes(p):
    assert {fit.shape for fit in lowdim.compare(cloud(), p=p).values()} == {(60, p)}


def test_options_reach_the_functions_that_name_them():
    X, y = cloud(), np.arange(60) % 3
    methods = {
        "shared k": "isomap",
        "own k": partial(lowdim.isomap, k=20),
        "lda": lowdim.lda,
        "foreign": lambda rows: rows[:, :2],
    }
    ranking = lowdim.compare(X, methods, k=7, y=y)
    assert_array_equal(ranking["shared k"], lowdim.isomap(X, 7))
    assert_array_equal(ranking["own k"], lowdim.isomap(X, 20))
    assert_array_equal(ranking["lda"], lowdim.lda(X, y))
    assert_array_equal(ranking["foreign"], X[:, :2])


@pytest.mark.parametrize(
    ("table", "metric"),
    [
        ("dune", "braycurtis"),
        ("eurodist", "precomputed"),
        ("swiss", lowdim.Curvilinear()),
    ],
)
def test_the_usual_methods_suit_the_metric(table, metric):
    X = read_csv(table)
    ranking = lowdim.compare(X, metric=metric)
    assert "classical_mds" in ranking and "pca" not in ranking
    assert (
        ranking.auc["sammon"] == lowdim.quality(X, lowdim.sammon(X, metric=metric)).auc
    )


def test_a_sparse_graph_goes_to_the_graph_methods():
    graph = lowdim.isomap(cloud()).graph
    assert set(lowdim.compare(graph, metric="precomputed")) == {
        "isomap",
        "cda",
        "isotop",
        "tsne",
        "multiscale_sne",
    }


@pytest.mark.parametrize(
    ("methods", "options", "searched"),
    [
        (["isomap", "cda", "pca"], {"k": 7}, [8]),
        (["isotop", "tsne", "multiscale_sne"], {"metric": "cosine"}, [90]),
        (["tsne", "multiscale_sne"], {"perplexity": 4}, [24]),
        (["lle", "diffusion_map", "laplacian_eigenmaps"], {"p": 6}, [12]),
        (["isomap", "pca"], {}, []),
        (["isomap", "cda"], {"prototypes": 40}, []),
        ({"a": "cda", "b": partial(lowdim.isomap, metric="cosine")}, {}, []),
    ],
)
def test_one_search_serves_all_that_can_use_it(monkeypatch, methods, options, searched):
    X, counts, search = cloud(120, 8), [], lowdim.neighbors
    monkeypatch.setattr(
        shared_search,
        "neighbors",
        lambda X, k, **more: counts.append(k) or search(X, k, **more),
    )
    if searched:  # No method may search again.
        monkeypatch.setattr("lowdim._graph.graph.tuned_index", None)
    assert len(lowdim.compare(X, methods, **options)) == len(methods)
    assert counts == searched


def test_all_maps_are_scored_on_one_sample():
    ranking = lowdim.compare(cloud(), ["pca", "sammon"], sample=20, rng=None)
    assert_array_equal(ranking.quality["pca"].sample, ranking.quality["sammon"].sample)
    assert "±" in repr(ranking)


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ("pca", {}, "list of names"),
        ([], {}, "empty"),
        (["umap"], {}, "must be one of"),
        (["pca"], {"k": 5}, "takes the option 'k'"),
        (["pca"], {"metric": "precomputed"}, "needs rows"),
        ({"short": lambda X: X[:5]}, {}, "running 'short'"),
    ],
)
def test_bad_arguments_are_refused(methods, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        D = lowdim.distances(cloud(9))
        lowdim.compare(D, methods, **{"metric": "euclidean"} | options)


def test_it_knows_every_method_of_the_catalogue():
    with pytest.raises(ValueError, match="Each method") as refusal:
        lowdim.compare(np.eye(5), ["load"])
    offered = set(re.findall(r"'(\w+)'", str(refusal.value))) - {"load"}
    assert offered == set(NAMES) - {"local_pca"}

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph
from support import cloud

import lowdim
from lowdim import Curvilinear
from lowdim._data.edges import components
from lowdim._data.spaces.vector_space import vector_space
from lowdim._graph import bridges, paths
from lowdim._graph.bridges import bridged
from lowdim._graph.search.exact import exact_search
from lowdim._graph.search.index import Index

GRAPH = Curvilinear(base="precomputed")


def column(*values):
    return np.array(values, float)[:, None]


@given(
    n=st.sampled_from([2, 3, 31, 32, 33, 64, 65, 129, 300]),
    extra=st.sampled_from([0, 0.2, 1, 5]),
    spread=st.sampled_from([0, 1, 6]),
    dtype=st.sampled_from([np.float32, np.float64]),
    seed=st.integers(0, 999),
)
def test_paths_equal_scipys_on_any_graph(build, n, extra, spread, dtype, seed):
    rng = np.random.default_rng(seed)
    lengths = np.zeros((n, n))
    lengths[np.arange(1, n), rng.integers(np.arange(n - 1) // 2, np.arange(1, n))] = 1
    lengths[*rng.integers(n, size=(2, int(extra * n)))] = 1
    if n <= 3:  # With every pair, it would be distances: symmetric and hollow.
        lengths = np.tril(lengths, -1)
    lengths *= np.exp(spread * rng.random((n, n)))
    graph = csr_array(lengths.astype(dtype))
    expected = dijkstra(graph, directed=False)
    rtol = 100 * np.finfo(dtype).eps
    assert_allclose(lowdim.distances(graph, metric=GRAPH), expected, rtol=rtol)


def test_sweeps_that_do_not_settle_give_way_to_dijkstra(monkeypatch):
    expected = lowdim.distances(cloud(200), metric=Curvilinear())
    monkeypatch.setattr(paths, "MAX_VISITS", 1)
    assert_allclose(lowdim.distances(cloud(200), metric=Curvilinear()), expected)


@pytest.mark.parametrize("base", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize(("n", "d"), [(50, 4), (400, 30), (1600, 4)])
def test_the_graph_is_the_union_of_the_k_nearest(base, n, d):
    X = cloud(n, d)
    links = kneighbors_graph(X, 7, mode="distance", metric=base)
    graph = lowdim.isomap(X, 7, metric=base).graph
    assert_allclose(graph.toarray(), links.maximum(links.T).toarray(), atol=1e-9)


def test_a_radius_links_all_rows_within_it():
    X = lowdim.datasets.open_box().data
    expected = dijkstra(radius_neighbors_graph(X, 0.3, mode="distance"))
    assert_allclose(lowdim.distances(X, metric=Curvilinear(radius=0.3)), expected)


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize("m", [30, 2000])
def test_neighbours_are_exact_when_float32_cannot_tell(m, d):
    X = cloud(m, d) + 1e6 * (np.arange(m) % 2)[:, None]
    space = vector_space(X, "euclidean")
    distances, nearest = exact_search(space).nearest(X[:50], 5)
    assert_array_equal(nearest, np.argsort(cdist(X[:50], X))[:, :5])
    assert_allclose(distances * space.unit, np.sort(cdist(X[:50], X))[:, :5])


def test_parts_are_bridged_with_a_warning():
    with pytest.warns(lowdim.DataWarning, match="sizes 3, 3"):
        D = lowdim.distances(column(0, 1, 2, 100, 101, 102), metric=Curvilinear(2))
    assert D[0, -1] == 102


def test_bridges_are_the_shortest_that_connect():
    X = np.repeat(1e3 * cloud(12, 3), 3, axis=0) + 1e-3 * cloud(36, 3, seed=1)
    with pytest.warns(lowdim.DataWarning, match="12 disconnected parts"):
        graph = lowdim.isomap(X, 2, 1).graph
    tree = minimum_spanning_tree(cdist(X, X))
    assert graph.data[graph.data > 1].sum() / 2 == pytest.approx(
        tree.data[tree.data > 1].sum()
    )


@pytest.mark.parametrize(("parts", "size"), [(300, 3), (12, 150), (3, 700)])
def test_bridges_in_a_large_graph_are_nearly_the_shortest(monkeypatch, parts, size):
    monkeypatch.setattr(bridges, "EXACT_SEARCH_ROWS", 100)
    monkeypatch.setattr(bridges, "N_CANDIDATES", 100)
    monkeypatch.setattr(bridges, "PIECE_ROWS", 256)
    labels = np.arange(parts).repeat(size)
    X = 1e3 * cloud(parts, 3)[labels] + cloud(len(labels), 3, seed=1)
    space, D = vector_space(X, "euclidean"), cdist(X, X)
    within = labels[:, None] == labels
    with pytest.warns(lowdim.DataWarning, match=f"{parts} disconnected parts"):
        graph = bridged(
            Index(space=space), csr_array(D * within / space.unit), np.arange(len(X))
        )
    added = graph.toarray() * ~within * space.unit
    assert components(graph)[0] == 1
    assert np.count_nonzero(added) == 2 * (parts - 1)
    assert_allclose(added[added > 0], D[added > 0])
    shortest = (minimum_spanning_tree(D).toarray() * ~within).sum()
    assert added.sum() / 2 == pytest.approx(shortest, rel=0.01)


def test_twins_do_not_crowd_out_neighbours():
    D = lowdim.distances(column(0, 0, 0, 1, 2, 3), metric=Curvilinear(2))
    assert_array_equal(D[0], [0, 0, 0, 1, 2, 3])


def test_ties_do_not_depend_on_the_order_of_rows():
    X = lowdim.datasets.open_box().data
    order = np.random.default_rng(0).permutation(len(X))
    D, shuffled = (lowdim.distances(x, metric=Curvilinear(6)) for x in (X, X[order]))
    assert_allclose(shuffled, D[np.ix_(order, order)])


def test_an_explicit_zero_is_an_edge():
    graph = coo_array(([0.0, 2.0], ([0, 1], [1, 2])), shape=(3, 3))
    assert_array_equal(lowdim.distances(graph, metric=GRAPH)[0], [0, 0, 2])


def test_repeated_entries_add_up_as_in_scipy():
    graph = csr_array(([1.0, 2.0, 4.0], [1, 1, 2], [0, 2, 3, 3]), shape=(3, 3))
    assert_array_equal(lowdim.distances(graph, metric=GRAPH)[0], [0, 3, 7])
    assert_array_equal(graph.data, [1, 2, 4])


@pytest.mark.parametrize(
    ("part", "at", "value", "message"),
    [
        ("indices", 0, 10**6, "not a valid sparse matrix"),
        ("indices", 0, -1, "not a valid sparse matrix"),
        ("indptr", 1, 10**6, "not a valid sparse matrix"),
        ("data", 0, -1, "negative"),
        ("data", 0, np.nan, "NaN"),
    ],
)
def test_a_damaged_graph_never_reaches_a_kernel(part, at, value, message):
    graph = lowdim.isomap(cloud()).graph
    getattr(graph, part)[at] = value
    with pytest.raises(ValueError, match=message):
        lowdim.isomap(graph, metric="precomputed")


def test_a_given_graph_must_be_connected():
    with pytest.raises(ValueError, match="sizes 2, 1"):
        lowdim.distances(coo_array(([1.0], ([0], [1])), shape=(3, 3)), metric=GRAPH)


def test_a_weight_of_zero_drops_a_pair_but_not_its_link():
    X, weights = cloud(12, 3), np.arange(66) % 3
    along = Curvilinear(4, base="precomputed")
    given = lowdim.sammon(cdist(X, X), metric=along, weights=weights)
    paths = lowdim.distances(X, metric=Curvilinear(4))
    expected = lowdim.stress(paths, given, metric="precomputed")
    assert given.stress == pytest.approx(expected)


@pytest.mark.parametrize("fit", [lowdim.sammon, lowdim.nonmetric_mds])
def test_a_given_graph_can_be_mapped_on_landmarks(fit):
    X = cloud(80, 2)
    graph = kneighbors_graph(X, 8, mode="distance")
    given = fit(graph, metric=Curvilinear(base="precomputed"), landmarks=40)
    assert_allclose(given, fit(X, metric=Curvilinear(8), landmarks=40), atol=1e-3)


@pytest.mark.parametrize("option", [{"k": 5}, {"radius": 1.0}])
def test_a_given_graph_refuses_options_that_choose_links(option):
    graph = kneighbors_graph(cloud(30, 2), 8, mode="distance")
    with pytest.raises(ValueError, match="the graph itself"):
        lowdim.isomap(graph, metric="precomputed", **option)

"""`isomap`, `cda` and `isotop` link every row, by their own search or a given one."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from sklearn.neighbors import kneighbors_graph
from support import cloud, unexplained

import lowdim
from lowdim._data.source import read_source
from lowdim._graph.contraction import contracted
from lowdim._graph.linking import space_of

N = 11_000
ROLL = lowdim.datasets.swiss_roll(N + 500)
X, NEW = ROLL.data[:N], ROLL.data[N:]

METHODS = [lowdim.isomap, lowdim.cda, lowdim.isotop]
every = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module", params=METHODS)
def fit(request):
    return request.param(X, landmarks=400)


def test_the_graph_links_every_row(fit):
    links = kneighbors_graph(X, 10, mode="distance")
    assert abs(fit.graph - links.maximum(links.T)).max() < 1e-9
    assert len(fit.landmarks) == 400


def test_old_and_new_rows_lie_on_the_unrolled_sheet(fit):
    Y = np.vstack([fit[:500], fit.transform(NEW)])
    flat = np.vstack([ROLL.flat[:500], ROLL.flat[N:]])
    assert lowdim.quality(flat, Y).trustworthiness(10) > 0.995
    if not isinstance(fit, lowdim.IsotopResult):
        assert unexplained(flat, Y) < 0.001
    assert np.median(np.abs(fit.inverse_transform(Y[500:]) - NEW)) < 0.1


def test_a_model_places_each_row_by_itself(fit, tmp_path):
    assert_allclose(fit.transform(X[:300]), fit[:300], atol=1e-4)
    expected = fit.transform(NEW)
    assert_allclose(fit.transform(NEW[7:8]), expected[7:8], atol=1e-6)
    fit.save(tmp_path / "model.npz")
    for copy in (lowdim.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(copy.transform(NEW), expected)


@every
def test_workers_change_no_bit(method):
    rows = cloud(N, 12).astype(np.float32)
    one, three = (method(rows, landmarks=200, workers=n) for n in (1, 3))
    assert_array_equal(one, three)
    assert_allclose(one.transform(rows[:200]), one[:200], atol=1e-4)


@pytest.fixture(scope="module")
def whole():
    return space_of(read_source(X, lowdim.Curvilinear()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_paths_from_far_apart_landmarks_equal_scipys(whole, dtype):
    landmarks = np.arange(40) * 271
    expected = dijkstra(whole.graph, indices=landmarks).T
    rtol = 200 * np.finfo(dtype).eps
    assert_allclose(whole.subset(landmarks).table(dtype), expected, rtol=rtol)


def test_a_contraction_has_true_paths_that_are_little_too_long(whole):
    small, cells = contracted(whole.subset(np.arange(300)))
    true = dijkstra(whole.graph, indices=np.arange(300))
    assert_allclose(cells.distances, true.min(axis=0))
    assert_array_equal(cells.labels, true.argmin(axis=0))
    apart = ~np.eye(300, dtype=bool)
    excess = small.matrix(np.float64)[apart] / true[:, :300][apart] - 1
    assert excess.min() > -1e-12
    assert np.median(excess) < 0.03


def test_a_contraction_keeps_a_loop_that_closes_between_dense_clumps():
    turn = np.concatenate([np.linspace(0, 6, 400), np.linspace(6, 2 * np.pi, 30)[1:-1]])
    ring = np.column_stack([np.cos(turn), np.sin(turn)])
    space = space_of(read_source(ring, lowdim.Curvilinear(2)))
    small, _ = contracted(space.subset(np.arange(0, 400, 3)))
    assert small.matrix(np.float64)[0, -1] * space.unit < 0.4


@pytest.mark.parametrize("method", [lowdim.cda, lowdim.isotop])
def test_rows_settle_beside_their_neighbours(method):
    rows = cloud(N, 8)
    fit = method(rows, landmarks=300)
    in_data, on_map = (
        lowdim.neighbors(x, k).indices for x, k in [(rows, 1), (fit, 10)]
    )
    assert np.mean((on_map == in_data).any(axis=1)) > 0.15


@pytest.mark.parametrize("method", [lowdim.isomap, lowdim.cda])
@pytest.mark.parametrize("form", ["graph", "radius", "sparse", "twins"])
def test_every_kind_of_graph_unrolls_the_sheet(method, form):
    data, options = {
        "graph": (kneighbors_graph(X, 10, mode="distance"), {"metric": "precomputed"}),
        "radius": (X, {"radius": 1.5}),
        "sparse": (csr_array(X), {}),
        "twins": (np.vstack([X[:1500]] * 8), {}),
    }[form]
    fit = method(data, landmarks=300, **options)
    assert unexplained(ROLL.flat[:1000], fit[:1000]) < 0.005
    assert_allclose(
        fit.transform(data[:50]), fit[:50], atol=3 * (form == "graph") + 1e-3
    )


def test_a_dask_array_has_a_sample_linked():
    fit = lowdim.isomap(da.from_array(X, (4000, 3)), landmarks=100)
    assert np.count_nonzero(np.diff(fit.graph.indptr)) == 10_000


@every
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [10, 12, 30])
def test_given_neighbours_make_the_same_map(method, dtype, k):
    rows = cloud(200).astype(dtype)
    if k > 10:  # Only a longer list can show ties.
        rows = np.round(2 * rows)
    expected, found = method(rows), lowdim.neighbors(rows, k)
    fit = method(rows, neighbors=found)
    assert abs(fit.graph - expected.graph).max() < 1e-6
    assert_allclose(fit, expected, atol=1e-5)


@every
def test_another_librarys_graph_is_followed(method):
    rows = cloud(200)
    # Every other neighbour, which no search of lowdim's would choose.
    nearest = kneighbors_graph(rows, 12, mode="distance")
    given = csr_array((nearest.data[::2], nearest.indices[::2], nearest.indptr // 2))
    graph = method(rows, 6, neighbors=given).graph
    assert abs(graph - given.maximum(given.T)).max() < 1e-9


def test_given_neighbours_of_many_rows_make_the_same_map():
    given = lowdim.cda(X, landmarks=200, neighbors=lowdim.neighbors(X, 15))
    assert_allclose(given, lowdim.cda(X, landmarks=200), atol=1e-6)


@every
@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        ({"k": 5}, {}, "too few"),
        ({"metric": "cosine"}, {}, "under the metric 'cosine'"),
        ({"X": cloud(60, seed=1)}, {}, "other rows"),
        ({}, {"radius": 3.0}, "radius replaces"),
        ({}, {"prototypes": 20}, "prototypes replace"),
    ],
)
def test_neighbours_that_do_not_suit_are_refused(method, search, options, message):
    found = lowdim.neighbors(**{"X": cloud(60)} | search)
    with pytest.raises(ValueError, match=message):
        method(cloud(60), neighbors=found, **options)

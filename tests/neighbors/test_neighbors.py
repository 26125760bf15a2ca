"""The search for neighbours, against SciPy's distances."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import KNeighborsTransformer

import lowdim
from lowdim._graph.search import tuning


def sheets(n, d=24, seed=0, dimension=6):
    """Clusters that have neighbourhoods to find."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    labels = rng.integers(5, size=n)
    bases, centres = shape.normal(size=(5, dimension, d)), shape.normal(size=(5, d))
    X = np.einsum("ij,ijk->ik", rng.normal(size=(n, dimension)), bases[labels])
    return X + 3 * centres[labels] + 0.1 * rng.normal(size=(n, d))


@pytest.fixture
def early(monkeypatch):
    """Search by cells, and approximately, at sizes that a test can afford."""
    monkeypatch.setattr(tuning, "EXACT_SEARCH_ROWS", 1000)
    monkeypatch.setattr(tuning, "WORTH_CELLS", 0)
    monkeypatch.setattr(tuning, "VISIT_NANOSECONDS", 0)


def recall_of(X, nn, metric="euclidean", step=10):
    """Check the lists of some rows, and give the share that is among the nearest."""
    own, k = np.arange(0, len(X), step), nn.indices.shape[1]
    true = cdist(X[own].astype(float), X.astype(float), metric)
    true[np.arange(len(own)), own] = np.inf
    listed = np.take_along_axis(true, nn.indices[own], axis=1)
    assert_allclose(nn.distances[own], listed, 1e-5, 1e-6 * np.median(listed))
    assert (np.diff(nn.distances) >= 0).all()
    assert (np.diff(np.sort(nn.indices)) > 0).all()
    return np.mean(listed <= np.partition(true, k - 1)[:, k - 1, None] * (1 + 1e-6))


METRICS = "euclidean sqeuclidean cosine correlation cityblock chebyshev braycurtis"


@pytest.mark.parametrize("metric", METRICS.split())
def test_the_recall_is_reached_and_truly_reported(early, metric):
    X = sheets(5000) + 20
    nn = lowdim.neighbors(X, 10, metric=metric, recall=0.9)
    found = recall_of(X, nn, metric)
    assert not nn.exact
    assert 0.9 <= found < 1
    assert nn.recall == pytest.approx(found, abs=0.025)


@pytest.mark.parametrize("metric", [*METRICS.split(), "jaccard", "hamming"])
@pytest.mark.parametrize("d", [3, 24, 200])
def test_a_recall_of_one_is_exact(early, metric, d):
    X = np.maximum(sheets(1600 if d < 200 else 500, d).round(), 0) + np.eye(d)[0] / 2
    nn = lowdim.neighbors(X, 7, metric=metric, recall=1)
    assert (nn.exact, nn.recall) == (True, 1)
    true = cdist(X != 0, X != 0, metric) if metric == "jaccard" else cdist(X, X, metric)
    np.fill_diagonal(true, np.inf)
    assert_allclose(nn.distances, np.sort(true)[:, :7], atol=1e-9)
    assert_allclose(np.take_along_axis(true, nn.indices, 1), nn.distances, atol=1e-9)


def test_up_to_ten_thousand_rows_are_searched_exactly():
    X = sheets(10_001)
    assert lowdim.neighbors(X[1:], recall=0.5).exact
    assert not lowdim.neighbors(X, recall=0.5).exact


def _hard(kind):
    X, rng = sheets(4000, 160 if "wide" in kind else 24), np.random.default_rng(0)
    if "twins" in kind:
        X[rng.random(4000) < 0.5] = X[0]
    if "ties" in kind:
        X = (X / 4).round()
    if "outlier" in kind:
        X[7] = 1e30
    if "offset" in kind:
        X += 1e9
    if "specks" in kind:
        X[:2000] = X[:50].repeat(40, axis=0) + 1e-7 * X[2000:]
    if "noise" in kind:
        X = 30 * X[:8].repeat(500, axis=0) + rng.normal(size=X.shape)
    if "tiny" in kind:
        X *= 1e-25
    return X.astype(np.float32 if "single" in kind else np.float64)


@pytest.mark.parametrize("recall", [0.95, 1])
@pytest.mark.parametrize(
    "kind",
    [
        *("twins", "ties", "outlier", "single outlier", "offset", "specks"),
        *("single tiny", "single wide", "wide outlier", "wide noise", "wide specks"),
    ],
)
def test_hard_data_does_not_lower_the_recall(early, kind, recall):
    X = _hard(kind)
    assert recall_of(X, lowdim.neighbors(X, 10, recall=recall), step=7) >= recall


def test_equal_rows_are_each_others_neighbours():
    nn = lowdim.neighbors(np.ones((200_000, 3)), 4)
    assert not nn.distances.any()
    assert not (nn.indices == np.arange(200_000)[:, None]).any()
    indices, distances = nn.query([[1, 1, 2]], 6)
    assert len(set(indices[0])) == 6 and (distances == 1).all()


@pytest.mark.parametrize(("d", "metric"), [(160, "cosine"), (24, "braycurtis")])
def test_queries_are_independent_and_survive_saving(early, d, metric, tmp_path):
    X, new = (
        sheets(n, d, seed).astype(np.float32) + 20 for n, seed in [(4000, 0), (500, 1)]
    )
    nn = lowdim.neighbors(X, 10, metric=metric, workers=1)
    again = lowdim.neighbors(X, 10, metric=metric, workers=3)
    assert_array_equal((again.indices, again.distances), (nn.indices, nn.distances))

    indices, distances = nn.query(new)
    true = cdist(new, X, metric)
    assert_allclose(distances, np.take_along_axis(true, indices, axis=1), 1e-3)
    assert np.mean(distances <= np.sort(true)[:, 9, None] * 1.001) > 0.94
    assert_array_equal(nn.query(X[:50], 1)[0].ravel(), range(50))
    assert nn.query(new[:0], 3)[0].shape == (0, 3)
    assert len(set(nn.query(new[:1], 4000)[0][0])) == 4000

    nn.save(tmp_path / "nn")
    for copy in (nn, lowdim.load(tmp_path / "nn"), pickle.loads(pickle.dumps(nn))):
        assert repr(copy) == repr(nn)
        assert_array_equal(copy.indices, nn.indices)
        for at in (0, 17, 499):
            assert_array_equal(copy.query(new[[at]]), (indices[[at]], distances[[at]]))


def test_a_query_far_beyond_float32_is_answered(early):
    X = sheets(2000).astype(np.float32)
    distances = lowdim.neighbors(X).query(np.full((1, 24), 1e60))[1]
    assert_allclose(distances, 1e60 * 24**0.5)


def test_a_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(sheets(50, 4), columns=list("abcd"))
    nn = lowdim.neighbors(frame, 3)
    assert_array_equal(nn.query(frame[list("dcba")], 4)[0][:, 1:], nn.indices)


def test_distances_and_graphs_can_be_searched():
    X = sheets(80)
    nn = lowdim.neighbors(X, 8)
    for given in (cdist(X, X), nn.graph(), nn.graph(include_self=True)):
        again = lowdim.neighbors(given, 5, metric="precomputed")
        assert_array_equal(again.indices, nn.indices[:, :5])
        assert_allclose(again.distances, nn.distances[:, :5])
    assert_array_equal(again.query(nn.graph()[:3])[0], nn.indices[:3, :5])
    with pytest.raises(ValueError, match="8 edges"):
        lowdim.neighbors(nn.graph(), 9, metric="precomputed")


def test_the_graph_is_what_scikit_learn_makes_and_takes():
    X = sheets(120, dimension=20)
    nn = lowdim.neighbors(X, 40)
    ours, theirs = nn.graph(include_self=True), KNeighborsTransformer(n_neighbors=40)
    assert isinstance(ours, csr_array)
    assert_array_equal(ours.indices, theirs.fit_transform(X).indices)
    assert_allclose(
        Isomap(n_neighbors=40, metric="precomputed").fit(ours).dist_matrix_,
        Isomap(n_neighbors=40).fit(X).dist_matrix_,
    )
    options = {"metric": "precomputed", "init": "random", "max_iter": 250}
    assert TSNE(perplexity=10, **options).fit_transform(ours).shape == (120, 2)


def test_the_graph_stores_distances_of_zero():
    graph = lowdim.neighbors([[0], [0], [1]], 2).graph()
    assert graph.data.tolist() == [0, 1, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"k": 20}, "20 rows"), ({"recall": 95}, "at most 1"), ({"recall": 0}, "above 0")],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.neighbors(sheets(20), **options)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "jaccard"])
def test_neighbours_neighbours_reach_the_recall_on_any_workers(
    early, monkeypatch, metric
):
    monkeypatch.setattr(tuning, "PASS_NANOSECONDS", -1)
    X = sheets(6000, 64, dimension=12)
    X = X > 0 if metric == "jaccard" else X
    nn, again = (lowdim.neighbors(X, 10, metric=metric, workers=n) for n in (1, 3))
    assert_array_equal((again.indices, again.distances), (nn.indices, nn.distances))
    assert 0.95 <= recall_of(X, nn, metric) == pytest.approx(nn.recall, abs=0.02)
    # A query only visits cells, so it finds some other neighbours.
    assert (nn.query(X, 11)[1][:, 1:] > nn.distances * 1.0001).any()


@pytest.mark.parametrize("recall", [0.9, 1])
@pytest.mark.parametrize("metric", ["hamming", "jaccard", "dice", "sokalsneath"])
def test_bits_are_searched_as_bytes(early, metric, recall):
    X = sheets(3000, 70) > 0
    nn = lowdim.neighbors(X, 8, metric=metric, recall=recall)
    assert nn._searcher.origin is not None
    assert recall_of(X, nn, metric) >= recall
    new = X[:20] * np.where(np.arange(70) % 9, 1, 2)  # With a code that X lacks.
    true = cdist(new if metric == "hamming" else new != 0, X, metric)
    assert_allclose(nn.query(new, 1)[1][:, 0], true.min(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_well_filled_sparse_rows_are_searched_as_bytes(early, metric, tmp_path):
    X, new = (
        np.maximum(sheets(n, 90, seed) - 4, 0) for n, seed in [(4000, 0), (99, 1)]
    )
    new[0] = 0
    nn = lowdim.neighbors(csr_array(X), 10, metric=metric)
    assert nn._searcher.origin is not None
    assert 0.95 <= recall_of(X, nn, metric) == pytest.approx(nn.recall, abs=0.02)

    nn.save(tmp_path / "nn")
    indices, distances = lowdim.load(tmp_path / "nn").query(csr_array(new))
    true = np.nan_to_num(cdist(new, X, metric), nan=1)
    assert_allclose(distances, np.take_along_axis(true, indices, axis=1))
    assert np.mean(distances <= np.sort(true)[:, 9, None] * 1.0001) > 0.93
    assert_array_equal(nn.query(new[[7]])[0], indices[[7]])

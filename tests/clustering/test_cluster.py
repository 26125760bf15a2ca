import io
import itertools
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import block_diag, csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

import lowdim
from lowdim._graph import of_source

DIGITS, CLASSES = load_digits(return_X_y=True)
BLOBS, KINDS = make_blobs([400, 250, 100], 6, random_state=0)


@pytest.fixture(scope="module")
def groups():
    return lowdim.cluster(DIGITS)


def is_nested(coarse, fine):
    return len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def test_digits_fall_into_their_classes_from_the_largest(groups):
    assert adjusted_rand_score(CLASSES, np.asarray(groups)) > 0.8
    assert (np.diff(np.bincount(groups.labels)) <= 0).all()


def test_the_levels_nest_and_each_group_is_connected(groups):
    counts = [level.max() + 1 for level in groups.levels]
    assert counts == sorted(set(counts))
    assert counts[0] < 10 < 50 < counts[-1]
    assert any(np.array_equal(level, groups.labels) for level in groups.levels)
    assert all(itertools.starmap(is_nested, itertools.pairwise(groups.levels)))
    assert is_nested(groups.islands, groups.labels)
    links = lowdim.neighbors(DIGITS, 24).graph().tocoo()
    for level, count in zip(groups.levels, counts, strict=True):
        kept = level[links.row] == level[links.col]
        inside = csr_array(
            (kept[kept], (links.row[kept], links.col[kept])), links.shape
        )
        assert connected_components(inside, directed=False)[0] == count


def test_strength_is_the_share_of_neighbours_in_the_group():
    X = np.random.default_rng(0).normal(size=(400, 3))
    groups, nearest = lowdim.cluster(X), lowdim.neighbors(X, 15).indices
    same = groups.labels[nearest] == groups.labels[:, None]
    assert_allclose(groups.strength, same.mean(axis=1))


def test_many_small_groups_are_not_merged():
    X, y = make_blobs(1500, 20, centers=50, cluster_std=2, random_state=0)
    assert adjusted_rand_score(y, lowdim.cluster(X).labels) > 0.95


def test_large_clouds_are_not_sliced():
    X, y = make_blobs(6000, 2, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)
    assert adjusted_rand_score(y, lowdim.cluster(X).labels) > 0.98


CLOUDS = {
    "Gaussian": lambda rng: rng.normal(size=(1500, 5)),
    "wide Gaussian": lambda rng: rng.normal(size=(800, 80)),
    "square": lambda rng: rng.random((1500, 2)),
    "cube": lambda rng: rng.random((1500, 3)),
    "skewed": lambda rng: rng.lognormal(size=(1500, 4)),
}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("name", CLOUDS)
def test_one_cloud_is_one_island(name, metric):
    groups = lowdim.cluster(CLOUDS[name](np.random.default_rng(0)), metric=metric)
    assert groups.islands.max() == 0 < groups.levels[-1].max()


def test_a_small_group_apart_and_curved_groups_are_islands():
    X, y = make_blobs([3000, 40], centers=[[0] * 5, [4] * 5], random_state=0)
    assert_array_equal(lowdim.cluster(X).islands, y)
    X, y = make_moons(2000, noise=0.07, random_state=0)
    assert adjusted_rand_score(y, lowdim.cluster(X).islands) > 0.99


@pytest.mark.parametrize("m", [1, 2, 7, 10, 60, 300])
def test_m_is_exact(m):
    groups = lowdim.cluster(np.random.default_rng(0).normal(size=(300, 3)), m)
    assert_array_equal(np.unique(groups.labels), range(m))
    assert any(np.array_equal(level, groups.labels) for level in groups.levels)


def test_a_higher_resolution_gives_more_groups():
    counts = [lowdim.cluster(DIGITS, resolution=r).labels.max() for r in (0.1, 1, 10)]
    assert counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 3, "resolution": 1}, "Pass one"),
        ({"m": 0}, "m must be"),
        ({"m": 61}, "Each group needs a row"),
        ({"m": 31}, "Equal rows share a group"),
        ({"resolution": 0}, "resolution must be"),
        ({"resolution": np.nan}, "resolution must be"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.cluster(np.tile(BLOBS[:30], (2, 1)), **options)


def test_fewer_groups_than_parts_join_the_nearest_parts():
    X, y = make_blobs(300, centers=[[0, 0], [30, 0], [200, 0]], random_state=0)
    with pytest.warns(lowdim.DataWarning, match="3 disconnected parts"):
        assert_array_equal(lowdim.cluster(X, 2).labels, y == 2)


def test_a_graph_in_many_parts():
    links = block_diag([np.ones((4, 4)) - np.eye(4)] * 30, "csr")
    groups = lowdim.cluster(links, metric="affinity")
    assert adjusted_rand_score(np.arange(120) // 4, groups.labels) == 1
    assert_array_equal(groups.islands, groups.labels)
    with pytest.raises(ValueError, match="m=30 or more"):
        lowdim.cluster(links, 5, metric="affinity")


def test_two_rows_and_equal_rows():
    assert lowdim.cluster([[0.0], [1.0]]).labels.tolist() == [0, 0]
    assert lowdim.cluster([[0.0], [1.0]], 2).labels.tolist() == [0, 1]
    with pytest.raises(ValueError, match="All rows are equal"):
        lowdim.cluster(np.ones((5, 2)))
    labels = lowdim.cluster(np.vstack([DIGITS[:500], DIGITS[:100]])).labels
    assert_array_equal(labels[:100], labels[500:])
    assert adjusted_rand_score(labels[:500], lowdim.cluster(DIGITS[:500]).labels) == 1


@pytest.mark.parametrize(
    ("make", "metric"),
    [
        (np.float32, None),
        (csr_array, "cosine"),
        (pd.DataFrame, "gower"),
        (lambda X: da.from_array(X, 200), None),
        (lowdim.distances, "precomputed"),
        (lambda X: lowdim.neighbors(X, 15).graph(), "precomputed"),
        (lambda X: lowdim.neighbors(X, 15).graph().astype(bool), "affinity"),
    ],
)
def test_every_kind_of_input(make, metric):
    X = make(BLOBS)
    groups = lowdim.cluster(X, metric=metric)
    assert np.mean(groups.islands == KINDS) > 0.99
    assert np.mean(np.asarray(groups.predict(X)) == groups.labels) > 0.97


def test_rows_outside_a_sample_get_their_groups_by_vote(monkeypatch):
    monkeypatch.setattr(of_source, "training_size", lambda table: 300)
    groups = lowdim.cluster(da.from_array(BLOBS, 200))
    assert_array_equal(groups.islands, KINDS)
    assert is_nested(KINDS, groups.labels)
    assert all(itertools.starmap(is_nested, itertools.pairwise(groups.levels)))


def test_a_shared_search_and_the_workers_change_nothing(groups):
    again = lowdim.cluster(DIGITS, neighbors=lowdim.neighbors(DIGITS, 24), workers=1)
    assert_array_equal(again.levels, groups.levels)
    assert_array_equal(again.islands, groups.islands)


def test_new_rows_join_their_class_whatever_their_batch():
    groups = lowdim.cluster(DIGITS[::2])
    found = groups.predict(DIGITS[1::2])
    majority = pd.crosstab(groups.labels, CLASSES[::2]).to_numpy().argmax(axis=1)
    assert np.mean(majority[found] == CLASSES[1::2]) > 0.87
    assert_array_equal(groups.predict(DIGITS[1:20:2]), found[:10])
    assert_array_equal(groups.predict(DIGITS[::2]), groups.labels)


def test_it_keeps_row_labels_and_is_saved_whole():
    frame = pd.DataFrame(BLOBS, [f"row {at}" for at in range(750)], list("abcdef"))
    groups, file = lowdim.cluster(frame), io.BytesIO()
    groups.save(file)
    file.seek(0)
    for again in (lowdim.load(file), pickle.loads(pickle.dumps(groups))):
        for field in ("labels", "islands", "strength", "levels"):
            assert again.to_frame(field).equals(groups.to_frame(field))
        assert again.to_frame().index.equals(frame.index)
        assert_array_equal(again.predict(frame.iloc[:, ::-1] + 0.01), KINDS)
    with pytest.raises(ValueError, match="rows=False"):
        groups.save(io.BytesIO(), rows=False)
    assert repr(groups).splitlines()[2].split() == ["0", "400", "0", "1.00"]


@pytest.mark.filterwarnings("ignore::lowdim.LowdimWarning")
def test_scikit_learns_own_checks():
    estimator_checks.check_estimator(lowdim.estimators.Cluster(), on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency(
        "Cluster", lowdim.estimators.Cluster()
    )


def test_the_estimator_as_bertopic_calls_it():
    reduced = BLOBS.astype(np.float32)
    model = lowdim.estimators.Cluster().fit(reduced, y=None)
    assert_array_equal(model.labels_, KINDS)
    assert_array_equal(model.predict(reduced[:1] + 0.01), KINDS[:1])
    with pytest.raises(ValueError, match="n_clusters must be at most 750"):
        lowdim.estimators.Cluster(800).fit(reduced)

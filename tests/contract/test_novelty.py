"""Every result says which new rows not to trust."""

import functools

import dask.array
import numpy as np
import pytest
from catalogue import NAN_IS_MISSING, SPARSE, assert_close, every, taking
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from support import DATA

import lowdim


def sheet(n, seed):
    rng = np.random.default_rng(seed)
    flat = rng.random((n, 2)) @ np.random.default_rng(9).random((2, 12))
    return 1 + 4 * flat + 0.1 * rng.normal(size=flat.shape)


X, FRESH = sheet(300, 0), sheet(600, 1)
ODD = FRESH[:20] + 12 * np.eye(12)[np.arange(20) % 12]


@functools.cache
def fitted(method):
    return method.quietly(X)


def assert_calibrated(fit, fresh=FRESH, odd=ODD):
    assert 0.88 < np.mean(fit.novelty(fresh) < 1) < 0.995
    assert np.median(fit.novelty(odd)) > 1.5


@every()
def test_fresh_rows_mostly_score_under_1_and_odd_ones_above(method):
    assert_calibrated(fitted(method))


@every(taking("prototypes"))
@pytest.mark.parametrize("option", [{"prototypes": 60}, {"landmarks": 100}], ids=str)
def test_so_they_do_after_a_fit_on_part_of_the_rows(method, option):
    assert_calibrated(method.quietly(X, **option))


@every(taking("prototypes"))
def test_distances_give_the_scores_of_their_rows(method):
    fit = method.quietly(cdist(X, X), metric="precomputed")
    assert_calibrated(fit, cdist(FRESH, X), cdist(ODD, X))


def test_a_graph_scores_a_row_by_its_edges():
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=10).fit(X)
    edges = functools.partial(search.kneighbors_graph, mode="distance")
    fit = lowdim.isomap(edges(), metric="precomputed")
    assert_calibrated(fit, edges(FRESH), edges(ODD))


@every()
def test_a_score_depends_on_the_row_alone_and_is_saved(method, tmp_path):
    fit = fitted(method)
    scores = fit.novelty(FRESH)
    assert_close(fit.novelty(FRESH[5:6]), scores[5:6], 1e-6)
    assert fit.novelty(FRESH[:0]).shape == (0,)
    assert fit.novelty(FRESH[:3].astype(np.float32)).dtype == np.float32
    lazy = fit.novelty(dask.array.from_array(FRESH, 400))
    assert_close(lazy.compute(), scores, 1e-6)
    fit.save(tmp_path / "fit.npz")
    assert_close(lowdim.load(tmp_path / "fit.npz").novelty(FRESH), scores, 0)


@every(lambda method: method.name in SPARSE or method.takes("metric"))
def test_sparse_rows_score_as_dense_ones(method):
    rows, new = (a * (a > 3) + np.eye(1, 12) for a in (X[:80], FRESH[:30]))
    found = method.quietly(sparse.csr_array(rows)).novelty(sparse.csr_array(new))
    tol = 0.02 if method.name == "nmf" else 1e-5
    assert_close(found, method.quietly(rows).novelty(new), tol)


@pytest.mark.parametrize(
    "fit",
    [
        *(getattr(lowdim, name) for name in sorted(NAN_IS_MISSING)),
        functools.partial(lowdim.pca, missing="fit"),
        functools.partial(lowdim.sammon, metric="nan_euclidean"),
        functools.partial(lowdim.isomap, metric="gower"),
    ],
)
def test_rows_with_gaps_are_scored_on_the_cells_that_they_have(fit):
    rng = np.random.default_rng(0)
    gappy = [np.where(rng.random(a.shape) < 0.1, np.nan, a) for a in (X, FRESH, ODD)]
    assert_calibrated(fit(gappy[0]), *gappy[1:])


def test_a_scaled_fit_measures_in_its_own_units():
    units = np.geomspace(1e-4, 1e4, 12)
    expected = lowdim.pca(X, scale=True).novelty(ODD)
    assert_close(lowdim.pca(X * units, scale=True).novelty(ODD * units), expected, 1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_no_scale(dtype):
    flat = lowdim.pca(X).inverse_transform(lowdim.pca(FRESH)).astype(dtype)
    fit = lowdim.pca(flat[:300])
    assert fit.novelty(flat[300:]).max() < 1 < fit.novelty(FRESH).min()


def test_among_rows_that_all_have_twins_only_a_twin_is_usual():
    corners = np.tile(np.eye(4), (10, 1))
    scores = lowdim.sammon(corners).novelty([[1, 0, 0, 0], [1, 1, 0, 0]])
    assert scores[0] == 0 and scores[1] > 1


def test_digits_that_the_model_never_saw_stand_out():
    images, digits = load_digits(return_X_y=True)
    training = (digits < 8) & (np.arange(len(digits)) % 2 == 0)
    scores = lowdim.kernel_pca(images[training]).novelty(images[~training])
    assert roc_auc_score(digits[~training] >= 8, scores) > 0.95


def test_a_precomputed_kernel_cannot_tell():
    fit = lowdim.kernel_pca(X @ X.T, kernel="precomputed")
    with pytest.raises(ValueError, match="precomputed kernel"):
        fit.novelty(FRESH @ X.T)


@pytest.mark.parametrize("name", ["pca", "sammon"])
def test_a_model_of_format_1_asks_for_a_refit(name):
    with pytest.raises(ValueError, match="Refit"):
        lowdim.load(DATA / "format_1" / f"{name}.npz").novelty(X[:, :4])

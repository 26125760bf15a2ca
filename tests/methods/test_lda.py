import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from support import assert_same_up_to_sign, cloud

import lowdim
from lowdim._methods.linear.validation import validated_share

X, y = load_iris(return_X_y=True)
NAMES = np.array(["a", "bb", "c"])[y]


def classes_in_noise(n, d, seed=0):
    labels = np.arange(n) % 3
    return cloud(n, d, seed) + cloud(3, d, seed=9)[labels] / 2, labels


def test_iris_has_the_shares_that_r_finds_and_the_axes_of_scikit_learn():
    fit = lowdim.lda(X, y)
    assert_allclose(fit.explained_variance_ratio, [0.991212605, 0.008787395035])
    peer = LinearDiscriminantAnalysis().fit_transform(X, y)
    assert_same_up_to_sign(
        fit.embedding / fit.embedding.std(axis=0), peer / peer.std(axis=0)
    )
    assert_allclose(fit, (X - X.mean(axis=0)) @ fit.components.T, atol=1e-12)
    pooled = sum(np.cov(fit[y == c].T) for c in range(3)) / 3
    assert_allclose(pooled, np.eye(2), atol=1e-12)


@pytest.mark.parametrize("shape", [(61, 8), (20, 70)])
def test_shrinkage_solves_the_stated_eigenproblem(shape):
    rows, labels = classes_in_noise(*shape)
    Z = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    means = np.array([Z[labels == c].mean(axis=0) for c in range(3)])[labels]
    within = (Z - means).T @ (Z - means)
    within = 0.7 * within + 0.3 * np.trace(within) / shape[1] * np.eye(shape[1])
    values, vectors = eigh(means.T @ means, within)
    fit = lowdim.lda(rows, labels, shrinkage=0.3)
    assert_same_up_to_sign(fit, Z @ vectors[:, :-3:-1] * np.sqrt(len(Z) - 3))
    assert_allclose(fit.explained_variance_ratio, values[:-3:-1] / values.sum())


@pytest.mark.parametrize("shape", [(61, 8), (20, 70)])
def test_the_inverse_is_the_least_squares_one(shape):
    rows, labels = classes_in_noise(*shape)
    fit = lowdim.lda(rows, labels)
    design = np.column_stack([fit, np.ones(len(rows))])
    expected = design @ np.linalg.lstsq(design, rows)[0]
    assert_allclose(fit.inverse_transform(fit), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(61, 8), (20, 70)])
def test_units_offsets_constant_columns_and_chunks_change_nothing(shape):
    rows, labels = classes_in_noise(*shape)
    fit = lowdim.lda(rows, labels)
    changed = np.insert((rows + 1e6) * np.geomspace(1e-25, 1e25, shape[1]), 2, 0.1, 1)
    assert_same_up_to_sign(lowdim.lda(changed, labels), fit, 1e-7)
    lazy = da.from_array(changed, chunks=((2, 0, len(rows) - 2), -1))
    assert_same_up_to_sign(lowdim.lda(lazy, da.from_array(labels, 7)), fit, 1e-7)


def test_a_column_equal_to_the_label_separates_the_classes():
    labels = np.arange(100) % 2
    axis = lowdim.lda(np.column_stack([labels, cloud(100, 1)]), labels)[:, 0]
    assert axis[labels == 1].min() - axis[labels == 0].max() > 0.9 * np.ptp(axis)


def test_a_wide_fit_classifies_new_rows():
    (rows, labels), (new, truth) = (classes_in_noise(60, 500, s) for s in (0, 1))
    fit = lowdim.lda(rows, labels)
    assert NearestCentroid().fit(fit, labels).score(fit.transform(new), truth) == 1
    with pytest.raises(ValueError, match="singular"):
        lowdim.lda(rows, labels, shrinkage=None)


@pytest.mark.parametrize("d", [3, 30])
def test_classes_without_spread(d):
    labels = np.arange(9) % 3
    assert not lowdim.lda(np.full((9, d), 0.1), labels).embedding.any()
    points = lowdim.lda(cloud(3, d)[labels], labels)
    assert_allclose(points.inverse_transform(points), cloud(3, d)[labels])
    assert np.abs(points).max() < 100


@pytest.mark.parametrize(
    "labels",
    [
        NAMES,
        NAMES.tolist(),
        NAMES.astype("S"),
        NAMES.astype("T"),
        NAMES[:, None],
        pd.Series(NAMES),
        pd.Series(NAMES, dtype="category"),
        pd.Series(y, dtype="Int64"),
        pd.DataFrame({"kind": NAMES}),
        pl.Series(NAMES),
        pl.Series(NAMES).cast(pl.Categorical),
        y.astype("datetime64[D]"),
        y / 2,
        (7 * y + 3).astype(np.uint8),
        y - 1,
        [(1, "1", 2.5)[c] for c in y],
    ],
)
def test_labels_of_any_kind_are_read_and_saved(labels, tmp_path):
    fit = lowdim.lda(X, labels)
    assert_allclose(fit, lowdim.lda(X, y), atol=1e-10)
    assert set(fit.classes) == set(np.asarray(labels, fit.classes.dtype).ravel())
    fit.save(tmp_path / "lda.npz")
    assert_array_equal(lowdim.load(tmp_path / "lda.npz").classes, fit.classes)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(150), "one class"),
        (y[1:], "149 labels"),
        (np.arange(150), "class of its own"),
        (np.eye(3)[y], "one label for each row"),
        (2, "write p="),
        (None, "needs a class label"),
        (np.where(y == 1, np.nan, y), "missing label at row 50"),
        (np.ma.masked_equal(y, 1), "missing label at row 50"),
        ([*NAMES[1:], None], "missing label at row 149"),
        (pd.Series([*NAMES[1:], None], dtype="string"), "missing label at row 149"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        lowdim.lda(X, labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 3}, "3 classes"),
        ({"shrinkage": 2}, "0 and 1"),
        ({"shrinkage": "x"}, "auto"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.lda(X, y, **options)


def held_out_error(X, y, n, **options):
    Y = lowdim.lda(X[:n], y[:n], **options).transform(X)
    means = np.array([Y[:n][y[:n] == label].mean(axis=0) for label in np.unique(y)])
    return np.mean(np.linalg.norm(Y[n:, None] - means, axis=2).argmin(axis=1) != y[n:])


def test_wide_classes_that_differ_where_they_vary_get_more_shrinkage():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet([0.3] * 6, 900)
    X = rng.poisson(5 * weights @ rng.exponential(size=(6, 2500)))
    y = weights.argmax(axis=1)
    assert held_out_error(X, y, 300) < 0.7 * held_out_error(X, y, 300, shrinkage=0.2)


def test_wide_classes_under_shared_noise_keep_their_whitening():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=600)
    X = rng.normal(size=(600, 1000)) + rng.normal(size=(600, 5)) @ rng.normal(
        size=(5, 1000)
    )
    X += rng.normal(0, 0.2, (4, 1000))[y]
    assert held_out_error(X, y, 150) < 0.3 * held_out_error(X, y, 150, shrinkage=1)


def test_automatic_shrinkage_is_ledoit_and_wolfs_under_heavy_tails():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    X = rng.standard_t(2.5, (300, 1)) * rng.normal(size=(300, 8)) + labels[:, None]
    X = np.column_stack([X, X[:, 0]])  # A copy makes the scatter singular.
    deviations = X - pd.DataFrame(X).groupby(labels).transform("mean").to_numpy()
    share = ledoit_wolf_shrinkage(deviations / X.std(axis=0), assume_centered=True)
    assert_allclose(lowdim.lda(X, labels), lowdim.lda(X, labels, shrinkage=share), 1e-6)


def test_a_lead_that_chance_explains_does_not_change_the_shrinkage():
    labels, kept = np.arange(60) % 2, 0
    for seed in range(30):
        rows = cloud(60, 40, seed)
        means = pd.DataFrame(rows).groupby(labels).mean().to_numpy()
        within = (rows - means[labels]).T @ (rows - means[labels])
        kept += validated_share(rows, labels, means, within, 40, 0.5) == 0.5
    assert kept >= 15

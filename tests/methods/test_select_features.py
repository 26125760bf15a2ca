import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from sklearn.feature_selection import f_classif
from support import cloud

import lowdim

y = np.arange(61) % 3
X = np.maximum(cloud(61, 7) + cloud(3, 7, seed=1)[y], 0)

forms = pytest.mark.parametrize(
    "form", [np.asarray, coo_array, lambda X: da.from_array(X, chunks=(2, -1))]
)


@forms
@pytest.mark.parametrize("offset", [0, 1e9])
def test_fisher_scores_are_anova_without_its_degrees_of_freedom(form, offset):
    expected = f_classif(X, y)[0] * 2 / 58
    fit = lowdim.select_features(form(X + offset), y, 3)
    assert_allclose(fit.scores, expected, 1e-5 if offset else 1e-12)
    assert_array_equal(fit.indices, np.argsort(-expected)[:3])
    assert_array_equal(fit, X[:, fit.indices] + offset)


@forms
def test_variance_needs_no_labels_and_the_inverse_fills_in_means(form):
    fit = lowdim.select_features(form(X), None, 2, criterion="variance")
    assert_allclose(fit.scores, X.var(axis=0, ddof=1))
    expected = np.where(np.isin(np.arange(7), fit.indices), X, X.mean(axis=0))
    assert_allclose(fit.inverse_transform(fit.transform(form(X))), expected)


@forms
def test_a_constant_comes_last_and_a_copy_of_the_label_first(form, tmp_path):
    labels = np.arange(12) % 2
    useless = np.arange(12) // 2 % 2
    rows = np.column_stack([np.full(12, 0.1), useless, labels / 10 + 0.7, 0 * labels])
    fit = lowdim.select_features(form(rows), labels, 4)
    assert_array_equal(fit.indices, [2, 1, 0, 3])
    assert_allclose(fit.scores, [0, 0, 1e30, 0], atol=1e-30)
    fit.save(tmp_path / "kept.npz")
    assert_array_equal(lowdim.load(tmp_path / "kept.npz").transform(rows), fit)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((None,), {}, "needs a class label"),
        ((y, 8), {}, "7 columns"),
        ((3,), {"criterion": "variance"}, "write p="),
        ((y,), {"criterion": "chi2"}, "fisher"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.select_features(X, *arguments, **options)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist
from support import cloud

import lowdim
from lowdim import plot

X = cloud(40)


def test_shepard_uses_the_metric_of_the_fit():
    fit = lowdim.sammon(X, metric="cityblock")
    pairs = plot.shepard(X, fit).collections[0].get_offsets()
    assert_allclose(
        pairs, np.column_stack([pdist(X, "cityblock"), pdist(fit.embedding)])
    )


def test_shepard_leaves_out_missing_pairs():
    delta, weights = pdist(X), np.ones(780)
    delta[3], weights[7] = np.nan, 0
    fit = lowdim.metric_mds(delta, metric="precomputed", weights=weights)
    pairs = plot.shepard(delta, fit).collections[0].get_offsets()
    assert_allclose(pairs[:, 0], np.delete(delta, [3, 7]))


def test_shepard_draws_the_line_that_the_method_aimed_for():
    delta, fit = pdist(X), lowdim.nonmetric_mds(X)
    expected = isotonic_regression(pdist(fit.embedding)[delta.argsort()]).x
    assert_allclose(plot.shepard(X, fit).lines[0].get_ydata(), expected)

    fit = lowdim.metric_mds(X, model="interval")
    ends, heights = plot.shepard(X, fit).lines[0].get_data()
    assert_allclose(
        heights, np.polyval(np.polyfit(delta, pdist(fit.embedding), 1), ends)
    )
    assert_array_equal(*plot.shepard(X, X[:, :2]).lines[0].get_data())


def test_shepard_samples_rows_and_notices_swapped_arguments():
    assert len(plot.shepard(X, X[:, :2], sample=10).collections[0].get_offsets()) == 45
    with pytest.raises(TypeError, match="data comes first"):
        plot.shepard(lowdim.sammon(X), X)


def test_spectrum_sets_negative_eigenvalues_apart():
    bars = plot.spectrum([2, 2, 0, -0.25]).patches
    assert [bar.get_height() for bar in bars] == [2, 2, 0, -0.25]
    assert bars[0].get_facecolor() != bars[3].get_facecolor()
    assert_array_equal(
        plot.spectrum(np.arange(500, 0, -1)).lines[0].get_ydata()[:2], [500, 499]
    )


def test_spectrum_of_a_result():
    fit = lowdim.classical_mds(X, 3)
    assert_array_equal(
        [bar.get_height() for bar in plot.spectrum(fit).patches], fit.eigenvalues
    )
    with pytest.raises(ValueError, match="list of eigenvalues"):
        plot.spectrum(lowdim.sammon(X))


def test_rnx_draws_each_curve_with_its_area():
    scores = {"_flat": lowdim.quality(X, X[:, :2]), "same": lowdim.quality(X, X)}
    ax = plot.rnx(scores)
    assert_array_equal(ax.lines[0].get_ydata(), scores["_flat"].r_nx)
    first, second = (text.get_text() for text in ax.get_legend().get_texts())
    assert first.startswith("_flat") and second == "same  AUC 1.000"
    with pytest.raises(TypeError, match="quality"):
        plot.rnx(X)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from support import assert_same_up_to_sign, cloud, standardized_abalone

import lowdim

X = standardized_abalone()[:800]
both_partitions = pytest.mark.parametrize("partition", ["reconstruction", "euclidean"])


@both_partitions
def test_one_cell_is_pca(partition):
    fit = lowdim.local_pca(X, 1, 3, partition=partition)
    assert_same_up_to_sign(fit, PCA(3).fit_transform(X))


@both_partitions
@pytest.mark.parametrize("rows", [X, cloud(90, 70)], ids=["tall", "wide"])
def test_each_plane_is_the_pca_of_its_cell(partition, rows):
    fit = lowdim.local_pca(rows, 3, partition=partition, tol=0, max_iter=2000)
    for cell in range(3):
        model = PCA(2, svd_solver="full").fit(rows[fit.cells == cell])
        assert_allclose(fit.means[cell], model.mean_, atol=1e-12)
        assert_same_up_to_sign(fit.components[cell].T, model.components_.T)
    restored = fit.inverse_transform(fit.embedding, fit.cells)
    assert fit.mse == pytest.approx(np.mean((restored - rows) ** 2))


def test_the_euclidean_partition_is_that_of_kmeans():
    options = {"init": X[:8], "tol": 1e-4}
    fit = lowdim.local_pca(X, 8, partition="euclidean", **options)
    assert_array_equal(fit.cells, lowdim.quantize(X, 8, **options).labels)


def test_the_reconstruction_partition_gives_each_row_its_nearest_plane():
    fit, new = lowdim.local_pca(X, 8), standardized_abalone()[800:1200]
    offsets = new[:, None] - fit.means
    points = np.einsum("icd,ckd->ick", offsets, fit.components)
    squares = np.sum(offsets**2, axis=2) - np.sum(points**2, axis=2)
    assert_array_equal(fit.assign(new), squares.argmin(axis=1))
    assert_allclose(fit.transform(new), points[np.arange(400), fit.assign(new)])
    assert np.all(np.diff(fit.history) <= 0)
    assert fit.mse <= fit.history[-1]
    assert fit.mse < 0.8 * lowdim.local_pca(X, 8, partition="euclidean").mse


def test_crossing_lines_are_told_apart():
    t = np.linspace(-1, 2, 101)[:, None]
    cross = np.vstack([t * [1, 0.3], t * [-0.2, 1]])
    assert lowdim.local_pca(cross, 2, 1, n_init=5).mse < 1e-20


def test_five_planes_hold_the_open_box():
    assert lowdim.local_pca(lowdim.datasets.open_box().data, 5, n_init=10).mse < 1e-20


@both_partitions
@pytest.mark.parametrize(
    "rows", [X[:12], X[:4].repeat(3, axis=0)], ids=["few", "twins"]
)
@pytest.mark.parametrize("m", [6, 12])
def test_cells_with_few_rows_or_none_still_have_planes(partition, rows, m):
    fit = lowdim.local_pca(rows, m, 5, partition=partition)
    assert_allclose(fit.components @ fit.components.mT - np.eye(5), 0, atol=1e-12)
    assert_allclose(fit.inverse_transform(fit, fit.cells), rows, atol=1e-9)


def test_mapping_back_needs_the_cells():
    fit = lowdim.local_pca(X, 3)
    with pytest.raises(TypeError, match="cells"):
        fit.inverse_transform(fit.embedding)
    with pytest.raises(ValueError, match="each of the 800 rows"):
        fit.inverse_transform(fit.embedding, fit.cells[1:])
    with pytest.raises(ValueError, match="from 0 to 2, not 3"):
        fit.inverse_transform(fit.embedding, fit.cells + 1)
    with pytest.raises(ValueError, match="partition"):
        lowdim.local_pca(X, 3, partition="nearest")

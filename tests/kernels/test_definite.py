import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from lowdim._kernels.algebra import definite


def kernel_of(matrix):
    return definite.Matrix(
        matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.intp)
    )


def random_links(n, degree, seed=0):
    rng = np.random.default_rng(seed)
    ends = rng.integers(n, size=(2, int(n * degree) + 1))
    return sparse.csr_array((rng.random(ends.shape[1]), tuple(ends)), (n, n))


def factored(matrix, shift):
    factor = definite.Factor(kernel_of(matrix))
    assert factor.plan(1e12)
    levels, _ = factor.allocate()
    for level in range(levels.max() + 1):
        chosen = np.flatnonzero(levels == level)
        for share in (2, 0, 1):
            factor.update(chosen, share, 3)
        factor.eliminate(chosen, shift)
    return factor


@pytest.mark.parametrize("n", [1, 17, 130, 400])
@pytest.mark.parametrize("degree", [0.3, 1, 3, 60])
def test_the_factor_solves_any_pattern(n, degree):
    links = random_links(n, degree)
    matrix = (links.T @ links).tocsr()
    factor = factored(matrix, 0.5)
    for width in (1, 4, 11):
        y = np.random.default_rng(1).normal(size=(n, width))
        x = factor.solve(y)
        assert_allclose(matrix @ x + 0.5 * x, y, atol=1e-9)


def test_entries_without_a_mirror_image_do_no_harm():
    matrix = (1e-13 * random_links(300, 2) + sparse.eye_array(300)).tocsr()
    assert_allclose(factored(matrix, 1).solve(np.ones((300, 2))), 0.5)


def test_a_sheet_stays_sparse_and_a_tangle_is_refused():
    line = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(100, 100))
    sheet = definite.Factor(kernel_of(sparse.kronsum(line, line).tocsr()))
    assert sheet.plan(3e7)
    assert sheet.size < 50 * 100**2  # A band would hold 100 entries a row.
    links = random_links(10_000, 2)
    assert not definite.Factor(kernel_of(links + links.T)).plan(3e7)


@pytest.mark.parametrize("width", [1, 4, 11])
def test_a_step_of_a_recurrence(width):
    matrix = random_links(50, 3)
    x, y, out = np.random.default_rng(0).normal(size=(3, 50, width))
    expected = out.copy()
    expected[5:40] = (2 * matrix @ x - 3 * x + 4 * y + 5 * out)[5:40]
    kernel_of(matrix).recur(x, y, out, (2, -3, 4, 5), 5, 40)
    assert_allclose(out, expected)

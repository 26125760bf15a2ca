import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lowdim
from lowdim._core.numerics import eigen


def with_spectrum(values):
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(len(values),) * 2))[0]
    return turn * values @ turn.T


SPECTRA = {
    "repeated": lambda n: np.r_[5, 5, 5, 5, 5, 2, 2, np.linspace(1, 0, n - 7)],
    "negative ones larger": lambda n: np.r_[np.linspace(3, -1, n - 2), -50, -60],
    "rank two": lambda n: np.r_[4, 4, np.zeros(n - 2)],
    "all equal": np.ones,
    "zero": np.zeros,
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("n", [20, 65, 200])
@pytest.mark.parametrize("p", [1, 3, 7])
def test_finds_every_copy_of_the_largest_eigenvalues(name, n, p):
    spectrum = SPECTRA[name](n)
    matrix = with_spectrum(spectrum)
    values, vectors = eigen.leading_eigenpairs(lambda v: v @ matrix, n, p)
    assert_allclose(values, spectrum[:p], atol=1e-9)
    assert_allclose(vectors @ vectors.T, np.eye(p), atol=1e-10)
    assert_allclose(vectors @ matrix, values[:, None] * vectors, atol=1e-7)


def test_running_out_of_steps_warns(monkeypatch):
    monkeypatch.setattr(eigen, "MAX_STEPS", 2)
    with pytest.warns(lowdim.ConvergenceWarning, match="did not settle"):
        eigen.leading_eigenpairs(lambda v: v * np.arange(200), 200, 2)


def test_signs_follow_the_largest_entry():
    assert_array_equal(eigen.signs(np.array([[1, -2], [3, -2], [0, 0]])), [-1, 1, 1])


def test_signs_do_not_follow_rounding():
    assert_array_equal(
        eigen.signs(np.array([[1, -1 - 1e-14], [-1, 1 + 1e-14]])), [1, -1]
    )


@pytest.mark.parametrize("spread", [0, 1e-12, 1e-7, 1e-4])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-4), (np.float64, 1e-9)])
def test_a_narrow_block_finds_more_copies_than_it_is_wide(spread, dtype, tol):
    top = np.r_[5 * (1 + np.linspace(spread, 0, 37)), np.linspace(4, 3, 20)]
    spectrum = np.r_[top, np.linspace(0.1, 0, 2000)]
    values, vectors = eigen.leading_eigenpairs(
        lambda v: v * spectrum.astype(dtype), len(spectrum), 45, tol, dtype=dtype
    )
    assert vectors.dtype == dtype
    assert_allclose(values, spectrum[:45], tol)
    assert_allclose(vectors @ vectors.T, np.eye(45), atol=tol / 10)


def test_restarts_reach_the_edge_of_a_dense_spectrum():
    spectrum, widths = np.linspace(1, -1, 1000), set()

    def times(vectors):
        widths.add(len(vectors))
        return vectors * spectrum

    values, vectors = eigen.leading_eigenpairs(times, 1000, 40)
    assert widths == {16}
    assert_allclose(values, spectrum[:40], 1e-12)
    assert_allclose(np.abs(vectors), np.eye(40, 1000), atol=1e-6)

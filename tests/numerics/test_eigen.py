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

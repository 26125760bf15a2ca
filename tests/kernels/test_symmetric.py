import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lowdim._kernels import symmetric

pytestmark = pytest.mark.usefixtures("build")


def graded(A):
    units = np.geomspace(1, 1e-100, len(A))
    return (A + A.T) * units * units[:, None]


KINDS = {
    "indefinite": lambda A: A + A.T,
    "rank two": lambda A: A[:, :2] @ A[:, :2].T,
    "repeated": lambda A: np.eye(len(A)) - 1 / len(A),
    "equal entries": np.ones_like,
    "mostly zeros": lambda A: (A + A.T > 2) * 1.0,
    "a path": lambda A: np.eye(len(A), k=1) + np.eye(len(A), k=-1),
    "nearly equal pairs": lambda A: (
        np.diag(np.abs(np.arange(len(A)) - len(A) // 2)) + KINDS["a path"](A)
    ),
    "graded": graded,
    "graded upwards": lambda A: graded(A)[::-1, ::-1].copy(),
    "zero": np.zeros_like,
}


def diagonalize(matrix):
    values, beside = np.empty((2, len(matrix)))
    vectors = np.eye(len(matrix))
    return (
        symmetric.diagonalize(matrix.copy(), values, vectors, beside),
        values,
        vectors,
    )


@pytest.mark.parametrize("kind", KINDS)
@given(st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 17, 21, 64, 127]))
def test_eigenpairs_equal_lapacks(kind, n):
    matrix = KINDS[kind](np.random.default_rng(n).normal(size=(n, n)))
    converged, values, vectors = diagonalize(matrix)
    tol = 2e-14 * np.linalg.norm(matrix)
    assert converged
    assert_allclose(np.sort(values), np.linalg.eigvalsh(matrix), 0, tol)
    assert_allclose(vectors @ matrix, values[:, None] * vectors, 0, tol)
    assert_allclose(vectors @ vectors.T, np.eye(n), 0, 1e-13)


def test_nan_ends_the_iteration_and_a_wrong_shape_is_refused():
    assert not diagonalize(np.full((5, 5), np.nan))[0]
    with pytest.raises(ValueError, match="do not fit"):
        diagonalize(np.ones((4, 5)))

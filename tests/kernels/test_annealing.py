import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from lowdim._kernels.mds import annealing, stress


def diagonals(matrix, shifts):
    out = np.full((len(shifts), len(matrix) + 2 * annealing.PAD), -1, matrix.dtype)
    annealing.gather(matrix, shifts, out)
    return out


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighting", [stress.UNIFORM, stress.INVERSE])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("m", "p"), [(2, 1), (7, 2), (40, 2), (33, 3), (18, 5)])
def test_a_slow_epoch_follows_the_gradient(dtype, weighting, weighted, m, p):
    rng, rate = np.random.default_rng(m), 1e-4
    delta, weights = (squareform(rng.uniform(1, 2, m * (m - 1) // 2)) for _ in "12")
    if m > 2:
        delta[0, 1] = delta[1, 0] = -1
    start, shifts = rng.normal(size=(m, p)).astype(dtype), np.arange(1, m // 2 + 1)
    mobility = rng.uniform(1, 2, m)
    Y = np.pad(start.T, ((0, 0), (0, annealing.PAD))).copy()
    annealing.sweep(
        diagonals(delta.astype(dtype), shifts),
        diagonals(weights.astype(dtype), shifts) if weighted else None,
        np.pad(mobility, (0, annealing.PAD)).astype(dtype),
        weighting,
        shifts,
        rng.permutation(len(shifts)),
        np.full(len(shifts), rate),
        Y,
    )
    eye = np.eye(m)
    w = (delta > 0) * (weights * mobility[:, None] if weighted else 1)
    w = w / (delta + eye) if weighting == stress.INVERSE else w
    stretch = w * (delta / (squareform(pdist(start)) + eye) - 1)
    moves = rate / 2 * np.einsum("ij,ijk->ik", stretch, start[:, None] - start)
    assert_allclose(Y[:, :m].T - start, moves, atol=0.03 * np.abs(moves).max())
    assert_array_equal(Y[:, m:], 0)


def test_a_step_goes_no_further_than_the_distance():
    delta, Y = np.array([[0.0, 3], [3, 0]]), np.zeros((1, 2 + annealing.PAD))
    Y[0, 1], one = 1, np.array([1])
    annealing.sweep(
        diagonals(delta, one), None, None, stress.UNIFORM, one, one - 1, 9.0 * one, Y
    )
    assert_allclose(Y[0, :2], [-1, 2])


def test_a_shift_outside_the_matrix_is_refused():
    with pytest.raises(ValueError, match="fit together"):
        diagonals(np.ones((4, 4)), np.array([4]))

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import spatial
from support import cloud, read_csv

import lowdim

A, B = cloud(30, 3), cloud(30, 3) + cloud(30, 3, seed=1)
TURN = np.linalg.qr(cloud(3, 3, seed=2))[0] * (1, 1, -1)


def test_dune_has_vegans_disparity():
    dune = read_csv("dune")
    maps = [lowdim.classical_mds(dune, metric=m) for m in ("braycurtis", "euclidean")]
    for pair in (maps, maps[::-1]):
        found = lowdim.procrustes(*pair, permutations=99)
        assert found.disparity == pytest.approx(0.1282040399)
        assert found.p_value == 0.01


def test_it_agrees_with_scipy():
    standard, moved, disparity = spatial.procrustes(A, B)
    found, size = lowdim.procrustes(A, B), np.linalg.norm(A - A.mean(axis=0))
    assert (found.disparity, found.p_value) == (pytest.approx(disparity), None)
    assert_allclose(found, moved * size + A.mean(axis=0))
    assert_allclose(found.residuals, size * np.linalg.norm(moved - standard, axis=1))


@pytest.mark.parametrize("unit", [1e-60, 3, 1e60])
def test_a_motion_is_undone_for_other_rows_too(unit):
    Y = (A @ TURN + 100) * unit
    found = lowdim.procrustes(A[:20], Y[:20])
    assert found.disparity < 1e-20
    assert_allclose(found.apply(Y[20:]), A[20:], atol=1e-10)
    assert found.apply(Y[:0]).shape == (0, 3)


def test_without_scale_the_size_is_kept():
    found = lowdim.procrustes(A, 5 * B, scale=False)
    assert_allclose(
        spatial.distance.pdist(found.embedding), spatial.distance.pdist(5 * B)
    )
    assert_allclose(found.residuals, np.linalg.norm(found.embedding - A, axis=1))
    assert found.disparity == pytest.approx(lowdim.procrustes(A, B).disparity)


def test_the_map_with_fewer_axes_gets_zeros():
    flat = A * (1, 1, 0)
    assert_allclose(lowdim.procrustes(flat @ TURN, A[:, :2]), flat @ TURN, atol=1e-12)
    assert_allclose(lowdim.procrustes(A[:, :2], flat @ TURN), flat, atol=1e-12)


def test_unrelated_maps_have_even_and_repeatable_p_values():
    def p_value(seed):
        return lowdim.procrustes(A, cloud(30, 3, seed), permutations=99).p_value

    found = [p_value(seed) for seed in range(1, 101)]
    assert 0.4 < np.mean(found) < 0.6
    assert p_value(1) == found[0]


def test_rows_are_matched_by_label():
    frame = pd.DataFrame(A, index=[f"plot{at}" for at in range(30)])
    assert_allclose(lowdim.procrustes(frame.sort_index(), 2 * frame), A)
    moved = lowdim.procrustes(A, frame)
    assert moved.to_frame().index.equals(frame.index)
    assert lowdim.procrustes(frame.sort_index(), moved).disparity < 1e-20


def test_bad_maps_are_named():
    with pytest.raises(ValueError, match="reference has 30 rows and Y has 29"):
        lowdim.procrustes(A, B[1:])
    with pytest.raises(ValueError, match="Y lie on one spot"):
        lowdim.procrustes(A, np.full((30, 2), 0.1))

"""Valid data that is tied, tiny, far away or in odd units."""

import numpy as np
import pytest
from catalogue import (
    CONSTRAINED,
    OF_PROFILES,
    SPECTRAL,
    STRESS,
    UNCENTRED,
    assert_close,
    every,
    restore,
    rows,
)
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris

import lowdim

RANDOM = np.random.default_rng(0)

AWKWARD = {
    "iris": load_iris().data,
    "survey": RANDOM.integers(1, 4, (250, 4)).astype(float),
    "yes or no": RANDOM.integers(0, 2, (40, 2)).astype(float),
    "islands": np.repeat(1e5 * rows(8), 3, axis=0) + rows(24, seed=1),
    "an outlier": np.vstack([rows(50), np.full(5, 1e9)]),
    "a line": np.outer(np.arange(1.0, 31), [1, 2, 3]),
    "a constant column": np.column_stack([rows(30, 2), np.full(30, 7.0)]),
    "a simplex": np.eye(12),
    "wide": rows(12, 300),
    "mixed units": rows(40) * [1e12, 1, 1e-12, 1e6, 1],
    "one row differs": np.vstack([np.ones((29, 3)), [2, 3, 4]]),
}


def assert_sound(fit, X):
    """Finite in both directions, with twins on one spot."""
    assert len(fit) == len(X)
    Y = fit.transform(X * 1.01)
    for array in (fit.embedding, Y, restore(fit, Y, X * 1.01)):
        assert np.isfinite(array).all()
    _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
    # Twins that differ in their variables lie apart on a residual axis.
    places = fit.embedding[:, : getattr(fit, "constrained_axes", None)]
    assert_close(places[first[group.ravel()]], places, 1e-6)


@every()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_tables_give_sound_maps(method, kind, dtype):
    X = AWKWARD[kind].astype(dtype)
    X = X[X.any(axis=1)] if method.name in OF_PROFILES else X
    if (method.name, kind) == ("canonical_correspondence", "a line"):
        with pytest.raises(ValueError, match="equal"):  # It has a single profile.
            method(X)
        return
    assert_sound(method.quietly(X), X)


@every()
@pytest.mark.parametrize(("n", "p"), [(2, 1), (3, 2), (4, 3), (5, 2)])
def test_barely_more_rows_than_dimensions(method, n, p):
    X = rows(n)
    if method.takes("y") and n < 5:
        with pytest.raises(ValueError, match="class"):
            method(X, p, y=np.arange(n))
    elif method.name in CONSTRAINED and n < 3:
        with pytest.raises(ValueError, match="span all 2 rows"):
            method(X, p)
    else:
        assert_sound(method.quietly(X, p if method.name != "lda" else 1), X)


@every()
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_equal_rows_give_one_spot_or_a_clear_error(method, value):
    X = np.full((20, 3), value)
    try:
        fit = method.quietly(X)
    except ValueError as error:
        assert any(word in str(error) for word in ("equal", "zero"))
    else:
        assert_sound(fit, X)


def assert_as_good(method, X, fit, clean, tol):
    """The same map up to scale. An iterative method may settle a little elsewhere."""
    a, b = (np.asarray(each, np.float64) for each in (fit, clean))
    if method.name == "local_pca":  # Its places compare only within a cell.
        assert fit.mse / a.var() == pytest.approx(clean.mse / b.var(), rel=0.05)
        return
    if method.name in SPECTRAL:
        assert_close(a / np.abs(a).max(), b / np.abs(b).max(), tol)
    assert lowdim.quality(X, a).auc == pytest.approx(lowdim.quality(X, b).auc, abs=0.03)
    if hasattr(clean, "stress"):
        slack = 0.02 if method.takes("epochs") else 1e-3
        assert fit.stress == pytest.approx(clean.stress, rel=slack)


@every()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-25, 1e-6, 1e6, 1e25])
def test_units_do_not_matter(method, unit, dtype):
    X = rows(80)
    scaled = (X * unit).astype(dtype)
    fit = method(scaled)
    assert_as_good(method, X, fit, method(X), 1e3 * np.finfo(dtype).eps ** 0.8)
    assert_sound(fit, scaled)


@every()
def test_units_that_differ_by_a_power_of_two_give_the_same_map(method):
    X = rows(80)
    a, b = (method(X * unit).embedding for unit in (1, 2.0**-40))
    assert_close(a / np.abs(a).max(), b / np.abs(b).max(), 1e-6)


@every(but=UNCENTRED)
@pytest.mark.parametrize(
    ("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9), (np.float64, 1.7e9)]
)
def test_a_large_offset_does_not_matter(method, dtype, offset):
    far = (rows(300, 3) + offset).astype(dtype)
    near = far.astype(np.float64) - offset
    fit, clean = method(far), method(near)
    assert_as_good(method, near, fit, clean, 1e-3)
    back = restore(fit, fit.embedding, far).astype(np.float64) - offset
    assert_close(back.mean(axis=0), near.mean(axis=0), 0.02)


@every()
def test_a_row_far_from_all_others_is_placed(method):
    fit = method(rows())
    for size in (1e6, 1e30, 1e99):
        assert np.isfinite(fit.transform(np.full((1, 5), size))).all()
        assert np.isfinite(restore(fit, np.full((1, 2), size), rows(1))).all()


@every()
def test_any_number_of_workers_gives_the_same_bits(method):
    X = rows(2100, 12)
    quick = {"epochs": 2} if method.takes("epochs") else {}
    quick |= {"max_iter": 3, "n_init": 1} if method.takes("tol") else {}
    first, *others = (method.quietly(X, workers=w, **quick) for w in (1, 2, 8))
    for other in others:
        assert_array_equal(other, first)
    new = rows(3000, 12, seed=1)
    assert_array_equal(first.transform(new, workers=1), first.transform(new, workers=8))


@pytest.mark.parametrize("unit", [1e-9, 1e3, 1e30])
@every(among={"cca", "cda", *STRESS})
def test_a_start_may_be_in_any_units(method, unit):
    X = rows(100)
    own, other = (method(X, init=X[:, :2] * size) for size in (1, unit))
    assert lowdim.quality(X, other).auc > lowdim.quality(X, own).auc - 0.03

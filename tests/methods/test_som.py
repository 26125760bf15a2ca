import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import cloud

import lowdim

X = cloud(300, 4)
SQUARE = np.random.default_rng(0).uniform(size=(1500, 2))
both_algorithms = pytest.mark.parametrize("algorithm", ["batch", "online"])
every_grid = pytest.mark.parametrize(
    ("shape", "grid", "n_adjacent"),
    [
        ((7,), "auto", 2),
        ((4, 5), "auto", 6),
        ((4, 5), "rectangular", 8),
        ((3, 4, 3), "auto", 26),
    ],
)


def holed(rows, share=0.2):
    gaps = np.random.default_rng(1).random(rows.shape) < share
    gaps[gaps.all(axis=1)] = False
    return np.where(gaps, np.nan, rows)


@every_grid
@pytest.mark.parametrize("rows", [X, holed(X)], ids=["whole", "holed"])
def test_an_epoch_gives_weighted_means_of_the_known_values(
    shape, grid, n_adjacent, rows
):
    start = cloud(np.prod(shape), 4, seed=1)
    fit = lowdim.som(rows, shape, grid=grid, init=start, sigma=1.6, epochs=1)
    winners = np.nansum((rows[:, None] - start) ** 2, axis=2).argmin(axis=1)
    squares = cdist(fit.positions, fit.positions[winners], "sqeuclidean")
    weights = np.exp(-squares / (2 * 1.6**2))
    expected = (weights @ np.nan_to_num(rows)) / (weights @ ~np.isnan(rows))
    assert_allclose(fit.codebook.prototypes, expected, atol=1e-10)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-25, 0), (1e25, 0), (1, 1e6)])
@pytest.mark.parametrize("n_twice", [0, 5])
def test_few_long_rows_are_trained_by_the_same_rule(unit, offset, n_twice):
    rows, units = np.split(np.random.default_rng(0).normal(size=(52, 300)), [40])
    rows = np.vstack([rows, rows[:n_twice]])
    X, init = rows * unit + offset, units * unit + offset
    fit = lowdim.som(X, (3, 4), init=init, sigma=(1, 1), epochs=5)
    for _ in range(5):
        winners = cdist(rows, units).argmin(axis=1)
        squares = cdist(fit.positions, fit.positions[winners], "sqeuclidean")
        weights = np.exp(-squares / 2)
        units = weights @ rows / weights.sum(axis=1, keepdims=True)
    assert_allclose((fit.codebook.prototypes - offset) / unit, units, atol=1e-8)


@both_algorithms
@every_grid
def test_the_fields_follow_from_the_final_codebook(algorithm, shape, grid, n_adjacent):
    fit = lowdim.som(X, shape, grid=grid, algorithm=algorithm, epochs=1)
    delta = cdist(X, fit.codebook)
    best, second = delta.argsort(axis=1)[:, :2].T
    assert_array_equal(fit.units, best)
    assert_array_equal(fit.embedding, fit.positions[best])
    assert fit.quantization_error == pytest.approx(delta.min(axis=1).mean())

    if n_adjacent == 6:
        adjacent = np.isclose(cdist(fit.positions, fit.positions), 1)
    else:
        adjacent = cdist(fit.positions, fit.positions, "chebyshev") == 1
    assert adjacent.sum(axis=1).max() == n_adjacent
    assert fit.topographic_error == pytest.approx(np.mean(~adjacent[best, second]))
    umatrix = cdist(fit.codebook, fit.codebook).mean(axis=1, where=adjacent)
    assert_allclose(fit.umatrix, umatrix.reshape(shape))
    assert_allclose(fit.inverse_transform(fit.positions), fit.codebook, atol=1e-9)


@both_algorithms
@pytest.mark.parametrize("init", ["auto", "random"])
def test_a_grid_spreads_over_a_square_in_order(algorithm, init):
    options = {"grid": "rectangular", "algorithm": algorithm, "init": init}
    # A random start leaves a batch map twisted about one time in four.
    fits = [lowdim.som(SQUARE, (8, 8), rng=seed, **options) for seed in range(5)]
    fit = sorted(fits, key=lambda fit: fit.topographic_error)[2]
    assert fit.topographic_error < 0.02
    # The cells of a perfect 8 × 8 lattice have a mean radius of 0.3826 / 8.
    assert fit.quantization_error < 1.1 * 0.3826 / 8


def test_a_lower_last_sigma_fits_more_closely():
    errors = [lowdim.som(X, (6, 6), sigma=s).quantization_error for s in (0.2, 1, 3)]
    assert errors == sorted(errors)


def test_the_default_grid_follows_the_datas_spread():
    assert lowdim.som(SQUARE[:400] * [4, 1]).grid_shape == (20, 5)


@both_algorithms
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", lowdim.Minkowski(0.5)], ids=str
)
def test_missing_values_are_restored_from_the_others(algorithm, metric):
    sheet = SQUARE[:500] @ np.random.default_rng(2).normal(size=(2, 10)) + 100
    rows = holed(sheet)
    fit = lowdim.som(rows, (8, 8), algorithm=algorithm, metric=metric)
    misses = (fit.codebook.decode(fit.units) - sheet)[np.isnan(rows)]
    assert np.mean(misses**2) < 0.05 * sheet.var(axis=0).mean()
    assert_array_equal(fit.transform(rows), fit)


def test_gaps_that_cannot_be_skipped_are_named():
    blank_row, blank_column = X.copy(), X.copy()
    blank_row[9], blank_column[:, 2] = np.nan, np.nan
    for call in (lowdim.som, lowdim.som(X).transform):
        with pytest.raises(ValueError, match="Row 9 of X is all NaN"):
            call(blank_row)
    with pytest.raises(ValueError, match="Column 2 of X is all NaN"):
        lowdim.som(blank_column)
    for metric in ("cosine", lowdim.Curvilinear()):
        with pytest.raises(ValueError, match=r"row 0, column 2.*cannot skip"):
            lowdim.som(blank_column, metric=metric)


@pytest.mark.parametrize(
    "metric", ["manhattan", "chebyshev", lowdim.Minkowski(0.5)], ids=str
)
def test_a_metric_picks_the_units_and_lowers_its_own_error(metric):
    skewed = np.exp(np.random.default_rng(0).normal(size=(300, 4)))
    sigma = 1, 0.2  # In the end, each unit answers for its own cell alone.
    fit = lowdim.som(skewed, (3, 3), metric=metric, sigma=sigma)
    own, straight = (
        lowdim.distances(np.vstack([each.codebook, skewed]), metric=metric)[9:, :9]
        for each in (fit, lowdim.som(skewed, (3, 3), sigma=sigma))
    )
    assert_array_equal(fit.units, own.argmin(axis=1))
    assert fit.quantization_error == pytest.approx(own.min(axis=1).mean())
    assert fit.quantization_error < straight.min(axis=1).mean()


@both_algorithms
def test_a_curvilinear_chain_follows_a_spiral(algorithm):
    angles = np.sqrt(np.linspace(9, 400, 600))
    spiral = angles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    straight, curved = (
        lowdim.som(spiral, (20,), algorithm=algorithm, metric=metric)
        for metric in ("euclidean", lowdim.Curvilinear(4))
    )
    assert np.abs(np.diff(curved.units)).sum() == 19
    assert np.abs(np.diff(straight.units)).sum() > 30


@both_algorithms
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "canberra"])
def test_units_without_rows_stay_finite(algorithm, metric):
    rows = np.repeat(X[:3], 4, axis=0)
    fit = lowdim.som(rows, (9, 9), algorithm=algorithm, metric=metric, sigma=(2, 0.01))
    assert np.isfinite(fit.codebook.prototypes).all()
    assert np.isfinite(fit.umatrix).all()
    assert np.count_nonzero(fit.codebook.counts) == 3
    assert fit.quantization_error < 1e-3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid_shape": 5}, "tuple"),
        ({"grid_shape": (1, 1)}, "at least 2 units"),
        ({"grid_shape": (3, 0)}, "side of grid_shape"),
        ({"grid_shape": (10**6, 10**6)}, "units"),
        ({"grid_shape": (9,), "grid": "hexagonal"}, "two sides"),
        ({"algorithm": "fast"}, "algorithm"),
        ({"sigma": (1, 2)}, "falling pair"),
        ({"sigma": 0}, "sigma"),
        ({"metric": "precomputed"}, "Prototypes are vectors"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises((TypeError, ValueError, MemoryError), match=cause):
        lowdim.som(X, **options)

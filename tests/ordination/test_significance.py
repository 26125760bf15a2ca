"""The permutation tests: against all permutations, and on data without an effect."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import f_oneway, kstest
from support import cloud, read_csv

import lowdim

ORDERS = [list(order) for order in itertools.permutations(range(6))]
Y, (Z, A, B) = cloud(6, 3), cloud(6, 3, seed=1).T


def fit_of(table, *columns, weights=(1,) * 6):
    roots = np.sqrt(weights)[:, None]
    design = np.column_stack([np.ones(6), *columns])
    return design @ np.linalg.lstsq(design * roots, table * roots)[0]


def f_of(table, tested, reduced, later=(), weights=(1,) * 6):
    """Up to a constant factor."""
    before, after, whole = (
        np.sum(weights @ (table - fit_of(table, *columns, weights=weights)) ** 2)
        for columns in (reduced, (*reduced, tested), (*reduced, tested, *later))
    )
    return (before - after) / whole


@pytest.mark.parametrize(
    ("by", "reduced", "later"), [("term", [Z], [B]), ("margin", [Z, B], [])]
)
@pytest.mark.parametrize("strata", [None, np.array([0, 1, 0, 1, 0, 0])])
def test_p_values_are_those_of_all_shuffles_of_the_residuals(
    by, reduced, later, strata
):
    residuals = Y - fit_of(Y, *reduced)
    orders = [at for at in ORDERS if strata is None or np.all(strata[at] == strata)]
    every = np.array([f_of(residuals[at], A, reduced, later) for at in orders])
    fit = lowdim.rda(Y, {"a": A, "b": B}, given=Z)
    found = fit.test(by, permutations=19999, strata=strata).p_value["a"]
    assert found == pytest.approx(np.mean(every >= every[0] - 1e-9), abs=0.015)


def test_under_masses_the_variables_residuals_are_shuffled_and_weighted_anew():
    counts = np.exp(Y / 3) * np.array([1, 30, 2, 9, 1, 60])[:, None]
    masses = counts.sum(axis=1)
    profiles = counts / masses[:, None] / np.sqrt(counts.sum(axis=0))
    residuals = A - fit_of(A[:, None], Z, weights=masses)[:, 0]
    every = np.array([f_of(profiles, residuals[at], [Z], (), masses) for at in ORDERS])
    found = lowdim.canonical_correspondence(counts, A, given=Z).test(permutations=19999)
    assert found.p_value["model"] == pytest.approx(
        np.mean(every >= every[0] - 1e-9), abs=0.015
    )


def test_an_axis_is_tested_by_the_first_eigenvalue_after_the_earlier_axes():
    fit = lowdim.rda(Y, {"a": A, "b": B})

    def first_over_residual(table):
        fitted = fit_of(table, A, B)
        first = np.linalg.norm(fitted - fitted.mean(axis=0), 2) ** 2
        return first / np.sum((table - fitted) ** 2)

    every = np.array([first_over_residual(Y[at]) for at in ORDERS])
    first, second = fit.test("axis", permutations=19999).p_value.values()
    assert first == pytest.approx(np.mean(every >= every[0] - 1e-9), abs=0.015)
    later = lowdim.rda(Y, fit.fitted[:, 1], given=fit.fitted[:, 0])
    alone = later.test(permutations=19999).p_value["model"]
    assert second == pytest.approx(max(first, alone), abs=0.015)


def test_a_perfect_fit_has_the_least_p_value():
    x = cloud(30, 1)
    found = lowdim.rda(x * [1, 2], x, 1).test()
    assert found.p_value["model"] == 0.001 and 1e9 < found.f["model"] < np.inf


def test_many_rows_give_the_same_on_any_number_of_workers():
    X, variables = np.exp(cloud(450, 8) / 3), cloud(450, 3, seed=1)
    fit = lowdim.rda(X, variables, metric=lowdim.Minkowski(2))
    one, many = (fit.test("term", workers=w).to_frame() for w in (1, 4))
    pd.testing.assert_frame_equal(one, many, check_exact=True)
    pd.testing.assert_frame_equal(one, lowdim.rda(X, variables).test("term").to_frame())


def null_survey(rng):
    """Counts that follow `z` and the blocks. So does `x`, but it adds nothing."""
    blocks = np.arange(24) // 6
    z = rng.normal(size=24)
    x = z + rng.normal(size=4)[blocks] + rng.normal(size=24)
    logs = 0.3 * np.outer(z, rng.normal(size=8)) + 0.5 * rng.normal(size=(4, 8))[blocks]
    return rng.poisson(np.exp(3 + logs + 0.4 * rng.normal(size=(24, 8)))), x, z, blocks


@pytest.mark.parametrize(
    "test",
    [
        lambda X, x, z, at: lowdim.rda(
            np.log1p(X), x, 1, given={"z": z, "b": at.astype(str)}
        ),
        lambda X, x, z, at: lowdim.canonical_correspondence(
            X, x, 1, given={"z": z, "b": at.astype(str)}
        ),
    ],
    ids=["rda", "canonical_correspondence"],
)
def test_without_an_effect_p_values_are_uniform(test):
    rng, found = np.random.default_rng(0), []
    for seed in range(120):
        *data, blocks = null_survey(rng)
        fit = test(*data, blocks)
        found.append(
            fit.test(permutations=99, strata=blocks, rng=seed).p_value["model"]
        )
    assert kstest(found, "uniform").pvalue > 1e-4


def test_dispersion_has_vegans_figures():
    dune, uses = read_csv("dune"), read_csv("dune_env").Management
    found = lowdim.dispersion(dune, uses[::-1], metric="braycurtis")
    assert found.f == pytest.approx(1.9506, abs=1e-4)
    table = found.to_frame()
    assert table.index.equals(dune.index) and table.group.tolist() == uses.tolist()
    assert found.means == pytest.approx(
        table.groupby("group").distance.mean().to_dict()
    )
    assert repr(found).splitlines()[1].split()[:2] == ["BF", "3"]
    found = lowdim.dispersion(dune, uses, metric="braycurtis", center="centroid")
    assert found.f == pytest.approx(3.868698712)


@pytest.mark.parametrize("metric", ["euclidean", lowdim.Minkowski(2)], ids=str)
def test_dispersion_is_an_anova_of_the_distances_to_the_spatial_medians(metric):
    X, groups = cloud(43, 3), np.r_[np.arange(40) % 2, 2, 2, 3]
    X[:24:2] = X[0]  # Most of the first group lies on one spot, which is its median.
    found = lowdim.dispersion(X, groups, metric=metric)
    own = X[groups == 1]
    best = minimize(lambda at: np.linalg.norm(own - at, axis=1).sum(), own.mean(axis=0))
    expected = np.linalg.norm(own - best.x, axis=1)
    assert_allclose(found.distances[groups == 1], expected, atol=1e-4)
    assert not found.distances[:24:2].any() and found.distances[-1] == 0
    assert_allclose(found.distances[40:42], np.linalg.norm(X[40] - X[41]) / 2)
    assert_allclose(
        found.f, f_oneway(*(found.distances[groups == g] for g in range(4)))[0]
    )


def test_dispersion_deals_offsets_out_within_strata():
    def offsets(rows):
        return rows.reshape(2, 3, -1) - rows.reshape(2, 3, -1).mean(
            axis=1, keepdims=True
        )

    groups, strata = np.arange(6) // 3, np.array([0, 1, 0, 1, 0, 0])
    rows = Y * (1 + 2 * groups[:, None])
    found = lowdim.dispersion(
        rows, groups, center="centroid", strata=strata, permutations=9999
    )
    dealt = (
        offsets(rows).reshape(6, -1)[at] for at in ORDERS if all(strata[at] == strata)
    )
    every = [f_oneway(*np.linalg.norm(offsets(each), axis=2))[0] for each in dealt]
    expected = np.mean(np.array(every) >= found.f - 1e-9)
    assert 0 < expected < 1 and found.p_value == pytest.approx(expected, abs=0.02)


def test_dispersion_of_equal_rows_and_of_bad_groups():
    found = lowdim.dispersion(np.ones((6, 2)), list("aaabbb"))
    assert (found.f, found.p_value) == (0, 1)
    for groups, cause in (("aaaaaa", "only one group"), ("aabbcd", "over two rows")):
        with pytest.raises(ValueError, match=cause):
            lowdim.dispersion(Y, list(groups))


@pytest.mark.parametrize("center", ["median", "centroid"])
@pytest.mark.parametrize(("sizes", "d"), [((5, 25), 30), ((60, 80), 2)])
def test_a_small_group_is_not_found_tight_for_lying_near_its_own_centre(
    center, sizes, d
):
    groups, rng = np.repeat([0, 1], sizes), np.random.default_rng(0)

    def p_value(spread):
        X = rng.normal(size=(len(groups), d)) * (1 + spread * groups[:, None])
        return lowdim.dispersion(X, groups, center=center, permutations=59).p_value

    assert np.mean([p_value(0) <= 0.05 for _ in range(150)]) < 0.11
    assert p_value(3) <= 0.05

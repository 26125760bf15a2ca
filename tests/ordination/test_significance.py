"""The permutation tests: against all permutations, and on data without an effect."""

import functools
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.sparse import csr_array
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
    if strata is not None:  # They are fitted too, and B overlaps A within them.
        reduced, later = [*reduced, strata], []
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


def visits(rng, sizes=(3,) * 12, effect=0):
    """Subjects and visits differ, and the arms by `effect`."""
    subject = np.repeat(np.arange(len(sizes)), sizes)
    visit = np.concatenate([np.arange(size) for size in sizes])
    X = 1.5 * rng.normal(size=(len(sizes), 6))[subject] + rng.normal(
        size=(len(visit), 6)
    )
    X += 2 * rng.normal(size=(max(sizes), 6))[visit] + effect * (subject[:, None] % 2)
    return X, {"arm": (subject % 2).astype(str), "visit": visit.astype(str)}, subject


def rejections(p_value, count=60):
    return np.mean([p_value(np.random.default_rng(at)) <= 0.05 for at in range(count)])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_term_that_is_constant_within_strata_is_tested_on_their_means(metric):
    X, variables, subject = visits(np.random.default_rng(0), (3,) * 6, effect=1)
    found = lowdim.rda(X, variables, metric=metric).test(
        "term", strata=subject, permutations=9999
    )
    every = [
        lowdim.rda(X, np.array(arms)[subject], 1, metric=metric).r2
        for arms in sorted(set(itertools.permutations([0, 1, 0, 1, 0, 1])))
    ]
    exact = np.mean(np.greater_equal(every, found.r2["arm"] - 1e-9))
    assert found.p_value["arm"] == pytest.approx(exact, abs=0.02)
    assert found.p_value["visit"] < 0.01 and repr(found).endswith("whole strata: arm.")


@pytest.mark.parametrize("sizes", [(3,) * 12, (3,) * 10 + (2,) * 6 + (5,)])
def test_repeated_measures_find_a_real_effect_and_no_other(sizes):
    def p_value(rng, effect=0, by="term", name="arm"):
        X, variables, subject = visits(rng, sizes, effect)
        if name == "weight":  # It hardly varies within a subject.
            weight = rng.normal(size=20)[subject] + 0.3 * rng.normal(size=len(X))
            variables = {"weight": weight} | variables
        found = lowdim.rda(X, variables).test(by, strata=subject, permutations=99)
        return found.p_value[name]

    assert rejections(p_value) < 0.15
    assert rejections(lambda rng: p_value(rng, name="weight")) < 0.15
    for by, name in (("term", "arm"), ("margin", "arm"), (None, "model")):
        assert p_value(np.random.default_rng(0), 5, by, name) <= 0.03


def test_a_term_that_no_shuffle_can_test_is_named():
    X, variables, subject = visits(np.random.default_rng(0), range(2, 8))
    with pytest.raises(ValueError, match="'arm' cannot be tested"):
        lowdim.rda(X, variables).test("term", strata=subject)
    with pytest.raises(ValueError, match="groups cannot be tested"):
        lowdim.dispersion(X, variables["arm"], strata=subject)
    X, variables, subject = visits(np.random.default_rng(0))
    with pytest.raises(ValueError, match="axes cannot be tested"):
        lowdim.rda(X, variables).test("axis", strata=subject)
    with pytest.raises(ValueError, match="'who' cannot be tested"):
        lowdim.rda(X, {"who": subject.astype(str)}).test("term", strata=subject)


@pytest.mark.parametrize(
    "method",
    [
        lowdim.rda,
        lambda X, *args, **options: lowdim.rda(
            csr_array(np.tile(X, 9)), *args, **options
        ),
        functools.partial(lowdim.rda, metric="braycurtis"),
        lowdim.canonical_correspondence,
    ],
)
@pytest.mark.parametrize("is_given", [True, False])
def test_the_means_of_many_levels_give_what_their_indicators_do(method, is_given):
    rng, subject = np.random.default_rng(0), np.arange(45) % 20
    X, (x, z) = np.exp(rng.normal(size=(45, 6)) / 2), rng.normal(size=(2, 45))

    def fit(who):
        terms = {"x": x} if is_given else {"x": x, "who": who, "w": z**2}
        given = {"z": z, "who": who} if is_given else z
        return method(X, terms, 2, given=given)

    found, expected = fit(subject.astype(str)), fit(np.eye(20)[subject])
    assert_allclose(found, expected, atol=1e-9)
    assert_allclose(found.adjusted_r2, expected.adjusted_r2, atol=0.02)
    for by in ("term", "margin"):
        a, b = (each.test(by, permutations=99).to_frame() for each in (found, expected))
        pd.testing.assert_frame_equal(a, b)


def test_a_given_category_takes_memory_in_proportion_to_the_rows():
    X, subject = cloud(4000, 5), (np.arange(4000) // 2).astype(str)
    tracemalloc.start()
    lowdim.rda(X, cloud(4000, 1, seed=1), given=subject).test(permutations=99)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # The indicators alone would take 64 MB.


@pytest.mark.parametrize("center", ["median", "centroid"])
def test_dispersion_holds_its_level_on_small_groups_and_on_strata(center):
    def p_value(X, groups, **options):
        found = lowdim.dispersion(X, groups, center=center, permutations=39, **options)
        return found.p_value

    def sparse_counts(rng):
        X = rng.poisson(5, (12, 1000)) * (rng.random((12, 1000)) < 0.05)
        return p_value(X, np.arange(12) < 4, metric="braycurtis")

    def skewed_triples(rng):
        groups = np.arange(18) // 3
        return p_value(np.exp(rng.normal(size=(18, 5))) + 9 * groups[:, None], groups)

    def arms(rng, spread=0):
        X, variables, subject = visits(rng)
        X *= 1 + spread * (subject[:, None] % 2)
        return p_value(X, variables["arm"], strata=subject)

    for design in (sparse_counts, skewed_triples, arms):
        assert rejections(design, 100) < 0.11
    assert arms(np.random.default_rng(0), spread=4) <= 0.05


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


def test_dispersion_of_sparse_rows_is_that_of_dense_ones():
    X, groups = np.maximum(cloud(3000, 6), 0), np.arange(3000) % 3
    found, expected = (lowdim.dispersion(x, groups) for x in (csr_array(X), X))
    assert_allclose(found.distances, expected.distances)
    assert found.p_value == expected.p_value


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

"""The stress, pivoting, monotone and L-BFGS kernels against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize, rosen, rosen_der
from scipy.spatial.distance import cdist

from lowdim._core.numerics import lbfgs
from lowdim._kernels.mds import pivoting, stress
from lowdim._methods.mds.disparities import ShepardCurve
from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.mds.pivots import descend_by_pivots

REACH = 1.3
SMOOTH = [stress.UNIFORM, stress.INVERSE]
WEIGHTINGS = [*SMOOTH, stress.STEP, stress.EXPONENTIAL]


@st.composite
def problems(draw):
    """δ with zeros and missing pairs, optional weights, and a (p, m) map."""
    m = draw(st.sampled_from([2, 3, 4, 5, 8, 15, 16, 17, 20, 33, 64, 67, 131]))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    delta, weights = np.tril(rng.uniform(0.3, 2, (2, m, m)), -1)
    delta *= rng.choice([1, 0, -1], (m, m), p=[0.9, 0.05, 0.05])
    return (
        (delta + delta.T).astype(dtype),
        (weights + weights.T).astype(dtype) if draw(st.booleans()) else None,
        rng.normal(size=(draw(st.sampled_from([1, 2, 3, 4, 10])), m)).astype(dtype),
    )


def plain_weights(delta, weights, weighting, d):
    by_weighting = {
        stress.UNIFORM: 1.0,
        stress.INVERSE: (delta > 0) / np.where(delta > 0, delta, 1).astype(float),
        stress.STEP: d <= REACH,
        stress.EXPONENTIAL: np.exp(-d / REACH),
    }
    return by_weighting[weighting] * (delta >= 0) * (1 if weights is None else weights)


def assert_close(found, expected, dtype):
    tol = 2e-5 if dtype == np.float32 else 1e-12
    assert_allclose(found, expected, rtol=0, atol=tol * (1 + np.abs(expected).max()))


@given(problem=problems(), weighting=st.sampled_from(SMOOTH), cut=st.floats(0, 1))
def test_gradient(problem, weighting, cut):
    delta, weights, Y = problem
    m, d = len(delta), cdist(Y.T, Y.T)
    line = (0.2, 0.7) if weighting == stress.UNIFORM else (0, 1)
    pulls, cut = np.full((2, *Y.shape), np.nan, Y.dtype), int(cut * m)
    value = sum(
        stress.gradient(delta, weights, weighting, Y, out, *rows, *line)
        for out, rows in zip(pulls, [(0, cut), (cut, m)], strict=True)
    )
    w = plain_weights(delta, weights, weighting, d) * (1 - np.eye(m))
    excess = d - line[0] - line[1] * delta.astype(float)
    tension = w * excess / (d + np.eye(m))
    assert_close(value, np.sum(w * excess**2) / 2, Y.dtype)
    assert_close(pulls.sum(axis=0), tension.sum(axis=0) * Y - Y @ tension, Y.dtype)


@given(problem=problems(), weighting=st.sampled_from(WEIGHTINGS))
def test_row_sums(problem, weighting):
    delta, weights, Y = problem
    d, out = cdist(Y.T, Y.T), np.empty((len(delta), 6))
    stress.row_sums(delta, weights, weighting, REACH, Y.T.copy(), Y, out)
    w = plain_weights(delta, weights, weighting, d)
    terms = [(delta - d) ** 2, delta.astype(float) ** 2, d**2, delta, d, 1]
    for found, term in zip(out.T, terms, strict=True):
        assert_close(found, np.sum(w * term, axis=1), Y.dtype)


@given(problem=problems(), weighting=st.sampled_from(SMOOTH))
def test_column_sums(problem, weighting):
    delta, _, Y = problem
    delta, points = delta[:7], Y.T[:7] + 1
    d, out = cdist(points, Y.T), np.empty((3, Y.shape[1]), Y.dtype)
    stress.column_sums(delta, weighting, points.copy(), Y, out)
    w = plain_weights(delta, None, weighting, d)
    terms = np.array([(delta - d) ** 2, delta.astype(float) ** 2, d**2])
    assert_close(out, np.sum(w * terms, axis=1), Y.dtype)


@settings(max_examples=20)
@given(problem=problems(), weighting=st.sampled_from(SMOOTH))
def test_place_ends_at_a_minimum_below_its_start(problem, weighting):
    delta, weights, Y = problem
    delta, weights = delta[:1], None if weights is None else weights[:1]
    w = plain_weights(delta, weights, weighting, 0)

    def own_stress(point):
        return np.sum(w * (delta - cdist([point], Y.T)) ** 2)

    start = np.full(len(Y), 0.3, Y.dtype)
    points = start[None].copy()
    stress.place(delta, weights, weighting, Y, points, 1e-12)
    found = own_stress(points[0])
    assert found <= own_stress(start)
    assert found <= minimize(own_stress, points[0].astype(float)).fun * 1.001 + 1e-4


@given(problem=problems(), weighting=st.sampled_from(WEIGHTINGS))
def test_pinned_steps(problem, weighting):
    delta, weights, Y = problem
    (p, m), dtype = Y.shape, Y.dtype
    cut = (m + 2) // 3
    pivots, rates = np.array([cut - 1, 0, cut // 2]), np.array([0.4, 0.3, 0.1], dtype)
    expected, expected_pins = Y.T.astype(float), []
    for i, rate in zip(pivots, rates, strict=True):
        expected_pins.append(expected[i].copy())
        gaps = expected - expected[i]
        d = np.linalg.norm(gaps, axis=1)
        own = None if weights is None else weights[i]
        share = np.minimum(1, rate * plain_weights(delta[i], own, weighting, d))
        expected += (share * (delta[i] / np.maximum(d, 1e-30) - 1))[:, None] * gaps

    stands, reaches = np.empty((3, p), dtype), np.full(3, REACH, dtype)
    given = (delta, weights, weighting, pivots, rates, reaches, stands, Y)
    pivoting.record(*given, 0, cut)
    pivoting.replay(*given, cut, m)
    assert_close(Y.T, expected, dtype)
    assert_close(stands, expected_pins, dtype)


def test_pivoting_in_blocks_equals_one_replay_of_its_steps(monkeypatch):
    monkeypatch.setattr("lowdim._methods.mds.pivots.LEAST_SHARED", 0)
    rng = np.random.default_rng(0)
    X, start = rng.normal(size=(230, 3)), rng.normal(size=(230, 2))
    delta, Y = cdist(X, X), start.T.copy()
    places, (pivots, rates, stands) = descend_by_pivots(
        Pairs(delta), start, rng, 3, (0.3, 0.01)
    )
    again = np.empty_like(stands)
    pivoting.record(delta, None, stress.UNIFORM, pivots, rates, None, again, Y, 0, 230)
    assert np.bincount(pivots).tolist() == [3] * 230
    assert_allclose(again, stands, atol=1e-9)
    assert_allclose(Y.T, places, atol=1e-9)


@given(problem=problems(), n_knots=st.sampled_from([2, 3, 20]))
def test_broken_line(problem, n_knots):
    delta = problem[0]
    knots = np.linspace(0, 1.5, n_knots) ** 2
    expected = np.where(delta > 0, np.interp(delta, knots, 1 + np.sqrt(knots)), delta)
    assert_close(ShepardCurve(knots, 1 + np.sqrt(knots))(delta), expected, delta.dtype)


@pytest.mark.parametrize("n", [2, 3, 9, 17])
def test_lbfgs_finds_the_end_of_rosenbrocks_valley(n):
    found = lbfgs.minimize(
        lambda x: (rosen(x), rosen_der(x)), np.zeros(n), np.full(n, 1e-3), 500, 1e-7
    )
    assert found.converged
    assert np.all(np.diff(found.history) <= 0)
    assert_allclose(found.state, 1, atol=1e-5)


def test_lbfgs_gives_up_only_on_a_goal_out_of_reach():
    def descend(goal):
        raised = lambda x: (1 + rosen(x) / 100, rosen_der(x) / 100)  # noqa: E731
        return lbfgs.minimize(raised, np.zeros(9), np.full(9, 0.1), 500, 1e-12, goal)

    whole, hopeless = descend(np.inf), descend(0.0)
    assert descend(1.5).history == whole.history
    assert not hopeless.converged
    assert len(hopeless.history) < len(whole.history) / 3


def test_kernels_refuse_arrays_that_do_not_fit():
    delta, Y, one = np.ones((4, 4)), np.ones((2, 4)), np.ones(1)
    stands = np.ones((1, 2))
    for call in (
        lambda: stress.gradient(delta, None, 0, Y, Y.copy(), 0, 5),
        lambda: stress.place(delta, delta[:3], 0, Y, np.ones((4, 2)), 0),
        lambda: stress.column_sums(delta, 0, np.ones((4, 2)), Y, np.ones((3, 3))),
        lambda: pivoting.replay(
            delta, None, 0, np.array([4]), one, None, stands, Y, 0, 4
        ),
        lambda: pivoting.record(
            delta, None, 0, np.array([3]), one, None, stands, Y, 0, 3
        ),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            call()

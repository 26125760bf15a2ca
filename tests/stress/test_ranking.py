import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from stress_support import plain_errors, plain_stress

from lowdim._methods.mds.pairs import Pairs
from lowdim._methods.mds.ranking import Ranking


@pytest.mark.parametrize("ties", ["primary", "secondary"])
@settings(max_examples=25)
@given(
    m=st.sampled_from([4, 6, 17, 40]),
    p=st.sampled_from([1, 2, 3]),
    decimals=st.sampled_from([0, 1, 9]),
    weighted=st.booleans(),
    block_pairs=st.sampled_from([50, 2**16]),
    seed=st.integers(0, 99),
)
def test_kruskal_stress_and_gradient(
    build, monkeypatch, ties, m, p, decimals, weighted, block_pairs, seed
):
    monkeypatch.setattr("lowdim._methods.mds.ranking.BLOCK_PAIRS", block_pairs)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 4))
    delta, Y = pdist(X).round(decimals), X[:, :p] + 0.3 * rng.normal(size=(m, p))
    delta[1] = -1
    weights = rng.uniform(0.2, 2, len(delta)) if weighted else None
    square = squareform(weights) if weighted else None
    ranking = Ranking(Pairs(squareform(delta), weights=square), ties)

    def plain(Y):
        return plain_stress("kruskal", delta, Y, weights, ties) ** 2

    value, gradient = ranking.evaluate(Y)
    shift = 1e-7 * rng.normal(size=Y.shape)
    assert value == pytest.approx(plain(Y), abs=1e-13)
    assert np.sum(gradient * shift) == pytest.approx(
        (plain(Y + shift) - plain(Y - shift)) / 2, rel=1e-4, abs=1e-14
    )
    errors, _ = plain_errors("kruskal", delta, Y, weights, ties)
    assert_allclose(ranking.misfit(Y).error, squareform(errors).sum(axis=1), atol=1e-11)


@pytest.mark.parametrize("weighted", [False, True])
def test_long_runs_of_primary_ties_give_nearly_the_exact_stress(build, weighted):
    rng = np.random.default_rng(0)
    Y = rng.random((300, 2))
    delta = np.ceil(2 * pdist(Y) * rng.uniform(0.6, 1.4, 44_850))
    weights = squareform(rng.uniform(0.5, 2, len(delta))) if weighted else None
    assert np.bincount(delta.astype(int)).max() > 20_000
    ranking = Ranking(Pairs(squareform(delta), weights=weights), "primary")
    value, gradient = ranking.evaluate(Y)
    assert value == pytest.approx(ranking.misfit(Y).relative_error(), abs=1e-8)
    step = 1e-5 * gradient / np.abs(gradient).max()
    up, down = (ranking.misfit(Y + s).relative_error() for s in (step, -step))
    assert np.sum(gradient * step) == pytest.approx((up - down) / 2, rel=1e-3)

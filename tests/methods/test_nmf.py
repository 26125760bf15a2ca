import tracemalloc

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import kl_div
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF

import lowdim
from lowdim._graph.landmarks import sampling

DIGITS = load_digits().data[:500]
losses = pytest.mark.parametrize("loss", ["frobenius", "kl"])
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def planted(n=200, d=30, p=3):
    """Rows and their parts. Zeros in both factors make the parts unique."""
    rng = np.random.default_rng(0)
    W, H = (rng.random(s) * (rng.random(s) < 0.6) for s in ((n, p), (p, d)))
    return W @ H, H / np.linalg.norm(H, axis=1, keepdims=True)


def misfit(X, Y, loss):
    if loss == "kl":
        return kl_div(X, Y).sum() / X.sum()
    return np.linalg.norm(X - Y) / np.linalg.norm(X)


def estimate(fit):
    return fit.embedding @ fit.components


@losses
@forms
@pytest.mark.parametrize("n", [200, 2000])
def test_planted_parts_are_recovered(loss, form, n):
    X, parts = planted(n)
    fit = lowdim.nmf(form(X), 3, loss=loss)
    assert fit.relative_error < 1e-5
    assert_allclose((parts @ fit.components.T).max(axis=1), 1, atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@losses
@forms
def test_digits_fit_as_well_as_by_scikit_learn(loss, form):
    options = {"beta_loss": "kullback-leibler", "solver": "mu"} if loss == "kl" else {}
    peer = NMF(6, random_state=0, **options)
    theirs = misfit(DIGITS, peer.fit_transform(DIGITS) @ peer.components_, loss)
    fit = lowdim.nmf(form(DIGITS), 6, loss=loss)
    assert misfit(DIGITS, estimate(fit), loss) <= 1.001 * theirs


@losses
@forms
def test_the_fields_say_what_they_should(loss, form):
    fit = lowdim.nmf(form(DIGITS), 5, loss=loss)
    assert min(fit.embedding.min(), fit.components.min()) >= 0
    assert_allclose(np.linalg.norm(fit.components, axis=1), 1)
    assert np.all(np.diff(np.linalg.norm(fit, axis=0)) <= 0)
    assert_allclose(fit.relative_error, misfit(DIGITS, estimate(fit), "frobenius"))
    assert fit.converged and fit.n_iter == len(fit.history)
    assert np.all(np.diff(fit.history) <= 0)
    assert_allclose(fit.history[-1], misfit(DIGITS, estimate(fit), loss), rtol=1e-3)
    assert_allclose(fit.transform(DIGITS), fit, atol=1e-7)
    assert_allclose(fit.inverse_transform(fit.embedding), estimate(fit))


def test_one_part_is_the_known_closed_form():
    assert_allclose(
        lowdim.nmf(DIGITS, 1).components[0],
        np.abs(np.linalg.svd(DIGITS, full_matrices=False)[2][0]),
        atol=1e-4,
    )
    independent = np.outer(DIGITS.sum(axis=1), DIGITS.sum(axis=0)) / DIGITS.sum()
    assert_allclose(estimate(lowdim.nmf(DIGITS, 1, loss="kl")), independent, atol=1e-3)


@losses
@forms
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_missing_entries_are_filled_in(loss, form, share):
    X = planted(150, 80)[0]
    gappy = np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)
    fit = lowdim.nmf(form(gappy), 3, loss=loss)
    assert_allclose(estimate(fit), X, atol=1e-3)
    assert_allclose(fit.transform(gappy), fit, atol=1e-7)


@losses
def test_the_error_is_over_the_known_entries(loss):
    X = DIGITS[:100].copy()
    X[::3, ::4] = X[7] = X[:, 20] = np.nan
    fit, known = lowdim.nmf(X, 3, loss=loss), ~np.isnan(X)
    error = misfit(X[known], estimate(fit)[known], "frobenius")
    assert_allclose(fit.relative_error, error)
    assert not fit[7].any()
    assert fit.components[:, 20].max() < 1e-6


@losses
@forms
@pytest.mark.parametrize("value", [0, np.nan])
def test_a_table_of_nothing_gives_a_zero_map(loss, form, value):
    fit = lowdim.nmf(form(np.full((6, 4), value)), loss=loss)
    assert not fit.embedding.any() and fit.relative_error == 0


@losses
def test_more_parts_than_the_rank_still_fit(loss):
    X = planted(40, 10, 2)[0]
    assert_allclose(estimate(lowdim.nmf(X, 7, loss=loss)), X, atol=1e-4)


def test_an_unseen_word_does_not_move_a_document():
    fit = lowdim.nmf(DIGITS, 4, loss="kl")
    new = DIGITS[:20].copy()
    new[:, 0] = 5
    assert not DIGITS[:, 0].any()
    assert_allclose(fit.transform(new), fit[:20], atol=1e-5)


@losses
def test_a_start_is_used(loss):
    best = lowdim.nmf(DIGITS, 6, loss=loss, init="random", n_init=3)
    single = lowdim.nmf(DIGITS, 6, loss=loss, init="random", n_init=1)
    assert best.history[-1] <= single.history[-1]
    again = lowdim.nmf(DIGITS, 6, loss=loss, init=best.embedding)
    assert again.history[0] < 1.001 * best.history[-1] < single.history[0]


def test_a_tight_tolerance_goes_past_single_precision():
    fit = lowdim.nmf(DIGITS, 4, tol=1e-13)
    slopes = fit.embedding.T @ (estimate(fit) - DIGITS)
    assert np.abs(slopes * fit.components).max() < 1e-7 * np.sum(DIGITS**2)


@losses
def test_a_sparse_table_stays_sparse_and_workers_change_nothing(loss):
    rng = np.random.default_rng(0)
    places = tuple(rng.integers(20_000, size=(2, 120_000), dtype=np.int32))
    X = sparse.csr_array((rng.random(120_000), places), (20_000, 20_000))
    tracemalloc.start()
    fit = lowdim.nmf(X, 3, loss=loss, tol=0.01, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # Dense, it would take 3.2 GB.
    assert_array_equal(lowdim.nmf(X, 3, loss=loss, tol=0.01, workers=3), fit)


@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, (700, -1))])
def test_a_sample_shapes_the_parts_of_a_tall_table(form, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_TRAINING_ROWS", 300)
    X = planted(3000)[0]
    X = X[np.argsort(X[:, 0])]
    assert_allclose(estimate(lowdim.nmf(form(X), 3)), X, atol=1e-4)


@forms
def test_a_negative_entry_is_named(form):
    X = DIGITS[:30].copy()
    fit = lowdim.nmf(X)
    X[7, 3] = -0.5
    for call in (lowdim.nmf, fit.transform):
        with pytest.raises(ValueError, match=r"-0\.5 at row 7, column 3"):
            call(form(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "l1"}, "loss must be one of"),
        ({"init": -np.ones((30, 2))}, "init has a negative"),
        ({"p": 31}, "at most 30"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.nmf(DIGITS[:30], **options)

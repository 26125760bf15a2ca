"""What every result promises."""

import dataclasses
import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import (
    NAMES,
    OF_PROFILES,
    SPECTRAL,
    STRESS,
    assert_close,
    every,
    restore,
    rows,
    taking,
)
from numpy.testing import assert_array_equal

import lowdim

X, NEW = rows(), rows(30, seed=1)


def test_the_catalogue_lists_every_method():
    functions = filter(inspect.isfunction, map(vars(lowdim).get, lowdim.__all__))
    returns = {f.__name__: f.__annotations__["return"] for f in functions}
    methods = {
        name
        for name, result in returns.items()
        if lowdim.Projection in getattr(result, "__mro__", ())
    }
    assert methods == set(NAMES)
    assert all(returns[name].__name__ in lowdim.__all__ for name in methods)


@every()
def test_a_result_acts_as_its_embedding_and_is_frozen(method):
    fit = method(X)
    assert type(fit.embedding) is np.ndarray
    assert not isinstance(fit, np.ndarray)
    assert (fit.shape, len(fit)) == ((60, 2), 60)
    assert_array_equal(np.asarray(fit), fit.embedding)
    assert_array_equal(list(fit), fit.embedding)
    assert_array_equal(fit[:, 0], fit.embedding[:, 0])
    assert_array_equal(np.mean(fit, axis=0), fit.embedding.mean(axis=0))
    assert np.hstack([fit, X, fit]).shape == (60, 9)
    assert repr(fit).startswith(f"<{method.name}: 60 rows")
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.embedding = X


@every()
@pytest.mark.parametrize("p", [1, 3, 5])
def test_any_dimension_works_both_ways(method, p):
    if method.name == "som" and p > 3:
        with pytest.raises(ValueError, match="sides"):
            method(X, p)
        return
    fit = method.quietly(X, p)
    Y = fit.transform(NEW)
    back = restore(fit, Y, NEW)
    assert (fit.shape, Y.shape, back.shape) == ((60, p), (30, p), (30, 5))
    assert np.isfinite(fit.embedding).all()
    assert np.isfinite(back).all()


@every(among=STRESS)
def test_stress_does_not_rise_with_the_dimension(method):
    stresses = [method.quietly(X, p).stress for p in (1, 2, 3, 5)]
    assert stresses == sorted(stresses, reverse=True)


@every()
def test_training_rows_get_their_places_back(method):
    fit = method(X)
    assert_close(fit.transform(X), fit, 1e-9 if method.name in SPECTRAL else 1e-3)


@every(but={"famd", "lda", "select_features"})
def test_mapping_back_recovers_most_of_the_variance(method):
    fit = method(X)
    sizes = NEW.sum(axis=1, keepdims=True) if method.name in OF_PROFILES else 1
    misses = sizes * restore(fit, fit.transform(NEW), NEW) - NEW
    assert np.mean(misses**2) < 0.5 * NEW.var(axis=0).mean()


@every()
def test_a_rows_place_does_not_depend_on_its_batch(method):
    for options in [{}] + [{"metric": "mahalanobis"}] * method.takes("metric"):
        fit = method.quietly(X, **options)
        together = fit.transform(np.vstack([NEW, 3 * rows(200, seed=2)]))[:30]
        alone = np.vstack([fit.transform(row[None]) for row in NEW])
        # BLAS rounds a lone row differently, and a descent keeps half of the digits.
        assert_close(alone, together, 1e-6)
        assert fit.transform(NEW[:0]).shape == (0, 2)


@every()
def test_nothing_the_caller_does_afterwards_changes_the_model(method):
    given = X.copy()
    fit = method(given)
    places = fit.transform(NEW)
    back = restore(method(X), places, NEW)
    given[:] = 0
    for field in dataclasses.fields(fit):
        value = getattr(fit, field.name)
        if isinstance(value, np.ndarray) and value.flags.writeable:
            value[:] = 0
    assert not fit.embedding.any()
    assert_array_equal(fit.transform(NEW), places)
    assert_array_equal(restore(fit, places, NEW), back)


@every()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_have_the_inputs_precision_and_scalars_are_pythons(method, dtype):
    fit = method(X.astype(dtype))
    Y = fit.transform(NEW.astype(dtype))
    assert Y.dtype == restore(fit, Y, NEW).dtype == dtype
    for field in dataclasses.fields(fit):
        value = getattr(fit, field.name)
        assert not isinstance(value, np.generic), field.name
        if getattr(value, "dtype", np.dtype(int)).kind == "f":
            assert value.dtype == dtype, field.name


@every(taking("rng"))
def test_the_seed_decides_the_result(method):
    assert_array_equal(method(X), method(X))
    generator = np.random.default_rng(7)
    assert_array_equal(method(X, rng=7), method(X, rng=generator))


@every(but={"local_pca", "nmf", "select_features", "som"})
def test_the_largest_entry_of_each_axis_is_positive(method):
    fit = method(X)
    axes = getattr(fit, "components", fit.embedding.T)
    assert_array_equal(axes.max(axis=1), np.abs(axes).max(axis=1))


@every(taking("tol"))
def test_running_out_of_iterations_warns_and_still_gives_a_map(method):
    with pytest.warns(lowdim.ConvergenceWarning, match="max_iter"):
        fit = method(rows(300, 8), max_iter=1, tol=0, n_init=1)
    assert (fit.converged, fit.n_iter) == (False, 1)
    assert len(fit.history) >= 1
    assert np.isfinite(fit.embedding).all()


@every()
def test_frames_keep_their_labels_and_match_columns_by_name(method):
    names, labels = list("abcde"), [f"<b>${at}$" for at in range(60)]
    fit = method(pd.DataFrame(X, labels, names))
    assert list(fit.to_frame().index) == labels
    assert_array_equal(fit.to_frame(), fit.embedding)
    new = pd.DataFrame(NEW, columns=names).assign(note="text")
    for shuffled in (new.iloc[:, ::-1], pl.DataFrame(NEW[:, ::-1], names[::-1])):
        assert_array_equal(fit.transform(shuffled), fit.transform(NEW))
    with pytest.raises(ValueError, match="'c'"):
        fit.transform(new.drop(columns="c"))
    with pytest.raises(ValueError, match="4 columns"):
        fit.transform(NEW[:, :4])


def _variants(method):
    yield X, NEW, {}
    yield X.astype(np.float32), NEW.astype(np.float32), {}
    if method.takes("metric"):
        yield X, NEW, {"metric": lowdim.Minkowski(0.5)}
    if method.takes("landmarks"):
        yield X, NEW, {"landmarks": 30}
    if method.takes("prototypes"):
        yield X, NEW, {"prototypes": 20}
        D = lowdim.distances(np.vstack([X, NEW]))
        yield D[:60, :60], D[60:, :60], {"metric": "precomputed"}


@every()
def test_saved_and_pickled_models_work_as_the_original(method, tmp_path):
    for train, new, options in _variants(method):
        fit = method.quietly(train, **options)
        fit.save(tmp_path / "whole")
        whole = lowdim.load(tmp_path / "whole")
        assert repr(whole) == repr(fit)
        assert_array_equal(whole, fit)
        assert b"lowdim._" not in (tmp_path / "whole").read_bytes()
        Y = fit.transform(new)
        for copy in (whole, pickle.loads(pickle.dumps(fit))):
            assert type(copy) is type(fit)
            assert_array_equal(copy.transform(new), Y)
            if options.get("metric") != "precomputed":
                assert_array_equal(restore(copy, Y, new), restore(fit, Y, new))


@every()
def test_a_model_keeps_nothing_quadratic(method):
    options = {"metric": "manhattan"} if method.takes("metric") else {}
    fit = method.quietly(rows(800), **options)
    assert len(pickle.dumps(fit)) < 800 * 800


@every(taking("landmarks"))
def test_a_fit_on_landmarks_says_so_and_is_nearly_as_good(method):
    X = rows(600)
    options = {"metric": "manhattan"} if method.takes("metric") else {}
    # A map that keeps only neighbourhoods can be no finer than its landmarks.
    count, share = (450, 0.93) if method.takes("epochs") else (200, 0.97)
    exact, rough = (method(X, landmarks=m, **options) for m in (None, count))
    assert (exact.exact, exact.landmarks) == (True, None)
    assert (rough.exact, len(set(rough.landmarks))) == (False, count)
    assert "landmarks" in repr(rough)
    assert repr(rough).isascii()  # Or print fails on Windows, into a file or a pipe.
    assert lowdim.quality(X, rough).auc > share * lowdim.quality(X, exact).auc
    assert_close(rough.transform(X), rough, 1e-3)

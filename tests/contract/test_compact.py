"""A compact model places new rows as the whole one does, from means alone."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from catalogue import assert_close, every, rows
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from support import cloud

import lowdim

DIGITS, DIGIT = load_digits(return_X_y=True)


def shared(model):
    model.save(file := io.BytesIO(), rows=False)
    return lowdim.load(io.BytesIO(file.getvalue())), file.getvalue()


@every(but=["local_pca", "som"])
def test_every_model_can_be_shared_once_compact(method):
    X = rows(200)
    frame = pd.DataFrame(X, [f"patient{at}" for at in range(200)], list("abcde"))
    small = method.quietly(frame).compact(25)
    loaded, content = shared(small)
    assert b"patient" not in content
    for array in np.load(io.BytesIO(content)).values():
        if array.dtype.kind == "f" and array.size % 5 == 0:
            assert not np.isclose(array.reshape(-1, 1, 5), X).all(axis=2).any()
    places = small.transform(X)
    for twin in (loaded, pickle.loads(pickle.dumps(small))):
        assert_close(twin.transform(frame.iloc[:, ::-1]), places, 1e-12)
        assert_close(twin.inverse_transform(places), small.inverse_transform(places), 0)
        assert_close(twin.novelty(X), small.novelty(X), 0)
    assert_close(small.transform(X[7:8]), places[7:8], 1e-6)
    assert small.compact(3) is small


@pytest.mark.parametrize(
    ("form", "metric"),
    [
        (np.float32, "euclidean"),
        (np.asarray, "cosine"),
        (csr_array, "cosine"),
        (csr_array, "hellinger"),
        (csr_array, "correlation"),
        (np.asarray, lowdim.Curvilinear(15)),
    ],
)
def test_new_rows_land_among_their_kind(form, metric):
    old, new = form(DIGITS[::2]), form(DIGITS[1::2])
    losses = []
    for seed in range(5):  # One map's loss varies by half of the mean loss.
        fit = lowdim.multiscale_sne(old, metric=metric, rng=seed)
        small, _ = shared(fit.compact())
        vote = KNeighborsClassifier(10).fit(fit.embedding, DIGIT[::2])
        whole, ours = (vote.score(x.transform(new), DIGIT[1::2]) for x in (fit, small))
        losses.append(whole - ours)
    assert np.mean(losses) < 0.02
    assert len(small) <= 899 // 5 and small.to_frame().shape == (len(small), 2)
    assert np.mean(cdist(small.transform(new), small).min(axis=1) < 1e-3) < 0.02
    assert 0.01 < np.mean(small.novelty(new) > 1) < 0.15
    assert np.mean(small.novelty(form(DIGITS[:50, ::-1] ** 2 % 17)) > 1) > 0.9


@pytest.mark.parametrize("method", ["isomap", "lle", "cda"])
def test_a_smooth_map_is_interpolated(method):
    X = lowdim.datasets.swiss_roll(3000).data
    fit = getattr(lowdim, method)(X[:2500])
    small = fit.compact(400)
    misses = np.linalg.norm(small.transform(X[2500:]) - fit.transform(X[2500:]), axis=1)
    assert np.median(misses) < 0.03 * fit.embedding.std()


def test_each_mean_is_of_five_distinct_rows():
    # Row i alone has column i, so a mean's columns name its rows.
    X = np.hstack([np.eye(90), 30 * cloud(90, 2)])
    for method in (lowdim.sammon, lowdim.tsne):
        small = method(np.vstack([X] + [X[:3]] * 10)).compact()
        shares = small.inverse_transform(small.embedding)[:, :90]
        assert np.all((shares > 1e-6).sum(axis=1) >= 5) and shares.max() < 0.2001
        assert np.all((shares > 1e-6).sum(axis=0) == 1)


def test_novelty_flags_one_new_document_in_twenty():
    rng = np.random.default_rng(0)
    words = rng.integers(300, size=(3000, 12)) + 300 * rng.integers(8, size=(3000, 1))
    X = csr_array((np.ones(words.size), words.ravel(), np.arange(3001) * 12))
    small = lowdim.multiscale_sne(X[:2000], metric="cosine").compact()
    assert 0.02 < np.mean(small.novelty(X[2000:]) > 1) < 0.09


def test_a_small_group_keeps_a_cell():
    X = np.vstack([cloud(5000, 4), 0.1 * cloud(6, 4, seed=1) + 12])
    fit = lowdim.multiscale_sne(X)
    place = fit.compact(20).transform(X[-6:] + 0.01)
    assert np.all(cdist(place, fit).argmin(axis=1) >= 5000)


@pytest.mark.parametrize("offset", [0, 1e5])
def test_wide_means_take_half_the_room_unless_that_blurs_them(offset):
    X = cloud(2000, 3) @ cloud(3, 600, seed=1)
    X[::2] += offset
    with pytest.warns() if offset else np.errstate():
        fit = lowdim.isomap(X, p=3)
    small, content = shared(fit.compact())
    assert (len(content) < len(small) * 600 * 4) == (offset == 0)
    assert np.mean(small.novelty(X) > 1) < 0.06


def test_what_cannot_be_compact_says_why():
    X = rows(60)
    with pytest.raises(ValueError, match=r"Save its compact\(\)"):
        lowdim.tsne(X).save(io.BytesIO(), rows=False)
    for m in (1, 0, 2.5):
        with pytest.raises((ValueError, TypeError), match="m must"):
            lowdim.tsne(X).compact(m)
    with pytest.raises(ValueError, match="more rows"):
        lowdim.sammon(np.tile(X[:9], (5, 1))).compact()
    for fit in (
        lowdim.sammon(X, metric="gower"),
        lowdim.tsne(X, metric="canberra"),
        lowdim.sammon(cdist(X, X), metric="precomputed"),
    ):
        with pytest.raises(ValueError, match="no mean"):
            fit.compact()
    for fit in (
        lowdim.kernel_pca(X @ X.T, kernel="precomputed"),
        lowdim.rda(X, cloud(60, 3), given=cloud(60, 1, seed=4), metric="manhattan"),
    ):
        with pytest.raises(ValueError, match="cannot be made compact"):
            fit.compact()

"""Known classes, pinned rows and given affinities."""

import numpy as np
import pandas as pd
import pytest
from catalogue import every
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from support import cloud

import lowdim
from lowdim._methods.sne import supervision

DIGITS, LABELS = (part[:900] for part in load_digits(return_X_y=True))
both = every(among={"multiscale_sne", "tsne"})


def vote(Y, labels):
    voters = KNeighborsClassifier(10).fit(np.asarray(Y), labels)
    return np.mean(voters.predict(None) == labels)


def gap(Y, y):
    """The width of the cut between two classes, past a few rows on the wrong side."""
    along = LinearDiscriminantAnalysis().fit_transform(Y, y)[:, 0]
    return np.ptp(np.quantile(along, [np.mean(y) - 0.06, np.mean(y) + 0.06]))


def only_where(values, known):
    return np.where(known[:, None], values, np.nan)


def connectivities(X, new=None):
    """Strengths that fall with the rank of 12 neighbours."""
    nn = lowdim.neighbors(X, 12)
    heads = nn.indices if new is None else nn.query(new)[0]
    strengths = np.zeros((len(heads), len(X)))
    np.put_along_axis(strengths, heads, 1 / np.arange(1, 13), axis=1)
    return csr_array(strengths + strengths.T if new is None else strengths)


@both
def test_overlapping_classes_come_apart_and_keep_their_insides(method):
    y = np.arange(1200) % 2
    X = np.random.default_rng(0).normal(size=(1200, 4)) + 1.3 * y[:, None]
    plain, fit = method(X[:900]), method(X[:900], y=y[:900])
    assert plain.supervision is None
    assert fit.supervision > 0.8
    assert vote(fit, y[:900]) > 0.95 > 0.92 > vote(plain, y[:900])
    before, after = (lowdim.quality(X[:900:2], Y[::2]).auc for Y in (plain, fit))
    assert after > before - 0.03
    voters = KNeighborsClassifier(10).fit(fit.embedding, y[:900])
    assert voters.score(fit.transform(X[900:]), y[900:]) > 0.82


@both
@pytest.mark.parametrize("share", [1, 0.1])
def test_shuffled_labels_draw_no_clusters(method, share):
    rng = np.random.default_rng(0)
    y = rng.permutation(LABELS)
    fit = method(DIGITS, y=np.where(rng.random(900) < share, y, -1))
    assert fit.supervision < 0.1
    assert vote(fit, y) < 0.15


@both
def test_a_few_labels_part_classes_that_touch(method):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 2)) * [2, 1]
    y = np.int8(X[:, 0] > 1)
    some = np.where(rng.random(1000) < 0.1, y, -1)
    plain, fit = (method(X, y=some, supervision=t).embedding for t in (0, 1))
    assert gap(fit, y) > 1.2 * gap(plain, y)


def test_luck_in_a_few_labels_is_seldom_trusted():
    rng, near = np.random.default_rng(0), connectivities(DIGITS).astype(np.float32)
    draws = np.where(rng.random((30, 900)) < 0.1, rng.integers(3, size=(30, 900)), -1)
    assert np.count_nonzero([supervision.earned_trust(near, y) for y in draws]) <= 3


def test_labels_do_not_spread_into_a_group_that_has_none():
    near = np.kron(np.eye(2), np.ones((50, 50))) + 1e-3
    classes = np.where(np.arange(100) < 10, 1, -1)
    spread = supervision.spread_classes(csr_array(np.float32(near)), classes)
    assert_array_equal(spread, np.repeat([1, -1], 50))


def test_only_links_between_known_classes_are_weakened_and_rows_keep_their_sums():
    links = csr_array(np.float32(1 - np.eye(4)))
    supervision.weaken_between_classes([links], np.array([0, 0, 1, -1]), trust=0.5)
    expected = [
        [0, 1.2, 0.6, 1.2],
        [1.2, 0, 0.6, 1.2],
        [0.75, 0.75, 0, 1.5],
        [1, 1, 1, 0],
    ]
    assert_allclose(links.toarray(), expected, 1e-6)


def test_equal_rows_keep_only_a_class_that_they_agree_on():
    codes, vertex_of = np.array([2, -1, 0, 1, -1, 3]), np.array([0, 0, 1, 1, 2, 3])
    assert_array_equal(
        supervision.classes_of_vertices(codes, vertex_of), [2, -1, -1, 3]
    )


@both
def test_labels_of_any_kind_give_one_map(method):
    X, y = DIGITS[:200], np.where(np.arange(200) % 4, LABELS[:200], -1)
    expected = method(X, y=y)
    for same in (np.where(y < 0, np.nan, y), [None if c < 0 else f"d{c}" for c in y]):
        assert_array_equal(method(X, y=same), expected)
    assert_array_equal(method(X, y=y, supervision=0), method(X))
    assert method(X, y=y, supervision=0.3).supervision == 0.3
    with pytest.raises(ValueError, match="bins"):
        method(X, y=cloud(200)[:, 0])
    with pytest.raises(ValueError, match="199 labels"):
        method(X, y=y[1:])


@both
@pytest.mark.parametrize("supervision", ["auto", 1])
@pytest.mark.parametrize(
    "y", [[0] * 200, [-1] * 200, [1] + [0] * 199, [1] + [-1] * 199]
)
def test_labels_that_say_little_do_no_harm(method, y, supervision):
    fit = method(DIGITS[:200], y=y, supervision=supervision)
    assert vote(fit, LABELS[:200]) > 0.85


@both
@pytest.mark.parametrize("unit", [1, 1e-4])
def test_a_map_grows_and_a_new_kind_forms_its_own_cluster(method, unit):
    new_kind = LABELS == 6
    old = ~new_kind & (np.arange(900) % 5 > 0)
    pin = np.full((900, 2), np.nan)
    pin[old] = unit * method(DIGITS[old]).embedding + 1000
    fit = method(DIGITS, pin=pin)
    Y = fit.embedding
    assert_array_equal(Y[old], pin[old])
    assert_allclose(fit.transform(DIGITS), Y, atol=1e-3 * unit, rtol=0)
    assert new_kind[KDTree(Y).query(Y[new_kind], 11)[1]].mean() > 0.95
    assert vote(Y, LABELS) > 0.94
    assert np.ptp(Y, axis=0).max() < 1.7 * np.ptp(pin[old], axis=0).max()
    assert (
        lowdim.quality(DIGITS, Y).auc
        > lowdim.quality(DIGITS, method(DIGITS)).auc - 0.06
    )
    assert lowdim.quality(DIGITS[new_kind], Y[new_kind]).auc > 0.4


@both
def test_a_few_surveyed_rows_put_a_sheet_in_their_coordinates(method):
    X = np.random.default_rng(0).random((1000, 2))
    truth = 5e6 + 300 * X[:, ::-1]
    Y = method(np.float32(X), pin=truth[:12]).embedding
    assert_array_equal(Y[:12], truth[:12])
    assert np.median(np.linalg.norm(Y - truth, axis=1)) < 15


@both
def test_a_few_pins_that_strain_the_map_keep_their_neighbours(method):
    X = np.random.default_rng(0).random((1500, 2))
    pin = X[:10] * [3, 1]
    around = method(X, pin=pin).embedding[lowdim.neighbors(X, 10).indices[:10]]
    assert np.linalg.norm(around.mean(axis=1) - pin, axis=1).mean() < 0.04


def test_free_rows_find_their_places_on_a_compact_map():
    whole = lowdim.tsne(DIGITS, exaggeration=4).embedding
    again = lowdim.tsne(DIGITS, exaggeration=4, pin=whole[:450]).embedding
    assert np.median(np.linalg.norm(again - whole, axis=1)[450:]) < 0.015 * whole.std()


@both
def test_clusters_follow_their_pins(method):
    y = np.arange(600) % 6
    X = np.random.default_rng(0).normal(size=(600, 8)) + 12 * np.eye(8)[y]
    pin = np.column_stack([np.arange(6.0), np.zeros(6)])
    assert np.mean(cdist(method(X, pin=pin), pin).argmin(axis=1) == y) > 0.85


@both
def test_a_spring_lets_only_changed_rows_move(method):
    before, X = method(DIGITS).embedding, DIGITS.copy()
    changed = np.flatnonzero(LABELS == 0)[:10]
    X[changed] = DIGITS[LABELS == 7][:10] + cloud(10, 64)
    soft, stiff = (method(X, pin=before, stiffness=k).embedding for k in (1, 1e5))
    moves = np.linalg.norm(soft - before, axis=1) / before.std()
    voters = KNeighborsClassifier().fit(before, LABELS)
    assert np.mean(voters.predict(soft[changed]) == 7) >= 0.9
    assert 1e-3 < np.delete(moves, changed).mean() < 0.03
    assert_allclose(stiff, before, atol=1e-3 * before.std())


@both
def test_pins_pair_by_label(method):
    frame = pd.DataFrame(DIGITS[:300], index=[f"row{i}" for i in range(300)])
    earlier = method(frame[:200])
    later = method(frame[50:][::-1], pin=earlier).to_frame()
    shared = frame.index[50:200]
    assert_array_equal(later.loc[shared], earlier.to_frame().loc[shared])


@both
@pytest.mark.parametrize("count", [1, 2, 5])
def test_pins_on_one_spot_still_give_a_map(method, count):
    Y = method(DIGITS[:400], pin=np.full((count, 2), 7.0)).embedding
    assert_array_equal(Y[:count], 7)
    assert lowdim.quality(DIGITS[:400], Y).auc > 0.45


@both
def test_equal_rows_keep_their_own_pins(method):
    X, pin = np.vstack([cloud(50), cloud(50)]), cloud(60, 2, seed=1)
    Y = method(X, pin=pin).embedding
    assert_array_equal(Y[:60], pin)
    assert_allclose(Y[60:], pin[10:50], atol=1e-4)


@both
def test_given_strengths_are_the_affinities(method):
    W = connectivities(DIGITS[:400]).toarray()
    W[0] = W[:, 0] = 0.05  # A hub.
    fit = method(W, metric="affinity")
    np.fill_diagonal(W, 0)
    P, w = W / W.sum(), 1 / (1 + cdist(fit, fit, "sqeuclidean")) - np.eye(400)
    expected = np.sum(P[P > 0] * np.log(P[P > 0] / w[P > 0] * w.sum()))
    assert fit.kl_divergence == pytest.approx(expected, abs=5e-3)
    assert_allclose(method(csr_array(W * 2.0**70), metric="affinity"), fit, atol=1e-6)


@both
def test_new_rows_bring_their_strengths(method):
    X, new = DIGITS[:700], DIGITS[700:]
    fit = method(connectivities(X), metric="affinity")
    assert lowdim.quality(X, fit.embedding).auc > 0.5
    voters = KNeighborsClassifier().fit(fit.embedding, LABELS[:700])
    assert voters.score(fit.transform(connectivities(X, new)), LABELS[700:]) > 0.88


def test_bad_affinities_are_refused():
    W = connectivities(cloud()).toarray()
    with pytest.raises(ValueError, match="Leave perplexity out"):
        lowdim.tsne(W, metric="affinity", perplexity=5)
    with pytest.raises(ValueError, match="negative affinity"):
        lowdim.multiscale_sne(-W, metric="affinity")


@both
@pytest.mark.parametrize("form", ["sparse", "affinity"])
@pytest.mark.parametrize(("p", "stiffness"), [(2, np.inf), (4, 1)])
def test_all_options_together_on_any_workers_and_saved(
    method, form, p, stiffness, tmp_path
):
    X = csr_array(DIGITS) if form == "sparse" else connectivities(DIGITS)
    pin = only_where(lowdim.pca(DIGITS, p).embedding, LABELS > 0)
    options = {"y": LABELS, "pin": pin, "stiffness": stiffness, "epochs": 40}
    options |= {"metric": "cosine" if form == "sparse" else form, "layout": 1}
    fit = method(X, p, workers=1, **options)
    assert_array_equal(method(X, p, workers=3, **options), fit)
    fit.save(tmp_path / "map")
    loaded = lowdim.load(tmp_path / "map")
    assert loaded.supervision == fit.supervision > 0.8
    assert_array_equal(loaded.transform(X[:50] * 1.5), fit.transform(X[:50] * 1.5))


@pytest.mark.parametrize("name", ["TSNE", "MultiscaleSNE"])
def test_an_estimator_reads_y_only_if_supervised(name):
    from lowdim import estimators

    cls, X, y = getattr(estimators, name), DIGITS[:200], LABELS[:200]
    assert cls().fit(X, y).result_.supervision is None
    assert_array_equal(cls(supervised=True).fit_transform(X, y), cls._function(X, y=y))
    with pytest.raises(ValueError, match="requires y"):
        cls(supervised=True).fit(X)

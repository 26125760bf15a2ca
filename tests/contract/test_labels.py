"""Every argument with an entry for each row, pair or axis is matched by its labels."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import STRESS, every, rows, taking
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

import lowdim

NAMES = [f"plot{at}" for at in range(30)]
FRAME = pd.DataFrame(rows(30), index=NAMES, columns=list("abcde"))
CLASSES = pd.Series(np.arange(30) // 10, index=NAMES)
DISTANCES = pd.DataFrame(squareform(pdist(FRAME)), index=NAMES, columns=NAMES)
WEIGHTS = 1 / (1 + DISTANCES)
FIT = lowdim.pca(FRAME)

JUDGES = {
    "feature_scores": lowdim.feature_scores,
    "quality": lambda X, Y: lowdim.quality(X, Y).pointwise(),
    "stress": lowdim.stress,
}


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
@pytest.mark.parametrize("Y", [FIT, FIT.to_frame()], ids=["result", "frame"])
def test_rows_are_paired_with_their_places(judge, Y):
    assert_array_equal(judge(FRAME.sort_index(), Y), judge(FRAME, Y))
    reduced = lowdim.pca(FRAME.sort_index(), 4)
    assert_array_equal(judge(reduced, Y), judge(reduced.to_frame().loc[NAMES], Y))


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
def test_the_default_labels_go_by_position_if_they_cannot_go_by_label(judge):
    expected, plain = judge(FRAME, FIT), FRAME.set_axis(range(30))
    assert_array_equal(judge(plain, FIT), expected)
    for labels in (NAMES, range(1, 31), range(0, 60, 2), [*range(15)] * 2):
        assert_array_equal(judge(FRAME.set_axis(labels), lowdim.pca(plain)), expected)


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
def test_the_default_labels_against_a_shuffle_are_refused(judge):
    plain, shuffled = FRAME.set_axis(range(30)), FRAME.set_axis(range(29, -1, -1))
    for X, fitted in ((plain, shuffled), (shuffled, plain)):
        with pytest.raises(ValueError, match=r"X\.reindex.*asarray\(X\)"):
            judge(X, lowdim.pca(fitted))
    assert_array_equal(judge(shuffled, lowdim.pca(rows(30))), judge(FRAME, FIT))


PAIRED = {
    "variables": lambda X, g: lowdim.rda(X, g).embedding,
    "y": lambda X, g: lowdim.lda(X, g).embedding,
    "some y": lambda X, g: lowdim.tsne(X, y=g, supervision=1, perplexity=3).embedding,
    "weights": lambda X, g: lowdim.pca(X, sample_weight=g + 1).embedding,
    "groups": lambda X, g: lowdim.describe(X, g).to_frame().effect,
}
paired = pytest.mark.parametrize("call", PAIRED.values(), ids=PAIRED)
PLAIN, PLAIN_CLASSES = FRAME.reset_index(drop=True), CLASSES.reset_index(drop=True)


@paired
@pytest.mark.parametrize("replace", [False, True])
def test_a_sample_is_refused_and_each_remedy_works(call, replace):
    X = PLAIN.sample(frac=1, replace=replace, random_state=0)
    with pytest.raises(ValueError, match="one way by label and in another by position"):
        call(X, PLAIN_CLASSES)
    by_label = call(X, PLAIN_CLASSES.reindex(index=X.index))
    assert_allclose(by_label, call(X, X.index.to_numpy() // 10))
    call(X, np.asarray(PLAIN_CLASSES))


@paired
def test_a_filter_pairs_by_label_unless_its_labels_were_reset(call):
    X = PLAIN[PLAIN.index % 4 > 0]
    assert_allclose(call(X, PLAIN_CLASSES), call(X, X.index.to_numpy() // 10))
    for classes in (PLAIN_CLASSES, PLAIN_CLASSES[::-1]):
        with pytest.raises(ValueError, match="30"):
            call(X.reset_index(drop=True), classes)


@paired
@pytest.mark.parametrize(("ours", "theirs"), [("S.{}", "S-{}"), ("{}", "{:03}")])
def test_labels_that_share_nothing_are_refused(call, ours, theirs):
    X = FRAME.set_axis(map(ours.format, range(1, 31)))
    classes = CLASSES.set_axis(map(theirs.format, range(1, 31)))
    with pytest.raises(ValueError, match="share no label"):
        call(X, classes[::-1])


@paired
def test_row_numbers_are_not_paired_by_position_with_padded_ones(call):
    classes = PLAIN_CLASSES.set_axis(map("{:03}".format, range(30)))
    with pytest.raises(ValueError, match="in another by position"):
        call(PLAIN, classes[::-1])


@pytest.mark.parametrize(("X", "y"), [(FRAME, CLASSES), (PLAIN, PLAIN_CLASSES)])
@pytest.mark.parametrize("some", [slice(None, None, -2), slice(15)])
def test_rows_that_y_lacks_are_unknown(X, y, some):
    call = PAIRED["some y"]
    assert_array_equal(call(X, y.iloc[some]), call(X, y.iloc[some].reindex(X.index)))


@every(taking("pin"))
def test_pins_after_concat_are_refused(method):
    is_old = PLAIN.index % 3 > 0
    old, new = PLAIN[is_old], PLAIN[~is_old].reset_index(drop=True)
    renumbered = old.reset_index(drop=True)
    for X, earlier in (
        (pd.concat([old, new], ignore_index=True), old),
        (pd.concat([new, renumbered]), renumbered),
        (pd.concat([renumbered[::-1].reset_index(drop=True), new]), new),
        (pd.concat([new, old]), old),
    ):
        with pytest.raises(ValueError, match=r"asarray\(pin\)"):
            method(X, pin=lowdim.pca(earlier))
    pin = lowdim.pca(renumbered)
    grown = method.quietly(pd.concat([old, new], ignore_index=True), pin=pin)
    assert_array_equal(grown[:20], pin)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=30, tz="Europe/Paris"),
        pd.MultiIndex.from_product([list("abc"), range(10)]),
        pd.CategoricalIndex(NAMES),
        pd.Index(np.random.default_rng(0).permutation(30)),
    ],
    ids=lambda index: type(index).__name__,
)
def test_every_kind_of_label_is_matched_after_a_load(index, tmp_path):
    frame = FRAME.set_axis(index)
    lowdim.pca(frame).save(tmp_path / "fit")
    found = lowdim.feature_scores(frame[::-1], lowdim.load(tmp_path / "fit"))
    assert_array_equal(found, lowdim.feature_scores(FRAME, FIT))


@every(taking("y"))
def test_classes(method):
    assert_array_equal(method(FRAME, y=CLASSES.sort_index()), method(FRAME, y=CLASSES))


@every(taking("init"))
def test_a_start(method):
    if method.takes("m") or method.takes("grid_shape"):
        start = FRAME[: 3 if method.takes("m") else 16]
        reordered = start[list("edcba")]
    else:
        start = FRAME[["a", "b"]]
        reordered = start.sort_index()
    assert_array_equal(
        method.quietly(FRAME, init=reordered), method.quietly(FRAME, init=start)
    )


def test_a_codebook_as_the_start_and_its_averages():
    codebook, reordered = lowdim.quantize(FRAME, 4), FRAME[list("edcba")]
    assert_array_equal(
        lowdim.quantize(reordered, 4, init=codebook).labels, codebook.labels
    )
    assert_array_equal(
        codebook.average(CLASSES.sort_index()), codebook.average(CLASSES)
    )


@every(among=STRESS)
def test_weights(method):
    options = {"metric": "precomputed", "n_init": 1}
    expected = method(DISTANCES, weights=WEIGHTS, **options)
    reverse = WEIGHTS.iloc[::-1, ::-1]
    assert_array_equal(method(DISTANCES, weights=reverse, **options), expected)
    D, W = (pl.DataFrame(frame.to_dict("list")) for frame in (DISTANCES, reverse))
    assert_array_equal(method(D, weights=W, **options), expected)
    own = pytest.approx(expected.stress, rel=1e-4)
    assert lowdim.stress(DISTANCES, expected, weights=reverse) == own
    assert lowdim.stress(DISTANCES.iloc[::-1, ::-1], expected) == own


def test_a_wild_pair_is_dropped_by_weights_in_reverse_order():
    wild = pd.DataFrame(squareform(pdist(rows(30, 2))), index=NAMES, columns=NAMES)
    wild.iloc[0, 1] = wild.iloc[1, 0] = 500
    weights = (wild < 500).iloc[::-1, ::-1]
    assert lowdim.metric_mds(wild, metric="precomputed", weights=weights).stress < 1e-3


@every()
def test_axes_on_the_way_back(method):
    fit = method.quietly(FRAME)
    Y = fit.to_frame()
    cells = [pd.Series(fit.cells, NAMES)] if hasattr(fit, "assign") else []
    found = fit.inverse_transform(
        Y[["axis2", "axis1"]], *(c.sort_index() for c in cells)
    )
    assert_array_equal(found, fit.inverse_transform(Y, *cells))


@every()
def test_a_field_as_a_frame_has_the_labels_of_its_rows_or_features(method):
    fit = method.quietly(FRAME)
    for field in ("point_stress", "units", "cells"):
        if hasattr(fit, field):
            assert fit.to_frame(field)[field].equals(
                pd.Series(getattr(fit, field), NAMES)
            )
    if np.ndim(getattr(fit, "components", None)) == 2:
        expected = pd.DataFrame(fit.components.T, list("abcde"), ["axis1", "axis2"])
        pd.testing.assert_frame_equal(fit.to_frame(field="components"), expected)
    with pytest.raises(ValueError, match="one of 'embedding'"):
        fit.to_frame("colour")


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
def test_labels_that_nearly_match_are_named(judge):
    with pytest.raises(ValueError, match=r"'plot7'.*'Plot7'"):
        judge(FRAME.rename({"plot7": "Plot7"}).sort_index(), FIT)
    with pytest.raises(ValueError, match=r"'plot0'.*'PLOT"):
        judge(FRAME.rename(str.upper).iloc[::-1], FIT)
    with pytest.raises(ValueError, match="'plot3' is repeated"):
        judge(pd.concat([FRAME, FRAME.loc[["plot3"]]]), FIT)


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
def test_an_extra_row_is_left_out_and_numbers_match_their_text(judge):
    expected, extra = judge(FRAME, FIT), FRAME.iloc[:1].set_axis(["other"])
    assert_allclose(judge(pd.concat([extra, FRAME]), FIT), expected)
    numbered = FRAME.set_axis(range(1, 31))
    as_text = numbered.rename(str).sort_index()
    assert_allclose(judge(as_text, lowdim.pca(numbered)), expected)


@pytest.mark.parametrize(
    "label",
    [lambda at: datetime.date(2001, 1, at), Decimal, lambda at: datetime.time(0, at)],
)
def test_labels_that_are_saved_as_text_still_pair(label, tmp_path):
    frame = FRAME.set_axis([label(at + 1) for at in range(30)])
    lowdim.pca(frame).save(tmp_path / "fit")
    auc = lowdim.quality(frame.iloc[::-1], lowdim.load(tmp_path / "fit")).auc
    assert auc == pytest.approx(lowdim.quality(FRAME, FIT).auc)


def test_labels_come_out_again_on_request():
    places = FIT.transform(FRAME.iloc[::-2], as_frame=True)
    pd.testing.assert_frame_equal(places, FIT.to_frame().iloc[::-2])
    back = FIT.inverse_transform(places, as_frame=True)
    assert (list(back.index), list(back)) == (list(FRAME.index[::-2]), list(FRAME))
    D = lowdim.distances(FRAME, as_frame=True)
    assert list(D) == list(D.index) == list(FRAME.index)
    assert_array_equal(D, lowdim.distances(FRAME))


def test_a_date_matches_its_midnight():
    days = pd.date_range("2001-02-03", periods=30)
    fit = lowdim.pca(FRAME.set_axis(days))
    auc = lowdim.quality(FRAME.set_axis(days.date).iloc[::-1], fit).auc
    assert auc == pytest.approx(lowdim.quality(FRAME, FIT).auc)

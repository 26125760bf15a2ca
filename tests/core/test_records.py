"""A single record is taken as a dict or a Series."""

import numpy as np
import pandas as pd
import pytest
from catalogue import assert_close, every, rows

import lowdim
from lowdim import estimators

FRAME = pd.DataFrame(rows(), [f"row{at}" for at in range(60)], list("abcde"))
MIXED = FRAME.assign(
    hue=["red", "green", "blue"] * 20,
    size=pd.Categorical([1, 2] * 30),
    day=pd.date_range("2024", periods=60),
    is_old=[True, False] * 30,
)


def records(frame):
    row = frame.iloc[7]
    return row, row[::-1], {"unused": "x", **row[::-1].to_dict()}


@every()
def test_a_record_is_a_table_of_one_row(method):
    fit = method.quietly(FRAME)
    for record in records(FRAME):
        assert_close(fit.transform(record), fit.transform(FRAME[7:8]), 1e-12)
        assert_close(fit.novelty(record), fit.novelty(FRAME[7:8]), 1e-12)
    assert fit.transform(FRAME.iloc[7], as_frame=True).index.tolist() == ["row7"]
    assert fit.transform(FRAME.iloc[7].to_dict(), as_frame=True).shape == (1, 2)


@pytest.mark.parametrize("gap", [False, True])
def test_a_record_may_hold_categories_dates_and_gaps(gap):
    fit, new = lowdim.sammon(MIXED, metric="gower"), MIXED.copy()
    new.loc["row7", ["a", "hue"]] = [None, None] if gap else [3.0, "pink"]
    for record in records(new):
        assert_close(fit.transform(record), fit.transform(new[7:8]), 1e-12)


def test_searches_and_estimators_take_records_too():
    book, search = lowdim.quantize(FRAME, 5), lowdim.neighbors(FRAME, 3)
    pca = estimators.PCA(2).fit(FRAME)
    for record in records(FRAME):
        assert book.encode(record) == book.labels[7]
        assert search.query(record)[0][0, 0] == 7
        assert_close(pca.transform(record), pca.result_[7:8], 1e-12)
        assert_close(pca.novelty(record), pca.result_.novelty(FRAME[7:8]), 1e-12)


def test_a_record_that_cannot_be_matched_is_refused():
    record = FRAME.iloc[0].to_dict()
    with pytest.raises(TypeError, match="no names"):
        lowdim.pca(FRAME.to_numpy()).transform(record)
    with pytest.raises(ValueError, match="NaN"):
        lowdim.pca(FRAME).transform(record | {"a": np.nan})
    del record["c"]
    with pytest.raises(ValueError, match="lacks 1 of the fit's columns: 'c'"):
        lowdim.pca(FRAME).transform(record)

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from support import cloud

import lowdim

GROUPS = np.arange(120) % 3
X = cloud(120, 6) + 3 * np.eye(6)[GROUPS] * [1, -1, 1, 1, 1, 1]
FRAME = pd.DataFrame(X, [f"row{at}" for at in range(120)], list("abcdef"))
MIXED = pd.DataFrame(
    {
        "size": np.where(np.arange(120) % 7, X[:, 0], np.nan),
        "soil": np.where(
            np.arange(120) % 11, np.array(["clay", "sand", "peat"])[GROUPS], None
        ),
        "day": pd.Timestamp("2020") + pd.to_timedelta(GROUPS * 100, "D"),
        "wet": X[:, 3] > 0,
    }
)


def by_pandas(numbers, mask):
    inside, outside = numbers[mask].mean(), numbers[~mask].mean()
    effect = (inside - outside) / numbers.std(ddof=0)
    return pd.DataFrame({"effect": effect, "inside": inside, "outside": outside})


def rows_of(found, group):
    table = found.to_frame()
    return table[table.group == group].drop(columns="group").set_index("feature")


def test_the_leading_features_are_those_with_the_largest_effects():
    found = lowdim.describe(FRAME, GROUPS, top=4)
    assert list(found.to_frame()) == ["group", "feature", "effect", "inside", "outside"]
    for group in range(3):
        expected = by_pandas(FRAME, group == GROUPS)
        expected = expected.sort_values("effect", key=abs, ascending=False)[:4]
        assert list(rows_of(found, group).index) == list(expected.index)
        assert_allclose(rows_of(found, group), expected)
    assert found.sizes == {0: 40, 1: 40, 2: 40}
    assert found.names[1].startswith("low b") and found.names[2].startswith("high c")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "seuclidean"])
@pytest.mark.parametrize("n", [120, 1500])
def test_cohesion_and_typical_rows_follow_the_metric(metric, n):
    groups = np.arange(n) % 3
    rows = (cloud(n, 4) + 2 * np.eye(4)[groups]) * [1, 1, 1, 3]
    found = lowdim.describe(rows, groups, metric=metric, top=3)
    distances = cdist(rows, rows, metric)
    near = distances.argsort(axis=1)[:, 1:16]
    for group in range(3):
        own = np.flatnonzero(groups == group)
        assert found.cohesion[group] == pytest.approx(
            np.mean(groups[near[own]] == group)
        )
        central = own[distances[np.ix_(own, own)].sum(axis=1).argsort()[:3]]
        assert_array_equal(found.typical[group], central)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_mixed_table_has_a_feature_for_each_level(form):
    found = lowdim.describe(form(MIXED), GROUPS, top=10)
    levels = pd.get_dummies(MIXED.soil, "soil", "=", dtype=float)[MIXED.soil.notna()]
    days = (MIXED.day - pd.Timestamp("1970")).dt.days
    numbers = pd.concat([MIXED["size"], days, MIXED.wet * 1.0, levels], axis=1)
    expected = by_pandas(numbers, GROUPS == 2)
    assert_allclose(rows_of(found, 2).sort_index(), expected.sort_index(), atol=1e-12)
    assert found.names[2].startswith("soil=peat, late day")
    assert "2020-07-19" in repr(found)


def test_a_duration_is_a_number_of_days():
    found = lowdim.describe(pd.DataFrame({"wait": MIXED.day - MIXED.day.min()}), GROUPS)
    assert found.names[2] == "high wait"
    assert repr(found).split()[-2:] == ["200", "50"]


def test_sparse_rows_give_only_positive_effects():
    counts = np.random.default_rng(0).poisson(0.2 + 2 * np.eye(6)[GROUPS])
    counts[:, 4] = 0
    found = lowdim.describe(csr_array(counts), GROUPS, feature_names=list("abcdef"))
    expected = by_pandas(pd.DataFrame(counts, columns=list("abcdef")), GROUPS == 1)
    expected = expected[expected.effect > 0].sort_values("effect", ascending=False)
    assert list(rows_of(found, 1).index) == list(expected.index)
    assert_allclose(rows_of(found, 1), expected)
    assert found.names[1] == "b"


def test_sparse_rows_are_never_made_dense():
    n, d = 600, 200_000
    columns = np.random.default_rng(0).integers(20, d, (n, 5))
    columns[:, 0] = np.arange(n) % 20
    words = csr_array((np.ones(5 * n), columns.ravel(), range(0, 5 * n + 1, 5)), (n, d))
    tracemalloc.start()
    found = lowdim.describe(words, np.arange(n) % 20, metric="cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * d
    assert found.names == {at: f"x{at}" for at in range(20)}


def test_a_mask_is_one_group_and_unknown_rows_are_among_the_rest():
    expected = rows_of(lowdim.describe(X, GROUPS), 1)
    for groups, label in (
        (GROUPS == 1, True),
        (np.where(GROUPS == 1, 7, -1), 7),
        (np.where(GROUPS == 1, 7, np.nan)[:, None], 7),
        (["b" if group == 1 else None for group in GROUPS], "b"),
        (pd.Categorical(np.where(GROUPS == 1, 0, -1)), 0),
        (np.where(GROUPS == 1, 2**60 + 1, -1), 2**60 + 1),
    ):
        found = lowdim.describe(X, groups)
        assert found.sizes == {label: 40}
        assert_allclose(rows_of(found, label), expected)


def test_a_few_fractions_are_groups():
    assert lowdim.describe(X, GROUPS / 2).sizes == {0: 40, 0.5: 40, 1: 40}


def test_labels_of_any_kind_pair_by_row_label():
    labels = pd.Series([(group, "kind") for group in GROUPS.tolist()], FRAME.index)
    expected = lowdim.describe(FRAME, labels.tolist())
    assert list(expected.sizes) == [(0, "kind"), (1, "kind"), (2, "kind")]
    assert repr(lowdim.describe(FRAME, labels.sort_index())) == repr(expected)


def test_effects_survive_any_unit_and_offset_and_a_constant_has_none():
    odd = np.column_stack(
        [X * [1e-9, 1e9, 1, 1, 1, 1] + [0, 0, 1e9, 0, 0, 0], [0.1] * 120]
    )
    effects = rows_of(lowdim.describe(odd, GROUPS, top=7), 2).effect
    assert_allclose(
        effects[:6], rows_of(lowdim.describe(X, GROUPS, top=6), 2).effect, 1e-5
    )
    assert effects["x6"] == 0


def test_a_feature_that_is_constant_on_each_side_has_a_finite_effect():
    found = lowdim.describe([[0, 5], [0, 5], [1, 5], [1, 5]], list("aabb"))
    assert_allclose(found.to_frame().effect, [-2, 0, 2, 0])
    assert found.names == {"a": "low x0", "b": "high x0"}
    assert repr(pickle.loads(pickle.dumps(found))).splitlines()[:2] == [
        "group  rows  cohesion  feature  effect  inside  outside",
        "a         2      0.33  x0        -2.00       0        1",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": GROUPS[1:]}, "each of the 120 rows"),
        ({"groups": X[:, 0]}, "into bins"),
        ({"groups": GROUPS < 0}, "no row in a group"),
        ({"groups": GROUPS >= 0}, "none to compare"),
        ({"X": cdist(X, X)}, "matrix of distances"),
        ({"top": 0}, "top must be at least 1"),
        ({"feature_names": ["a"]}, "each of the 6 columns"),
        ({"feature_names": dict.fromkeys("abcdef")}, "order of the columns"),
        ({"metric": "precomputed"}, "rows themselves"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lowdim.describe(**{"X": X, "groups": GROUPS} | options)

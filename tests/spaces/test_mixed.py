"""metric="mixed", against its recipe written out in plain pandas."""

import io

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import lowdim


def raw_table(n=300, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.to_timedelta(rng.integers(900, size=n), "D")
    table = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "debt": rng.lognormal(8, 1.5, n) * (rng.random(n) < 0.4),
            "job": rng.choice(["cook", "nurse", "pilot"], n),
            "owns": rng.random(n) < 0.1,
            "joined": pd.Timestamp("2020-01-01") + days,
        }
    )
    table.loc[::7, "age"] = table.loc[::11, "job"] = np.nan
    return table


def plain_points(table):
    def standard(x):
        return ((x - x.mean()) / x.std(ddof=0)).clip(-4, 4).fillna(0)

    offsets = table.debt - table.debt.median()
    debt = np.arcsinh(offsets / offsets[offsets != 0].abs().median())
    jobs = pd.get_dummies(table.job, dtype=float).mask(table.job.isna(), axis=0)
    numbers = table.age, debt, table.joined.astype("int64")
    jobs = jobs.fillna(jobs.mean()) * 1.7 / np.sqrt(2)
    return np.column_stack([*map(standard, numbers), 1.7 * table.owns, jobs])


X = raw_table()
POINTS = plain_points(X)
D = cdist(POINTS, POINTS)


def distances(table):
    return lowdim.distances(table, metric="mixed")


def test_the_distances_follow_the_recipe():
    assert_allclose(distances(X), D, atol=1e-9)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_csv_file_gives_the_same_with_its_dates_as_text(read):
    table = read(io.StringIO(X.to_csv(index=False)))
    assert_allclose(distances(table), D, atol=1e-9)
    found = lowdim.neighbors(X, 3, metric="mixed").query(table, 1)
    assert_array_equal(found[0][:, 0], range(len(X)))


def test_units_order_and_constants_change_nothing():
    other = X.assign(age=1e9 - 365 * X.age, debt=X.debt / 1e12, year=2020, land="Peru")
    assert_allclose(distances(other.assign(empty=np.nan).iloc[:, ::-1]), D, atol=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        np.arange(1, 301),
        np.random.default_rng(0).permutation(1000)[:300],
        np.sort(np.random.default_rng(0).choice(10**6, 300, replace=False)),
        np.random.default_rng(0).integers(2**60, 2**62, 300),
        [f"person {at % 280}" for at in range(300)],
    ],
    ids=["numbered", "shuffled", "sampled", "long", "names"],
)
def test_a_column_that_identifies_rows_is_named_and_left_out(column):
    with pytest.warns(lowdim.DataWarning, match="left out: 'id'"):
        assert_allclose(distances(X.assign(id=column)), D, atol=1e-9)


def test_new_rows_need_no_id():
    with pytest.warns(lowdim.DataWarning, match="left out"):
        fit = lowdim.tsne(X.assign(id=range(300)), metric="mixed")
    assert_allclose(fit.transform(X), fit, atol=1e-6)
    assert_allclose(fit.transform(X.assign(id="new").iloc[1].to_dict()), fit[1:2])


def test_distinct_whole_amounts_are_kept_even_if_sorted():
    people = np.sort(np.random.default_rng(0).lognormal(14, 1, 300).astype(int))
    assert len(set(people)) == 300
    assert np.abs(distances(X.assign(people=people)) - D).max() > 1


def test_a_table_with_nothing_to_measure_is_refused():
    with pytest.raises(ValueError, match="Each column of X is constant"):
        distances(pd.DataFrame({"a": [1, 1, 1], "b": ["x"] * 3}))


def test_many_levels_take_bounded_room():
    table = pd.DataFrame({"shop": [f"s{at % 900}" for at in range(3000)]})
    fit = lowdim.neighbors(table.assign(x=np.arange(3000) / 7), 2, metric="mixed")
    assert len(fit._searcher.space.centre) <= 51


def test_a_value_beyond_the_clip_is_novel_and_a_new_level_is_placed():
    fit = lowdim.multiscale_sne(X, metric="mixed")
    new = raw_table(200, seed=1)
    assert np.mean(fit.novelty(new) > 1) < 0.15
    assert (fit.novelty(new.assign(age=500)) > 5).all()
    assert np.isfinite(fit.transform(new.assign(job="poet"))).all()


def test_gaps_make_no_island():
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(1500, 6))
    cloud[rng.random(1500) < 0.2, 0] = np.nan
    assert lowdim.cluster(cloud, metric="mixed").islands.max() == 0
    lazy = lowdim.neighbors(da.from_array(cloud, 500), 3, metric="mixed")
    assert_allclose(lazy.distances, np.sort(distances(cloud))[:, 1:4])


def test_prototypes_are_means_with_the_commonest_level():
    table = X[["age", "job"]].dropna()
    codebook = lowdim.quantize(table, 6, metric="mixed")
    cells = table.groupby(codebook.labels)
    assert_allclose(codebook.prototypes[:, 0], cells.age.mean(), 1e-2)
    jobs = np.array(["cook", "nurse", "pilot"])[codebook.prototypes[:, 1].astype(int)]
    assert_array_equal(jobs, cells.job.agg(lambda own: own.mode()[0]))


@pytest.mark.filterwarnings("ignore::lowdim.DataWarning")
def test_a_model_without_rows_names_no_person_and_no_rare_level():
    table = X.assign(name=[f"Person{at}" for at in range(300)])
    table.loc[1:2, "job"] = "astronaut"
    fit, file = lowdim.multiscale_sne(table, metric="mixed"), io.BytesIO()
    fit.compact(40).save(file, rows=False)
    assert b"nurse" in file.getvalue()
    assert b"Person" not in file.getvalue() and b"astronaut" not in file.getvalue()
    places = lowdim.load(io.BytesIO(file.getvalue())).transform(table)
    errors = np.linalg.norm(places - fit.embedding, axis=1)
    assert np.median(errors) < 0.1 * np.ptp(fit.embedding)
    with pytest.raises(ValueError, match="astronaut"):
        lowdim.quantize(table, 3, metric="mixed").save(io.BytesIO(), rows=False)

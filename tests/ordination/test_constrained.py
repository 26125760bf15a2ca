"""rda and canonical_correspondence. The fixed values are from R's vegan."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from support import assert_same_up_to_sign, read_csv

import lowdim

DUNE, ENV = read_csv("dune"), read_csv("dune_env")
V = ENV[["A1", "Management"]]


def db_rda(*args, **options):
    return lowdim.rda(*args, metric="braycurtis", **options)


every = pytest.mark.parametrize(
    "method", [lowdim.rda, lowdim.canonical_correspondence, db_rda]
)


def test_rda_has_vegans_figures():
    fit = lowdim.rda(DUNE, V)
    assert_allclose(fit.explained_variance_ratio, [0.1800261433, 0.1410054268])
    assert_allclose([fit.r2, fit.adjusted_r2], [0.3993855121, 0.2392216487])
    assert fit.constrained_axes == 2
    assert_allclose(fit.summary().eigenvalue, fit.fitted.var(axis=0, ddof=1))
    assert_allclose(fit.test().f["model"], 2.493605633)
    by_axis = [4.496048969, 3.521529108, 1.203307235, 0.753537221]
    assert_allclose(fit.test("axis").to_frame().f, by_axis)


def test_so_it_has_with_something_given():
    fit = lowdim.rda(DUNE, ENV.Management, given=ENV.A1)
    assert_allclose(fit.explained_variance_ratio, [0.1549363981, 0.1064632142])
    assert_allclose([fit.r2, fit.adjusted_r2], [0.3029231814, 0.1929558551])
    assert_allclose(fit.test().f["model"], 2.521777175)


@pytest.mark.parametrize("form", [pd.DataFrame, csr_array])
def test_canonical_correspondence_has_vegans_figures(form):
    fit = lowdim.canonical_correspondence(form(DUNE), V)
    assert_allclose(fit.explained_variance_ratio, [0.1506899546, 0.1121301049])
    assert_allclose(fit.r2, 0.3686433201)
    assert fit.adjusted_r2 == pytest.approx(0.20, abs=0.01)
    assert_allclose(fit.test().f["model"], 2.189590281)
    variables = fit.to_frame("variable_embedding")
    assert_same_up_to_sign(
        [
            fit[0],
            fit.fitted[0],
            fit.column_embedding[0],
            *variables.loc[["A1", "Management=BF"]].to_numpy(),
        ],
        [
            [0.7806588858, 0.4608039230],
            [0.32921833455, -0.04169365424],
            [0.2148956155, 0.6791165770],
            [-0.3761610517, -0.8040499076],
            [0.2565337411, 0.5524224964],
        ],
    )
    partial = lowdim.canonical_correspondence(form(DUNE), V.Management, given=V.A1)
    assert_allclose(partial.eigenvalues, [0.3054586870, 0.1536375246])
    assert_allclose(partial.test().f["model"], 2.077961419)


def test_permanova_is_adonis2s():
    fit = db_rda(DUNE, V)
    assert_allclose(fit.explained_variance_ratio, [0.2244867316, 0.1575931518])
    management = [3, 0.2759998107, 2.482755651]
    for by, a1, p_value in (
        ("term", [1, 0.1681665724, 4.538226025], 0.001),
        ("margin", [1, 0.1025557107, 2.767618966], 0.025),
    ):
        table = fit.test(by, permutations=4999).to_frame()
        assert list(table.index) == ["A1", "Management"]
        assert_allclose(table[["df", "r2", "f"]], [a1, management])
        assert_allclose(table.p_value, [p_value, 0.007], atol=0.015)
    assert repr(fit.test("term")).splitlines()[2].split()[:2] == ["Management", "3"]


@pytest.mark.parametrize("scale", [False, True])
def test_rda_is_the_pca_of_a_regression(scale):
    Y = (DUNE - DUNE.mean()) / (DUNE.std() if scale else 1)
    design = pd.get_dummies(V).to_numpy(float)
    fitted = design @ np.linalg.lstsq(design, Y)[0]
    expected, fit = lowdim.pca(fitted), lowdim.rda(DUNE, V, scale=scale)
    assert_same_up_to_sign(
        np.vstack([fit.fitted, fit, fit.column_embedding]),
        np.vstack([expected, Y @ expected.components.T, expected.loadings.T]),
    )


def test_euclidean_distances_give_the_rda_of_their_rows():
    options = {"variables": ENV.A1, "p": 3, "given": ENV.Use}
    expected = lowdim.rda(DUNE, **options)
    fit = lowdim.rda(lowdim.distances(DUNE), metric="precomputed", **options)
    assert_allclose(fit, expected, atol=1e-8)
    assert_allclose(fit.eigenvalues[:2], [8.880100252, 19.218208985])
    assert (fit.constrained_axes, fit.column_embedding) == (1, None)
    pd.testing.assert_frame_equal(fit.test().to_frame(), expected.test().to_frame())


@every
def test_new_rows_need_what_their_places_depend_on(method):
    assert_allclose(method(DUNE, V).transform(DUNE), method(DUNE, V), atol=1e-12)
    fit = method(DUNE, ENV.A1, given=ENV.Use)
    found = fit.transform(DUNE[3:6], variables=ENV, given=ENV[::-1], as_frame=True)
    pd.testing.assert_frame_equal(found, fit.to_frame()[3:6])
    with pytest.raises(ValueError, match="Pass given="):
        fit.transform(DUNE)
    with pytest.raises(ValueError, match="level 'Lawn'"):
        fit.transform(DUNE, given=ENV.Use.replace("Pasture", "Lawn"))
    with pytest.warns(lowdim.DataWarning, match="Pass variables="):
        estimated = fit.transform(DUNE, given=ENV.Use)
    assert_allclose(estimated[:, 0], fit[:, 0], atol=1e-12)
    raw = fit.transform(DUNE, given=ENV.Use, variables=0 * ENV.A1 + ENV.A1.mean())
    assert np.std(estimated - fit) < np.std(raw - fit)


@every
def test_every_form_of_the_variables_gives_the_same(method):
    expected = method(DUNE, V)
    for form in (
        V[::-1],
        V.to_dict("list"),
        pl.DataFrame(V.to_dict("list")),
        V.assign(A1=V.A1 * 1e200),
        V.assign(A1=V.A1 + 1e6),
        V.astype({"Management": "category"}).iloc[:, ::-1],
        pd.get_dummies(V, drop_first=True),
    ):
        assert_allclose(method(DUNE, form), expected, atol=1e-7)


@every
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_collinear_and_constant_variables_change_nothing(method, dtype):
    more = V.assign(twice=(V.A1 / 3 + 1).astype(dtype), one="same", seven=7.0)
    with pytest.warns(lowdim.DataWarning, match="'twice', 'one', 'seven'"):
        fit = method(DUNE, more)
    assert_allclose(fit, method(DUNE, V), atol=1e-9)
    assert fit.test("term").df == dict(zip(more, [1, 3, 0, 0, 0], strict=True))
    assert fit.test("margin").to_frame().f.isna().tolist() == [1, 0, 1, 1, 1]


@every
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (
            V.assign(A1=V.A1.where(V.index != 4)),
            "'A1' of variables is missing at row 3",
        ),
        (np.random.default_rng(0).normal(size=(20, 25)), "span all 20 rows"),
        (["one"] * 20, "constant"),
        (V.rename(index={7: 77}), "lack the label 7"),
        (2, "each of the 20 rows"),
    ],
)
def test_bad_variables_are_named(method, variables, cause):
    with pytest.raises(ValueError, match=cause):
        method(DUNE, variables)


@every
def test_a_block_of_columns_is_one_term(method):
    slopes = pd.get_dummies(ENV.Management, drop_first=True).mul(ENV.A1, axis=0)
    apart = method(DUNE, pd.concat([V, slopes], axis=1))
    parts = apart.test("term").to_frame()[2:]
    for block in (slopes[::-1], slopes.to_numpy()):
        fit = method(DUNE, {**V, "slopes": block})
        found = fit.test("margin")
        assert found.df["slopes"] == 3
        assert_allclose(found.r2["slopes"], parts.r2.sum())
        assert_allclose(fit, apart, atol=1e-9)
    assert fit.to_frame("variable_embedding").index[-1] == "slopes[x2]"
    fit = method(DUNE, ENV.Use, 3, given={"both": V})
    assert_allclose(fit, method(DUNE, ENV.Use, 3, given=V), atol=1e-9)
    placed = fit.transform(DUNE, variables=ENV.Use, given={"both": V.iloc[:, ::-1]})
    assert_allclose(placed, fit, atol=1e-9)


def test_distances_that_leave_a_negative_residual_are_refused():
    sites = np.random.default_rng(0).uniform(0, 1, (60, 2))
    optima = np.random.default_rng(1).uniform(-1, 2, (40, 2))
    counts = np.round(200 * np.exp(-np.sum((sites[:, None] - optima) ** 2, axis=2)))
    with pytest.raises(ValueError, match=r"negative eigenvalues.*square roots"):
        lowdim.rda(counts, sites, metric="cosine")
    roots = np.sqrt(lowdim.distances(counts, metric="cosine"))
    assert 0.5 < lowdim.rda(roots, sites, metric="precomputed").r2 < 1


def test_other_refusals():
    with pytest.raises(ValueError, match="scale=True goes with"):
        db_rda(DUNE, V, scale=True)
    with pytest.raises(ValueError, match="equal"):
        lowdim.canonical_correspondence(np.outer(np.arange(1, 21), [1, 2, 3]), V)
    with pytest.raises(ValueError, match="by must be"):
        lowdim.rda(DUNE, V).test("terms")


@every
def test_a_saved_model_tests_as_the_original(method, tmp_path):
    X = DUNE.astype(float)
    fit = method(X, V, given=ENV.Use)
    expected = fit.test("margin")
    X.iloc[:] = 1
    fit.save(tmp_path / "fit")
    for copy in (fit, lowdim.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert copy.test("margin", workers=1).p_value == expected.p_value


def test_without_its_rows_a_model_has_no_test(tmp_path):
    lowdim.rda(DUNE, ENV.Use).save(tmp_path / "fit", rows=False)
    with pytest.raises(ValueError, match="rows=False"):
        lowdim.load(tmp_path / "fit").test()


@every
def test_a_triplot_has_rows_columns_and_variables(method):
    fit = method(DUNE, V)
    ax = lowdim.plot.biplot(fit, top=None, ax=Figure().subplots())
    variables = fit.to_frame("variable_embedding")
    assert {text.get_text() for text in ax.texts} == {"", *DUNE, *variables.index}
    diamonds = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "D"]
    assert_array_equal(diamonds, variables[1:])
    assert_array_equal(ax.collections[0].get_offsets(), fit.embedding)

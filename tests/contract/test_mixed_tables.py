"""Tables with categories, dates and gaps, in every function that takes a metric."""

import numpy as np
import pandas as pd
import pytest
from catalogue import (
    MIXED,
    NAN_IS_MISSING,
    NEED_VECTORS,
    STRESS,
    assert_close,
    every,
    rows,
    taking,
)

import lowdim.plot


def with_gaps(X, seed=0):
    """A tenth of the cells are missing, but none of the first column's."""
    lost = np.random.default_rng(seed).random(X.shape) < 0.1
    lost[:, 0] = False
    return X.mask(lost) if hasattr(X, "mask") else np.where(lost, np.nan, X)


def mixed(n, seed=0):
    a, b, c = (rows(n, 3, seed) - 15).T
    columns = {
        "length": a,
        "width": a + b,
        "habitat": np.where(a + c > 0, "wood", "heath"),
        "grade": pd.cut(b, [-99, -1, 1, 99], labels=["low", "middle", "high"]),
        "seen": pd.Timestamp("2020-06-01") + pd.to_timedelta(30 * (a - b), "D"),
    }
    return with_gaps(pd.DataFrame(columns, [f"site {at}" for at in range(n)]), seed)


TABLES = {
    "gower": (mixed(60), mixed(8, seed=1)),
    "mixed": (mixed(60), mixed(8, seed=1)),
    "nan_euclidean": (with_gaps(rows(60)), with_gaps(rows(8, seed=1), seed=1)),
}
EACH = pytest.mark.parametrize("metric", TABLES)

# Rows 3 and 8 have no column in common.
APART = rows(40, 4)
APART[3, :2] = APART[8, 2:] = np.nan


@every(taking("metric"))
@EACH
def test_a_method_maps_the_table_and_keeps_a_model_of_it(method, metric, tmp_path):
    X, new = TABLES[metric]
    fit = method.quietly(X, metric=metric)
    if method.name not in {"som", *NEED_VECTORS}:
        given = lowdim.distances(X, metric=metric)
        assert_close(fit, method.quietly(given, metric="precomputed"), 1e-3)
    assert_close(fit.transform(X), fit, 1e-3)
    assert lowdim.quality(X, fit).auc > 0.25

    fit.save(tmp_path / "fit.npz")
    places = fit.transform(new)
    assert_close(lowdim.load(tmp_path / "fit.npz").transform(new), places, 0)
    assert_close(fit.transform(new[2:3]), places[2:3], 1e-6)
    if metric != "nan_euclidean":
        with pytest.raises(ValueError, match="categories or dates"):
            fit.inverse_transform(places)
    else:
        assert np.isfinite(fit.inverse_transform(places)).all()


@every(taking("prototypes"))
@EACH
@pytest.mark.parametrize("option", [{"prototypes": 30}, {"landmarks": 30}], ids=str)
def test_so_does_a_fit_on_part_of_the_rows(method, metric, option, tmp_path):
    X, _ = TABLES[metric]
    fit = method.quietly(X, metric=metric, **option)
    assert lowdim.quality(X, fit).auc > 0.25
    fit.save(tmp_path / "fit.npz")
    assert_close(lowdim.load(tmp_path / "fit.npz").transform(X), fit, 1e-3)


@EACH
def test_neighbors_and_cells_follow_the_distances(metric):
    X, _ = TABLES[metric]
    D = lowdim.distances(X, metric=metric)
    assert_close(
        lowdim.neighbors(X, 5, metric=metric).distances, np.sort(D)[:, 1:6], 1e-12
    )
    if metric == "mixed":  # Its prototypes are means.
        return
    codebook = lowdim.quantize(X, 4, metric=metric)
    medoids = codebook.distance(X) == 0
    assert_close(codebook.distance(X), D[medoids].min(axis=0), 1e-12)


def test_a_codebook_of_other_categories_is_refused():
    X, _ = TABLES["gower"]
    codebook = lowdim.quantize(X.assign(habitat="bog"), 20, metric="gower")
    with pytest.raises(ValueError, match="Quantize X itself"):
        lowdim.sammon(X, metric="gower", prototypes=codebook)


@every(taking("metric"), but=STRESS)
@pytest.mark.parametrize("metric", ["gower", "nan_euclidean"])
def test_rows_with_no_column_in_common_are_named(method, metric):
    with pytest.raises(ValueError, match="Rows 3 and 8 of X have no column in common"):
        method(APART, metric=metric)
    fit = method.quietly(np.delete(APART, 8, axis=0), metric=metric)
    if method.name != "som":  # Row 3 may be none of its units.
        with pytest.raises(ValueError, match="Row 1 of X has no column in common"):
            fit.transform(APART[7:9])


@every(among=STRESS)
def test_to_a_stress_method_they_are_a_missing_pair(method):
    from sklearn.metrics.pairwise import nan_euclidean_distances

    fit = method(APART, metric="nan_euclidean")
    assert_close(
        fit, method(nan_euclidean_distances(APART), metric="precomputed"), 1e-3
    )
    assert_close(fit.transform(APART), fit, 1e-3)
    assert lowdim.stress(APART, fit) == pytest.approx(fit.stress, rel=1e-3)
    rough = method(APART, metric="nan_euclidean", landmarks=35)
    assert lowdim.quality(APART, rough).auc > lowdim.quality(APART, fit).auc - 0.1


@every(but=NAN_IS_MISSING | MIXED)
def test_a_refusal_names_the_option_that_would_work(method):
    with pytest.raises(ValueError, match=r"missing='fit'.*'nan_euclidean'"):
        method(TABLES["nan_euclidean"][0])
    with pytest.raises(TypeError, match="metric='mixed'"):
        method(TABLES["gower"][0])


@pytest.mark.parametrize("name", ["nmf", "som", "pca"])
def test_quality_takes_the_gaps_that_a_method_took(name):
    X, _ = TABLES["nan_euclidean"]
    options = {"missing": "fit", "scale": True} if name == "pca" else {}
    fit = getattr(lowdim, name)(X, **options)
    scaled = X / getattr(fit, "scale", 1)
    expected = lowdim.quality(scaled, fit.embedding, metric="nan_euclidean")
    assert lowdim.quality(X, fit).auc == expected.auc


def test_features_are_scored_on_the_rows_that_have_them():
    X, _ = TABLES["gower"]
    fit = lowdim.sammon(X, metric="gower")
    scores = lowdim.feature_scores(X, fit)
    assert_close(scores[1], fit.to_frame().corrwith(X["width"]), 1e-12)
    assert_close(scores[2:4], fit.to_frame().groupby(X["habitat"]).mean(), 1e-12)


def test_estimators_and_compare_take_these_tables():
    from lowdim import estimators

    cells, gappy = TABLES["gower"][0].to_numpy(), TABLES["nan_euclidean"][0]
    assert estimators.Sammon(metric="gower").fit(cells).score(cells) > 0.25
    ranking = lowdim.compare(gappy, ["pca"], missing="fit")
    score = estimators.PCA(missing="fit").fit(gappy).score(gappy)
    assert score == pytest.approx(ranking.quality["pca"].auc)


def test_a_biplot_draws_the_levels_of_a_category():
    from matplotlib.figure import Figure

    X, _ = TABLES["gower"]
    fit = lowdim.classical_mds(X, metric="gower")
    ax = lowdim.plot.biplot(X, fit, ax=Figure().subplots())
    written = {text.get_text() for text in ax.texts}
    assert {name.split("=")[0] for name in written} - {""} == set(X)
    assert {"habitat=wood", "grade=low"} < written

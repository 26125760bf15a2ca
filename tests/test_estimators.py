import dataclasses
import inspect
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from catalogue import CONSTRAINED, NAMES, OF_PROFILES, rows
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import estimator_checks, get_tags

import lowdim
from lowdim import estimators
from lowdim._assess.reading import own_metric
from lowdim._data.spaces.metrics import straight

REDUCERS = sorted(set(estimators.__all__) - {"Cluster", "KNeighborsTransformer"})
CLASSES = [getattr(estimators, name) for name in REDUCERS]
OWN_NAMES = {
    "n_components": "p",
    "n_neighbors": "k",
    "random_state": "rng",
    "n_jobs": "workers",
}
X, NEW, y = rows(), rows(30, seed=1), np.arange(60) % 3

every = pytest.mark.parametrize("cls", CLASSES, ids=REDUCERS)
pytestmark = pytest.mark.filterwarnings("ignore::lowdim.LowdimWarning")


def test_each_method_but_the_mosaic_has_a_class():
    assert {cls._function.__name__ for cls in CLASSES} == set(NAMES) - {"local_pca"}


@every
def test_scikit_learns_own_checks(cls):
    of_profiles = cls._function.__name__ in OF_PROFILES
    excused = dict.fromkeys(
        [
            "check_estimators_dtypes",
            "check_fit2d_1feature",
            "check_estimator_sparse_tag",
        ]
        + [f"check_estimator_sparse_{kind}" for kind in ("array", "matrix")],
        "Its data has a row of zeros, which has no profile.",
    )
    excused = excused if of_profiles else {}
    if cls._function.__name__ in CONSTRAINED:
        why = "One variable gives a residual axis, which transform only estimates."
        excused |= {
            f"check_transformer_{name}": why
            for name in ("general", "data_not_an_array")
        }
    if cls is estimators.MCA:
        why = "Every cell of its data is a level of its own, so all the axes tie."
        excused["check_sample_weight_equivalence_on_dense_data"] = why
    estimator_checks.check_estimator(
        cls(), on_skip=None, expected_failed_checks=excused
    )
    estimator_checks.check_dataframe_column_names_consistency(cls.__name__, cls())
    estimator_checks.check_transformer_get_feature_names_out(cls.__name__, cls())


@every
def test_the_parameters_are_the_functions_options_with_its_defaults(cls):
    ours = {OWN_NAMES.get(name, name): v for name, v in cls().get_params().items()}
    assert ours.pop("supervised", False) is False
    assert ours | {"workers": None} == {
        name: parameter.default
        for name, parameter in inspect.signature(cls._function).parameters.items()
        if name not in ("X", "y", "weights", "sample_weight", "variables", "given")
    }


@every
def test_the_answers_are_the_functions(cls):
    takes = inspect.signature(cls._function).parameters
    target = y.astype(str) if "variables" in takes else y
    labels = [target] * ("y" in takes or "variables" in takes)
    labels *= "supervision" not in takes
    fit, model = cls._function(X, *labels), cls()
    assert_array_equal(model.fit_transform(X, target), fit)
    model, Y = pickle.loads(pickle.dumps(model)), fit.transform(NEW)
    assert_array_equal(model.transform(NEW), Y)
    if cls is not estimators.MCA:  # Levels have no numbers to map back to.
        assert_array_equal(model.inverse_transform(Y), fit.inverse_transform(Y))
    assert (
        model.score(NEW) == lowdim.quality(NEW, Y, metric=straight(own_metric(fit))).auc
    )


@every
def test_a_pipeline_gives_labelled_frames(cls):
    frame = pd.DataFrame(X, index=np.arange(60) * 2, columns=list("abcde"))
    pipeline = make_pipeline(MinMaxScaler(), cls()).set_output(transform="pandas")
    for out in (pipeline.fit_transform(frame, y), pipeline.transform(frame)):
        assert out.index.equals(frame.index)
        assert list(out) == list(pipeline.get_feature_names_out())
    assert pipeline[-1].result_.to_frame().index.equals(frame.index)


def test_selected_features_keep_their_names():
    frame = pd.DataFrame(X[:, ::-1], columns=list("edcba"))
    model = estimators.SelectFeatures(criterion="variance")
    out = model.set_output(transform="pandas").fit_transform(frame)
    pd.testing.assert_frame_equal(out, frame[["a", "b"]])


def test_a_search_tunes_a_map_by_a_classifier_or_by_its_own_score():
    pipeline = make_pipeline(estimators.CDA(), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"cda__n_neighbors": [8, 30]}, cv=3)
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9
    search = GridSearchCV(estimators.Isomap(), {"n_neighbors": [100, 8]}, cv=3)
    roll = lowdim.datasets.swiss_roll(1200).data
    assert search.fit(roll).best_params_ == {"n_neighbors": 8}


@pytest.mark.parametrize(
    ("model", "option", "matrix"),
    [
        (estimators.ClassicalMDS(), "metric", cdist(X, X)),
        (estimators.KernelPCA(kernel="linear"), "kernel", X @ X.T),
    ],
)
def test_cross_validation_cuts_a_precomputed_matrix_both_ways(model, option, matrix):
    given = clone(model).set_params(**{option: "precomputed"})
    scores = [
        cross_val_score(
            make_pipeline(each, KNeighborsClassifier()), data, y, cv=KFold()
        )
        for each, data in ((model, X), (given, matrix))
    ]
    assert_array_equal(*scores)
    with pytest.raises(ValueError, match="held-out"):
        given.fit(matrix).score(matrix)


def test_the_score_is_under_the_estimators_metric():
    model = estimators.Sammon(metric=lowdim.Curvilinear(base="manhattan")).fit(X)
    expected = lowdim.quality(NEW, model.transform(NEW), metric="manhattan")
    assert model.score(NEW) == expected.auc


def test_sparse_and_dask_rows():
    model = estimators.TruncatedSVD().fit(csr_array(X))
    assert model.score(csr_array(NEW)) == pytest.approx(model.score(NEW))
    lazy = da.from_array(X, (20, 5))
    assert isinstance(estimators.PCA().fit(lazy).transform(lazy), da.Array)


def test_weights_are_given_to_fit():
    weights = np.random.default_rng(0).random(60 * 59 // 2)
    Y = estimators.MetricMDS().fit_transform(X, weights=weights)
    assert_array_equal(Y, lowdim.metric_mds(X, weights=weights))


def test_random_state_and_n_jobs_have_scikit_learns_meanings():
    def fit(**options):
        return estimators.CCA(**options).fit_transform(X)

    assert_array_equal(fit(random_state=3), lowdim.cca(X, rng=3))
    assert_array_equal(*(fit(random_state=np.random.RandomState(1)) for _ in "ab"))
    assert not np.array_equal(fit(random_state=None), fit(random_state=None))
    for n_jobs in (None, 2, -2, -99):
        assert_array_equal(fit(n_jobs=n_jobs), fit())
    with pytest.raises(ValueError, match="n_jobs"):
        fit(n_jobs=0)


@pytest.mark.parametrize("name", lowdim.estimators.__all__)
def test_errors_use_the_estimators_own_names(name):
    X, y = np.random.default_rng(0).random((30, 4)), np.arange(30) % 3
    estimator = getattr(lowdim.estimators, name)
    for option in {"n_components", "n_neighbors", "random_state"} & set(
        vars(estimator())
    ):
        with pytest.raises(ValueError, match=f"^{option} must"):
            estimator(**{option: -1}).fit(X, y)


def test_warnings_use_them_too_and_leave_a_columns_name_alone():
    X = pd.DataFrame(np.random.default_rng(0).random((8, 2)), columns=["p", "k"])
    with pytest.warns(lowdim.DataWarning, match="n_neighbors=3 .* n_components=3"):
        lowdim.estimators.Isotop(3, n_neighbors=3).fit(X)
    with pytest.raises(TypeError, match="Column 'p'"):
        lowdim.estimators.PCA().fit(X.assign(p=1j))


def test_named_axes_are_matched_on_the_way_back():
    X = np.random.default_rng(0).random((30, 4))
    estimator = lowdim.estimators.PCA().set_output(transform="pandas")
    Y = estimator.fit_transform(X)
    back = estimator.inverse_transform
    assert np.array_equal(back(Y[["pca1", "pca0"]]), back(Y))


@every
def test_each_field_of_the_result_is_a_fitted_attribute(cls):
    model = cls()
    assert not hasattr(model, "embedding_")
    model.fit(X, y)
    for field in dataclasses.fields(model.result_):
        if field.name[0] != "_" and (cls, field.name) != (
            estimators.KernelPCA,
            "eigenvalues",
        ):
            assert getattr(model, f"{field.name}_") is getattr(
                model.result_, field.name
            )
    assert "embedding_" in dir(model)
    assert not hasattr(model, "_placer_")


@pytest.mark.parametrize(
    ("ours", "theirs", "names"),
    [
        (
            estimators.PCA(),
            decomposition.PCA(2),
            "components_ mean_ explained_variance_ explained_variance_ratio_ "
            "singular_values_ n_components_ n_samples_",
        ),
        (
            estimators.TruncatedSVD(),
            decomposition.TruncatedSVD(algorithm="arpack"),
            "components_ singular_values_ explained_variance_",
        ),
        (
            estimators.KernelPCA(kernel="rbf", gamma=0.1),
            decomposition.KernelPCA(2, kernel="rbf", gamma=0.1),
            "eigenvalues_ gamma_",
        ),
        (
            estimators.LDA(shrinkage=None),
            LinearDiscriminantAnalysis(),
            "scalings_ xbar_ classes_ explained_variance_ratio_",
        ),
    ],
)
def test_fitted_attributes_mean_what_scikit_learns_do(ours, theirs, names):
    ours, theirs = ours.fit(X, y), theirs.fit(X, y)
    for name in names.split():
        found, expected = (np.abs(getattr(each, name)) for each in (ours, theirs))
        # Releases of scikit-learn divide the scatter by N, or by N less the classes.
        rtol = 0.03 if name == "scalings_" else 1e-6
        np.testing.assert_allclose(found, expected, rtol=rtol, err_msg=name)


def test_the_selectors_support_is_scikit_learns():
    ours, theirs = estimators.SelectFeatures(3).fit(X, y), SelectKBest(k=3).fit(X, y)
    for indices in (False, True):
        assert_array_equal(ours.get_support(indices), theirs.get_support(indices))


def accepts(model, data):
    try:
        model.fit(data)
    except (TypeError, ValueError):
        return False
    return True


@pytest.mark.parametrize(
    "metric",
    [
        *("euclidean", "chebyshev", "cosine", "mahalanobis", "canberra"),
        *("gower", "mixed"),
        *("nan_euclidean", "precomputed", lowdim.Minkowski(3)),
        lowdim.Curvilinear(base="nan_euclidean"),
        lowdim.Curvilinear(base="precomputed"),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "name", ["ClassicalMDS", "Sammon", "LaplacianEigenmaps", "SOM"]
)
def test_the_tags_for_sparse_rows_and_nan_say_what_a_fit_takes(name, metric):
    model = getattr(estimators, name)(metric=metric)
    tags, sparse, holed = get_tags(model).input_tags, csr_array(X), X.copy()
    if tags.pairwise:
        sparse, holed = lowdim.neighbors(X, 20).graph(), lowdim.distances(X)
    holed[1, 2] = holed[2, 1] = np.nan
    if not (name == "SOM" and tags.pairwise):  # It needs rows.
        assert (tags.sparse, tags.allow_nan) == (
            accepts(model, sparse),
            accepts(model, holed),
        )


@pytest.mark.parametrize("cls", [estimators.Sammon, estimators.KNeighborsTransformer])
def test_a_failed_fit_leaves_an_estimator_as_it_was(cls):
    model = cls().fit(X)
    before = model.transform(NEW)
    assert not accepts(model, np.full((60, 3), np.nan))
    assert abs(model.transform(NEW) - before).max() == 0


def test_the_search_gives_what_scikit_learns_transformer_does():
    ours, theirs = (
        estimators.KNeighborsTransformer(7),
        KNeighborsTransformer(n_neighbors=7),
    )
    for ask in (
        lambda model: model.fit_transform(X),
        lambda model: model.transform(NEW),
        lambda model: model.kneighbors_graph(n_neighbors=3),
    ):
        found, expected = ask(ours), ask(theirs)
        assert (found.format, found.shape) == ("csr", expected.shape)
        assert_array_equal(found.indices, expected.indices)
        np.testing.assert_allclose(found.data, expected.data, atol=1e-6)
    with pytest.raises(ValueError, match="n_neighbors must be at most 5"):
        ours.fit_transform(X[:5])
    estimator_checks.check_estimator(estimators.KNeighborsTransformer(3), on_skip=None)

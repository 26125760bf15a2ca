import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from support import cloud

import lowdim

X = cloud(400, 4)
every_rule = pytest.mark.parametrize("method", ["kmeans", "competitive", "neural_gas"])


def test_kmeans_follows_scikit_learns_lloyd():
    rows = cloud(6000, 3)  # Enough for the search to start from the last labels.
    ours = lowdim.quantize(rows, 40, init=rows[:40], tol=0)
    theirs = KMeans(40, init=rows[:40], n_init=1, tol=0).fit(rows)
    assert_array_equal(ours.labels, theirs.labels_)
    assert_allclose(ours.prototypes, theirs.cluster_centers_, atol=1e-12)
    assert ours.error == pytest.approx(theirs.inertia_ / 6000)
    assert ours.history[-1] == pytest.approx(ours.error)


@every_rule
def test_every_rule_finds_separate_clusters(method):
    centres = 30.0 * np.indices((3, 4)).reshape(2, -1).T
    rows = np.repeat(centres, 50, axis=0) + cloud(600, 2)
    codebook = lowdim.quantize(rows, 12, method=method)
    assert_array_equal(codebook.counts, 50)
    assert cdist(centres, codebook).min(axis=1).max() < 1.5


def test_neural_gas_recovers_from_a_start_that_traps_kmeans():
    rows = np.repeat([0.0, 100, 110], 40)[:, None] + 0.1 * cloud(120, 1)
    start = [[-0.1], [0.1], [105]]
    assert lowdim.quantize(rows, 3, init=start).error > 10
    assert lowdim.quantize(rows, 3, init=start, method="neural_gas").error < 1


def test_restarts_keep_the_best():
    one, many = (lowdim.quantize(X, 25, init="random", n_init=n) for n in (1, 12))
    assert many.error < one.error


METRICS = [
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "chebyshev",
    lowdim.Minkowski(0.5),
    lowdim.Minkowski(3),
    "cosine",
    "correlation",
    "mahalanobis",
    "seuclidean",
    "canberra",
]


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_labels_and_error_are_the_metrics_own_and_the_error_never_rises(metric):
    codebook = lowdim.quantize(X, 9, metric=metric)
    options = {
        "manhattan": {"metric": "cityblock"},
        "mahalanobis": {"metric": metric, "VI": np.linalg.inv(np.cov(X.T))},
        "seuclidean": {"metric": metric, "V": X.var(axis=0, ddof=1)},
    }.get(metric, {"metric": metric})
    if isinstance(metric, lowdim.Minkowski):
        options = {"metric": "minkowski", "p": metric.order}
    delta = cdist(X, codebook.prototypes, **options)
    assert_array_equal(codebook.labels, delta.argmin(axis=1))
    assert_array_equal(codebook.encode(X), codebook.labels)
    assert codebook.error == pytest.approx(np.mean(delta.min(axis=1) ** 2))
    assert np.all(np.diff(codebook.history) <= 1e-7 * codebook.history[0])


def test_a_manhattan_centre_is_the_median():
    codebook = lowdim.quantize(X, 5, metric="manhattan", tol=0)
    medians = [np.median(X[codebook.labels == cell], axis=0) for cell in range(5)]
    assert_allclose(codebook.prototypes, medians)


@pytest.mark.parametrize(
    "metric", ["chebyshev", lowdim.Minkowski(0.5), "canberra"], ids=str
)
def test_other_centres_are_no_worse_than_the_medoid(metric):
    rows = np.exp(cloud(25, 3))
    centre = lowdim.quantize(rows, 1, metric=metric).prototypes
    delta = lowdim.distances(np.vstack([centre, rows]), metric=metric)[:, 1:]
    assert delta[0].sum() <= delta[1:].sum(axis=1).min() * (1 + 1e-12)


def test_a_cell_may_span_the_date_line():
    places = [[0, 179], [0, -179], [50, 9], [52, 9]]
    codebook = lowdim.quantize(places, 2, metric="haversine", init=places[::2])
    assert_allclose(np.abs(codebook.prototypes), [[0, 180], [51, 9]], atol=1e-9)


@every_rule
def test_no_curvilinear_cell_spans_a_fold(method):
    along = np.linspace(0, 20, 200)
    turn = np.linspace(0, np.pi, 14)[1:-1]
    hairpin = np.vstack(
        [
            np.column_stack([along[::-1], np.full(200, 0.5)]),
            np.column_stack([-np.sin(turn), np.cos(turn)]) / 2,
            np.column_stack([along, np.full(200, -0.5)]),
        ]
    )
    hairpin += 1e-3 * cloud(412, 2)  # No row lies just between two prototypes.
    straight = lowdim.quantize(hairpin, 6, method=method)
    curved = lowdim.quantize(hairpin, 6, method=method, metric=lowdim.Curvilinear(4))
    assert np.count_nonzero(np.diff(straight.labels)) >= 10
    assert np.count_nonzero(np.diff(curved.labels)) == 5
    assert_array_equal(curved.encode(hairpin + 1e-6), curved.labels)


FEW_METRICS = ["euclidean", "manhattan", "chebyshev", "canberra"]


@every_rule
@pytest.mark.parametrize("metric", FEW_METRICS)
def test_more_prototypes_than_distinct_rows(method, metric):
    with pytest.warns(lowdim.DataWarning, match="2 of the 3 cells"):
        codebook = lowdim.quantize(
            [[0], [0], [1], [1]], 3, method=method, metric=metric
        )
    assert codebook.error == 0
    assert np.isfinite(codebook.prototypes).all()
    assert sorted(codebook.counts) == [0, 2, 2]


@pytest.mark.parametrize("metric", FEW_METRICS)
def test_empty_cells_are_given_rows(metric):
    codebook = lowdim.quantize(X, 8, metric=metric, init=np.full((8, 4), 1e3))
    assert codebook.counts.all()
    assert codebook.error < 1.5 * lowdim.quantize(X, 8, metric=metric).error


@pytest.mark.parametrize("metric", FEW_METRICS)
def test_a_prototype_for_each_row_leaves_no_error(metric):
    codebook = lowdim.quantize(X[:30], 30, metric=metric, init="random")
    assert codebook.error == 0


@every_rule
@pytest.mark.parametrize(
    ("dtype", "offset", "unit"),
    [(np.float32, 1e4, 1), (float, 1e9, 1), (np.float32, 0, 1e-25), (float, 0, 1e25)],
)
def test_offsets_and_units_do_not_matter(method, dtype, offset, unit):
    moved = (X * unit + offset).astype(dtype)
    clean = lowdim.quantize((moved.astype(float) - offset) / unit, 4, method=method)
    codebook = lowdim.quantize(moved, 4, method=method)
    assert codebook.prototypes.dtype == dtype
    assert codebook.error / unit**2 == pytest.approx(clean.error, rel=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_any_number_of_workers_gives_the_same_bits(metric):
    rows = cloud(30_000, 8)
    first, second = (
        lowdim.quantize(rows, 50, metric=metric, tol=0.02, workers=w) for w in (1, 8)
    )
    assert_array_equal(first, second)
    assert first.error == second.error


def test_a_codebook_decodes_and_averages():
    codebook = lowdim.quantize(X, 6)
    assert_array_equal(codebook.decode([[5, 0]]), codebook.prototypes[None, [5, 0]])
    assert codebook.encode(X[:0]).shape == (0,)
    values = np.where(X > 1, np.nan, X)[:, 1:]
    expected = pd.DataFrame(values).groupby(codebook.labels).mean()
    assert_allclose(codebook.average(values), expected)
    with pytest.raises(ValueError, match="from 0 to 5, not -1"):
        codebook.decode([-1])
    with pytest.raises(TypeError, match="whole numbers"):
        codebook.decode([0.5])
    with pytest.raises(ValueError, match="400 training rows"):
        codebook.average(values[1:])


@pytest.mark.parametrize(
    "metric", ["euclidean", "mahalanobis", "canberra", lowdim.Curvilinear()], ids=str
)
def test_a_saved_codebook_encodes_as_the_original(metric, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    codebook = lowdim.quantize(frame, 6, metric=metric)
    codebook.save(tmp_path / "model", rows=metric != "euclidean")
    loaded = lowdim.load(tmp_path / "model")
    assert_array_equal(loaded.encode(frame.iloc[:, ::-1]), codebook.labels)
    if metric == "euclidean":
        with pytest.raises(ValueError, match="rows=False"):
            loaded.average(X)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "canberra"])
def test_new_rows_are_measured_under_the_fits_metric(metric):
    frame = pd.DataFrame(X, columns=list("abcd"))
    codebook = lowdim.quantize(frame[:300], 6, metric=metric)
    expected = cdist(X[300:], codebook.prototypes, metric).min(axis=1)
    assert_allclose(codebook.distance(frame.iloc[300:, ::-1]), expected, atol=1e-12)
    assert codebook.distance(frame[:0]).shape == (0,)


def test_running_out_of_iterations_warns():
    with pytest.warns(lowdim.ConvergenceWarning, match="max_iter=1"):
        codebook = lowdim.quantize(X, 20, max_iter=1)
    assert (codebook.converged, codebook.n_iter) == (False, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"m": 0}, "m must be at least 1"),
        ({"m": 401}, "400 rows"),
        ({"m": 2.5}, "m must be a whole"),
        ({"method": "lloyd"}, "method must be"),
        ({"metric": "precomputed"}, "Prototypes are vectors"),
        ({"init": X[:2]}, r"shape \(3, 4\)"),
        ({"init": np.zeros((3, 4)), "metric": "cosine"}, "init"),
        ({"rng": "seed"}, "rng"),
        ({"X": np.where(X > 3, np.nan, X)}, "NaN at row"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lowdim.quantize(**{"X": X, "m": 3} | options)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "mahalanobis"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_are_lifted_in_each_pass_if_memory_is_short(metric, dtype, monkeypatch):
    rows = X.astype(dtype)
    ample = lowdim.quantize(rows, 8, metric=metric)
    monkeypatch.setattr("lowdim._graph.kmeans.means.available_memory", lambda: 0)
    short = lowdim.quantize(rows, 8, metric=metric)
    assert_array_equal(short.prototypes, ample.prototypes)
    assert short.prototypes.dtype == dtype


def test_float32_rows_that_are_nearly_parallel_get_the_cells_of_float64():
    rows = 1000 + cloud(8, 6, seed=1).repeat(50, axis=0) + 0.1 * cloud(400, 6)
    rows = rows.astype(np.float32)
    single, double = (
        lowdim.quantize(own, 8, metric="cosine", init=rows[::50])
        for own in (rows, rows.astype(float))
    )
    assert_array_equal(single.labels, double.labels)
    assert single.error == pytest.approx(double.error, rel=1e-2)

"""What `tsne` and `multiscale_sne` make of data."""

import numpy as np
import pytest
from catalogue import every
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import block_diag
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from support import cloud

import lowdim
from lowdim._methods.sne.placing import settled

DIGITS, LABELS = load_digits(return_X_y=True)
both = every(among={"multiscale_sne", "tsne"})


def test_the_digits_are_mapped_as_well_as_by_opentsne_and_better():
    """openTSNE has a divergence of 0.754, an AUC of 0.537, a Rand index of 0.81."""
    standard, multiscale = lowdim.tsne(DIGITS), lowdim.multiscale_sne(DIGITS)
    assert standard.kl_divergence < 0.754
    assert lowdim.quality(DIGITS, standard).auc > 0.537
    assert lowdim.quality(DIGITS, multiscale).auc > 0.55
    clusters = HDBSCAN(18, min_samples=20, copy=True).fit_predict(multiscale.embedding)
    assert adjusted_rand_score(LABELS, clusters) > 0.72


@both
def test_new_rows_land_inside_their_clusters(method):
    X, new = DIGITS[::2], DIGITS[1::2]
    fit, vote = method(X), KNeighborsClassifier(10)
    places = fit.transform(new)
    own = cross_val_score(vote, fit.embedding, LABELS[::2], cv=10).mean()
    assert vote.fit(fit.embedding, LABELS[::2]).score(places, LABELS[1::2]) > own - 0.02
    # On a rim, the tenth neighbour would be farther than it is for training rows.
    radii = [vote.kneighbors(each)[0][:, -1].mean() for each in (places, None)]
    assert radii[0] < radii[1]


@both
def test_new_rows_neither_pile_up_nor_hide_old_ones(method):
    fit = method(DIGITS[::2])
    old, new = KDTree(fit.embedding), KDTree(fit.transform(DIGITS[1::2]))
    spacing = np.median(old.query(old.data, [2])[0])
    # Rows that are placed one by one cannot avoid each other. Chance would give 0.55.
    assert np.median(new.query(new.data, [2])[0]) > 0.35 * spacing
    assert np.median(old.query(new.data)[0]) > 0.5 * spacing


@both
def test_a_row_that_nearly_equals_a_training_row_lands_by_it(method):
    fit = method(DIGITS[:900])
    places = fit.transform(DIGITS[:900] + 1e-3)
    nearest = KDTree(fit.embedding).query(places, 2)[1]
    assert np.mean((nearest == np.arange(900)[:, None]).any(axis=1)) > 0.9


def test_a_row_settles_amid_the_cluster_that_has_most_of_its_weight():
    ring = np.array([[1, 0], [0, 1], [-1, 0], [0, -1.0]])
    theirs = np.vstack([[500, 0], ring])[None]
    place = settled(theirs, np.array([[1.1, 1, 1, 1, 1]]), widest=0)
    assert np.linalg.norm(place) < 0.5


@both
def test_exaggeration_tightens_the_clusters(method):
    X, y = DIGITS[:600], LABELS[:600]
    loose, tight = (silhouette_score(method(X, exaggeration=e), y) for e in (1, 3))
    assert tight > loose + 0.02


@both
def test_an_exaggerated_map_comes_to_rest(method):
    X = lowdim.datasets.swiss_roll(2000).data
    assert lowdim.quality(X, method(X, exaggeration=4)).auc > 0.58


@both
@pytest.mark.parametrize("gap", [30, 1e6])
def test_far_apart_clusters_stay_apart_and_keep_their_insides(method, gap):
    labels = np.arange(900) % 3
    X = cloud(900, 3) + gap * np.eye(3)[labels]
    Y = method(X).embedding
    assert cross_val_score(KNeighborsClassifier(), Y, labels).min() == 1
    assert lowdim.quality(X[labels == 0], Y[labels == 0]).auc > 0.62


@both
def test_five_rows_keep_their_order(method):
    Y = method(np.array([[0.0], [1], [2.5], [20], [21]])).embedding
    d = lowdim.distances(Y)
    assert max(d[0, 1], d[1, 2], d[3, 4]) < d[:3, 3:].min()


@both
def test_multiples_share_a_place_under_the_cosine(method):
    X = np.vstack([cloud(100), 2 * cloud(100)[:10], cloud(100)[:10]])
    fit = method(X, metric="cosine")
    assert_array_equal(fit[100:], np.tile(fit[:10], (2, 1)))
    assert_allclose(fit.transform(X), fit, atol=1e-9)


@both
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_refit_from_an_earlier_map_stays_comparable(method, unit):
    earlier = method(DIGITS[:700])
    start = -earlier.transform(DIGITS[:800])[:, ::-1]
    later = method(DIGITS[:800], init=unit * start).embedding
    assert min(np.corrcoef(later.T, start.T).diagonal(2)) > 0.98


@both
@pytest.mark.parametrize("init", ["random", "pca", "zeros"])
def test_a_rough_start_is_sorted_out(method, init):
    X = DIGITS[:600]
    start = {"pca": lowdim.pca(X), "zeros": np.zeros((600, 2))}.get(init, init)
    aucs = [lowdim.quality(X, method(X, init=each)).auc for each in (start, "auto")]
    assert aucs[0] > aucs[1] - 0.03


@both
def test_a_long_descent_stays_finite(method):
    fit = method(cloud(12), exaggeration=0.05, epochs=3000)
    assert np.isfinite(fit.embedding).all()
    assert pdist(fit.embedding).min() > 0


@both
def test_a_graph_alone_is_enough_even_in_parts(method):
    X = np.vstack([DIGITS[:500], DIGITS[500:600] + 100])
    graph = lowdim.neighbors(X, 30).graph()
    fit = method(graph, metric="precomputed")
    assert lowdim.quality(X, fit.embedding).auc > 0.5
    assert lowdim.quality(X, fit.transform(graph)).auc > 0.4


@both
def test_given_neighbours_give_the_same_map(method):
    X = np.vstack([cloud(200), cloud(5)])
    nn, expected = (
        lowdim.neighbors(X, 100, metric="manhattan"),
        method(X, metric="manhattan"),
    )
    assert_allclose(method(X, neighbors=nn), expected, atol=1e-6)
    theirs = kneighbors_graph(X, 100, mode="distance", metric="manhattan")
    assert_allclose(
        method(X, neighbors=theirs, metric="cityblock"), expected, atol=1e-6
    )


def test_neighbours_that_do_not_fit_are_refused():
    X = cloud(200)
    nn, changed = lowdim.neighbors(X, 15), X.copy()
    changed[101] += 1
    assert lowdim.multiscale_sne(X, neighbors=nn, epochs=1).shape == (200, 2)
    with pytest.raises(ValueError, match=r"too few.*k=90"):
        lowdim.tsne(X, neighbors=nn)
    for rows, options, message in [
        (X[:150], {"neighbors": nn}, "200 rows"),
        (changed, {"neighbors": nn}, "other rows"),
        (X[::-1], {"neighbors": nn.graph()}, "other rows"),
        (X, {"neighbors": nn, "metric": "cosine"}, "metric 'euclidean'"),
        (X, {"neighbors": kneighbors_graph(X, 15)}, "affinities"),
    ]:
        with pytest.raises(ValueError, match=message):
            lowdim.multiscale_sne(rows, **options)
    with pytest.raises(TypeError, match="sparse matrix"):
        lowdim.multiscale_sne(X, neighbors=15)


def test_only_an_explicit_perplexity_can_be_impossible():
    assert lowdim.tsne(cloud(20)).shape == lowdim.tsne(cloud(20), perplexity=19).shape
    with pytest.raises(ValueError, match="19, not 30"):
        lowdim.tsne(cloud(20), perplexity=30)


@both
def test_a_graph_of_few_neighbours_serves_as_it_does_alone(method):
    X = DIGITS[:600]
    graph = kneighbors_graph(X, 9, mode="distance")
    fits = method(X, neighbors=graph), method(graph, metric="precomputed")
    beside, alone = (lowdim.quality(X, fit.embedding).auc for fit in fits)
    assert beside > max(alone - 0.03, 0.5)


@both
@pytest.mark.parametrize("m", [2, 3, 7, 40, 200])
def test_rows_that_are_all_equally_far_get_places_apart(method, m):
    Y = method(np.tile(np.eye(m), (5, 1))).embedding
    assert_array_equal(Y, np.tile(Y[:m], (5, 1)))
    assert pdist(Y[:m]).min() > max(0.5, pdist(Y[:m]).max() / m / 2)


def test_clusters_with_no_link_between_them_do_not_shrink_to_dots():
    X = np.random.default_rng(0).normal(size=(600, 8)) + np.tile(
        12 * np.eye(6, 8), (100, 1)
    )
    Y = lowdim.tsne(X).embedding
    assert Y[::6].std(axis=0).mean() > 0.02 * Y.std(axis=0).mean()


@both
def test_documents_that_share_no_word_join_no_topic(method):
    rng, topics = np.random.default_rng(0), np.arange(300) // 100
    words = block_diag([*rng.poisson(0.5, (3, 100, 30)), np.eye(30)], "csr", float)
    Y = method(words, metric="cosine").embedding
    tree = KDTree(Y[:300])
    assert cross_val_score(KNeighborsClassifier(), Y[:300], topics).min() == 1
    assert tree.query(Y[300:])[0].min() > 3 * np.median(tree.query(Y[:300], [2])[0])
    assert np.ptp(Y, axis=0).max() < 3 * np.ptp(Y[:300], axis=0).max()


@both
@pytest.mark.parametrize("metric", ["gower", "nan_euclidean"])
def test_a_nearly_blank_row_neither_merges_nor_bridges_others(method, metric):
    X = np.random.default_rng(0).normal(size=(1000, 5))
    X[:, 0] = np.arange(1000) % 2
    blank = X.copy()
    blank[0, 1:] = np.nan
    Y, usual = (method(rows, metric=metric).embedding for rows in (blank, X))
    assert len(np.unique(Y, axis=0)) == 1000
    found, expected = (lowdim.quality(X[1:], Z[1:], metric=metric) for Z in (Y, usual))
    assert found.auc > expected.auc - 0.02


@both
@pytest.mark.parametrize("p", [5, 20])
def test_more_axes_keep_more(method, p):
    X = DIGITS[:400]
    flat, deep = (lowdim.quality(X, method(X, each)).auc for each in (2, p))
    assert deep > flat + 0.04


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": -1}, "layout"),
        ({"layout": 11}, "from 0 to 10"),
        ({"density": 1.5}, "from 0 to 1,"),
        ({"density": np.nan}, "density"),
        ({"supervision": 2}, "from 0 to 1,"),
        ({"supervision": "full"}, "auto"),
    ],
)
def test_options_out_of_range_are_refused(method, options, message):
    with pytest.raises(ValueError, match=message):
        method(cloud(), **options)


def test_the_recipe_for_clustering_text_finds_the_topics():
    rng, topics = np.random.default_rng(0), np.arange(800) % 8
    odds = np.where(rng.random((8, 2000)) < 0.1, 15, 1) / np.arange(10, 2010)
    counts = rng.poisson(60 * (odds / odds.sum(axis=1, keepdims=True))[topics])
    vectors = lowdim.truncated_svd(
        TfidfTransformer().fit_transform(counts), 30
    ).embedding
    fit = lowdim.multiscale_sne(vectors, 5, metric="cosine", layout=0, density=0)
    found = HDBSCAN(20, copy=True).fit_predict(fit.embedding)
    assert adjusted_rand_score(topics, found) > 0.95

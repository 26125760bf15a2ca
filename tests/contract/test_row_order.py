"""No map or score may read anything from the order of the rows.

Each table has ties, and classes that its values say nothing of. Its rows are sorted by
class, so whatever prefers early rows would find the classes in it.
"""

import warnings

import numpy as np
import pytest
from catalogue import EIGENMAPS, assert_close, every, taking
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

import lowdim

N = 240
CLASSES = np.arange(N) * 3 // N
SHUFFLE = np.random.default_rng(0).permutation(N)


def answers(seed=0):
    """Distinct rows of yes and no, between which there are a dozen distances."""
    codes = np.random.default_rng(seed).choice(np.arange(1, 2**12), N, replace=False)
    return (codes[:, None] >> np.arange(12) & 1).astype(float)


def copies(seed=0):
    """Twenty distinct rows, each about twelve times."""
    return answers(seed)[np.random.default_rng(seed).integers(20, size=N)]


def documents(seed=0):
    """Three topics of 70, in order, and then 30 documents that share no word."""
    rng, X = np.random.default_rng(seed), np.zeros((N, 120))
    for row in range(210):
        X[row, 30 * (row // 70) + rng.choice(30, 10)] = rng.integers(1, 4, 10)
    X[range(210, N), range(90, 120)] = 1
    return X


TIED = pytest.mark.parametrize("X", [answers(), copies()], ids=["answers", "copies"])


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lowdim.LowdimWarning)
        return function(*arguments, **options)


def fit_to(method, X, **options):
    labels = {"y": X[:, :3].sum(axis=1)} if method.name == "lda" else {}
    if method.name == "select_features":
        labels = {"y": X[:, 0]}
    return method.quietly(X, **labels, **options)


def kinship(Y):
    """The share of each row's ten nearest on the map that are of its class."""
    apart = cdist(Y, Y) + np.diag(np.full(N, np.inf))
    lots = np.random.default_rng(0).random(apart.shape)
    nearest = np.lexsort((lots, apart))[:, :10]
    return np.mean(CLASSES[nearest] == CLASSES[:, None])


@every()
@TIED
def test_a_map_does_not_find_classes_in_the_order(method, X):
    Y = fit_to(method, X).embedding
    assert kinship(Y) < 0.42  # A third, by chance.
    spreads = [Y[own == CLASSES].std(axis=0).sum() for own in range(3)]
    assert max(spreads) < 1.6 * min(spreads)


@every(among=EIGENMAPS | {"isomap"})
@pytest.mark.parametrize("metric", ["euclidean", "hamming", "jaccard"])
def test_shuffling_changes_no_graph_and_no_eigenmap(method, metric):
    X = answers()
    fit, again = (method.quietly(rows, metric=metric) for rows in (X, X[SHUFFLE]))
    assert (fit.graph[SHUFFLE][:, SHUFFLE] != again.graph).nnz == 0
    assert_close(pdist(again.embedding), pdist(fit[SHUFFLE]), 1e-3)
    new = answers(1)[:40]
    assert_close(pdist(again.transform(new)), pdist(fit.transform(new)), 1e-3)


@every(taking("metric"), but={"som"})
def test_documents_that_share_no_word_join_no_topic_in_particular(method):
    Y = method.quietly(documents(), metric="cosine").embedding
    nearest = cdist(Y[210:], Y[:210]).argmin(axis=1)
    reverse = method.quietly(documents()[::-1], metric="cosine").embedding[::-1]
    reverse = cdist(reverse[210:], reverse[:210]).argmin(axis=1)
    # Their place may be near one topic, but not because that one came first.
    assert min(np.mean(nearest < 70), np.mean(reverse >= 140)) < 0.7


@every(taking("metric"))
@pytest.mark.parametrize("metric", ["gower", "nan_euclidean"])
def test_a_nearly_blank_row_is_not_taken_for_the_rows_that_it_matches(method, metric):
    X = np.random.default_rng(0).normal(size=(200, 5))
    X[:, 0], X[0, 1:] = np.arange(200) % 2, np.nan
    fit = method.quietly(X, metric=metric)
    if method.name != "som":
        assert len(np.unique(fit.embedding, axis=0)) == 200
        assert len(np.unique(fit.transform(X[1:] * [1, 1.1, 1, 1, 1]), axis=0)) == 199
    assert_close(fit.transform(X), fit, 1e-3)


SCORES = {
    "auc": lambda X, Y: lowdim.quality(X, Y).auc,
    "trustworthiness": lambda X, Y: lowdim.quality(X, Y).trustworthiness(10),
    "continuity": lambda X, Y: lowdim.quality(X, Y).continuity(10),
    "layout": lambda X, Y: lowdim.quality(X, Y).layout,
    "density": lambda X, Y: lowdim.quality(X, Y).density,
    "stress": lowdim.stress,
    "dimension": lambda X, Y: lowdim.intrinsic_dimension(X),
    "cohesion": lambda X, Y: np.mean(list(lowdim.describe(X, Y[:, 0]).cohesion)),
}


@TIED
@pytest.mark.parametrize("score", SCORES)
def test_a_score_is_the_same_in_any_order(score, X):
    Y = np.column_stack([CLASSES, X[:, 0]])  # A map with ties, too.
    found, shuffled = (
        float(quietly(SCORES[score], X[order], Y[order])) for order in (..., SHUFFLE)
    )
    assert found == pytest.approx(shuffled, abs=0.02)


@TIED
@pytest.mark.parametrize("form", ["dense", "sparse", "distances", "graph"])
def test_no_class_gets_more_than_its_share_of_the_neighbours(X, form):
    D = lowdim.distances(X)
    graph = lowdim.neighbors(X, N - 40).graph()
    given = {"dense": X, "sparse": csr_array(X), "distances": D, "graph": graph}[form]
    metric = "euclidean" if form in ("dense", "sparse") else "precomputed"
    nn = lowdim.neighbors(given, 5, metric=metric)
    for listed in (nn.indices, nn.query(given, 5)[0]):
        shares = np.bincount(CLASSES[listed.ravel()]) / listed.size
        assert shares.max() < 0.42
